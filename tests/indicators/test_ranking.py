from itertools import product

import numpy as np
import pytest

from pipserver.fitting.pins import pin
from pipserver.indicators.changing import prepare_indicators
from pipserver.indicators.findings import prepare_findings
from pipserver.indicators.ranking import decisions_met
from pipserver.indicators.repetition import learn_repeats
from pipserver.indicators.stating import Stated
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.overlap import Overlap
from pipserver.inference.panel import Pins
from pipserver.inference.posterior import log_odds
from pipserver.ledger.events import Event
from pipserver.ledger.fits import Fit
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, prepare
from pipserver.ledger.recording import commit
from pipserver.ledger.setup import Adoption, Decision, plain
from pipserver.queue.planning import assign
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.sources import parse_reliability, prepare_source
from tests.support.indicators import FEVER, RASH, SCAN, Patient
from tests.support.scenarios import SAM


def sign(name, sensitivity, specificity, **others):
    return Stated(name, str(sensitivity), str(specificity), **others)


def names(found):
    return [step.name for step in found.steps]


def supposing(patient, results):
    with patient.db.read() as conn:
        return np.array(prepare_findings(conn, SAM, patient.id, results).after.posterior().adjusted)


def test_the_worked_cases(db):
    patient = Patient(db, sign("c", 0.6, 0.5), sign("b", 0.5, 0.99), sign("a", 0.9, 0.8))
    steps = patient.next().steps
    assert [step.name for step in steps] == ["a", "b", "c"]
    assert [step.bits for step in steps] == pytest.approx([0.29574, 0.25366, 0.00546], abs=5e-6)
    assert [step.chance_of_change for step in steps] == pytest.approx([0, 0.1325, 0])
    assert names(patient.next("decision")) == ["b", "a", "c"]
    assert [outcome.meets for outcome in steps[1].outcomes] == [["Treat"], []]


def test_by_cost_what_is_free_comes_first_unless_it_tells_nothing(db):
    dear, cheap = sign("dear", 0.99, 0.99, cost="100"), sign("cheap", 0.7, 0.7, cost="1")
    patient = Patient(db, sign("idle", 0.5, 0.5), dear, cheap, sign("free", 0.6, 0.6))
    assert names(patient.next("cost")) == ["free", "cheap", "dear", "idle"]


def with_learned_overlap(patient):
    """As if past cases had shown some."""
    learned = Strength(overlap=Overlap(cases=20, exponents=((0, 0.2), (0.3, 0.5), (0.8, 0.3))))
    fit, scenario = Fit.of(Team()), patient.now
    setup = scenario.setup.but(fit=Adoption(METHOD, fit.digest, plain(learned)))
    with patient.db.write() as tx:
        commit(tx, prepare(tx, scenario, Change(Act(SAM, Event.ADOPTED, "Refitted."), setup, fit=fit)))


def random_patient(db, seed, indicators):
    """With groups, sources, overlap and some findings, in any mixture."""
    random = np.random.default_rng(seed)
    priors = dict.fromkeys("abc"[: random.integers(2, 4)], 1)
    groups, sources = ["", "g", "h"][: random.integers(1, 4)], ["", "s", "t"][: random.integers(1, 4)]

    def indicator(name):
        chances = random.dirichlet([3, 3], len(priors)).T.astype(str)
        results = {result: dict(zip(priors, row, strict=True)) for result, row in zip("xy", chances, strict=True)}
        return Stated(name, results=results, group=str(random.choice(groups)), source=str(random.choice(sources)))

    stated = [indicator(f"i{number}") for number in range(indicators)]
    patient = Patient(db, *stated, name=f"Case {seed}", priors=priors, threshold=None)
    patient.do(set_decisions, [Decision(0, float(np.exp(random.normal(0, 1.5))), "Act")], "Agreed")
    for source, reliability in (("s", "0.9"), ("t", "0.6")):
        patient.change(prepare_source, source, parse_reliability(reliability), "Its record", "")
    if seed % 3 == 0:
        patient.do(pin, Pins(overlap=0.6), "Agreed")
    if seed % 3 == 1:
        with_learned_overlap(patient)
    patient.find(**{one.name: str(random.choice(["x", "y"])) for one in stated[3:]})
    return patient


def test_each_result_is_foretold_to_leave_the_posterior_where_recording_it_does(db):
    for seed in range(20):
        patient = random_patient(db, seed, 8)
        for step in patient.next().steps:
            for outcome in step.outcomes:
                assert outcome.log_odds == pytest.approx(log_odds(supposing(patient, {step.name: outcome.result})))


