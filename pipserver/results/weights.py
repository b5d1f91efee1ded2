"""What the adjusted odds were made of at two points in a trail: the prior, the data and the overlap."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference import sums
from pipserver.inference.panel import Floats
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_contributions
from pipserver.results.breakdown import overlap_rests_on
from pipserver.results.facts import Fact, first_of_its_fact, name_data
from pipserver.results.turning import has_overlap
from pipserver.trail.comparing import Comparison, Movement, largest_few
from pipserver.trail.steps import posterior_at


class Mover(NamedTuple):
    """What a datum, a group or a source added to the adjusted log odds of one hypothesis against another."""

    fact: Fact
    before: float
    after: float


class Weights(NamedTuple):
    """The parts of the adjusted log odds of one hypothesis against another. Each pair is before and after."""

    movers: list[Mover]  # those that changed most
    rest: tuple[float, float]  # all the other data
    prior: tuple[float, float]
    overlap: tuple[float, float]
    total: tuple[float, float]  # the sum of all the above
    overlap_rests_on: tuple[str, str]  # blank where none was allowed for


def weigh(conn: Connection, comparison: Comparison, pair: list[Movement]) -> Weights | None:
    """None unless both hypotheses counted at both points. Data are grouped as they are at the later one."""
    old, new = comparison.old, comparison.new
    if not all(one.causes for one in pair):
        return None
    numbers = np.arange(new.setup.size)
    fact_of = first_of_its_fact(new.setup, numbers)

    def parts(scenario: Scenario) -> tuple[Floats, float, float]:
        """Each fact's part, the prior's, and the whole."""
        setup = scenario.setup.but(size=new.setup.size)
        ours, theirs = (setup.active.index(one.number) for one in pair)
        added = read_contributions(conn, scenario._replace(setup=setup))[:, 1]
        posterior = posterior_at(conn, new, scenario.head).adjusted
        by_fact = sums.total(fact_of, added[:, ours] - added[:, theirs], len(numbers))
        return by_fact, setup.log_prior[ours] - setup.log_prior[theirs], posterior[ours] - posterior[theirs]

    facts, prior, total = (np.array(both) for both in zip(parts(old), parts(new), strict=True))
    largest = largest_few(np.abs(facts[1] - facts[0]))
    named = name_data(conn, new, [numbers[fact_of == first].tolist() for first in largest])
    overlapping = [has_overlap(scenario.setup) for scenario in (old, new)]
    rests_on = [overlap_rests_on(scenario.setup) if has_overlap(scenario.setup) else "" for scenario in (old, new)]
    return Weights(
        movers=list(map(Mover, named, *facts[:, largest].tolist())),
        rest=tuple(np.delete(facts, largest, axis=1).sum(axis=1).tolist()),
        prior=tuple(prior.tolist()),
        overlap=tuple(np.where(overlapping, total - prior - facts.sum(axis=1), 0).tolist()),
        total=tuple(total.tolist()),
        overlap_rests_on=(rests_on[0], rests_on[1]),
    )
