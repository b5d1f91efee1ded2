from contextlib import nullcontext

import pytest
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.db.stamps import now
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.estimates import saving
from pipserver.estimates.known import known_pairs, known_row, set_known
from pipserver.estimates.own import look_at_own
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.fitting.latest import latest
from pipserver.fitting.pins import pin
from pipserver.inference.model.repeats import analyst_error
from pipserver.inference.panel import Pins
from pipserver.ledger.history import read_entries
from pipserver.ledger.rows import Kind, read_estimates
from pipserver.ledger.terms import read_terms
from pipserver.queue.discussion import set_discussion
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.given import set_given
from pipserver.scenarios.hypotheses import reword_hypothesis
from tests.support.forms import opened
from tests.support.scenarios import Case

ANN = Actor("ann", Role.ANALYST)


def repeat_variance(case, name):
    case.refit()
    with case.db.read() as conn:
        return analyst_error(latest(conn).team, name).repeat_variance


@pytest.mark.parametrize(("mu", "adjusted"), [(0.103, 77.91), (None, 16.77)])
def test_the_papers_example(db, mu, adjusted):
    case = Case(db, priors={"war": 1, "peace": 5}, data=60)
    case.do(pin, Pins(mu, 0.0253, 0.01), "As in the paper")
    for datum in range(60):
        case.rate("ann", datum, "ln 0.103")
    assert (case.odds("naive"), case.odds("adjusted")) == approx((96.60, adjusted), abs=0.005)
    assert case.findings() == []


def test_three_hypotheses(db):
    case = Case(db, priors={"A": 1, "B": 1, "C": 1})
    case.rate("ann", 0, 4, 0.5)
    case.do(pin, Pins(sigma_h2=0.5, sigma_l2=0.1), "Worked case")
    assert case.probabilities("naive") == approx([0.7273, 0.0909, 0.1818], abs=5e-5)
    assert case.probabilities("adjusted") == approx([0.6704, 0.1185, 0.2111], abs=5e-5)


def test_analysts_are_pooled_and_never_multiplied(case):
    case.do(pin, Pins(sigma_h2=0.5, sigma_l2=0.1), "Worked case")
    case.rate("ann", 0, 4)
    case.rate("bob", "D0 ", 9)
    assert (case.odds("naive"), case.odds("adjusted")) == approx((6, 5.098), abs=5e-4)


def test_a_repeat_is_averaged_and_measures_error(case):
    case.rate("ann", 0, "ln 1")
    case.rate("ann", 0, "ln 3", kind=Kind.REPEAT)
    assert case.odds("naive") == approx(2.718281828**2)
    assert repeat_variance(case, "ann") == approx(2)


def test_a_correction_replaces_one_estimate(case):
    case.rate("ann", 0, "ln -1")
    case.rate("ann", 0, "ln 3", kind=Kind.REPEAT)
    case.rate("ann", 0, "ln 1", kind=Kind.CORRECTION, repeat=1, reason="Wrong way round")
    assert case.odds("naive") == approx(2.718281828**2)
    assert repeat_variance(case, "ann") == approx(2)
    assert [row.typed for row in case.read(read_estimates)] == ["ln -1", "ln 3", "ln 1"]


def test_a_revision_replaces_all_earlier_ones_and_is_not_compared_with_them(case):
    case.rate("ann", 0, "ln 1")
    case.rate("ann", 0, "ln 3", kind=Kind.REPEAT)
    case.rate("ann", 0, 50, kind=Kind.REVISION, reason="New source")
    assert case.odds("naive") == approx(50)
    assert repeat_variance(case, "ann") == approx(2)


def test_a_repeat_that_was_not_blind_measures_nothing(case):
    case.rate("ann", 0, 4)
    case.rate("ann", 0, 4, kind=Kind.REPEAT, blind=False)
    assert repeat_variance(case, "ann") is None


def test_a_double_submit_changes_nothing(case):
    case.rate("ann", 0, 4)
    first = case.rate("ann", 0, 9, kind=Kind.REPEAT, ticket="99.0")
    head = case.now.head
    assert case.rate("ann", 0, 9, kind=Kind.REPEAT, ticket="99.0") == first
    assert case.now.head == head


def test_a_second_estimate_must_say_its_kind(case):
    case.rate("ann", 0, 4)
    with pytest.raises(Conflict, match="which kind"):
        case.rate("ann", 0, 5)


def test_an_incomplete_estimate_is_kept_and_not_counted(db):
    case = Case(db, priors={"A": 1, "B": 1, "C": 1})
    case.rate("ann", 0, 4)
    assert (case.now.totals.counted, len(case.read(read_estimates))) == (0, 1)
    case.do(save_estimate, Answer(0, [Given("B", "C", "1/2")], Kind.COMPLETION), actor=ANN)
    assert case.probabilities("naive") == approx([8 / 11, 1 / 11, 2 / 11])


def test_a_known_ratio_is_exact_until_taken_back(case):
    case.rate("ann", 0, 4)
    case.do(set_known, 0, [Given("peace", "war", "1/10")])
    assert (case.odds("naive"), case.odds("adjusted")) == approx((4, 10))
    case.do(set_known, 0, [])
    assert case.odds("adjusted") == approx(4)
    assert case.read(read_terms)["raters"].tolist() == [1, 0, 0]


