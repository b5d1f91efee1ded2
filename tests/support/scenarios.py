"""Scenarios for tests, built through the product's own use cases."""

import math

import numpy as np
import pytest

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.people import add_people, find_person
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.fitting.refitting import refit
from pipserver.ledger.scenario import load
from pipserver.ledger.setup import Hypothesis
from pipserver.ledger.verification.verifying import verify
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.defining import create_scenario
from pipserver.scenarios.members import set_member

SAM = Actor("sam", Role.SUPERVISOR)


class Case:
    """A scenario that sam supervises, with data d0, d1, … and the analysts ann and bob."""

    def __init__(self, db, name="Border", priors=None, data=3, analysts=("ann", "bob")):
        self.db = db
        hypotheses = [Hypothesis(name, prior) for name, prior in (priors or {"war": 1, "peace": 1}).items()]
        with db.write() as tx:
            for person, role in [SAM, *((analyst, Role.ANALYST) for analyst in analysts)]:
                if not find_person(tx, person):
                    add_people(tx, [person], role)
            self.id = create_scenario(tx, SAM, name, hypotheses).id
            for analyst in analysts:
                set_member(tx, SAM, self.id, analyst, "analyst")
            if data:
                add_data(tx, SAM, self.id, [Wording(f"d{n}") for n in range(data)])

    def do(self, use_case, *arguments, actor=SAM, **options):
        with self.db.write() as tx:
            return use_case(tx, actor, self.id, *arguments, **options)

    def rate(self, analyst, datum, *lrs, **options):
        """One ratio for each hypothesis against the last."""
        *others, last = self.now.setup.names
        ratios = [Given(name, last, str(lr)) for name, lr in zip(others, lrs, strict=False)]
        return self.do(save_estimate, Answer(datum, ratios, **options), actor=Actor(analyst, Role.ANALYST))

    def read(self, reader, *arguments, **options):
        with self.db.read() as conn:
            return reader(conn, load(conn, self.id), *arguments, **options)

    def refit(self):
        return refit(self.db)

    @property
    def now(self):
        return self.read(lambda conn, scenario: scenario)

    def probabilities(self, which):
        return np.exp(getattr(self.now.posterior(), which)).tolist()

    def odds(self, which):
        """Of the first hypothesis against the second."""
        first, second, *_ = getattr(self.now.posterior(), which)
        return math.exp(first - second)

    def findings(self):
        with self.db.read() as conn:
            return verify(conn).findings


@pytest.fixture
def case(db):
    return Case(db)
