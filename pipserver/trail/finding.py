"""Finding entries in a trail. A page is reached by entry number and by index, so its cost does not grow with length."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, select

from pipserver.accounts.people import find_person
from pipserver.db.bulk import fetch
from pipserver.db.stamps import stamp
from pipserver.db.tables.ledger import entries
from pipserver.errors import Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.history import entries_by, outline_at, read_entries, read_numbered
from pipserver.ledger.renamings import names_of
from pipserver.ledger.rows import read_datum, read_estimates, read_wordings
from pipserver.ledger.scenario import Scenario
from pipserver.notation.names import clean_name
from pipserver.notation.times import Period, parse_period
from pipserver.trail.steps import CAUSES, Step, read_steps

# What can be asked for as a kind of entry: a cause of movement, or one event.
KINDS = {cause.value: [event for event in Event if event.cause is cause] for cause in CAUSES} | {
    event.value: [event] for event in Event
}


class Filter(NamedTuple):
    """Texts are as typed, and empty for "any"."""

    datum: int | None = None
    analyst: str = ""  # whom the entry is about
    actor: str = ""  # who made it
    kind: str = ""
    since: str = ""
    until: str = ""
    zone: tzinfo = UTC  # for times that name none


class TrailPage(NamedTuple):
    steps: list[Step]  # the latest first
    has_newer: bool
    has_older: bool


def read_trail(
    conn: Connection,
    scenario: Scenario,
    wanted: Filter,
    limit: int,
    before: int | None = None,
    after: int | None = None,
) -> TrailPage:
    """The latest entries that match, or those just `before` or just `after` an entry."""
    first, last = 1, scenario.head
    if wanted.since:
        first = _last_before(conn, scenario, _period(wanted.since, "since", wanted.zone).start) + 1
    if wanted.until:
        last = _last_before(conn, scenario, _period(wanted.until, "until", wanted.zone).end)
    ways, listed = _ways_in(conn, scenario, wanted)

    def nearest(low: int, high: int, count: int, *, upwards: bool) -> list[int]:
        query = select(entries.c.seq).where(entries.c.scenario_id == scenario.id, entries.c.seq.between(low, high))
        query = query.order_by(entries.c.seq if upwards else entries.c.seq.desc()).limit(count)
        found = {seq for way in ways for (seq,) in fetch(conn, query.where(*way))} if low <= high else set()
        found.update(seq for seq in listed if low <= seq <= high)
        return sorted(found, reverse=not upwards)[:count]

    if after is not None and len(seqs := nearest(max(first, after + 1), last, limit + 1, upwards=True)) > limit:
        has_older = bool(nearest(first, seqs[0] - 1, 1, upwards=False))
        return TrailPage(read_steps(conn, scenario, seqs[limit - 1 :: -1]), True, has_older)
    top = last if before is None else min(last, before - 1)
    seqs = nearest(first, top, limit + 1, upwards=False)
    has_newer = bool(nearest(max(first, top + 1), last, 1, upwards=True))
    return TrailPage(read_steps(conn, scenario, seqs[:limit]), has_newer, len(seqs) > limit)


def people_in(conn: Connection, scenario: Scenario) -> tuple[list[str], list[str]]:
    """Everyone whom an entry is about, former members too, and everyone who has made one."""

    def distinct(column: ColumnElement[str]) -> set[str]:
        query = select(column).distinct().where(entries.c.scenario_id == scenario.id, column.is_not(None))
        return set(conn.scalars(query))

    imported = {name for _, about in _imports(conn, scenario) for name in about["analysts"]}
    analysts = distinct(entries.c.analyst) | imported | set(scenario.setup.members)
    return sorted(analysts, key=str.casefold), sorted(distinct(entries.c.actor), key=str.casefold)


def find_point(conn: Connection, scenario: Scenario, text: str, field: str, zone: tzinfo = UTC) -> int:
    """The entry that a number stands for, or the last that was made by the end of a day, minute or second."""
    if not text.strip():
        raise Invalid({field: "Give an entry's number, or a time such as 2026-04-03 14:30."})
    if not (seq := _ends(conn, scenario, text, field, zone, least=1)[1]):
        raise Invalid({field: "The scenario did not exist yet at that time."})
    return seq


def find_period(conn: Connection, scenario: Scenario, first: str, last: str, zone: tzinfo = UTC) -> tuple[int, int]:
    """The entries at the two ends of a period, which takes in the whole of both days. Entry 0 is the start.

    Each end is an entry's number or a time, in either order. Empty ones mean the start and the present.
    """
    one = _ends(conn, scenario, first.strip() or "0", "from", zone, least=0)
    other = _ends(conn, scenario, last.strip() or str(scenario.head), "to", zone, least=0)
    return (one[0], other[1]) if one[0] <= other[1] else (other[0], one[1])


def _ends(conn: Connection, scenario: Scenario, text: str, field: str, zone: tzinfo, least: int) -> tuple[int, int]:
    """The last entry before a time, and the last by its end. An entry's number or exact time gives it twice."""
    if re.fullmatch("[0-9]{1,10}", digits := text.strip().replace(",", "")):
        if not least <= int(digits) <= scenario.head:
            raise Invalid({field: f"This trail has entries 1 to {scenario.head:,}."})
        return int(digits), int(digits)
    period = _period(text, field, zone)
    exact = period.end - period.start == timedelta.resolution
    return _last_before(conn, scenario, period.end if exact else period.start), _last_before(conn, scenario, period.end)


