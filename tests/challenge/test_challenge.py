import math
from itertools import combinations

import numpy as np
import pytest
from pytest import approx

from pipserver.challenge import foresight
from pipserver.challenge.foresight import Foresight
from pipserver.challenge.hinges import hinges
from pipserver.challenge.key_analysts import without_each_analyst
from pipserver.challenge.key_data import without_each_datum
from pipserver.challenge.previews import after_its_refit
from pipserver.challenge.what_if import OtherRatio, Supposition, suppose
from pipserver.errors import Invalid
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.inference.panel import Pins
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import load
from pipserver.ledger.setup import Decision, Source
from pipserver.results.matrix import grid
from pipserver.results.result import calls, standing
from pipserver.results.tolerance import tolerances
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.data import Wording, add_data, reword_datum
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude, prepare_exclusion
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.hypotheses import set_priors
from tests.support.imported_rows import import_rows
from tests.support.rated import rated
from tests.support.scenarios import SAM, Case

pytestmark = pytest.mark.sqlite

ALERT = Decision(0, 10.0, "Raise the alert")


def challenge(case, question, *arguments, **effort):
    return case.read(lambda conn, scenario: question(Foresight(conn, scenario, **effort), *arguments))


@pytest.fixture
def team(db):
    """Three hypotheses, analysts who overlap and repeat, a group, an exclusion, a decision and a real fit."""
    case = Case(db, priors={"a": 1, "b": 2, "c": 3}, data=8, analysts=("ann", "bob", "cy"))
    rng = np.random.default_rng(0)
    truth = rng.normal(0.6, 1, size=(8, 2))
    for analyst, (data, noise) in {"ann": (range(7), 0.2), "bob": (range(2, 8), 0.4), "cy": ((0, 3, 5), 1.5)}.items():
        for kind in (Kind.FIRST, Kind.REPEAT):
            for datum in data:
                case.rate(analyst, datum, *np.exp(rng.normal(truth[datum], noise)).round(2), kind=kind)
    case.do(group_data, "Twins", [1, 7], "One fact.")
    case.do(exclude, Subject(4), "Forged.")
    case.do(set_decisions, [Decision(0, 1.0, "Act")])
    case.refit()
    return case


def log_odds(scenario):
    return [one.adjusted for one in standing(scenario)]


def really_without(case, subjects):
    """Excludes them, lets the server refit, and puts everything back."""
    for subject in subjects:
        case.do(exclude, subject, "To see.")
    case.refit()
    after = case.now
    for subject in subjects:
        case.do(exclude, subject, "Seen.", restore=True)
    case.refit()
    return after


def is_met(scenario):
    return calls(scenario, standing(scenario))[0].adjusted_met


def test_without_a_datum_or_group_is_what_excluding_it_gives_after_the_refit(team):
    rows, total = challenge(team, without_each_datum, standing(team.now)[1])
    assert total == len(rows) == 6
    assert [abs(row.effect) for row in rows] == sorted((abs(row.effect) for row in rows), reverse=True)
    for row in rows:
        real = really_without(team, list(map(Subject, row.numbers)))
        assert row.exact and row.log_odds == approx(log_odds(real), abs=0.05)
        assert bool(row.changes) == (is_met(real) != is_met(team.now))


def test_without_an_analyst_is_what_excluding_them_gives_after_the_refit(team):
    rows, _ = challenge(team, without_each_analyst, standing(team.now)[0])
    assert {row.name: len(row.numbers) for row in rows} == {"ann": 6, "bob": 5, "cy": 3}
    held = {
        row.name: row.log_odds for row in challenge(team, without_each_analyst, standing(team.now)[0], held=True)[0]
    }
    assert any(held[row.name] != approx(row.log_odds, abs=0.05) for row in rows)  # so the refit matters here
    for row in rows:
        assert row.exact and row.log_odds == approx(
            log_odds(really_without(team, [Subject(analyst=row.name)])), abs=0.05
        )


def test_a_preview_is_what_the_change_gives_after_the_refit(team):
    for subject in (Subject(3), Subject(analyst="bob"), Subject(3, "cy", 1)):
        with team.db.read() as conn:
            preview = after_its_refit(conn, prepare_exclusion(conn, SAM, team.id, subject, "To see."))
        assert log_odds(preview) == approx(log_odds(really_without(team, [subject])), abs=0.05)