def test_nothing_left_is_said_only_if_no_results_together_change_the_decision(db):
    prospects = []
    for seed in range(30):
        patient = random_patient(db, seed, 6)
        found, setup = patient.next(), patient.now.setup
        prospects.append(found.prospect)
        if found.prospect == "none":
            every = [dict(zip(names(found), results, strict=True)) for results in product(["x", "y", ""], repeat=3)]
            assert len({decisions_met(setup, supposing(patient, results))[0] for results in every}) == 1
    assert set(prospects) == {"one", "together", "none"}


def test_steps_that_could_change_the_decision_only_together_are_not_written_off(db):
    patient = Patient(db, sign("a", 0.9, 0.85), sign("b", 0.9, 0.85))
    assert patient.next().prospect == "together"
    patient.find(a="absent")
    assert patient.next().headline == "Nothing left could change the decision, even all of it together."


def test_an_indicator_is_worth_less_once_its_group_or_its_source_has_spoken(db):
    first = sign("first", 0.9, 0.8, group="g", source="s")
    others = [sign("grouped", 0.9, 0.8, group="g"), sign("reported", 0.9, 0.8, source="s"), sign("apart", 0.9, 0.8)]
    patient = Patient(db, first, *others)
    patient.change(prepare_source, "s", parse_reliability("0.8"), "Its record", "")
    patient.find(first="present")
    assert max(patient.step("grouped").bits, patient.step("reported").bits) < 0.6 * patient.step("apart").bits


def test_overlap_lowers_what_an_indicator_is_worth(patient):
    whole = patient.step("Fever").bits
    patient.do(pin, Pins(overlap=0.5), "Agreed")
    assert patient.step("Fever").bits < whole / 2


def test_past_cases_show_which_indicators_repeat_each_other(db):
    stated = [sign("first", 0.9, 0.9), sign("twin", 0.9, 0.9), sign("weaker", 0.75, 0.75)]
    patient, random = Patient(db, *stated), np.random.default_rng(1)
    outcomes = random.integers(0, 2, 600)
    first, weaker = (outcomes ^ (random.random(600) > right) for right in (0.9, 0.75))
    results = np.column_stack([first, np.where(random.random(600) < 0.3, -1, first), weaker])
    learned = learn_repeats(patient.catalogue, [0, 1], results, outcomes)
    assert [one.repeats for one in learned] == [{}, {"first": pytest.approx(1, abs=0.02)}, {}]

    patient.find(first="present")
    assert names(patient.next()) == ["twin", "weaker"]
    patient.change(prepare_indicators, [stated[1]._replace(repeats={"first": "1"})])
    assert names(patient.next()) == ["weaker", "twin"]


@pytest.fixture
def rated(db):
    """Ann alone has rated a datum, which leaves the odds just under the threshold."""
    patient = Patient(db, FEVER, RASH, SCAN, data=2)
    patient.rate("ann", 0, 24)
    patient.rate("ann", 1, 1.1)
    patient.refit()
    return patient


def test_asking_a_second_rater_is_ranked_with_the_indicators(rated):
    strong, weak = rated.step("d0"), rated.step("d1")
    assert strong.bits > weak.bits > 0
    assert 0.3 < strong.chance_of_change < 0.7
    assert strong.second_rater.low < np.log(8.8) < strong.second_rater.high
    assert [step.bits for step in rated.next().steps] == sorted(
        (step.bits for step in rated.next().steps), reverse=True
    )


def test_the_one_to_ask_has_neither_rated_the_datum_nor_been_asked(rated):
    assert rated.step("d0").second_rater.ask == "bob"
    rated.do(assign, "bob", ["d0"])
    assert rated.step("d0").second_rater[-2:] == (None, ["bob"])


def test_with_a_pinned_error_a_second_rater_is_worth_just_what_their_answer_removes(rated):
    rated.do(pin, Pins(sigma_l2=0.2, sigma_h2=2.0), "Agreed")
    second_rater, before = rated.step("d0").second_rater, rated.now.totals.spread
    p = rated.probabilities("adjusted")[0]
    rated.rate("bob", 0, 24)
    removed = before - rated.now.totals.spread
    width = 3.92 * np.sqrt(removed + p * (1 - p) * removed**2)
    assert second_rater.high - second_rater.low == pytest.approx(width, rel=1e-3)


def test_a_datum_without_ratios_keeps_the_decision_open(db):
    found = Patient(db, sign("a", 0.6, 0.5), data=1).next()
    assert (found.prospect, found.notes) == ("together", ["1 datum has no ratios yet, and cannot be ranked."])
