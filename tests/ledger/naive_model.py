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
    admitted: list = field(default_factory=list)  # the hypotheses that were added later, in order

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

    def should_count(self):
        """The sittings that no revision has replaced and no supervisor has left out."""
        revised = {s[:2]: s.repeat for s in self.sittings if s.revises and s[:3] not in self.excluded}
        return [
            sitting
            for key, sitting in self.latest().items()
            if sitting.ratios
            and self.excluded.isdisjoint({sitting.datum, sitting.analyst, key})
            and sitting.repeat >= revised.get(key[:2], 0)
        ]

    def vectors(self):
        """Each sitting that counts, with its log likelihoods of the active hypotheses."""
        active = self.having("active")
        added = [number for number in self.admitted if number in active]
        earlier = [number for number in active if number not in added] or [added.pop(0)]
        anchor, found = earlier[0], []
        for sitting in self.should_count():
            whole = self._vector(sitting.ratios, earlier if sitting.analyst else active) is not None
            if whole:
                found.append((sitting, {n: self._relative(sitting, n, anchor) for n in active}))
        for number in added:
            distances = defaultdict(list)  # from the mean of the earlier hypotheses
            for sitting, values in found:
                if values[number] is not None:
                    distance = values[number] - np.mean([values[n] for n in earlier])
                    distances[sitting.datum, bool(sitting.analyst)].append(distance)
            for sitting, values in found:
                lent = distances[sitting.datum, True] or distances[sitting.datum, False]
                if values[number] is None and lent:
                    values[number] = np.mean([values[n] for n in earlier]) + np.mean(lent)
            found = [(sitting, values) for sitting, values in found if values[number] is not None]
            earlier.append(number)
        return [(sitting, np.array([values[n] for n in active])) for sitting, values in found]

    def waiting(self):
        """The sittings that should count, and do not for lack of ratios."""
        counted = {sitting[:3] for sitting, _ in self.vectors()}
        return [sitting for sitting in self.should_count() if sitting[:3] not in counted]

    def counted(self):
        """For each datum that counts, each rater's vectors."""
        found = defaultdict(lambda: defaultdict(list))
        for sitting, vector in self.vectors():
            found[sitting.datum][sitting.analyst].append(vector)
        return found

    def admit(self):
        """Proposed hypotheses count once every counted datum has them: in its known ratio, or else in any estimate."""
        wanted, counted = self.having("active", "proposed"), [sitting for sitting, _ in self.vectors()]
        covering = [sitting for sitting in counted if self._vector(sitting.ratios, wanted) is not None]
        covered = {sitting.datum for sitting in covering}
        if all(sitting.datum in covered if sitting.analyst else sitting in covering for sitting in counted):
            for number in self.having("proposed"):
                self.statuses[number] = "active"
                self.admitted = [*(other for other in self.admitted if other != number), number]

    def posterior(self):
        active = self.having("active")
        facts = defaultdict(list)
        for datum, raters in self.counted().items():
            means = [np.mean(vectors, axis=0) for analyst, vectors in raters.items() if analyst]
            facts[self.groups.get(datum, datum)].append(np.mean(means or raters[None], axis=0))
        weights = np.log([self.priors[number] for number in active])
        weights = weights + sum(np.min([one - one.max() for one in reports], axis=0) for reports in facts.values())
        return weights - np.logaddexp.reduce(weights)

    def _relative(self, sitting, number, anchor):
        pair = self._vector(sitting.ratios, [anchor, number])
        return None if pair is None else pair[1] - pair[0]

    def _vector(self, ratios, hypotheses):
        reached = {hypotheses[0]}
        for _ in ratios:
            reached.update(*(pair for pair in ratios if reached.intersection(pair)))
        if not reached.issuperset(hypotheses):
            return None
        identity = np.eye(len(self.statuses))
        design = np.array([identity[one] - identity[other] for one, other in ratios])
        return np.linalg.lstsq(design, np.log(list(ratios.values())))[0][hypotheses]
