"""Where the modelled reader would stop: in the briefing's order, and in the order in which the data arrived."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.briefings.briefing import choose
from pipserver.briefings.reader import ASSUMED_READER, reader_of
from pipserver.inference.briefing.selection import MOST_ITEMS, Selection
from pipserver.inference.briefing.sequential import Reader, read
from pipserver.inference.panel import Ints
from pipserver.ledger.scenario import Scenario
from pipserver.notation.display import count
from pipserver.results.facts import name_facts, read_facts

_STEPS_BEFORE, _STEPS_AFTER = 20, 12  # around the stop


class Step(NamedTuple):
    """Log ratios and log odds, of the leader to its rival."""

    position: int  # from 1
    datum: str
    ln_lr: float
    lower: float  # a datum below this stops the reader for the rival
    upper: float  # and one above this for the leader
    before: float
    after: float


class Order(NamedTuple):
    read: int
    stops_for: str | None
    steps: list[Step]  # around the stop, so the later ones may not have been read


class Orders(NamedTuple):
    reader: Reader
    assumed: bool  # no profile has been set
    leader: str
    rival: str
    briefing: Order
    arrival: Order
    misled: bool  # the order of arrival stops the reader against the verdict
    summary: list[str]


def compare_orders(conn: Connection, scenario: Scenario) -> Orders:
    facts, profile = read_facts(conn, scenario), reader_of(scenario.setup)
    chosen, reader = choose(scenario, facts), profile or ASSUMED_READER
    leader, rival = scenario.setup.names[chosen.leader], scenario.setup.names[chosen.rival]

    def follow(order: Ints) -> Order:
        items = chosen.evidence[order]
        reading = read(items, facts.variance[order], chosen.prior, reader)
        end = int(reading.stop.read)
        near = np.arange(max(0, end - _STEPS_BEFORE), min(len(order), end + _STEPS_AFTER))
        names = [fact.name for fact in name_facts(conn, scenario, facts, order[near])]
        columns = (items, reading.lower, reading.upper, reading.belief, reading.belief[1:])
        steps = map(Step, (near + 1).tolist(), names, *(column[near].tolist() for column in columns))
        return Order(end, {1: leader, -1: rival}.get(int(reading.stop.side)), list(steps))

    briefing = follow(np.concatenate([chosen.supporting, chosen.contrary]))
    arrival = follow(np.arange(len(chosen.evidence)))
    misled = chosen.conclusive and arrival.stops_for == rival
    summary = _summary(chosen, briefing, arrival, leader, profile is not None)
    return Orders(reader, profile is None, leader, rival, briefing, arrival, misled, summary)


def _summary(chosen: Selection, briefing: Order, arrival: Order, leader: str, profiled: bool) -> list[str]:
    if not len(chosen.evidence):
        return ["No data count yet, so there is nothing to put in order."]

    def outcome(order: Order) -> str:
        if order.stops_for is None:
            return "reaches the end without making up their mind"
        wrong = ""
        if order.stops_for != leader and chosen.conclusive:
            wrong = ", which is the wrong side of the whole evidence"
        elif not chosen.conclusive:
            wrong = ", although the whole evidence is inconclusive"
        return f"stops after {count(order.read, 'datum', 'data')} and settles on “{order.stops_for}”{wrong}"

    said = [
        f"In the briefing's order, this reader {outcome(briefing)}.",
        f"In the order of arrival, this reader {outcome(arrival)}.",
    ]
    if profiled and chosen.conclusive:
        if chosen.stopping is None:
            said.append(f"No sequence of the data stops this reader on “{leader}”, so the strongest come first.")
        elif len(chosen.stopping) > MOST_ITEMS:
            needed = f"It takes {len(chosen.stopping):,} data to stop this reader on “{leader}”."
            said.append(f"{needed} A briefing holds {MOST_ITEMS}, so the strongest come first.")
    return said
