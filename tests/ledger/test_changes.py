import pytest
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.errors import Conflict, Invalid
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.fitting.adopting import prepare_refit
from pipserver.ledger.fits import team_of
from pipserver.ledger.history import as_of
from pipserver.ledger.recording import commit
from pipserver.ledger.rows import Kind, find_datum, read_data, read_wordings
from pipserver.ledger.setup import Hypothesis
from pipserver.scenarios.closing import reopen, sign_off
from pipserver.scenarios.data import Wording, add_data, reword_datum
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.groups import dissolve_group, group_data
from pipserver.scenarios.hypotheses import propose_hypothesis, retire_hypothesis, set_priors
from tests.support.scenarios import SAM, Case


@pytest.fixture
def rated(case):
    case.rate("ann", 0, 2)
    case.rate("bob", 0, 8)
    case.rate("ann", 1, 9)
    yield case
    assert case.findings() == []


@pytest.mark.parametrize(
    ("subject", "left"), [(Subject(0), 9), (Subject(0, "bob", 1), 18), (Subject(analyst="ann"), 8)]
)
def test_an_exclusion_can_be_undone(rated, subject, left):
    rated.do(exclude, subject, "Unreliable")
    assert rated.odds("naive") == approx(left)
    rated.do(exclude, subject, "Confirmed", restore=True)
    assert rated.odds("naive") == approx(36)


def test_a_group_counts_once(rated):
    rated.do(group_data, "One sighting", [0, 1, 2], "Same witness")
    assert rated.odds("naive") == approx(9)
    rated.rate("bob", 2, 6)
    assert rated.odds("naive") == approx(9)
    rated.do(dissolve_group, "One sighting", "Separate witnesses")
    assert rated.odds("naive") == approx(216)


def test_a_proposed_hypothesis_waits_for_every_counted_datum(rated):
    rated.do(propose_hypothesis, Hypothesis("truce"), "New report")
    for datum in (0, 1):
        assert rated.now.setup.names == ["war", "peace"]
        assert rated.odds("naive") == approx(36)
        answer = Answer(datum, [Given("truce", "peace", "3")], Kind.COMPLETION)
        rated.do(save_estimate, answer, actor=Actor("ann", Role.ANALYST))
    # Bob gave no ratio for the truce, and what he said of the others still counts.
    assert (rated.now.setup.names, rated.odds("naive")) == (["war", "peace", "truce"], approx(36))


def test_ratios_through_a_retired_hypothesis_still_count(db):
    case = Case(db, priors={"A": 1, "B": 1, "C": 1})
    case.rate("ann", 0, 4, 0.5)
    case.do(retire_hypothesis, 2, "Ruled out")
    assert case.probabilities("naive") == approx([8 / 9, 1 / 9])
    with pytest.raises(Conflict):
        case.do(retire_hypothesis, 1, "Ruled out")


def test_a_prior_of_zero_is_refused(case):
    with pytest.raises(Invalid, match=r"priors\.1.*zero"):
        case.do(set_priors, {1: 0}, "Impossible")


def test_rewording_keeps_the_history_and_frees_the_name(rated):
    before = rated.now.head
    rated.do(reword_datum, 0, Wording("Convoy seen"), "Clearer")
    assert rated.read(find_datum, "d0") is None
    assert [row.name for row in rated.read(read_wordings, [0])] == ["d0", "Convoy seen"]
    assert rated.read(lambda conn, now: read_data(conn, as_of(conn, now, before)))[0].name == "d0"
    with pytest.raises(Invalid, match="already"):
        rated.do(add_data, [Wording("CONVOY seen")])


def test_a_signed_scenario_stays_put_while_error_is_measured_elsewhere(rated):
    rated.refit()
    signed = rated.do(sign_off).posterior()
    other = Case(rated.db, "Elsewhere")
    for datum in range(3):
        other.rate("ann", datum, 30)
        other.rate("ann", datum, "1/30", kind=Kind.REPEAT)
    rated.refit()
    assert rated.now.posterior() == signed
    with pytest.raises(Conflict, match="signed off"):
        rated.rate("bob", 1, 2)
    rated.do(reopen, "New evidence")
    rated.refit()
    assert rated.now.posterior().adjusted != approx(signed.adjusted, abs=0.01)


def test_nobody_signs_figures_that_moved_since_they_looked(rated):
    seen = rated.now.head
    rated.rate("bob", 1, 2)
    with pytest.raises(Conflict, match="changed"):
        rated.do(sign_off, seen=seen)


def test_a_refit_follows_only_a_change(rated):
    assert rated.refit()
    head = rated.now.head
    assert not rated.refit()
    assert rated.now.head == head


def test_a_scenario_keeps_the_parameters_of_its_own_people_only(rated):
    Case(rated.db, "Elsewhere", analysts=("eve",)).rate("eve", 0, 3)
    rated.refit()
    assert set(rated.read(lambda conn, now: team_of(conn, now.setup)).analysts) == {"ann", "bob"}


def test_estimates_saved_during_a_fit_are_taken_in_when_it_is_adopted(rated):
    rated.refit()
    rated.rate("bob", 1, 7)
    prepared = rated.read(lambda conn, now: prepare_refit(conn, SAM, now.id))
    rated.rate("bob", 1, 9, kind=Kind.CORRECTION, reason="A slip")
    rated.rate("bob", 2, 5)
    with rated.db.write() as tx:
        assert commit(tx, prepared).totals.counted == 3
    assert rated.odds("naive") == approx(180)