@pytest.mark.parametrize("lr", ["0", "-2", "inf", "nan", "1e101", "1e-400", "1,000", ""])
def test_a_bad_ratio_is_refused_by_field(case, lr):
    head = case.now.head
    with pytest.raises(Invalid) as refusal:
        case.rate("ann", 0, lr)
    assert list(refusal.value.fields) == ["ratios.0.lr"]
    assert (case.now.head, case.read(read_estimates)) == (head, [])


def test_an_unknown_hypothesis_is_refused_by_field(case):
    with pytest.raises(Invalid, match=r"ratios\.0\.versus.*“truce”"):
        case.do(save_estimate, Answer(0, [Given("war", "truce", "2")]), actor=ANN)


def test_only_members_estimate_and_only_supervisors_review(case):
    with pytest.raises(NotFound):
        case.rate("otto", 0, 2)
    with pytest.raises(Forbidden):
        case.do(pin, Pins(sigma_l2=0), "No", actor=ANN)


def test_a_correction_made_with_both_answers_in_sight_is_not_blind(case):
    for datum in (0, 1):
        case.rate("ann", datum, 2)
    case.rate("ann", 0, 20, kind=Kind.REPEAT)
    for datum in (0, 1):
        case.do(look_at_own, datum, actor=ANN)
    assert [case.rate("ann", datum, 3, kind=Kind.CORRECTION, reason="Slip").blind for datum in (0, 1)] == [0, 1]
    assert repeat_variance(case, "ann") is None


@pytest.mark.parametrize(("hours_ago", "blind"), [(0, 0), (21, 1)])
def test_judging_again_is_blind_only_after_the_gap(case, login, monkeypatch, hours_ago, blind):
    with monkeypatch.context() as earlier:
        earlier.setattr(saving, "now", lambda: now(hours=-hours_ago))
        case.rate("ann", 0, 4)
    form = opened(login("ann"), f"/scenarios/{case.id}/answers/0/again")
    assert ("too lately" in form.reply.text) == (not blind)
    assert ("was not blind" in form.answer(9, 1).reply.text) == (not blind)
    assert (case.read(read_estimates)[-1].blind, case.odds("naive")) == (blind, approx(6))


def test_after_a_discussion_judging_again_says_that_it_replaces(case, login):
    case.rate("ann", 0, 4)
    for on in (True, False):
        case.do(set_discussion, on)
    form = opened(login("ann"), f"/scenarios/{case.id}/answers/0/again")
    assert "replaces your earlier" in form.reply.text and "averaged" not in form.reply.text
    form.answer(9, 1, reason="Persuaded")
    assert case.odds("naive") == approx(9)


def test_an_answer_that_a_revision_replaced_cannot_be_corrected(case, login):
    case.rate("ann", 0, 4)
    case.rate("ann", 0, 9, kind=Kind.REVISION, reason="News")
    with pytest.raises(Conflict, match="revision has replaced"):
        case.rate("ann", 0, 5, kind=Kind.CORRECTION, repeat=1, reason="Slip")
    assert login("ann").get(f"/scenarios/{case.id}/answers/0/correct?repeat=1").status_code == 409


@pytest.mark.parametrize(
    ("change", "refused"),
    [
        ((reword_datum, 0, Wording("No troops were seen"), "Misread"), True),
        ((reword_hypothesis, 0, "no war", "", "Misread"), True),
        ((reword_datum, 1, Wording("Another datum"), "Misread"), False),
        ((set_given, 0, [1]), True),
        ((set_given, 1, [0]), False),
    ],
)
def test_an_answer_is_refused_if_its_question_was_reworded_meanwhile(case, change, refused):
    case.rate("sam", 0, 2)
    opened_with = saving.ticket(case.now)
    case.do(*change)
    with pytest.raises(saving.Reworded) if refused else nullcontext():
        case.rate("ann", 0, 4, ticket=opened_with)
    case.rate("bob", 0, 4, ticket=saving.ticket(case.now))
    assert len(case.read(read_estimates)) == 3 - refused


@pytest.mark.parametrize("typed", [("1/4", "1/8", "1/2"), ("0.25 (0.125–0.5)",)])
def test_a_known_ratio_keeps_its_interval_and_is_not_shrunk_by_it(case, typed):
    case.do(set_known, 0, [Given("war", "peace", *typed)])
    assert "4 times likelier if “peace” than if “war” (95% interval 2 to 8)" in case.read(read_entries)[-1].summary
    assert (case.odds("adjusted"), case.findings()) == (approx(1 / 4), [])
    head, shown = case.now.head, known_pairs(case.now.setup, case.read(known_row, 0))
    assert (shown[0].low, shown[0].high, case.do(set_known, 0, shown).head) == ("0.125", "0.5", head)


@pytest.mark.parametrize(("low", "high", "field"), [("2", "", "high"), ("5", "8", "low"), ("2", "3", "high")])
def test_an_interval_needs_both_ends_round_its_ratio(case, low, high, field):
    with pytest.raises(Invalid, match=rf"ratios\.0\.{field}"):
        case.do(set_known, 0, [Given("war", "peace", "4", low, high)])
