"""Who has seen which numbers lately. From this, `rules` decides whether an estimate is blind."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, exists, false, select

from pipserver.accounts.actors import Actor, Role
from pipserver.db.bulk import fetch
from pipserver.db.database import Database
from pipserver.db.raw import RawStatement
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import estimates, members, scenarios
from pipserver.db.tables.queue import sightings
from pipserver.db.upserting import upsert
from pipserver.ledger.scenario import Scenario

REMEMBERED_DAYS = 7


class Sight(IntEnum):
    """The negative values are stored, in the place of a datum's number."""

    OWN_ANSWER = 0
    SUPERVISING = -1  # the results: as a supervisor or a reader, or once they were signed
    DISCUSSION = -2  # colleagues' views on the whole scenario. The values below it are for those on one datum


def discussion_of(datum: int | None) -> int:
    """What is stored for having read colleagues' views on this datum, or with None, on the whole scenario."""
    return Sight.DISCUSSION.value if datum is None else Sight.DISCUSSION.value - 1 - datum


def _bearing_on(datum: int) -> tuple[int, ...]:
    """All that may be stored of what ends blindness on this datum."""
    return datum, Sight.SUPERVISING.value, Sight.DISCUSSION.value, discussion_of(datum)


_BEARING = ("own_answer", "results", "views_on_all", "views_on_it")
_LATELY = RawStatement(
    select(sightings.c.what, sightings.c.size).where(
        sightings.c.name == bindparam("name"),
        sightings.c.scenario_id == bindparam("scenario"),
        sightings.c.what.in_([bindparam(name) for name in _BEARING]),
        sightings.c.time > bindparam("since"),
    )
)


def seen(conn: Connection, name: str, scenario: Scenario, datum: int) -> set[Sight]:
    """What this person has seen that bears on this datum. Empty if they can judge it blind."""
    whom = {"name": name, "scenario": scenario.id, "since": now(days=-REMEMBERED_DAYS)}
    what = dict(zip(_BEARING, _bearing_on(datum), strict=True))
    return _sights(_LATELY.rows(conn, whom | what), datum, scenario.setup.discussion)


class Sightings(NamedTuple):
    """`seen` for an import, which asks about too many rows to query for each."""

    discussion: bool  # a round is open
    lately: dict[tuple[str, int], int | None]  # by name and what was seen: how many data it covers, or None for all

    @property
    def any_discussion(self) -> bool:
        return self.discussion or any(what <= Sight.DISCUSSION for _, what in self.lately)

    def of(self, name: str, datum: int) -> set[Sight]:
        bearing = (what for what in _bearing_on(datum) if (name, what) in self.lately)
        return _sights(((what, self.lately[name, what]) for what in bearing), datum, self.discussion)


def read_sightings(conn: Connection, name: str) -> defaultdict[int, dict[tuple[str, int], int | None]]:
    """By scenario, the `lately` of its Sightings: all that this person has seen, and everyone's discussions."""
    query = select(*sightings.c["scenario_id", "name", "what", "size"]).where(
        (sightings.c.name == name) | (sightings.c.what <= Sight.DISCUSSION.value),
        sightings.c.time > now(days=-REMEMBERED_DAYS),
    )
    found: defaultdict[int, dict[tuple[str, int], int | None]] = defaultdict(dict)
    for scenario_id, who, what, size in fetch(conn, query):
        found[scenario_id][who, what] = size
    return found


def _sights(rows: Iterable[Any], datum: int, discussion: bool) -> set[Sight]:
    found = {_kind(what) for what, size in rows if size is None or datum < size}
    return found | {Sight.DISCUSSION} if discussion else found


def _kind(what: int) -> Sight:
    if what >= 0:
        return Sight.OWN_ANSWER
    return Sight.SUPERVISING if what == Sight.SUPERVISING else Sight.DISCUSSION


def saw_own_answer(tx: Connection, name: str, scenario: Scenario, datum: int) -> None:
    upsert(tx, sightings, [{"name": name, "scenario_id": scenario.id, "what": datum, "size": None, "time": now()}])


def saw_discussion(tx: Connection, names: Iterable[str], scenario: Scenario) -> None:
    row = {"scenario_id": scenario.id, "what": Sight.DISCUSSION.value, "size": scenario.setup.size, "time": now()}
    upsert(tx, sightings, [row | {"name": name} for name in names])


def agree_to_see(tx: Connection, name: str, scenario: Scenario, what: int) -> None:
    """They have been warned, and chose to look. It is dated a day ahead, and they may look until then."""
    size = scenario.setup.size if what == Sight.DISCUSSION else None
    upsert(tx, sightings, [{"name": name, "scenario_id": scenario.id, "what": what, "size": size, "time": now(days=1)}])


def has_agreed_to_see(conn: Connection, name: str, scenario: Scenario, what: int) -> bool:
    """Whether that day is still running. A datum added since calls for a new warning, as it would be covered too."""
    covers_all = sightings.c.size.is_(None) | (sightings.c.size >= scenario.setup.size)
    theirs = select(sightings.c.what).filter_by(name=name, scenario_id=scenario.id, what=int(what))
    return conn.scalar(theirs.where(sightings.c.time > now(), covers_all)) is not None


def saw_as_supervisor(db: Database, actor: Actor, scenario_id: int | None) -> None:
    """They were shown this scenario's numbers, or with None, possibly those of every scenario whose results they see.

    The sighting is dated a day ahead, so that the rest of that day's requests need no write.
    """
    with db.read() as conn:
        unseen = fetch(conn, _unseen(actor, scenario_id is not None), {"id": scenario_id, "now": now()})
    if unseen:
        row = {"name": actor.name, "what": Sight.SUPERVISING.value, "size": None, "time": now(days=1)}
        with db.write(patience=0.5) as tx:
            upsert(tx, sightings, [row | {"scenario_id": number} for (number,) in unseen])


@lru_cache(maxsize=256)
def _unseen(actor: Actor, just_one: bool) -> Select[Any]:
    noted = exists().where(
        sightings.c.name == actor.name,
        sightings.c.scenario_id == scenarios.c.id,
        sightings.c.what == Sight.SUPERVISING.value,
        sightings.c.time > bindparam("now"),
    )
    has_numbers = exists().where(estimates.c.scenario_id == scenarios.c.id)
    query = select(scenarios.c.id).where(~noted, has_numbers, scenarios.c.visible)
    if actor.role is not Role.ADMIN:
        theirs = members.c.scenario_id == scenarios.c.id, members.c.name == actor.name, members.c.role != "analyst"
        query = query.where(exists().where(*theirs))
    # A list of routine cases, of which there may be thousands, shows nobody's estimates: they have none.
    which = scenarios.c.id == bindparam("id") if just_one else scenarios.c.routine == false()
    return query.where(which)
