"""A discussion round: the team sees each other's numbers and notes, and what they say next is a revision.

It opens on the data where people disagree most, its *agenda*. Each of their raters then confirms or revises.
"""

from collections import Counter, defaultdict
from enum import StrEnum
from itertools import compress, zip_longest
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Conflict, Forbidden, Invalid
from pipserver.estimates.sightings import saw_discussion
from pipserver.inference.panel import Floats, Ints
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.format import Entry
from pipserver.ledger.history import read_events
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import EstimateRow, Kind, read_datum, read_estimates, read_numbers
from pipserver.ledger.scenario import Scenario, load_as_member, load_as_supervisor
from pipserver.notation.display import count
from pipserver.notation.names import clean_text, name_key
from pipserver.queue.staff import deactivated_people, takes_work

USUAL_AGENDA, LONGEST_AGENDA = 5, 50
_ROUNDING = 1e-12  # a variance below this is agreement


class Agenda(msgspec.Struct):
    """Stored with the entry that opens a round."""

    data: list[int] = []  # the most disputed first
    imports: int = 0  # how many there had been, to tell later imported answers from earlier ones


class Round(NamedTuple):
    opening: Entry
    ending: Entry | None

    @property
    def agenda(self) -> Agenda:
        return msgspec.json.decode(self.opening.details or "{}", type=Agenda)


class Stance(StrEnum):
    SILENT = "silent"
    CONFIRMED = "confirmed"
    REVISED = "revised"


class Position(NamedTuple):
    """Where one analyst stands on one datum of the agenda."""

    datum: int
    analyst: str
    stance: Stance
    awaited: bool  # they are silent, and can still answer


def draw_up_agenda(conn: Connection, actor: Actor, scenario_id: int, most: int = USUAL_AGENDA) -> list[int]:
    """Up to `most` data for a round. It reads every estimate, so call it before taking the write lock."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    if not 0 <= most <= LONGEST_AGENDA:
        raise Invalid({"most": f"A round can take up to {LONGEST_AGENDA} data."})
    return most_disputed(conn, scenario, most)


def set_discussion(
    tx: Connection, actor: Actor, scenario_id: int, on: bool, reason: str = "", data: list[int] | None = None
) -> Scenario:
    """Opens a round on these data, by default the usual agenda, or ends it, which can also be done after sign-off."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if on == scenario.setup.discussion:
        return scenario
    act = Act(actor, Event.DISCUSSION, "", clean_text(reason, "reason"))
    if on:
        scenario.must_be_open()
        agenda = Agenda(draw_up_agenda(tx, actor, scenario_id) if data is None else data, scenario.setup.imports)
        act = act._replace(summary="Opened a discussion round: members see each other's estimates.", details=agenda)
    else:
        # Numbers are also read out in meetings, so everyone counts as having seen them.
        saw_discussion(tx, _took_part(tx, scenario), scenario)
        act = act._replace(summary=f"Ended the discussion round.{_outcome(positions(tx, scenario))}")
    return record(tx, scenario, act, scenario.setup.but(discussion=on))


