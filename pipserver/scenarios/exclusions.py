"""Leaving out a datum, an estimate or an analyst, and taking them back. Nothing is deleted."""

from typing import Literal, NamedTuple, TypeVar

from sqlalchemy import Connection, bindparam, exists, select

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import find_person
from pipserver.db.tables.accounts import users
from pipserver.db.tables.ledger import entries, estimates
from pipserver.errors import NotFound
from pipserver.ledger.admissions import describe_proposed_again, once_restored
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.renamings import cited_as, name_in_force
from pipserver.ledger.rows import bounds, read_datum, read_estimates, visible
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup, estimate_key
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.names import clean_name, clean_reason, name_key
from pipserver.scenarios.changing import at_once

Key = TypeVar("Key")


class Subject(NamedTuple):
    """A datum; all of an analyst's estimates, later ones too; or one sitting, with any corrections to it."""

    datum: int | None = None
    analyst: str | None = None
    repeat: int | None = None

    @property
    def touches(self) -> list[int] | Literal["all"]:
        return "all" if self.datum is None else [self.datum]

    def why_excluded(self, setup: Setup) -> str | None:
        if self.datum is None:
            return setup.excluded_analysts.get(self.analyst or "")
        if self.analyst is None:
            return setup.excluded_data.get(self.datum)
        return setup.excluded_estimates.get(estimate_key(self.datum, self.analyst, self.repeat or 1))

    def marked(self, setup: Setup, reason: str | None) -> Setup:
        """The setup with this excluded for that reason, or without a reason, restored."""
        if self.datum is None:
            return setup.but(excluded_analysts=_with_reason(setup.excluded_analysts, self.analyst or "", reason))
        if self.analyst is None:
            return setup.but(excluded_data=_with_reason(setup.excluded_data, self.datum, reason))
        key = estimate_key(self.datum, self.analyst, self.repeat or 1)
        return setup.but(excluded_estimates=_with_reason(setup.excluded_estimates, key, reason))

    def in_words(self, datum_name: str) -> str:
        if self.datum is None:
            return f"every estimate by {self.analyst}"
        if self.analyst is None:
            return f"the datum “{datum_name}”"
        return f"{self.analyst}'s estimate {self.repeat} of “{datum_name}”"


def _with_reason(reasons: dict[Key, str], key: Key, reason: str | None) -> dict[Key, str]:
    others = {other: why for other, why in reasons.items() if other != key}
    return others if reason is None else others | {key: reason}


def excluded(setup: Setup) -> list[Subject]:
    """Analysts, then data, then single estimates."""
    keys = (key.split("/", 2) for key in setup.excluded_estimates)
    return [
        *(Subject(analyst=name) for name in sorted(setup.excluded_analysts)),
        *map(Subject, sorted(setup.excluded_data)),
        *sorted(Subject(int(datum), analyst, int(repeat)) for datum, repeat, analyst in keys),
    ]


_MANY_DATA = 1_000
_WAS_RENAMED = select(
    exists().where(entries.c.scenario_id == bindparam("scenario"), entries.c.event == Event.RENAMED.value)
)
_NAMES_CITED = select(estimates.c.analyst).distinct().where(visible(estimates), estimates.c.analyst.is_not(None))
_PEOPLE_CITED = select(users.c.name).where(exists().where(visible(estimates), estimates.c.analyst == users.c.name))


def analysts_of(conn: Connection, scenario: Scenario) -> list[str]:
    """Everyone who has made an estimate here, whether or not they are still a member."""
    setup = scenario.setup
    # In a large scenario it is quicker to ask of each person. But after a renaming, rows cite names that nobody has.
    by_person = setup.size > _MANY_DATA and not conn.scalar(_WAS_RENAMED, bounds(scenario))
    cited = _PEOPLE_CITED if by_person else _NAMES_CITED
    return sorted({name_in_force(setup, name) for name in conn.scalars(cited, bounds(scenario))}, key=name_key)


def identify(conn: Connection, scenario: Scenario, subject: Subject) -> tuple[Subject, str]:
    """The subject as this scenario spells it, and in words."""
    datum, analyst, repeat = subject
    name = "" if datum is None else read_datum(conn, scenario, datum).name
    if datum is None or analyst is not None:
        analyst = clean_name(analyst or "", "analyst")
        person = find_person(conn, analyst)
        analyst = cited_as(scenario.setup, analyst, person.name) if person else analyst
        if datum is None:
            if analyst not in analysts_of(conn, scenario):
                raise NotFound(f"Nobody called “{analyst}” has made an estimate in this scenario.")
        else:
            rows = not_withdrawn(scenario.setup, read_estimates(conn, scenario, [datum]))
            if not any((row.analyst, row.repeat) == (analyst, repeat) for row in rows):
                raise NotFound("This datum has no such estimate.")
    subject = Subject(datum, analyst, repeat)
    return subject, subject.in_words(name)


def prepare_exclusion(
    conn: Connection, actor: Actor, scenario_id: int, subject: Subject, reason: str, *, restore: bool = False
) -> Prepared:
    scenario = load_as_supervisor(conn, actor, scenario_id)
    (subject, words), reason = identify(conn, scenario, subject), clean_reason(reason)
    is_excluded = subject.why_excluded(scenario.setup) is not None
    if is_excluded != restore:
        return Prepared.nothing(scenario)
    touches = subject.touches
    if restore:
        event, summary = Event.RESTORED, f"Restored {words}."
        setup = once_restored(conn, scenario, subject.marked(scenario.setup, None), subject.datum, subject.analyst)
        if proposed_again := describe_proposed_again(scenario.setup, setup):
            summary, touches = f"{summary} {proposed_again}", "all"
    else:
        event, summary, setup = Event.EXCLUDED, f"Excluded {words}.", subject.marked(scenario.setup, reason)
    act = Act(actor, event, summary, reason, subject.datum, subject.analyst)
    return prepare(conn, scenario, Change(act, setup, touches=touches))


exclude = at_once(prepare_exclusion)
