"""On random half-done scenarios, whatever is foretold as exact is what the real change gives after its refit."""

import json
import math

import numpy as np
import pytest
from pytest import approx

from pipserver.challenge import foresight
from pipserver.challenge.foresight import Foresight
from pipserver.challenge.hinges import hinges
from pipserver.challenge.key_analysts import without_each_analyst
from pipserver.challenge.key_data import without_each_datum
from pipserver.challenge.key_sources import without_each_source
from pipserver.challenge.previews import after_its_refit
from pipserver.challenge.what_if import OtherRatio, Supposition, suppose
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.fitting.pins import pin, prepare_pins
from pipserver.inference.panel import Pins
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Decision
from pipserver.results.result import calls, standing
from pipserver.scenarios.changing import at_once
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude, prepare_exclusion
from pipserver.scenarios.groups import group_data, prepare_dissolution, prepare_group
from pipserver.scenarios.hypotheses import prepare_priors, prepare_retirement, set_priors
from pipserver.scenarios.sources import prepare_source, rate_source
from tests.support.importing import import_text
from tests.support.scenarios import SAM, Case
from tests.support.tangled import past_cases

pytestmark = pytest.mark.sqlite

ANALYSTS = ("ann", "bob", "cy")
SEEDS = (0, 13)  # the second has long odds, under a fit that lags a little behind the latest


def work_on(case, rng, data, raters):
    """Some of the estimates that these data need, with refits along the way."""
    for datum in data:
        truth = rng.normal(0.4, 1, len(case.now.setup.names) - 1)
        for analyst in rng.permutation(ANALYSTS)[: rng.integers(raters + 1)].tolist():
            for kind in (Kind.FIRST, Kind.REPEAT)[: 1 + (raters > 1 and rng.random() < 0.3)]:
                case.rate(analyst, datum, *np.exp(rng.normal(truth, 0.6)).round(3), kind=kind)
        if rng.random() < 0.2:
            case.refit()
    case.refit()


def half_done(db, rng):
    """Datum 0 has a published ratio. There are groups, sources, a related scenario and perhaps past cases."""
    names, raters = "abc"[: rng.integers(2, 4)], rng.choice([1, 3, 3])
    case = Case(db, priors=dict(zip(names, rng.uniform(1, 3, 3).tolist(), strict=False)), data=0, analysts=ANALYSTS)
    sources = ["", *rng.choice(["", "", "Defector", "Rumour"], 9).tolist()]
    case.do(add_data, [Wording(f"d{number}", source=source) for number, source in enumerate(sources)])
    case.do(set_known, 0, [Given(name, names[-1], rng.choice(["3", "1e9"])) for name in names[:-1]])
    case.do(rate_source, "Defector", 0.8, "So far.")
    case.do(group_data, "One stain", rng.permutation(np.arange(1, 10))[:3].tolist(), "One fact.")
    if rng.random() < 0.5:
        import_text(db, json.dumps(past_cases(rng, 12)), actor=SAM, name="cases.json")
    if rng.random() < 0.3:
        case.do(pin, Pins(sigma_l2=0.2, sigma_h2=1), "Agreed.")
    work_on(case, rng, range(1, 10), raters)
    work_on(Case(db, "Related", data=4, analysts=ANALYSTS), rng, range(4), raters)
    case.do(set_decisions, [Decision(0, math.exp(min(log_odds(case.now)[0] + rng.normal(), 25)), "Act")])
    return case


def log_odds(scenario):
    return [one.adjusted for one in standing(scenario)]


def is_met(scenario):
    return calls(scenario, standing(scenario))[0].adjusted_met


def ask(case, question, *arguments):
    return case.read(lambda *both: question(Foresight(*both), *arguments))


def really(case, *changes, **options):
    for use_case, *arguments in changes:
        case.do(use_case, *arguments, "To see.", **options)
    case.refit()
    return case.now


def really_without(case, subjects):
    changes = [(exclude, subject) for subject in subjects]
    after = really(case, *changes)
    really(case, *changes, restore=True)
    return after


def assert_comes_true(foretold, real):
    assert log_odds(foretold) == approx(log_odds(real), abs=0.05)
    assert is_met(foretold) == is_met(real)


@pytest.fixture(params=SEEDS)
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture(params=["refits", "holds the fit"])
def case(db, rng, request, monkeypatch):
    if request.param == "holds the fit":  # as a large scenario does
        monkeypatch.setattr(foresight, "ORDINARY_WORK", 0)
    return half_done(db, rng)


def test_what_challenge_calls_exact_comes_true(case):
    on = standing(case.now)[0]
    for row in [
        *ask(case, without_each_datum, on)[0][:2],
        *ask(case, without_each_analyst, on)[0][:2],
        *(source.without for source in ask(case, without_each_source, on)[0]),
    ]:
        assert row.exact or not foresight.ORDINARY_WORK
        if row.exact:
            subjects = [Subject(analyst=row.name)] if row.name in ANALYSTS else map(Subject, row.numbers)
            met, real = is_met(case.now), really_without(case, subjects)
            assert row.log_odds == approx(log_odds(real), abs=0.05)
            assert bool(row.changes) == (is_met(real) != met)
    [hinge] = ask(case, hinges)
    if hinge.exact and hinge.fewest:
        assert is_met(really_without(case, [Subject(n) for fact in hinge.data for n in fact.numbers])) != hinge.met


def test_the_tipping_prior_comes_true_unless_it_is_called_approximate(case):
    [hinge] = ask(case, hinges)
    assert ("about" in hinge.by_prior) == (not foresight.ORDINARY_WORK)
    if "about" not in hinge.by_prior:
        weight = case.now.setup.hypotheses[0].prior * np.exp(hinge.tipping_prior - hinge.on.prior)
        real = really(case, (set_priors, {0: float(weight)}))
        assert log_odds(real)[0] == approx(np.log(hinge.decision.odds), abs=0.05)


def test_a_what_if_that_is_called_exact_comes_true(case):
    *others, last = case.now.setup.names
    published = [Given(name, last, "1e7") for name in others]
    for supposition, *changes in [
        (Supposition(priors={0: 0.5}), (set_priors, {0: 0.5})),
        (Supposition(ratios=[OtherRatio(0, given) for given in published]), (set_known, 0, published)),
        (Supposition(without_data=[1, 2]), (exclude, Subject(1)), (exclude, Subject(2))),
        (Supposition(sigma_l2=0.5, sigma_h2=2), (pin, Pins(sigma_l2=0.5, sigma_h2=2))),
    ]:
        supposed, real = ask(case, suppose, supposition), really(case, *changes)
        assert supposed.exact or not foresight.ORDINARY_WORK
        if supposed.exact:
            assert_comes_true(supposed.scenario, real)


def test_every_preview_comes_true(db, rng):
    case = half_done(db, rng)
    changes = [
        (prepare_exclusion, Subject(3)),
        (prepare_source, "Rumour", 0.5),
        (prepare_dissolution, "One stain"),
        (prepare_priors, {0: 0.5}),
        (prepare_pins, Pins(overlap=0.5)),
        *[(prepare_retirement, 1)] * (len(case.now.setup.active) > 2),
    ]
    for prepare, *arguments in [*(changes[n] for n in rng.permutation(len(changes))), (prepare_group, "Two", [0, 5])]:
        with db.read() as conn:
            preview = after_its_refit(conn, prepare(conn, SAM, case.id, *arguments, "To see."))
        assert_comes_true(preview, really(case, (at_once(prepare), *arguments)))
