"""Where withdrawals, exclusions, revisions and proposed hypotheses meet."""

import pytest
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.challenge.foresight import Foresight
from pipserver.challenge.what_if import Supposition, suppose
from pipserver.errors import NotFound
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.fitting.pins import pin
from pipserver.imports.past_imports import withdraw_import
from pipserver.inference.panel import Pins
from pipserver.ledger.history import read_entries
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Hypothesis
from pipserver.queue.planning import assign, plan_work
from pipserver.queue.tasks import Task, read_tasks
from pipserver.results.attention import concerns
from pipserver.scenarios.exclusions import Subject, exclude, prepare_exclusion
from pipserver.scenarios.hypotheses import propose_hypothesis
from tests.support.importing import import_text, table
from tests.support.scenarios import SAM, Case

pytestmark = pytest.mark.sqlite


def bring(case, *rows):
    return import_text(case.db, table(*rows), scenario="Border", actor=SAM)


def complete(case, analyst, datum, *ratio):
    case.do(save_estimate, Answer(datum, [Given(*ratio)], Kind.COMPLETION), actor=Actor(analyst, Role.ANALYST))


def task(case, analyst, datum):
    return case.read(read_tasks, analyst, range(datum, datum + 1)).each[0]


def test_an_exclusion_ends_with_its_withdrawn_estimate_and_no_other_does(case):
    case.rate("bob", 0, 9)
    bring(case, "d0,ann,war,peace,400")
    for analyst in ("ann", "bob"):
        case.do(exclude, Subject(0, analyst, 1), "A slip")
    case.do(withdraw_import, 1, "Wrong file")
    with pytest.raises(NotFound):
        case.do(exclude, Subject(0, "ann", 1), "A slip")
    bring(case, "d0,ann,war,peace,4")
    assert (case.odds("naive"), case.findings()) == (approx(4), [])


def test_a_completion_is_withdrawn_with_the_ratios_that_it_completed(db):
    case = Case(db, priors={"a": 1, "b": 1, "c": 1})
    bring(case, "d0,ann,a,c,1000")
    complete(case, "ann", 0, "b", "c", "2")
    case.do(withdraw_import, 1, "Wrong file")
    assert (case.odds("naive"), task(case, "ann", 0)) == (approx(1), Task.ESTIMATE)
    assert case.rate("ann", 0, 6).kind == Kind.FIRST
    complete(case, "ann", 0, "b", "c", "2")
    assert (case.odds("naive"), case.findings()) == (approx(3), [])


def test_a_completion_made_after_a_withdrawal_stands(db):
    case = Case(db, priors={"a": 1, "b": 1, "c": 1})
    case.rate("ann", 0, 6)
    bring(case, "d0,ann,b,c,2")
    case.do(withdraw_import, 1, "Wrong file")
    assert task(case, "ann", 0) == Task.COMPLETION
    complete(case, "ann", 0, "b", "c", "2")
    assert case.odds("naive") == approx(3)


def test_excluding_a_revision_brings_back_what_it_replaced(case):
    for lr, kind in [(4, Kind.FIRST), (9, Kind.REVISION), ("1/4", Kind.REVISION), ("1/5", Kind.CORRECTION)]:
        case.rate("ann", 0, lr, kind=kind, reason="News")
    for repeat, odds in [(3, 9), (2, 4)]:
        case.do(exclude, Subject(0, "ann", repeat), "Swayed")
        assert case.odds("naive") == approx(odds)
    case.do(exclude, Subject(0, "ann", 3), "Sound after all", restore=True)
    assert (case.odds("naive"), case.findings()) == (approx(1 / 5), [])


def test_an_incomplete_revision_still_replaces(db):
    case = Case(db, priors={"a": 1, "b": 1, "c": 1})
    case.rate("ann", 0, 4, 2)
    case.rate("ann", 0, 5, kind=Kind.REVISION, reason="News")
    assert (case.now.totals.counted, task(case, "ann", 0)) == (0, Task.COMPLETION)


def test_only_its_known_ratio_covers_a_datum_that_has_one(case, login):
    case.do(plan_work, 1, None)
    known = [Given("war", "peace", "10")]
    case.do(set_known, 0, known)
    case.rate("ann", 0, "1/2")
    case.do(propose_hypothesis, Hypothesis("coup"), "New report")
    complete(case, "ann", 0, "coup", "peace", "1")
    assert (case.now.setup.names, task(case, "bob", 0)) == (["war", "peace"], Task.NONE)
    assert "Only a supervisor can add them to 1 known ratio" in case.read(concerns)[-1].sentence
    assert "Complete its ratio" in login("sam").get(f"/scenarios/{case.id}/setup").text
    case.do(set_known, 0, [*known, Given("coup", "peace", "1")])
    assert (len(case.now.setup.names), case.odds("adjusted")) == (3, approx(10))