def _period(text: str, field: str, zone: tzinfo) -> Period:
    try:
        return parse_period(text, zone=zone)
    except ValueError as fault:
        raise Invalid({field: str(fault)}) from None


def _last_before(conn: Connection, scenario: Scenario, moment: datetime) -> int:
    earliest = datetime.min.replace(tzinfo=UTC)
    return entries_by(conn, scenario, stamp(moment - timedelta.resolution)) if moment > earliest else 0


def _ways_in(conn: Connection, scenario: Scenario, wanted: Filter) -> tuple[list[list[ColumnElement[bool]]], set[int]]:
    """The entries that match: those that meet any one list of conditions, and a few more by number.

    Each list can be answered in order from an index.
    """
    if wanted.kind and wanted.kind not in KINDS:
        raise Invalid({"kind": f"Choose from {', '.join(KINDS)}."})
    events = [event.value for event in KINDS.get(wanted.kind, ())]
    analyst = _names(conn, scenario, wanted.analyst, "analyst")
    actor = _names(conn, scenario, wanted.actor, "actor")
    ways, listed = [[entries.c.event == event] for event in events] or [[]], set()
    if wanted.datum is not None:
        ways, listed = [], _about_datum(conn, scenario, wanted.datum, analyst)
    elif analyst:
        theirs = {about["batch"] for _, about in _imports(conn, scenario) if analyst.intersection(about["analysts"])}
        ways = [[*way, entries.c.analyst == name] for way in ways for name in analyst]
        listed = _about_imports(conn, scenario, theirs)
    if actor:
        ways = [[*way, entries.c.actor == name] for way in ways for name in actor]
    if listed and (events or actor):
        found = read_numbered(conn, scenario, listed)
        listed = {
            entry.seq for entry in found if (not events or entry.event in events) and _is_any_of(actor, entry.actor)
        }
    return ways, listed


def _names(conn: Connection, scenario: Scenario, typed: str, field: str) -> set[str]:
    """A person's name with its own capitals, and their former names. Empty for anyone."""
    if not (name := typed and clean_name(typed, field)):
        return set()
    person = find_person(conn, name)
    return set(names_of(scenario.setup, person.name if person else name))


def _is_any_of(names: set[str], name: str | None) -> bool:
    return not names or name in names


def _about_datum(conn: Connection, scenario: Scenario, datum: int, analyst: set[str]) -> set[int]:
    """Entries that name the datum, and those that reached it along with others."""
    read_datum(conn, scenario, datum)
    estimates = [row for row in read_estimates(conn, scenario, [datum]) if _is_any_of(analyst, row.analyst)]
    rows = [*estimates, *(() if analyst else read_wordings(conn, scenario, [datum]))]
    seqs = {row.entry for row in rows if row.entry} | _about_imports(conn, scenario, {row.batch for row in rows})
    own = select(entries.c.seq, entries.c.analyst).where(entries.c.scenario_id == scenario.id, entries.c.datum == datum)
    seqs.update(seq for seq, whose in fetch(conn, own) if _is_any_of(analyst, whose))
    raters = {row.analyst for row in estimates}
    for event in (Event.EXCLUDED, Event.RESTORED):
        seqs.update(seq for seq, keys in _changes(conn, scenario, event, "excluded_analysts") if raters & keys)
    if not analyst:
        seqs.update(seq for seq, keys in _changes(conn, scenario, Event.GROUPED, "groups") if str(datum) in keys)
    return seqs


def _about_imports(conn: Connection, scenario: Scenario, batches: Collection[int]) -> set[int]:
    """Where these imports were made, and where they were withdrawn."""
    withdrawals = _changes(conn, scenario, Event.WITHDRAWN, "withdrawn_imports")
    return {seq for seq, about in _imports(conn, scenario) if about["batch"] in batches} | {
        seq for seq, keys in withdrawals if any(int(key) in batches for key in keys)
    }


def _imports(conn: Connection, scenario: Scenario) -> list[tuple[int, dict[str, Any]]]:
    found = read_entries(conn, scenario, entries.c.event == Event.IMPORTED.value)
    return [(entry.seq, msgspec.json.decode(entry.details or "")) for entry in found]


def _changes(conn: Connection, scenario: Scenario, event: Event, field: str) -> Iterator[tuple[int, set[str]]]:
    """The keys of one of the setup's mappings that each such entry set or removed."""
    for entry in read_entries(conn, scenario, entries.c.event == event.value):
        if field in (change := msgspec.json.decode(entry.change or "{}")):
            # A mapping that becomes empty is removed whole, and then the change does not name its keys.
            keys = change[field] or getattr(outline_at(conn, scenario, entry.seq - 1).setup, field)
            yield entry.seq, set(map(str, keys))
