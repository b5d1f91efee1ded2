"""What to collect next: indicators and second raters in one list, and whether any of it could change a decision."""

import math
from collections import Counter
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy
from sqlalchemy import Connection

from pipserver.indicators.ranking import Ranking, decisions_met, furthest_odds, rank
from pipserver.indicators.second_raters import Movement, chance_of_crossing, doubt_removed
from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.panel import Floats
from pipserver.inference.posterior import log_odds
from pipserver.ledger.fits import team_of
from pipserver.ledger.indicators import Catalogue, catalogue_of
from pipserver.ledger.rows import read_data, read_estimates
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision, Setup
from pipserver.ledger.terms import read_terms
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.display import count
from pipserver.queue.assignments import Ask, standing
from pipserver.queue.planning import assignable

MOST_SECOND_RATERS = 10
REAL_CHANCE = 0.001  # a rater's answer could be anything, so below this it is taken not to change a decision
NO_BITS = 1e-9

Order = Literal["bits", "cost", "decision"]
Prospect = Literal["one", "together", "none", "no_decision", "closed"]


class Outcome(NamedTuple):
    """Where one result would leave the scenario."""

    result: str
    chance: float
    log_odds: list[float]  # adjusted, of each active hypothesis
    meets: list[str]  # the actions whose thresholds it would reach
    loses: list[str]  # and those whose thresholds would no longer be reached


class SecondRater(NamedTuple):
    raters: int  # so far
    low: float  # where the answer would leave the log odds of the hypothesis in question
    high: float
    ask: str | None  # the member to ask, if any is left
    asked: list[str]  # those who have been asked, and have yet to answer


class Step(NamedTuple):
    """Observing an indicator, or asking one more analyst about a datum."""

    number: int  # of the indicator or the datum
    name: str
    bits: float
    chance_of_change: float
    cost: float | None = None
    outcomes: list[Outcome] = []  # noqa: RUF012
    repeated: float = 0.0  # the share of its evidence that the findings so far already predict
    second_rater: SecondRater | None = None

    @property
    def bits_per_cost(self) -> float | None:
        return self.bits / self.cost if self.cost else None

    @property
    def tells_something(self) -> bool:
        return self.bits > NO_BITS


class NextSteps(NamedTuple):
    steps: list[Step]
    in_question: int  # the place of the hypothesis whose decision is nearest to turning, or else of the likeliest
    prospect: Prospect
    headline: str
    notes: list[str]  # on what could not be ranked

    @property
    def summary(self) -> str:
        return " ".join([self.headline, *self.notes])


def next_steps(conn: Connection, scenario: Scenario, order: Order = "bits") -> NextSteps:
    setup, catalogue, place = scenario.setup, catalogue_of(conn, scenario.setup), _in_question(scenario)
    if setup.status != "open":
        closed = "signed off" if setup.status == "signed" else "resolved"
        return NextSteps([], place, "closed", f"The scenario is {closed}, so nothing more can be collected.", [])

    terms = read_terms(conn, scenario)
    ranking = rank(scenario, catalogue, terms) if catalogue.indicators else None
    observations = _observations(scenario, catalogue, ranking) if ranking else []
    removed = doubt_removed(scenario, terms, team_of(conn, setup))
    steps = observations + _second_raters(conn, scenario, removed, terms["raters"], place)

    notes = []
    if incomplete := len(catalogue.indicators) - len(setup.findings) - len(observations):
        lack = count(incomplete, "indicator lacks", "indicators lack")
        notes.append(f"{lack} the chances for a hypothesis, and cannot be ranked.")
    if unrated := int(np.count_nonzero((terms["share"] == 0) & ~terms["excluded"])):
        notes.append(f"{count(unrated, 'datum has', 'data have')} no ratios yet, and cannot be ranked.")
    might = bool(notes) or any(_might_turn(scenario, one, ranking, removed) for one in setup.live_decisions)
    prospect, headline = _prospect(scenario, steps, might)
    return NextSteps(sorted(steps, key=partial(_place, order)), place, prospect, headline, notes)


def _might_turn(scenario: Scenario, decision: Decision, ranking: Ranking | None, removed: Floats) -> bool:
    """With the most telling result of every indicator, and then a further rater for every datum."""
    now = log_odds(np.array(scenario.posterior().adjusted))[scenario.setup.active.index(decision.hypothesis)]
    furthest = furthest_odds(scenario, ranking.forecast, decision) if ranking else now
    if meets(furthest, decision.odds) != meets(now, decision.odds):
        return True
    return bool(removed.any() and chance_of_crossing(furthest, decision.odds, removed.sum()) >= REAL_CHANCE)


def _in_question(scenario: Scenario) -> int:
    setup, odds = scenario.setup, log_odds(np.array(scenario.posterior().adjusted))
    margins = [
        (abs(odds[place] - math.log(decision.odds)), place)
        for decision in setup.live_decisions
        for place in [setup.active.index(decision.hypothesis)]
    ]
    return min(margins)[1] if margins else int(odds.round(9).argmax())


