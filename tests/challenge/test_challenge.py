import math

import numpy as np
import pytest
from pytest import approx

from pipserver.challenge.key_analysts import without_each_analyst
from pipserver.challenge.key_data import hinges, without_each_datum
from pipserver.challenge.what_if import Supposition, suppose
from pipserver.errors import Invalid
from pipserver.inference.panel import Pins
from pipserver.ledger.setup import Decision
from pipserver.results.matrix import grid
from pipserver.results.result import standing
from pipserver.results.tolerance import tolerances
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.hypotheses import set_priors
from tests.support.rated import rated
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite

ALERT = Decision(0, 10.0, "Raise the alert")


@pytest.fixture
def team(db):
    """Three hypotheses, overlapping analysts, a group, an exclusion and a real fit."""
    case, rng = (
        Case(db, priors={"a": 1, "b": 2, "c": 3}, data=8, analysts=("ann", "bob", "cy")),
        np.random.default_rng(0),
    )
    for analyst, data in {"ann": range(7), "bob": range(3, 8), "cy": (0, 5)}.items():
        for datum in data:
            case.rate(analyst, datum, *np.exp(rng.normal(size=2)).round(2))
    case.do(group_data, "Twins", [1, 7], "One fact.")
    case.do(exclude, Subject(4), "Forged.")
    case.refit()
    return case


def log_odds(scenario):
    return [one.adjusted for one in standing(scenario)]


def test_without_a_datum_or_group_is_what_excluding_it_gives(team):
    rows, total = team.read(without_each_datum, standing(team.now)[1])
    assert total == len(rows) == 6
    assert [abs(row.effect) for row in rows] == sorted((abs(row.effect) for row in rows), reverse=True)
    for row in rows:
        for datum in row.numbers:
            team.do(exclude, Subject(datum), "To see.")
        assert row.log_odds == approx(log_odds(team.now))
        for datum in row.numbers:
            team.do(exclude, Subject(datum), "Seen.", restore=True)


def test_without_an_analyst_is_what_excluding_them_gives(team):
    rows = team.read(without_each_analyst, standing(team.now)[0])
    assert {row.name: len(row.numbers) for row in rows} == {"ann": 6, "bob": 4, "cy": 2}
    for row in rows:
        assert row.log_odds == approx(log_odds(team.do(exclude, Subject(analyst=row.name), "To see.")))
        team.do(exclude, Subject(analyst=row.name), "Seen.", restore=True)


@pytest.mark.parametrize("analysts", [[], ["cy"]])
def test_a_what_if_stores_nothing_and_equals_the_real_change(team, analysts):
    before = team.now
    supposed = team.read(suppose, Supposition({0: 9}, without_data=[1, 4, 5], without_analysts=analysts))
    assert team.now.head_hash == before.head_hash
    team.do(set_priors, {0: 9}, "To see.")
    for datum in (1, 5):
        team.do(exclude, Subject(datum), "To see.")
    for analyst in analysts:
        team.do(exclude, Subject(analyst=analyst), "To see.")
    assert log_odds(supposed) == approx(log_odds(team.now))
    assert log_odds(supposed) != approx(log_odds(before))


def test_the_tolerance_curve_is_the_what_if_of_a_pinned_error(team):
    [tolerance] = team.read(tolerances)
    point = tolerance.table[7]
    supposed = team.read(suppose, Supposition(sigma_l2=point.sigma_l2))
    assert log_odds(supposed)[tolerance.on.number] == approx(point.log_odds)


@pytest.mark.parametrize(
    "supposition",
    [{"priors": {0: 0}}, {"sigma_l2": -1}, {"sigma_h2": 0}, {"without_data": [3]}, {"without_analysts": ["nobody"]}],
)
def test_an_impossible_what_if_is_refused(case, supposition):
    with pytest.raises(Invalid):
        case.read(suppose, Supposition(**supposition))


