import json

import numpy as np
import pytest
from pytest import approx

from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.fitting.refitting import refit
from pipserver.ledger.scenario import named
from pipserver.results.scoring import own_record, track_record
from pipserver.scenarios.closing import resolve, retract_outcome
from pipserver.scenarios.groups import group_data
from tests.support.importing import import_text
from tests.support.pages import words
from tests.support.scenarios import SAM
from tests.support.tangled import past_cases, tangled


def record_of(db):
    with db.read() as conn:
        return track_record(conn, OPERATOR, 0, 100)


def change(db, name, use_case, *arguments):
    with db.write() as tx:
        use_case(tx, SAM, named(tx, name).id, *arguments)
    refit(db)


def test_one_sentence_says_how_often_90_percent_was_so(db, login):
    def past(name, lr, outcome):
        known = {"datum": "d", "hypothesis": "a", "versus": "b", "true_lr": lr}
        return {"name": name, "hypotheses": [{"name": "a"}, {"name": "b"}], "outcome": outcome, "estimates": [known]}

    ends = [(9, "a"), (1 / 199, "b"), (19, "b"), (4, "a"), (999, "never known"), (999, "none of these")]
    import_text(db, json.dumps([past(f"Case {n}", *end) for n, end in enumerate(ends)]), actor=SAM, name="past.json")
    record = record_of(db)
    assert (record.resolved, record.unscored) == (4, 2)
    assert record.headline == "When we said 90% or more, it was so 2 times out of 3."
    assert record.scores["adjusted"].confidence == [approx((0.9, 3, 2, 2.845)), approx((0.99, 1, 1, 0.995))]
    assert record.headline in words(login("sam").get("/track-record"))


@pytest.mark.sqlite
def test_an_imported_case_is_scored_by_figures_that_did_not_use_its_own_outcome(db):
    for team, outcome in (("one", "yes"), ("other", "no")):
        cases = past_cases(np.random.default_rng(0), 16)
        cases[0]["outcome"] = outcome
        text = json.dumps(cases).replace('"ann"', f'"{team}"').replace("Past", team)
        import_text(db, text, name="past.json")
    given = {one.scenario: one for one in record_of(db).outcomes}
    assert given["one 0"].adjusted == approx(-given["other 0"].adjusted)
    assert given["one 1"].adjusted != approx(given["other 1"].adjusted)  # the others do learn from it


@pytest.mark.sqlite
def test_changing_or_taking_back_an_outcome_changes_the_scores_and_the_overlap(db):
    case = tangled(db)
    record, overlap = record_of(db), case.now.setup.overlap
    best = max(record.outcomes, key=lambda one: one.naive)
    right = ["yes", "no"].index(best.truth)

    change(db, best.scenario, resolve, 1 - right)
    assert record_of(db).scores["adjusted"].log_score > record.scores["adjusted"].log_score
    assert case.now.setup.overlap.tau < overlap.tau

    change(db, best.scenario, resolve, right)
    assert record_of(db).scores["adjusted"].log_score == approx(record.scores["adjusted"].log_score)
    assert case.now.setup.overlap.tau == approx(overlap.tau)

    change(db, best.scenario, retract_outcome, "Appeal.")
    assert (record_of(db).resolved, case.now.setup.overlap.cases) == (15, 15)

    for one in record_of(db).outcomes:
        change(db, one.scenario, resolve, "never known")
    assert (record_of(db).scores, case.now.setup.overlap.tau) == ({}, 1)


def test_an_analysts_own_record_counts_a_group_once(case):
    for datum, lr in ((0, 4), (2, 3)):
        case.rate("ann", datum, lr)
    case.do(group_data, "One fact", [0, 2], "The same stain.")
    case.do(resolve, 0)
    with case.db.read() as conn:
        [own] = own_record(conn, Actor("ann", Role.ANALYST))
    assert (own.data, np.exp(own.own)) == (2, approx(4))