@pytest.mark.parametrize("factor", [1 / 2, 5])
def test_the_fewest_data_really_do_it_and_no_fewer_do(team, factor):
    team.do(set_decisions, [Decision(0, factor * math.exp(log_odds(team.now)[0]), "Act")])
    [hinge] = challenge(team, hinges, on_request=True)
    assert hinge.exact and hinge.fewest == hinge.at_least
    assert is_met(really_without(team, [Subject(n) for fact in hinge.data for n in fact.numbers])) != hinge.met
    for fewer in combinations([[0], [1, 7], [2], [3], [5], [6]], hinge.fewest - 1):
        assert is_met(really_without(team, [Subject(n) for fact in fewer for n in fact])) == hinge.met


def test_reports_of_a_doubtful_source_are_not_left_out_by_subtraction(db):
    case = rated(db, [3] * 6 + [2])
    for datum in range(6):
        case.do(reword_datum, datum, Wording(f"d{datum}", source="Defector"), "Its source.")
    with db.write() as tx:
        now = load(tx, case.id, lock=True)
        record(tx, now, Act(SAM, Event.SOURCE, "Rated."), now.setup.but(sources={0: Source("Defector", 0.8)}))
    case.do(set_decisions, [Decision(0, 7, "Act")])
    for row in challenge(case, without_each_datum, standing(case.now)[0])[0]:
        assert row.exact and row.log_odds == approx(log_odds(really_without(case, list(map(Subject, row.numbers)))))
    [hinge] = challenge(case, hinges)
    assert [fact.name for fact in hinge.data] == ["Defector"]
    [tolerance] = case.read(tolerances)
    pinned = challenge(case, suppose, Supposition(sigma_l2=tolerance.tolerable))
    assert log_odds(pinned.scenario)[0] == approx(math.log(7), abs=1e-4)


def test_the_tipping_prior_lands_on_the_threshold(team):
    [hinge] = challenge(team, hinges, held=True)
    team.do(set_priors, {0: 5 * math.exp(hinge.tipping_prior)}, "To see.")
    assert log_odds(team.now)[0] == approx(0, abs=1e-6)


def test_what_costs_too_much_is_marked_approximate_and_worked_out_on_request(team, monkeypatch, login):
    monkeypatch.setattr(foresight, "ORDINARY_WORK", 1)
    sam = login("sam")
    for path in ("?", "/analysts?", "/what-if?without_data=3&"):
        address = f"/scenarios/{team.id}/challenge{path}"
        assert "Work them out exactly" in sam.get(address).text
    assert challenge(team, hinges)[0].by_data.endswith("a refit could change it.")
    for question in (without_each_datum, without_each_analyst):
        on = standing(team.now)[0]
        assert {row.exact for row in challenge(team, question, on)[0]} == {False}
        assert {row.exact for row in challenge(team, question, on, on_request=True)[0]} == {True}


def test_a_signed_scenario_is_challenged_under_the_fit_that_was_signed(team):
    team.do(sign_off)
    before = challenge(team, without_each_datum, standing(team.now)[0])
    other = Case(team.db, "Elsewhere", data=6)
    for datum in range(6):
        other.rate("ann", datum, 2)
        other.rate("ann", datum, 90, kind=Kind.REPEAT)
    other.refit()
    assert challenge(team, without_each_datum, standing(team.now)[0]) == before


def test_only_a_bounded_number_of_many_analysts_are_really_left_out(db, monkeypatch):
    names = [f"analyst {number}" for number in range(40)]
    case, rng = Case(db, analysts=names), np.random.default_rng(1)
    import_rows(case, [(f"d{n}", name, 1, "war", "peace", rng.lognormal(1, 0.7)) for n in range(3) for name in names])
    on = standing(case.now)[0]
    exact = {row.name: row.effect for row in challenge(case, without_each_analyst, on, 0, 40, on_request=True)[0]}
    monkeypatch.setattr(foresight, "ORDINARY_WORK", 5 * foresight.OVERHEAD)
    rows, total = challenge(case, without_each_analyst, on, 0, 40)
    assert (total, sum(row.exact for row in rows)) == (40, 4)
    assert {row.name: row.effect for row in rows} == approx(exact, abs=0.05)


@pytest.mark.parametrize("analysts", [[], ["cy"]])
def test_a_what_if_stores_nothing_and_equals_the_real_change(team, analysts):
    before = team.now
    supposed = challenge(team, suppose, Supposition({0: 9}, without_data=[1, 4, 5], without_analysts=analysts))
    assert team.now.head_hash == before.head_hash
    team.do(set_priors, {0: 9}, "To see.")
    real = really_without(team, [Subject(1), Subject(5), *(Subject(analyst=name) for name in analysts)])
    assert supposed.exact and log_odds(supposed.scenario) == approx(log_odds(real), abs=0.05)
    assert log_odds(real) != approx(log_odds(before), abs=0.05)