def confirm(tx: Connection, actor: Actor, scenario_id: int, datum: int) -> None:
    """Records that an analyst has heard the others and keeps their answer. No figure moves."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    name = read_datum(tx, scenario, datum).name
    own = [one for one in positions(tx, scenario) if (one.datum, one.analyst) == (datum, actor.name)]
    if not own:
        raise Conflict(f"No open round is asking you about “{name}”.")
    if own[0].stance is Stance.SILENT:
        summary = f"Confirmed the estimate of “{name}” after discussion."
        record(tx, scenario, Act(actor, Event.STOOD_BY, summary, datum=datum, analyst=actor.name))


def rounds(conn: Connection, scenario: Scenario) -> list[Round]:
    """The latest first."""
    turns = read_events(conn, scenario, Event.DISCUSSION)  # openings and endings alternate
    return [Round(*pair) for pair in zip_longest(turns[::2], turns[1::2])][::-1]


def open_round(conn: Connection, scenario: Scenario) -> Round | None:
    return rounds(conn, scenario)[0] if scenario.setup.discussion else None


def reason_for_round(conn: Connection, scenario: Scenario) -> str:
    """What the supervisor wrote for the analysts on opening the present round. Empty if none is open."""
    present = open_round(conn, scenario)
    return present.opening.reason if present else ""


def on_the_table(conn: Connection, scenario: Scenario, datum: int) -> list[EstimateRow]:
    """The estimates of a datum that count. A known answer stays hidden."""
    if not scenario.setup.discussion:
        raise Forbidden("Other people's estimates are shown only during a discussion round.")
    read_datum(conn, scenario, datum)
    return _counted(conn, scenario, [datum])


def positions(conn: Connection, scenario: Scenario) -> list[Position]:
    """One for each rater of each datum on the open round's agenda, in its order. Empty if no round is open."""
    if not (present := open_round(conn, scenario)):
        return []
    setup, agenda, opened = scenario.setup, present.agenda, present.opening.seq
    data = [datum for datum in agenda.data if datum not in setup.excluded_data and not setup.is_withdrawn(datum)]
    if not data:
        return []
    stood_by = [one for one in read_events(conn, scenario, Event.STOOD_BY) if one.seq > opened]
    confirmed = {(one.datum, setup.present_name(one.actor, one.seq)) for one in stood_by}
    histories: dict[tuple[int, str], list[EstimateRow]] = defaultdict(list)
    for row in _counted(conn, scenario, sorted(data)):
        histories[row.datum, row.analyst or ""].append(row)

    found, deactivated = [], deactivated_people(conn)
    for (datum, analyst), rows in histories.items():
        later = [row.kind for row in rows if row.entry > opened or row.batch > agenda.imports]
        if Kind.FIRST in later:
            continue  # they first judged it with the others' answers in view
        if Kind.REVISION in later or Kind.CORRECTION in later:
            stance = Stance.REVISED
        else:
            stance = Stance.CONFIRMED if (datum, analyst) in confirmed else Stance.SILENT
        awaited = stance is Stance.SILENT and takes_work(setup, analyst, deactivated)
        found.append(Position(datum, analyst, stance, awaited))
    return sorted(found, key=lambda one: (data.index(one.datum), name_key(one.analyst)))


def awaited_from(conn: Connection, scenario: Scenario, name: str) -> int:
    """How many answers this analyst has still to confirm or revise."""
    return sum(one.awaited for one in positions(conn, scenario) if one.analyst == name)


def most_disputed(conn: Connection, scenario: Scenario, most: int) -> list[int]:
    """The data with the largest variance between their raters. A datum with a known ratio is not theirs to settle."""
    evidence = gather([Part(scenario.setup, read_numbers(conn, scenario))])
    panel = evidence.panel
    is_estimated = ~evidence.excluded & np.isnan(panel.known[:, 0])
    counts = panel.counted & is_estimated[panel.datum]
    if not counts.any():
        return []

    # Each rater's view of each datum is the mean of their sittings.
    analysts = len(panel.analysts)
    pairs, pair_of = np.unique(panel.datum[counts] * analysts + panel.analyst[counts], return_inverse=True)
    views = _means(pair_of, panel.y[counts])

    data, datum_of, raters = np.unique(pairs // analysts, return_inverse=True, return_counts=True)
    squares = np.square(views - _means(datum_of, views)[datum_of]).sum(axis=1)
    variance = np.bincount(datum_of, squares) / np.maximum(raters - 1, 1)
    widest = np.argsort(-variance, kind="stable")[:most]
    return data[widest[variance[widest] > _ROUNDING]].tolist()


def _took_part(conn: Connection, scenario: Scenario) -> set[str]:
    """The members, and anyone who left during the open round and might come back."""
    opened = rounds(conn, scenario)[0].opening.seq
    changes = [one for one in read_events(conn, scenario, Event.MEMBERS) if one.seq > opened]
    came_or_went = {scenario.setup.present_name(one.analyst, one.seq) for one in changes if one.analyst}
    return came_or_went.union(scenario.setup.members)


def _means(group_of: Ints, rows: Floats) -> Floats:
    sums = np.column_stack([np.bincount(group_of, column) for column in rows.T])
    return sums / np.bincount(group_of)[:, None]


def _counted(conn: Connection, scenario: Scenario, data: list[int]) -> list[EstimateRow]:
    rows = read_estimates(conn, scenario, data)
    counts = gather([Part(scenario.setup, rows, data)]).standing == Standing.COUNTED
    return [row for row in compress(rows, counts) if row.analyst]


def _outcome(taken: list[Position]) -> str:
    """What the trail says of a round's end. Silence is never recorded as agreement."""
    if not taken:
        return ""
    stances = Counter(one.stance for one in taken)
    said = (
        f" Of {count(len(taken), 'answer')}: {stances[Stance.CONFIRMED]} confirmed, {stances[Stance.REVISED]} revised."
    )
    silent = Counter(one.analyst for one in taken if one.stance is Stance.SILENT)
    names = ", ".join(f"{name} ({number})" for name, number in silent.items())
    return f"{said} No word from {names}." if silent else said
