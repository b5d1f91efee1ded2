"""A simulated scenario with groups and doubtful sources, beside past cases from which overlap is learned."""

import json

import numpy as np

from pipserver.accounts.actors import Role
from pipserver.accounts.people import add_people, find_person
from pipserver.ledger.scenario import named
from tests.support.importing import import_text
from tests.support.scenarios import SAM, Case

NAME = "Tangled"


def _rows(rng, names, datum, log_likelihoods, analysts=("ann", "bob"), **extra):
    return [
        {"datum": datum, "analyst": analyst, "hypothesis": name, "versus": names[-1], "ln_lr": float(ln)} | extra
        for analyst in analysts
        for name, ln in zip(names, log_likelihoods[:-1] - log_likelihoods[-1] + rng.normal(0, 0.2), strict=False)
    ]


def past_cases(rng, cases, copies=6):
    """Each has one finding, reported `copies` times, so multiplying the reports overstates the odds."""
    documents = []
    for number in range(cases):
        names, truth = ["yes", "no"], int(rng.integers(2))
        finding = rng.normal(np.arange(2) == truth, 1)
        rows = [row for copy in range(copies) for row in _rows(rng, names, f"copy {copy}", finding, ["ann"])]
        hypotheses = [{"name": name} for name in names]
        documents.append(
            {"name": f"Past {number}", "hypotheses": hypotheses, "outcome": names[truth], "estimates": rows}
        )
    return documents


def tangled(db, seed=0, hypotheses=3, cases=16, spanning=False):
    """Ten data: d0 to d2 are a group, d3 to d5 come from “Defector”, and d6 from “Rumour”.

    With `spanning`, a second group joins a report of each source to a datum that has none.
    """
    rng, names = np.random.default_rng(seed), list("abc"[:hypotheses])
    sources = {3: "Defector", 4: "Defector", 5: "Defector", 6: "Rumour"}
    rows = [
        row
        for n in range(10)
        for row in _rows(rng, names, f"d{n}", rng.normal(np.arange(hypotheses) == 0, 0.8), source=sources.get(n, ""))
    ]
    groups = [{"label": "One stain", "data": ["d0", "d1", "d2"]}]
    groups += [{"label": "One meeting", "data": ["d5", "d6", "d7"]}] * spanning
    document = {
        "name": NAME,
        "hypotheses": [{"name": name, "prior": 1 + place} for place, name in enumerate(names)],
        "decisions": [{"hypothesis": "a", "odds": 2, "action": "Act"}],
        "groups": groups,
        "sources": [{"name": "Defector", "reliability": 0.8}, {"name": "Rumour", "reliability": 0.5}],
        "estimates": rows,
    }
    with db.write() as tx:
        if not find_person(tx, SAM.name):
            add_people(tx, [SAM.name], Role.SUPERVISOR)
    import_text(db, json.dumps([*past_cases(rng, cases), document]), actor=SAM, name="cases.json")
    case = Case.__new__(Case)
    with db.read() as conn:
        case.db, case.id = db, named(conn, NAME).id
    return case