def test_the_fewest_data_and_the_tipping_prior_are_named(db):
    case = rated(db, [2, 5, "1/2", 4, 3])
    case.do(set_decisions, [ALERT, Decision(0, 100, "Mobilise"), Decision(0, 1000, "Strike")])
    alert, mobilise, strike = case.read(hinges)
    assert [fact.name for fact in alert.data] == ["d1", "d3"]
    assert alert.by_data == "Leaving out 2 of 5 data would take “war” below 10:1. No fewer would do."
    assert math.exp(alert.tipping_prior) == approx(1 / 6)
    assert (mobilise.met, [fact.name for fact in mobilise.data]) == (False, ["d2"])
    assert strike.by_data == "No choice of data to leave out would take “war” up to 1,000:1."
    rows, _ = case.read(without_each_datum, alert.on)
    assert {row.name: row.changes for row in rows if row.changes} == {"d2": [mobilise.decision]}


def test_the_papers_table_is_reproduced(db):
    case = rated(db, [math.exp(0.103)] * 60, Pins(0.103, 0.0253, 0.01), priors={"war": 1, "peace": 5})
    case.do(set_decisions, [Decision(0, 80, "Raise the alert")])
    [tolerance] = case.read(tolerances)
    table = {point.sigma_l2: math.exp(point.log_odds) for point in tolerance.table}
    assert list(table) == approx(np.arange(21) * 0.0005)
    assert (table[0], table[0.01]) == approx((96.60, 77.91), abs=0.005)
    assert (tolerance.tolerable, tolerance.fitted) == approx((0.00836, 0.01), abs=5e-6)
    assert tolerance.call.outcome == "The threshold of 80:1 on “war” is not met: the odds are 77.9:1."
    assert tolerance.call.firmness.startswith("Taken as exact, the estimates would meet it, at 96.6:1.")


def test_the_grid_sorts_searches_and_marks_disagreement(db):
    case = rated(db, [2, "1/8", 4, 3], Pins(sigma_l2=0.1, sigma_h2=1))
    case.rate("bob", 2, "1/4")
    case.rate("bob", 3, 3)

    def shown(start=0, **options):
        return [row.datum for row in case.read(grid, start, 10, **options).rows]

    assert shown() == ["d1", "d3", "d0", "d2"]
    assert shown(1, order="for") == shown(1, order="against", place=1) == ["d0", "d2", "d1"]
    assert shown(only_disagreeing=True) == shown(order="disagreement")[:1] == ["d2"]
    assert (shown(search="D3"), shown(search="%")) == (["d3"], [])
    assert case.read(grid, 0, 1).rows[0].ln_lrs == approx(np.log([1 / 8, 8]) / 1.1)


def test_the_api_answers_every_challenge(db, api):
    case, sam = rated(db, [2, 5, 3]), api("sam")
    address, rule = f"/api/v1/scenarios/{case.id}", {"hypothesis": "war", "odds": 10, "action": "Raise the alert"}
    assert sam.put(f"{address}/decisions", json={"decisions": [rule]}).json == {"decisions": [rule]}
    [decision] = sam.get(f"{address}/decisions").json
    assert (decision["verdict"], decision["tolerable_sigma_l2"]) == ("safe", approx(math.log(30) / math.log(10) - 1))
    [hinge] = sam.get(f"{address}/challenge/decisions").json
    assert (hinge["data"], hinge["tipping_prior"]) == ([{"name": "d1", "numbers": [1]}], approx(0.25))
    first = sam.get(f"{address}/challenge/data?limit=1&hypothesis=peace").json["items"][0]
    assert (first["adjusted"]["war"], first["ln_effect"]) == approx((6 / 7, -math.log(5)))
    assert first["changes"] == [rule]
    assert sam.get(f"{address}/challenge/analysts").json["items"][0]["adjusted"] == approx({"war": 0.5, "peace": 0.5})
    assert sam.get(f"{address}/challenge/grid?order=added").json["items"][2]["ln_lrs"]["war"] == approx(math.log(3))
    supposed = sam.post(f"{address}/challenge/what-if", json={"priors": {"peace": 2}, "without_data": [1]}).json
    assert (supposed["adjusted"]["war"], supposed["decisions"][0]["adjusted_met"]) == (approx(0.75), False)
    assert sam.get(f"{address}/challenge/data?hypothesis=truce").status_code == 422