def _observations(scenario: Scenario, catalogue: Catalogue, ranking: Ranking) -> list[Step]:
    setup, ahead = scenario.setup, ranking.forecast
    chances, odds, starts = ranking.chance.tolist(), log_odds(ahead.after).tolist(), ahead.stated.starts.tolist()
    met_now = decisions_met(setup, ahead.now)
    turned: dict[bool, list[list[str]]] = {was_met: [[] for _ in chances] for was_met in (False, True)}
    for row, decision in np.argwhere(ranking.changes).tolist():
        turned[bool(met_now[decision])][row].append(setup.live_decisions[decision].action)

    def step(number: int) -> Step:
        indicator = catalogue.indicators[number]
        return Step(
            number=number,
            name=indicator.name,
            bits=float(ranking.bits[number]),
            chance_of_change=float(ranking.chance_of_change[number]),
            cost=indicator.cost,
            outcomes=[
                Outcome(result.name, chances[row], odds[row], meets=turned[False][row], loses=turned[True][row])
                for row, result in enumerate(indicator.results, starts[number])
            ],
            repeated=1 - float(ranking.novelty[number]),
        )

    return [step(number) for number in ranking.order.tolist()]


def _second_raters(conn: Connection, scenario: Scenario, removed: Floats, raters: Floats, place: int) -> list[Step]:
    numbers = [n for n in np.argsort(-removed, kind="stable")[:MOST_SECOND_RATERS].tolist() if removed[n] > 0]
    if not numbers:
        return []
    setup, movement = scenario.setup, Movement(scenario, removed[numbers])
    data, by_hand = read_data(conn, scenario, numbers), standing(conn, scenario)
    spoken_for = {(row.datum, row.analyst) for row in not_withdrawn(setup, read_estimates(conn, scenario, numbers))}
    spoken_for |= {(one.datum, one.name) for one in by_hand}
    waiting = [one for one in by_hand if one.kind == Ask.ESTIMATE]
    # Supervisors see the figures, so only an analyst's answer is blind. The one with the fewest requests goes first.
    analysts = [name for name in assignable(conn, setup) if setup.members[name] == "analyst"]
    analysts.sort(key=Counter(one.name for one in waiting).__getitem__)

    steps = []
    for datum, bits, chance, low, high in zip(
        numbers, movement.bits(), movement.chance_of_change(), *movement.reach(place), strict=True
    ):
        second_rater = SecondRater(
            raters=int(raters[datum]),
            low=float(low),
            high=float(high),
            ask=next((name for name in analysts if (datum, name) not in spoken_for), None),
            asked=[one.name for one in waiting if one.datum == datum],
        )
        steps.append(Step(datum, data[datum].name, float(bits), float(chance), second_rater=second_rater))
    return steps


def _place(order: Order, step: Step) -> tuple[float, ...]:
    """By cost, an indicator without one is free, and a rater, whose cost is unknown, follows the indicators."""
    if order == "decision":
        return -round(step.chance_of_change, 12), -step.bits
    if order == "cost":
        return not step.tells_something, bool(step.second_rater), bool(step.cost), -(step.bits_per_cost or step.bits)
    return (-step.bits,)


def _prospect(scenario: Scenario, steps: list[Step], might: bool) -> tuple[Prospect, str]:
    decisions = len(scenario.setup.live_decisions)
    if not decisions:
        return "no_decision", "No decision is set, so only information is ranked."
    which = "the decision" if decisions == 1 else "a decision"
    if able := sum(step.chance_of_change > (REAL_CHANCE if step.second_rater else 0) for step in steps):
        return "one", f"{count(able, 'step')} could change {which}{' by itself' if able == 1 else ', each by itself'}."
    if might:
        return "together", f"No single step that is ranked could change {which}, though several together might."
    return "none", f"Nothing left could change {which}, even all of it together."


def step_as_json(setup: Setup, ahead: NextSteps, step: Step) -> dict[str, Any]:
    """For the command and the API, in probabilities."""
    results = [
        {"result": one.result, "chance": one.chance, "adjusted": setup.by_name(scipy.special.expit(one.log_odds))}
        | {"meets": one.meets, "loses": one.loses}
        for one in step.outcomes
    ]
    second_rater = None
    if rater := step.second_rater:
        low, high = scipy.special.expit([rater.low, rater.high]).tolist()
        about = {"number": step.number, "hypothesis": setup.names[ahead.in_question]}
        second_rater = about | rater._replace(low=low, high=high)._asdict()
    return {
        "indicator": None if rater else step.name,
        "datum": step.name if rater else None,
        "bits": step.bits,
        "chance_of_change": step.chance_of_change,
        "cost": step.cost,
        "bits_per_cost": step.bits_per_cost,
        "results": results,
        "second_rater": second_rater,
    }
