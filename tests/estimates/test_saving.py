import pytest
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.fitting.latest import latest
from pipserver.fitting.pins import pin
from pipserver.inference.model.repeats import analyst_error
from pipserver.inference.panel import Pins
from pipserver.ledger.rows import Kind, read_estimates
from pipserver.ledger.terms import read_terms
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
    first = case.rate("ann", 0, 9, kind=Kind.REPEAT, submission="99.0")
    head = case.now.head
    assert case.rate("ann", 0, 9, kind=Kind.REPEAT, submission="99.0") == first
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
    assert case.odds("adjusted") < 4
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