def test_a_what_if_takes_another_value_for_an_analysts_ratio(team):
    team.do(add_data, [Wording("late")])
    team.rate("bob", 8, 3, 2)
    supposed = challenge(team, suppose, Supposition(ratios=[OtherRatio(8, Given("a", "c", "40"), "bob")]))
    team.rate("bob", 8, 40, 2, kind=Kind.CORRECTION, reason="Disputed.")
    team.refit()
    assert log_odds(supposed.scenario) == approx(log_odds(team.now), abs=0.05)


def test_a_what_if_shows_both_ends_of_a_disputed_published_ratio(case, login, api):
    case.do(set_known, 0, [Given("war", "peace", "1000")])
    case.do(set_decisions, [ALERT])
    typed = {"datum": "d0", "lr": "2", "other_lr": "200 million", "hypothesis": "war", "versus": "peace"}
    query = {f"ratios.0.{field}": text for field, text in typed.items()}
    page = login("sam").get(f"/scenarios/{case.id}/challenge/what-if", query_string=query).text
    assert all(words in page for words in (">2:1<", "200 million to 1", "Depends on the ratio"))
    body = {"ratios": [{"number": 0, "hypothesis": "peace", "versus": "war", "lr": 3}]}
    reply = api("sam").post(f"/api/v1/scenarios/{case.id}/challenge/what-if", json=body).json
    assert reply["adjusted"]["war"] == approx(0.25)


def test_the_tolerance_curve_is_the_what_if_of_a_pinned_error(team):
    [tolerance] = team.read(tolerances)
    point = tolerance.table[7]
    supposed = challenge(
        team, suppose, Supposition(sigma_l2=point.sigma_l2, sigma_h2=team.now.setup.strength.sigma_h2)
    ).scenario
    assert log_odds(supposed)[tolerance.on.number] == approx(point.log_odds)


@pytest.mark.parametrize(
    "supposition",
    [
        {"priors": {0: 0}},
        {"sigma_l2": -1},
        {"sigma_h2": 0},
        {"without_data": [3]},
        {"without_analysts": ["nobody"]},
        {"ratios": [OtherRatio(0, Given("war", "peace", "2"))]},
        {"ratios": [OtherRatio(9, Given("war", "peace", "2"))]},
    ],
)
def test_an_impossible_what_if_is_refused(case, supposition):
    with pytest.raises(Invalid):
        challenge(case, suppose, Supposition(**supposition))


def test_the_fewest_data_and_the_tipping_prior_are_named(db):
    case = rated(db, [2, 5, "1/2", 4, 3])
    case.do(set_decisions, [ALERT, Decision(0, 100, "Mobilise"), Decision(0, 1000, "Strike")])
    alert, mobilise, strike = challenge(case, hinges)
    assert [fact.name for fact in alert.data] == ["d1", "d3"]
    assert alert.by_data == "Leaving out 2 of 5 data would take “war” below 90.9% (10:1). No fewer would do."
    assert math.exp(alert.tipping_prior) == approx(1 / 6)
    assert (mobilise.met, [fact.name for fact in mobilise.data]) == (False, ["d2"])
    assert strike.by_data == "No choice of data to leave out would take “war” up to 99.9% (1,000:1)."
    rows, _ = challenge(case, without_each_datum, alert.on)
    assert {row.name: row.changes for row in rows if row.changes} == {"d2": [mobilise.decision]}


def test_the_papers_table_is_reproduced(db):
    case = rated(db, [math.exp(0.103)] * 60, Pins(0.103, 0.0253, 0.01), priors={"war": 1, "peace": 5})
    case.do(set_decisions, [Decision(0, 80, "Raise the alert")])
    [tolerance] = case.read(tolerances)
    table = {point.sigma_l2: math.exp(point.log_odds) for point in tolerance.table}
    assert list(table) == approx(np.arange(21) * 0.0005)
    assert (table[0], table[0.01]) == approx((96.60, 77.91), abs=0.005)
    assert (tolerance.tolerable, tolerance.fitted) == approx((0.00836, 0.01), abs=5e-6)
    assert tolerance.call.outcome == "The threshold of 98.8% (80:1) on “war” is not met: it stands at 98.7% (77.9:1)."
    assert tolerance.call.firmness.startswith("Taken as exact, the estimates would meet it, at 99.0%.")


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
