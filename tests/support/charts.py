"""Every kind of chart, drawn from simulated figures."""

import math

import numpy as np

from pipserver.briefings.orders import Order, Orders
from pipserver.briefings.orders import Step as Reading
from pipserver.briefings.reader_chart import reader_chart
from pipserver.challenge.influence_chart import influence_chart
from pipserver.challenge.key_data import Without
from pipserver.charts.over_time import Threshold, over_time_chart
from pipserver.charts.standing import standing_chart
from pipserver.charts.waterfall import Step, waterfall_chart
from pipserver.inference.decisions.scores import Bin
from pipserver.inference.posterior import log_odds
from pipserver.queue.feedback_chart import feedback_chart
from pipserver.results.analyst_charts import repeats_chart
from pipserver.results.facts import Fact
from pipserver.results.reliability_chart import reliability_chart
from pipserver.results.result import Odds
from pipserver.results.scoring import Score


def gallery(names, size, seed=0):
    """The charts by name, for hypotheses of these names and so many data."""
    rng = np.random.default_rng(seed)
    terms = rng.normal(0, 0.5, (size, len(names))) + 0.15 * (np.arange(len(names)) == 0)
    course = log_odds(np.vstack([np.zeros(len(names)), terms.cumsum(axis=0)]))
    ends = zip(names, course[0].tolist(), course[-1].tolist(), strict=True)
    odds = [Odds(n, name, prior, 1.4 * end, end, end - 1, end + 0.8) for n, (name, prior, end) in enumerate(ends)]
    changes = np.diff(course[:, 0])[:8].tolist()
    steps = [Step(f"Report {n} on {names[n % len(names)]}", change, f"/data/{n}") for n, change in enumerate(changes)]
    readings = [
        Reading(n + 1, step.name, step.change, -1.5, 1.2, course[n, 0], course[n + 1, 0])
        for n, step in enumerate(steps)
    ]
    order = Order(min(size, 5), names[0], readings)
    bins = {"naive": [Bin(0.03, 0.2, 10), Bin(0.5, 0.5, 4), Bin(0.97, 0.75, 8)]}
    bins["adjusted"] = [Bin(0.1, 0.125, 8), Bin(0.45, 0.4, 5), Bin(0.85, 0.889, 9)]
    thresholds = [Threshold(0, math.log(99), "Close the road"), Threshold(1, math.log(4), names[1])]
    return {
        "standing": standing_chart(odds),
        "waterfall": waterfall_chart(names[0], odds[0].prior, steps, odds[0].adjusted),
        "over time": over_time_chart(names, np.arange(size + 1), course, thresholds),
        "influence": influence_chart(odds[0], [Without(Fact(step.name, []), [], step.change, []) for step in steps]),
        "reader": reader_chart(Orders(None, True, names[0], names[1], order, order, False, []), order),
        "repeats": repeats_chart([(one, one + other / 2) for one, other in terms[:, :2].tolist()]),
        "reliability": reliability_chart({name: Score(0, 0, found) for name, found in bins.items()}),
        "feedback": feedback_chart(1.3, 0.2, 0.1),
    }
