"""The rhythm of blind repeats.

Each answer in the queue is a turn. A first estimate earns a share of a repeat, and a repeat spends a whole one. The
account is kept in thousandths, so the number of items left can be told in advance and falls by one at every turn,
whichever kind it was.
"""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from pipserver.config import Settings
from pipserver.db.raw import RawStatement
from pipserver.db.stamps import now
from pipserver.db.tables.queue import turns
from pipserver.db.upserting import upsert
from pipserver.fitting.latest import latest
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup

WHOLE = 1000
USUAL_SHARE = 0.15
SETTLED_DF = 20  # the share is doubled until σ_L² rests on about this many degrees of freedom
SURELY_DUE = 4 * WHOLE
MOST_OWED = 10 * WHOLE
PAUSE_HOURS = 8  # after which progress counts from nought again
CHOICE = 40  # turns, past the gap, among which a repeat is chosen


class Gap(NamedTuple):
    """A repeat waits for this many other items, or this many hours, whichever is sooner."""

    items: int
    hours: float

    @classmethod
    def of(cls, settings: Settings) -> "Gap":
        return cls(settings.repeat_gap_items, settings.repeat_gap_hours)


class Turn(NamedTuple):
    turn: int = 0
    scenario_id: int = 0
    datum: int = 0
    repeatable: bool = False
    time: str = ""
    streak: int = 0  # turns since the last long pause
    owed: int = 0
    extra: int = 0  # what may yet be earned beyond the usual share

    @property
    def done(self) -> int:
        return self.streak if self.time > now(hours=-PAUSE_HOURS) else 0

    def repeats_ahead(self, waiting: int, earns: int, gap: Gap) -> int:
        return (self.owed + earns + min(earns, self.extra)) // WHOLE if self.turn + waiting > gap.items else 0

    def repeat_is_due(self, chance: float) -> bool:
        """The more are owed the likelier, so that they come at no rhythm that an analyst could learn."""
        return self.owed >= WHOLE and chance < self.owed / SURELY_DUE


_RECENT = RawStatement(
    select(*turns.c[Turn._fields])
    .where(turns.c.name == bindparam("name"))
    .order_by(turns.c.turn.desc())
    .limit(bindparam("most"))
)


def repeat_share(setup: Setup) -> int:
    share = USUAL_SHARE if setup.repeat_share is None else setup.repeat_share
    return 0 if setup.discussion else round(share * WHOLE)


def recent_turns(conn: Connection, name: str, most: int) -> list[Turn]:
    """The latest first."""
    return list(map(Turn._make, _RECENT.rows(conn, {"name": name, "most": most})))


def opening_turn(conn: Connection, name: str, setup: Setup) -> Turn:
    """The account of an analyst who is about to start on this scenario, and has had no turn yet."""
    measured = latest(conn).team.analysts.get(name)
    lacking = max(0, SETTLED_DF - (measured.df if measured else 0))
    return Turn(extra=lacking * WHOLE // (2 * (len(setup.active) - 1)))


def take_turn(tx: Connection, name: str, scenario: Scenario, datum: int, earned: int, *, repeatable: bool) -> None:
    """`earned` is the scenario's share, or −WHOLE for a repeat that the queue mixed in."""
    last = next(iter(recent_turns(tx, name, 1)), None) or opening_turn(tx, name, scenario.setup)
    extra = min(max(earned, 0), last.extra)
    owed = min(max(last.owed + earned + extra, 0), MOST_OWED)
    turn = Turn(last.turn + 1, scenario.id, datum, repeatable, now(), last.done + 1, owed, last.extra - extra)
    # On PostgreSQL, answers in two scenarios at one moment can claim one turn. The account can spare it.
    upsert(tx, turns, [turn._asdict() | {"name": name}])


def ripe_before(recent: list[Turn], gap: Gap) -> str:
    """An estimate made by this time may be repeated."""
    return max(now(hours=-gap.hours), recent[gap.items].time if len(recent) > gap.items else "")
