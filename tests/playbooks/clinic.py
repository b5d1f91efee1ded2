"""An invented playbook, and simulated past cases, for the tests of playbooks."""

import json
import math

import numpy as np

from pipserver.imports.importing import import_files
from pipserver.imports.playbook_files import learn_from, read_playbook
from pipserver.imports.submission import Options, Upload
from pipserver.indicators.findings import prepare_findings, results_found
from pipserver.ledger.indicators import catalogue_of
from pipserver.ledger.scenario import find
from pipserver.ledger.verification.verifying import verify
from pipserver.playbooks.cases import start_case
from pipserver.playbooks.moving import prepare_move
from pipserver.playbooks.versions import create_playbook, load_playbook, revise_playbook
from pipserver.scenarios.changing import at_once
from tests.support.scenarios import SAM

FEVER = {"name": "Fever", "sensitivity": 0.9, "specificity": 0.8}
RASH = {"name": "Rash", "lr_positive": "3.4 (2.4 to 4.8)", "lr_negative": 0.32, "cost": 5}
SCAN = {"name": "Scan", "results": {"clear": {"ill": 0.4, "well": 0.95}, "shadow": {"ill": 0.6, "well": 0.05}}}
DOCUMENT = {
    "name": "Clinic",
    "hypotheses": [{"name": "ill", "prior": 1}, {"name": "well", "prior": 3}],
    "decisions": [{"hypothesis": "ill", "odds": 9, "action": "Treat"}],
    "indicators": [FEVER, RASH, SCAN],
}


def as_contents(**changes):
    return read_playbook(Upload("clinic.json", json.dumps(DOCUMENT | changes).encode())).contents


def past_cases(cases, *, copies=1, signs=3, seed=0, prefix="p", outcomes=True):
    """A table in which each sign is right four times in five, and has so many identical columns."""
    draw = np.random.default_rng(seed)
    ill = draw.random(cases) < 0.5
    seen = (draw.random((cases, signs)) < np.where(ill, 0.8, 0.2)[:, None]).repeat(copies, axis=1)
    rows = [["case", "outcome", *(f"s{number}" for number in range(signs * copies))]]
    for number, row in enumerate(np.where(seen, "yes", "no").tolist()):
        rows.append([f"{prefix}{number}", ("ill" if ill[number] else "well") * outcomes, *row])
    return "\n".join(map(",".join, rows))


class Clinic:
    """A playbook that sam made. Its cases are given by their names."""

    def __init__(self, db, contents=None):
        self.db = db
        with db.write() as tx:
            self.id = create_playbook(tx, SAM, contents or as_contents()).id

    @classmethod
    def learned(cls, db, table):
        return cls(db, learn_from("Clinic", Upload("past.csv", table.encode())).contents)

    @property
    def playbook(self):
        with self.db.read() as conn:
            return load_playbook(conn, SAM, self.id)

    def revise(self, **changes):
        with self.db.write() as tx:
            return revise_playbook(tx, SAM, self.id, lambda _: as_contents(**changes))

    def start(self, name, **findings):
        with self.db.write() as tx:
            start_case(tx, SAM, self.id, name)
        return self.record(name, **findings)

    def do(self, name, use_case, *arguments):
        case = self.case(name)
        with self.db.write() as tx:
            use_case(tx, SAM, case.id, *arguments)
        return self.case(name)

    def record(self, name, **findings):
        return self.do(name, at_once(prepare_findings), findings)

    def move(self, name, version=None):
        return self.do(name, at_once(prepare_move), version, "New figures.")

    def take(self, table, actor=SAM, dry_run=False, **options):
        chosen = Options.from_words(playbook=self.playbook.name, **options)
        upload = Upload("cases.csv", table if isinstance(table, bytes) else table.encode())
        return import_files(self.db, actor, [upload], chosen, dry_run=dry_run)

    def case(self, name):
        with self.db.read() as conn:
            return find(conn, name)

    def found(self, name):
        setup = self.case(name).setup
        with self.db.read() as conn:
            return results_found(setup, catalogue_of(conn, setup))

    def odds(self, name, which="adjusted"):
        """Of the first hypothesis against the second."""
        first, second, *_ = getattr(self.case(name).posterior(), which)
        return math.exp(first - second)

    def damage(self):
        with self.db.read() as conn:
            return verify(conn).findings