def test_an_admission_keeps_a_colleagues_estimate_and_says_that_it_ends_a_pin(case):
    case.do(pin, Pins(mu=0.1), "Known")
    case.rate("ann", 0, "1/2")
    case.rate("bob", 0, 50)
    case.do(propose_hypothesis, Hypothesis("coup"), "New report")
    complete(case, "ann", 0, "coup", "peace", "1")
    said = case.read(read_entries)[-1].summary
    assert "no longer pinned" in said
    assert case.odds("naive") == approx(5)


def test_a_new_hypothesis_leaves_the_odds_between_the_others_as_they_were(case):
    case.rate("ann", 0, 16)
    case.rate("ann", 0, 1, kind=Kind.REPEAT)
    case.rate("bob", 0, 9)
    for name, lr in [("coup", "3"), ("truce", "1/7")]:
        before = case.probabilities("naive")
        case.do(propose_hypothesis, Hypothesis(name), "New report")
        complete(case, "ann", 0, name, "peace", lr)
        *others, added = case.probabilities("naive")
        assert [p / (1 - added) for p in others] == approx(before)
    assert (case.odds("naive"), len(case.now.setup.names), case.findings()) == (approx(6), 4, [])


def test_a_lone_estimate_without_a_later_hypothesis_waits_for_its_ratio(case):
    case.do(propose_hypothesis, Hypothesis("coup"), "New report")
    case.do(save_estimate, Answer(0, [Given("war", "peace", "4")]), actor=Actor("ann", Role.ANALYST))
    assert (case.odds("naive"), task(case, "ann", 0)) == (approx(1), Task.COMPLETION)


@pytest.mark.parametrize("subject", [Subject(analyst="bob"), Subject(1), Subject(1, "bob", 1)])
def test_a_restore_takes_back_an_admission_that_only_its_exclusion_allowed(case, subject):
    case.rate("ann", 0, 4)
    case.rate("bob", 1, 16)
    case.do(propose_hypothesis, Hypothesis("coup"), "New report")
    complete(case, "ann", 0, "coup", "peace", "1")
    assert len(case.do(exclude, subject, "In doubt").setup.names) == 3
    case.do(exclude, subject, "Cleared", restore=True)
    assert (case.probabilities("naive"), task(case, "bob", 1)) == (approx([64 / 65, 1 / 65]), Task.COMPLETION)
    complete(case, "bob", 1, "coup", "peace", "1")
    assert (case.probabilities("naive"), case.findings()) == (approx([64 / 66, 1 / 66, 1 / 66]), [])


def test_withdrawing_the_ratios_that_admitted_a_hypothesis_proposes_it_again(case):
    case.rate("ann", 0, 4)
    case.do(propose_hypothesis, Hypothesis("coup"), "New report")
    bring(case, "d0,ann,coup,peace,2")
    assert len(case.now.setup.names) == 3
    case.do(withdraw_import, 1, "Wrong file")
    assert (case.probabilities("naive"), case.findings()) == (approx([0.8, 0.2]), [])


def test_a_preview_admits_the_hypothesis_that_the_change_would_and_a_what_if_does_not(case, login):
    case.rate("ann", 0, 4)
    case.rate("ann", 1, 2)
    case.do(propose_hypothesis, Hypothesis("coup"), "New report")
    complete(case, "ann", 0, "coup", "peace", "50")
    preview = case.read(lambda conn, now: prepare_exclusion(conn, SAM, now.id, Subject(1), "Stale")).preview.posterior()
    assert "Would start to count" in login("sam").get(f"/scenarios/{case.id}/data/1/exclusion").text
    assert case.read(lambda *at: suppose(Foresight(*at), Supposition(without_data=[1]))).scenario.setup.names == [
        "war",
        "peace",
    ]
    stored = case.do(exclude, Subject(1), "Stale").posterior()
    assert preview.naive + preview.adjusted == approx(stored.naive + stored.adjusted)


def test_an_excluded_analyst_holds_no_place_on_an_assigned_datum(case):
    case.do(plan_work, 1, None)
    case.rate("ann", 0, 4)
    case.do(assign, "ann", ["d1"])
    assert task(case, "bob", 1) == Task.NONE
    case.do(exclude, Subject(analyst="ann"), "Conflict of interest")
    assert task(case, "bob", 1) == Task.ESTIMATE


def test_a_colleagues_extreme_ratio_shows_only_as_a_call_for_a_second_rater(case):
    case.do(plan_work, 1, None)
    for datum, lr in enumerate([99, 100, "1/5000"]):
        case.rate("bob", datum, lr)
    assert [task(case, "ann", datum) for datum in range(3)] == [Task.NONE, Task.ESTIMATE, Task.ESTIMATE]
