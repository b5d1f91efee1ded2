import json
import math

import pytest
from pytest import approx

from pipserver.fitting.pins import pin
from pipserver.inference.panel import Pins
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Decision
from pipserver.results.running import course, stretch
from pipserver.results.scoring import own_record
from pipserver.scenarios.closing import resolve
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude
from tests.support.browser import assert_accessible
from tests.support.scenarios import Case


@pytest.fixture
def paper(db):
    case = Case(db, "World of 1975", {"war": 1, "peace": 5}, data=60)
    case.do(pin, Pins(0.103, 0.0253, 0.01), "As in the paper")
    case.do(set_decisions, [Decision(0, 80, "Raise the alert")])
    for datum in range(60):
        case.rate("ann", datum, "ln 0.103")
    return case


def test_the_command_and_the_api_give_one_report(paper, run, api):
    [report] = json.loads(run("report", "world of 1975", "--json").stdout)
    assert api("sam").get(f"/api/v1/scenarios/{paper.id}/posterior").json == report
    war, peace = report["hypotheses"]
    assert (war["prior"], war["naive"] / peace["naive"]) == approx((1 / 6, 96.60), abs=0.005)
    assert math.exp(war["ln_adjusted"] - peace["ln_adjusted"]) == approx(77.91, abs=0.005)
    assert math.exp(report["ln_odds_from_mu"]) == approx(77.91 / 16.77, abs=0.005)
    [decision] = report["decisions"]
    assert (decision["naive_met"], decision["adjusted_met"], decision["verdict"]) == (True, False, "reversed")
    assert decision["tolerable_sigma_l2"] == approx(0.00836, abs=5e-6)
    assert "98.7% (77.9:1)" in run("report").stdout


def test_a_misspelt_scenario_is_refused_with_the_nearest(case, run):
    result = run("report", "Bordre")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Did you mean “Border”?" in result.stderr


@pytest.mark.sqlite
def test_every_page_of_the_table_agrees_with_the_chart(db):
    case = Case(db, data=150)
    for datum in range(0, 150, 7):
        case.rate("ann", datum, datum + 2)
    case.do(exclude, Subject(7), "Doubtful")
    whole = case.read(course)
    assert whole.naive[-1, 0] == approx(math.log(case.odds("naive")))
    for start, stop in [(0, 50), (50, 100), (100, 150), (149, 199), (150, 200)]:
        page = case.read(stretch, start, stop)
        assert page.adjusted == approx(whole.adjusted[start + 1 : stop + 1])


@pytest.mark.sqlite
def test_overwhelming_evidence_never_reads_as_certain(case, login):
    for datum in range(3):
        case.rate("ann", datum, "1e30")
    client = login("sam")
    page = client.get(f"/scenarios/{case.id}").text
    assert "over 99.9999%" in page and "1 × 10⁹⁰ to 1" in page and "100.0%" not in page
    assert client.get(f"/scenarios/{case.id}/posterior.svg").text.startswith("<svg")


def test_the_past_is_shown_as_it_stood(case, login, api):
    case.rate("ann", 0, 4)
    then = case.now.head
    case.rate("ann", 0, 9, kind=Kind.CORRECTION, reason="Slip")
    page = login("sam").get(f"/scenarios/{case.id}/data/0?at={then}").text
    assert "looking at the past" in page and "4 times likelier" in page and "9 times" not in page
    [first, *_] = api("sam").get(f"/api/v1/scenarios/{case.id}/terms?at={then}").json["items"]
    assert first["naive_after"] == approx({"war": 0.8, "peace": 0.2})


def test_a_datum_is_explained_estimate_by_estimate(case, api):
    case.do(pin, Pins(sigma_h2=0.5, sigma_l2=0.1), "Worked case")
    case.rate("ann", 0, 40)
    case.rate("ann", 0, "4:1", kind=Kind.CORRECTION, reason="Slip")
    case.rate("bob", 0, 9)
    told = api("sam").get(f"/api/v1/scenarios/{case.id}/data/0").json
    assert [(one["ratios"][0]["typed"], one["standing"]) for one in told["estimates"]] == [
        ("40", "corrected"),
        ("4:1", "counted"),
        ("9", "counted"),
    ]
    assert [one["weight"] for one in told["raters"]] == [0.5, 0.5]
    assert math.exp(2 * told["ln_adjusted"]["war"]) == approx(5.098, abs=5e-4)
    assert "keeps 91% of its force" in told["why"]


def test_analysts_are_measured_without_a_server(case, run, api, login):
    case.rate("ann", 0, "ln 1")
    case.rate("ann", 0, "ln 3", kind=Kind.REPEAT)
    case.rate("bob", 1, 2)
    ann, bob = json.loads(run("analysts", "--json").stdout)
    assert (ann["estimates"], ann["repeats"], ann["repeat_variance"]) == (2, 1, approx(2))
    assert (
        bob["repeat_variance"] is None and bob["sigma_l2_low"] <= bob["sigma_l2"] < bob["noise"] < bob["sigma_l2_high"]
    )
    case.refit()
    assert api("sam").get("/api/v1/analysts").json["items"][0]["sigma_l2"] == ann["sigma_l2"]
    assert "20.1:1" in login("sam").get("/analyst?name=ann").text
    assert "20.1:1" not in login("otto").get("/analyst?name=ann").text


def test_resolved_scenarios_are_scored_as_they_stood(case, api, cast):
    case.rate("ann", 0, 9)
    case.rate("bob", 0, 1)
    case.do(resolve, 1)
    case.refit()
    record = api("sam").get("/api/v1/track-record").json
    assert (record["naive"]["log_score"], record["naive"]["brier_score"]) == approx((math.log(4), 2 * 0.75**2))
    assert record["adjusted"]["log_score"] == approx(-case.now.posterior().adjusted[1])
    assert api("otto").get("/api/v1/track-record").json == {"resolved": 0}
    with case.db.read() as conn:
        [own] = own_record(conn, cast.ann)
    assert (own.truth, own.own) == ("peace", approx(-math.log(9)))


@pytest.mark.sqlite
@pytest.mark.parametrize("width", [1280, 375])
def test_result_pages_are_accessible_and_their_charts_load(db, new_page, sign_in, width):
    case = Case(db, priors={"A": 1, "B": 2, "C": 3})
    case.rate("ann", 0, 4, 2, note="Seen twice")
    case.rate("ann", 0, 3, 2, kind=Kind.REPEAT)
    case.refit()
    case.do(resolve, 0)
    page = sign_in(new_page(viewport={"width": width, "height": 800}), "sam")
    for path in (
        f"/scenarios/{case.id}",
        f"/scenarios/{case.id}/data/0",
        "/analysts",
        "/analyst?name=ann",
        "/track-record",
    ):
        assert page.goto(path).ok
        assert_accessible(page)
