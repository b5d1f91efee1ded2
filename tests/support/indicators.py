"""A scenario with indicators, built through the product's own use cases."""

import pytest

from pipserver.indicators.changing import prepare_indicators
from pipserver.indicators.findings import prepare_findings, results_found
from pipserver.indicators.next_steps import next_steps
from pipserver.indicators.stating import Stated
from pipserver.ledger.indicators import catalogue_of
from pipserver.ledger.recording import commit
from pipserver.ledger.setup import Decision
from pipserver.scenarios.decisions import set_decisions
from tests.support.scenarios import SAM, Case

FEVER = Stated("Fever", sensitivity="0.9", specificity="0.8")
RASH = Stated("Rash", lr_positive="3.4 (2.4–4.8)", lr_negative="0.32")
SCAN = Stated(
    "Scan",
    cost="40",
    results={
        "clear": {"ill": "0.1", "well": "0.7"},
        "unclear": {"ill": "0.3", "well": "0.25"},
        "shadow": {"ill": "0.6", "well": "0.05"},
    },
)


class Patient(Case):
    """Ill or well at 1:3, and to be treated at 9:1, unless told otherwise."""

    def __init__(self, db, *indicators, name="Bed 4", priors=None, data=0, threshold=9):
        super().__init__(db, name, priors or {"ill": 1, "well": 3}, data)
        if threshold:
            self.do(set_decisions, [Decision(0, threshold, "Treat")], "Agreed")
        self.change(prepare_indicators, indicators)

    def change(self, prepare, *arguments, actor=SAM, **options):
        with self.db.write() as tx:
            return commit(tx, prepare(tx, actor, self.id, *arguments, **options))

    def find(self, actor=SAM, **results):
        return self.change(prepare_findings, results, actor=actor)

    @property
    def catalogue(self):
        return self.read(lambda conn, scenario: catalogue_of(conn, scenario.setup))

    @property
    def results(self):
        return results_found(self.now.setup, self.catalogue)

    def next(self, order="bits"):
        return self.read(next_steps, order)

    def step(self, name):
        return next(step for step in self.next().steps if step.name == name)


@pytest.fixture
def patient(db):
    return Patient(db, FEVER, RASH, SCAN)
