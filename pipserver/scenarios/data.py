"""Listing data, adding them, and rewording them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.db.stamps import stamp
from pipserver.errors import Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import DatumRow, data_holding, datum_named, find_datum, read_data, read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.display import count
from pipserver.notation.names import clean_name, clean_reason, clean_text, name_key, without_invisibles
from pipserver.notation.times import parse_time
from pipserver.scenarios.faults import Faults

MOST_AT_ONCE = 1000


class Wording(NamedTuple):
    name: str
    description: str = ""
    source: str = ""
    time: datetime | None = None


def typed_wording(name: str, description: str = "", source: str = "", time: str = "") -> Wording:
    try:
        return Wording(name, description, source, parse_time(time) if time.strip() else None)
    except ValueError as fault:
        raise Invalid({"time": str(fault)}) from None


def list_data(
    conn: Connection, scenario: Scenario, offset: int, limit: int, search: str = "", among: Sequence[int] | None = None
) -> tuple[list[DatumRow], int]:
    """One page of the data whose name holds `search`, or once did, and how many there are in all."""
    numbers: Sequence[int] = range(scenario.setup.size) if among is None else among
    if key := name_key(search):
        numbers = sorted(set(data_holding(conn, scenario, key)).intersection(numbers))
    return list(read_data(conn, scenario, numbers[offset : offset + limit]).values()), len(numbers)


def data_named(conn: Connection, scenario: Scenario, names: Iterable[str], field: str, most: int) -> list[int]:
    """The numbers of the data with these names. Blank names are skipped."""
    names = [name for name in names if name.strip()]
    if len(names) > most:
        raise Invalid({field: f"Name {most:,} data at most."})
    return [datum_named(conn, scenario, name, field).datum for name in names]


def new_data(conn: Connection, scenario: Scenario, wordings: Sequence[Wording]) -> list[DatumRow]:
    """The rows that adding these would store. One named like a withdrawn datum takes over its number."""
    if not 1 <= len(wordings) <= MOST_AT_ONCE:
        raise Invalid({"data": f"Give from 1 to {MOST_AT_ONCE:,} data. Import a file for more."})
    next_number = scenario.setup.size
    rows: dict[str, DatumRow] = {}
    faults = Faults()
    for place, wording in enumerate(wordings):
        with faults.under(f"data.{place}."):
            row = _row(scenario, next_number, wording)
            if row.key in rows:
                raise Invalid({"name": f"“{row.name}” is in the list twice."})
            namesake = find_datum(conn, scenario, row.name)
            if namesake is None:
                _must_have_no_twin(conn, scenario, row)
                rows[row.key] = row
                next_number += 1
            elif scenario.setup.is_withdrawn(namesake.datum):
                rows[row.key] = row._replace(datum=namesake.datum)
            else:
                raise _taken(row)
    faults.refuse()
    return sorted(rows.values())


def add_data(tx: Connection, actor: Actor, scenario_id: int, wordings: Sequence[Wording]) -> list[DatumRow]:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    added = new_data(tx, scenario, wordings)
    what = f"the datum “{added[0].name}”" if len(added) == 1 else count(len(added), "datum", "data")
    enter_data(tx, actor, scenario, added, f"Added {what}.")
    return added


def enter_data(tx: Connection, actor: Actor, scenario: Scenario, added: list[DatumRow], summary: str) -> Scenario:
    """Stores what `new_data` gave. The caller has checked who asks."""
    size = scenario.setup.size
    revived = [row.datum for row in added if row.datum < size]
    act = Act(actor, Event.DATA_ADDED, summary, datum=added[0].datum if len(added) == 1 else None)
    setup = scenario.setup.but(size=size + len(added) - len(revived)).reviving(revived)
    return record(tx, scenario, act, setup, data=added, touches=revived)


def reword_datum(
    tx: Connection, actor: Actor, scenario_id: int, number: int, wording: Wording, reason: str
) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    old, new = read_datum(tx, scenario, number), _row(scenario, number, wording)
    if new._replace(batch=old.batch, entry=old.entry) == old:
        return scenario
    if new.key != old.key and find_datum(tx, scenario, new.name):
        raise _taken(new)
    if new.key != old.key:
        _must_have_no_twin(tx, scenario, new)
    summary = f"Reworded the datum “{old.name}”" + (f" as “{new.name}”." if new.name != old.name else ".")
    event = Event.DATUM_REWORDED
    if scenario.setup.find_source(new.source) != scenario.setup.find_source(old.source):
        event = Event.SOURCE  # a rated source is gained or lost, which can move the posteriors
        summary += f" Its source is now “{new.source}”." if new.source else " It no longer has a source."
    return record(tx, scenario, Act(actor, event, summary, clean_reason(reason), number), data=[new])


def _row(scenario: Scenario, number: int, wording: Wording) -> DatumRow:
    name = clean_name(wording.name)
    texts = clean_text(wording.description, "description"), clean_text(wording.source, "source")
    time = stamp(wording.time) if wording.time else None
    return DatumRow(number, 0, scenario.head + 1, name, name_key(name), *texts, time)


def _must_have_no_twin(conn: Connection, scenario: Scenario, row: DatumRow) -> None:
    """Pasted text brings characters that cannot be seen, and one fact would then be counted twice."""
    seen = without_invisibles(row.name)
    twin = find_datum(conn, scenario, seen) if seen != row.name else None
    if twin and twin.datum != row.datum and not scenario.setup.is_withdrawn(twin.datum):
        raise _taken(twin)


def _taken(row: DatumRow) -> Invalid:
    return Invalid({"name": f"There is already a datum called “{row.name}”."})
