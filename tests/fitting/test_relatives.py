"""Who learns from whom, through imports and the stored fits."""

import json
import math

import numpy as np
import pytest
from pytest import approx

from pipserver.fitting.latest import latest
from pipserver.fitting.proposals import read_relatives
from pipserver.inference.model.repeats import analyst_error, error_basis
from pipserver.ledger.fits import Fit, keep, team_of
from pipserver.ledger.scenario import find
from pipserver.ledger.setup import Adoption, Setup


def document(name, data, **fields):
    """Each datum maps its raters to their log ratios."""
    estimates = [
        {"datum": f"d{number}", "analyst": analyst, "hypothesis": "A", "versus": "B", "ln_lr": ln}
        for number, datum in enumerate(data)
        for analyst, ln in datum.items()
    ]
    return {"name": name, "hypotheses": [{"name": "A"}, {"name": "B"}], "estimates": estimates, **fields}


def noisy(*raters):
    rng = np.random.default_rng(0)
    return [{name: true + rng.normal(0, 0.8) for name in raters} for true in rng.normal(0, 1, 40)]


@pytest.fixture
def ln_odds(run, tmp_path):
    """Imports documents, and gives each scenario's adjusted log odds."""

    def imported(*documents):
        path = tmp_path / "scenarios.json"
        path.write_text(json.dumps(documents))
        assert run("import", str(path)).exit_code == 0
        reports = json.loads(run("report", "--json").stdout)
        return {r["scenario"]: r["hypotheses"][0]["ln_adjusted"] - r["hypotheses"][1]["ln_adjusted"] for r in reports}

    return imported


def test_error_reaches_scenarios_through_shared_raters_and_no_others(ln_odds):
    odds = ln_odds(
        document("measured", noisy("ann", "bob")),
        document("bridge", [{"bob": 1}, {"cy": 1}]),
        document("related", [{"cy": 1}, {"cy": 1}]),
        document("strangers", [{"dee": 1}, {"dee": 1}]),
        document("apart", [{"ann": 1}, {"eve": 1}], stands_alone=True),
        document("beyond", [{"eve": 1}, {"eve": 1}]),
    )
    assert odds["related"] < 1.7
    assert [odds["strangers"], odds["apart"], odds["beyond"]] == approx([2, 2, 2])


def test_a_scenario_that_stands_alone_measures_its_own_error_and_teaches_nobody(ln_odds, db):
    odds = ln_odds(
        document("apart", noisy("ann", "bob"), stands_alone=True),
        document("twin", noisy("cy", "dee")),
        document("other", [{"ann": 1}, {"bob": 1}]),
    )
    assert (odds["apart"], odds["other"]) == approx((odds["twin"], 2))
    with db.read() as conn:
        assert analyst_error(latest(conn).team, "ann").overlaps == 40


def test_outcomes_teach_related_scenarios_alone(ln_odds):
    past = [document(f"past {n}", [{"ann": 2}] * 4, outcome="AAB"[n % 3]) for n in range(24)]
    odds = ln_odds(*past, document("related", [{"ann": 2}] * 4), document("stranger", [{"bob": 2}] * 4))
    assert odds["related"] < math.log(9)
    assert odds["stranger"] == approx(8)


def test_refitting_one_scenarios_relatives_gives_what_the_whole_fit_gave(ln_odds, db):
    past = [document(f"past {n}", [{"ann": 2}] * 4, outcome="AAB"[n % 3]) for n in range(6)]
    ln_odds(*past, document("own", noisy("ann", "bob")), document("strangers", noisy("cy", "dee")))
    with db.read() as conn:
        own = find(conn, "own")
        relatives = read_relatives(conn, own)
    assert len(relatives.others) == 6
    refitted, stored = relatives.refit().setup.strength, own.setup.strength
    assert (refitted.sigma_h2, refitted.overlap.tau) == approx((stored.sigma_h2, stored.overlap.tau))
    assert refitted.overlap.cases == 6
    assert relatives.refit(own.setup.but(stands_alone=True)).setup.strength.overlap.cases == 0


def test_a_fit_of_an_earlier_method_shows_the_error_that_it_applied(db):
    ann = {"noise": 0.05, "guess": 0.5, "mean_square": 3.0, "doubt": 0.5}
    fit = Fit.read(json.dumps({"analysts": {"ann": ann}, "newcomer": {"noise": 0.0, "guess": 1.0}}))
    with db.write() as tx:
        keep(tx, fit)
        setup = Setup(fit=Adoption(3, fit.digest, {"sigma_h2": 0.3, "doubt": 1, "mean_square": 0.5, "quiet": 1}))
        team = team_of(tx, setup)
    assert [analyst_error(team, name, setup.strength).sigma_l2 for name in ("ann", "bob")] == approx([0.1, 0.1])
    assert error_basis(team) == "assumed"
