"""Naive PIP written a second time, plainly and without the product's code, for the stateful test to compare with."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Sitting(NamedTuple):
    datum: int
    analyst: str | None  # None for a known answer
    repeat: int
    ratios: dict  # (hypothesis, versus) to the ratio
    revises: bool = False
    batch: int = 0
    completes: "Sitting | None" = None

    def rests_on(self, batch):
        return self.batch == batch or bool(self.completes and self.completes.rests_on(batch))


@dataclass
class NaiveModel:
    priors: list
    statuses: list
    size: int = 0
    sittings: list = field(default_factory=list)
    excluded: set = field(default_factory=set)  # of data, analysts, and (datum, analyst, repeat)
    groups: dict = field(default_factory=dict)

    def having(self, *statuses):
        return [number for number, status in enumerate(self.statuses) if status in statuses]

    def latest(self):
        """The last word on each sitting, by (datum, analyst, repeat)."""
        return {sitting[:3]: sitting for sitting in self.sittings}

    def withdraw(self, batch):
        stood = set(self.latest())
        self.sittings = [sitting for sitting in self.sittings if not sitting.rests_on(batch)]
        self.excluded -= stood - set(self.latest())

    def repeats(self, datum, analyst):
        return sorted(repeat for *whose, repeat in self.latest() if whose == [datum, analyst])

    def counted(self, hypotheses):
        """For each datum that counts, each rater's vectors over these hypotheses."""
        revised = {s[:2]: s.repeat for s in self.sittings if s.revises and s[:3] not in self.excluded}
        found = defaultdict(lambda: defaultdict(list))
        for key, sitting in self.latest().items():
            left_out = not self.excluded.isdisjoint({sitting.datum, sitting.analyst, key})
            vector = self._vector(sitting.ratios, hypotheses)
            if vector is not None and not left_out and sitting.repeat >= revised.get(key[:2], 0):
                found[sitting.datum][sitting.analyst].append(vector)
        return found

    def admit(self):
        """Proposed hypotheses count once no counted datum lacks them."""
        wanted = self.having("active", "proposed")
        now, then = self.counted(self.having("active")), self.counted(wanted)
        if now.keys() == then.keys() and all(None in then[datum] for datum in now if None in now[datum]):
            for number in wanted:
                self.statuses[number] = "active"

    def posterior(self):
        active = self.having("active")
        facts = defaultdict(list)
        for datum, raters in self.counted(active).items():
            means = [np.mean(vectors, axis=0) for analyst, vectors in raters.items() if analyst]
            facts[self.groups.get(datum, datum)].append(np.mean(means or [np.zeros(len(active))], axis=0))
        weights = np.log([self.priors[number] for number in active])
        weights = weights + sum(np.min([one - one.max() for one in reports], axis=0) for reports in facts.values())
        return weights - np.logaddexp.reduce(weights)

    def _vector(self, ratios, hypotheses):
        reached = {hypotheses[0]}
        for _ in ratios:
            reached.update(*(pair for pair in ratios if reached.intersection(pair)))
        if not reached.issuperset(hypotheses):
            return None
        identity = np.eye(len(self.statuses))
        design = np.array([identity[one] - identity[other] for one, other in ratios])
        return np.linalg.lstsq(design, np.log(list(ratios.values())))[0][hypotheses]
