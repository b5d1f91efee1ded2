"""A scenario at one point in its trail, and who may open it."""

from difflib import get_close_matches
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, select, true

from pipserver.accounts.actors import Actor, Role
from pipserver.db.bulk import fetch
from pipserver.db.raw import RawStatement
from pipserver.db.tables.ledger import members, scenarios
from pipserver.errors import Conflict, Forbidden, NotFound
from pipserver.inference.panel import Floats
from pipserver.inference.posterior import error_free_range, interval
from pipserver.ledger.setup import Setup, read_setup
from pipserver.ledger.totals import Totals
from pipserver.notation.names import clean_name, name_key


class Posterior(msgspec.Struct, frozen=True):
    """Log probabilities of the hypotheses with these numbers."""

    hypotheses: list[int]
    naive: list[float]
    adjusted: list[float]


class Scenario(NamedTuple):
    """Usually the present. Every reader in the ledger stops at `head`, so an earlier one reads as it stood then."""

    id: int
    setup: Setup
    totals: Totals
    head: int = 0  # the last entry
    head_hash: str = ""
    base: int = 0  # the last entry that started the terms afresh
    edits: int = 0  # entries that call for a refit
    changed: str = ""

    @property
    def name(self) -> str:
        return self.setup.name

    def posterior(self) -> Posterior:
        naive, adjusted = self.setup.log_posteriors(self.totals.both).tolist()
        return Posterior(self.setup.active, naive, adjusted)

    def interval(self) -> tuple[Floats, Floats]:
        """The range of each hypothesis's log odds: where they could be, 19 times in 20, if every ratio were right."""
        setup, totals = self.setup, self.totals
        sums = totals.adjusted, totals.swing, totals.spread
        if setup.method <= 3:
            return interval(setup.log_prior, *sums)
        return error_free_range(setup.log_prior, *sums, totals.allowance, setup.overlap)

    def is_supervised_by(self, actor: Actor) -> bool:
        if actor.role is Role.SUPERVISOR:
            return self.setup.members.get(actor.name) == "supervisor"
        return actor.role is Role.ADMIN

    def is_read_by(self, actor: Actor) -> bool:
        """Whether this person may see its results."""
        return self.is_supervised_by(actor) or self.setup.members.get(actor.name) == "reader"

    @property
    def team(self) -> list[str]:
        """The members who work on it: all but its readers."""
        return [name for name, role in self.setup.members.items() if role != "reader"]

    def must_be_open(self) -> None:
        if self.setup.status != "open":
            closed = "signed off" if self.setup.status == "signed" else "resolved"
            raise Conflict(f"“{self.name}” is {closed}, so it cannot change. A supervisor can reopen it.")


BLANK = Scenario(0, Setup(), Totals.zero(0))

_ALL = select(*(scenarios.c[field] for field in Scenario._fields)).where(scenarios.c.visible)
_BY_ID = _ALL.where(scenarios.c.id == bindparam("id"))
_ONE = RawStatement(_BY_ID)
# SQLite has one writer anyway. On PostgreSQL this row lock is what keeps the chain from forking.
_LOCKED = RawStatement(_BY_ID.with_for_update(key_share=True))
_MISSING = "There is no such scenario, or you are not a member of it."


def _scenario(row: Any) -> Scenario:
    scenario_id, text, totals, *others = row
    setup = read_setup(text)
    return Scenario(scenario_id, setup, Totals.read(totals, setup), *others)


def load(conn: Connection, scenario_id: int, *, lock: bool = False) -> Scenario:
    """Without any check of who asks. Whoever means to write must `lock`."""
    rows = (_LOCKED if lock else _ONE).rows(conn, {"id": scenario_id})
    if not rows:
        raise NotFound(_MISSING)
    return _scenario(rows[0])


def load_in_any_role(conn: Connection, actor: Actor, scenario_id: int, *, lock: bool = False) -> Scenario:
    scenario = load(conn, scenario_id, lock=lock)
    if actor.role is not Role.ADMIN and actor.name not in scenario.setup.members:
        raise NotFound(_MISSING)
    return scenario


def load_as_member(conn: Connection, actor: Actor, scenario_id: int, *, lock: bool = False) -> Scenario:
    """For those who work on it, which a reader does not."""
    scenario = load_in_any_role(conn, actor, scenario_id, lock=lock)
    if actor.role is not Role.ADMIN and scenario.setup.members[actor.name] == "reader":
        raise Forbidden("As a reader of this scenario you can see its results and briefings, but take no part in it.")
    return scenario


def load_as_reader(conn: Connection, actor: Actor, scenario_id: int) -> Scenario:
    scenario = load_in_any_role(conn, actor, scenario_id)
    if not scenario.is_read_by(actor):
        raise Forbidden("Only a supervisor or a reader of this scenario can see this.")
    return scenario


def load_as_supervisor(conn: Connection, actor: Actor, scenario_id: int, *, lock: bool = False) -> Scenario:
    scenario = load_in_any_role(conn, actor, scenario_id, lock=lock)
    if not scenario.is_supervised_by(actor):
        raise Forbidden("Only a supervisor of this scenario can do this.")
    return scenario


def load_all(
    conn: Connection, *conditions: ColumnElement[bool], order: Any = scenarios.c.id, **page: int
) -> list[Scenario]:
    """`page` takes `limit` and `offset`."""
    query = _ALL.where(*conditions).order_by(order, scenarios.c.id).limit(page.get("limit")).offset(page.get("offset"))
    return [_scenario(row) for row in fetch(conn, query)]


def find(conn: Connection, name: str) -> Scenario | None:
    return next(iter(load_all(conn, scenarios.c.key == name_key(name))), None)


def named(conn: Connection, name: str) -> Scenario:
    """For commands, which take a scenario's name or else its id."""
    if scenario := find(conn, clean_name(name, "scenario")):
        return scenario
    names = dict(fetch(conn, select(scenarios.c.id, scenarios.c.name).where(scenarios.c.visible)))
    if name.isdecimal() and int(name) in names:
        return load(conn, int(name))
    nearest = "".join(f" Did you mean “{near}”?" for near in get_close_matches(name, names.values(), 1))
    raise NotFound(f"No scenario is called “{name}”.{nearest}")


def joined_by(actor: Actor) -> ColumnElement[bool]:
    """A condition for `load_all`. It means being on the team, for an admin too."""
    theirs = select(members.c.scenario_id).where(members.c.name == actor.name, members.c.role != "reader")
    return scenarios.c.id.in_(theirs)


def read_by(actor: Actor) -> ColumnElement[bool]:
    """A condition for `load_all`: the scenarios in which this person has a reader's role."""
    theirs = select(members.c.scenario_id).where(members.c.name == actor.name, members.c.role == "reader")
    return scenarios.c.id.in_(theirs)


def supervised_by(actor: Actor) -> ColumnElement[bool]:
    """A condition for `load_all`."""
    if actor.role is not Role.SUPERVISOR:
        return true() if actor.role is Role.ADMIN else ~true()
    theirs = select(members.c.scenario_id).where(members.c.name == actor.name, members.c.role == "supervisor")
    return scenarios.c.id.in_(theirs)
