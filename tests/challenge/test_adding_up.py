"""With groups, doubtful sources and learned overlap, every explanation adds up and every prediction comes true."""

import math
from functools import partial
from itertools import permutations

import pytest
from pytest import approx

from pipserver.briefings.briefing import brief
from pipserver.challenge.foresight import Foresight
from pipserver.challenge.hinges import hinges
from pipserver.challenge.key_data import without_each_datum
from pipserver.challenge.key_sources import without_each_source
from pipserver.exports.results import data_table
from pipserver.fitting.pins import pin
from pipserver.inference.panel import Pins
from pipserver.inference.posterior import log_odds
from pipserver.ledger.history import outline_at
from pipserver.ledger.setup import Decision
from pipserver.results.breakdown import break_down
from pipserver.results.result import report, standing
from pipserver.results.running import course
from pipserver.results.tolerance import tolerances
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.sources import rate_source
from pipserver.trail.arrivals import arrivals
from pipserver.trail.steps import read_step
from tests.support.importing import import_text
from tests.support.pages import words
from tests.support.scenarios import SAM
from tests.support.tangled import tangled

pytestmark = pytest.mark.sqlite


@pytest.fixture(params=[(0, 2, False), (1, 3, False), (2, 3, True)], ids=str)
def case(db, request):
    seed, hypotheses, spanning = request.param
    case = tangled(db, seed, hypotheses, spanning=spanning)
    assert case.now.setup.overlap.tau < 0.9
    return case


def test_the_lines_lead_from_the_prior_to_the_posterior(case):
    every, posterior = standing(case.now), case.now.posterior().adjusted
    for most in (2, 20):
        for place, on in enumerate(every):
            found = case.read(break_down, place, most=most)
            assert (found.prior, found.posterior) == approx((on.prior, on.adjusted))
            assert found.prior + sum(line.change for line in found.lines) == approx(on.adjusted)
        for place, versus in permutations(range(len(every)), 2):
            found = case.read(break_down, place, versus, most)
            assert found.prior + sum(line.change for line in found.lines) == approx(
                posterior[place] - posterior[versus]
            )


def test_a_group_a_source_and_the_overlap_are_one_line_each(case):
    lines = {line.name: line for line in case.read(break_down, 0, 1, most=20).lines}
    assert sorted(number for line in lines.values() for number in line.numbers) == list(range(10))
    assert [name for _, name in lines["One stain"].members] == ["d0", "d1", "d2"]
    assert (lines["Defector"].kind, lines["Defector"].numbers) == ("source", [3, 4, 5])
    first, second, *_ = case.now.totals.by_source[0, 1]
    assert lines["Defector"].change == approx(first - second)
    assert lines["Overlap"].note == "learned from 16 resolved cases"


def test_a_briefing_adds_up_and_names_its_overlap(case):
    briefing, setup = case.read(brief), case.now.setup
    posterior = setup.by_name(case.now.posterior().adjusted)
    parts = briefing.ln_prior_odds, briefing.total_for.ln_lr, briefing.total_against.ln_lr, briefing.ln_overlap
    assert sum(parts) == approx(posterior[briefing.leader] - posterior[briefing.rival])
    before_overlap = setup.by_name(case.now.totals.adjusted)
    assert sum(parts[1:3]) == approx(before_overlap[briefing.leader] - before_overlap[briefing.rival])
    assert "16 resolved cases" in dict(briefing.disclosure)["Overlap"]


def test_the_table_of_data_adds_up_on_every_row(case):
    with case.db.read() as conn:
        headings, chunks = data_table(conn, case.now)
        rows = [dict(zip(headings, row, strict=True)) for chunk in chunks for row in chunk]
    setup = case.now.setup
    so_far = setup.log_prior[0] - setup.log_prior[-1]
    for row in rows:
        so_far += row["counted_ln_lr[a]"]
        assert so_far + row["overlap_ln_lr[a]"] == approx(
            row["ln_adjusted[a]"] - row[f"ln_adjusted[{setup.names[-1]}]"]
        )
    assert [row["source_reliability"] for row in rows[2:8]] == [1, 0.8, 0.8, 0.8, 0.5, 1]


def test_a_comparison_adds_up_at_both_points(case, api):
    first = case.now
    case.do(rate_source, "Defector", 0.3, "Caught lying.")
    case.do(exclude, Subject(8), "Forged.")
    case.refit()
    reply = api("sam").get(f"/api/v1/scenarios/{case.id}/comparison?from={first.head}").json
    assert {one["datum"]: one["numbers"] for one in reply["data"]}["Defector"] == [3, 4, 5]
    for side, (end, scenario) in enumerate((("before", first), ("after", case.now))):
        ours, theirs = (scenario.setup.by_name(scenario.posterior().adjusted)[name] for name in reply["pair"])
        summed = scenario.setup.by_name(scenario.totals.adjusted)
        rest, prior, overlap = (reply["other_parts"][part][side] for part in ("rest", "prior", "overlap"))
        data = rest + sum(one[end] for one in reply["data"])
        assert data == approx(summed[reply["pair"][0]] - summed[reply["pair"][1]])
        assert prior + data + overlap == approx(ours - theirs)


def test_an_import_opened_datum_by_datum_follows_the_running_posterior(case):
    with case.db.read() as conn:
        now = case.now
        old, step = outline_at(conn, now, now.head - 1), read_step(conn, now, now.head)
        arrived, running = arrivals(conn, old, now, step, [2, 5, 9]), course(conn, now)
    assert log_odds([one.after.adjusted for one in arrived]) == approx(running.adjusted[[3, 6, 10]])


def really(case, *changes):
    """Makes the changes, and gives each hypothesis's log odds after the refit."""
    for use_case, *arguments in changes:
        case.do(use_case, *arguments, "To see.")
    case.refit()
    return [one.adjusted for one in standing(case.now)]


def really_without(case, numbers):
    after = really(case, *((exclude, Subject(number)) for number in numbers))
    really(case, *((partial(exclude, restore=True), Subject(number)) for number in numbers))
    return after


def test_leaving_out_a_datum_a_group_or_a_source_comes_true(case):
    on = standing(case.now)[0]
    data, _ = case.read(lambda *both: without_each_datum(Foresight(*both), on))
    sources, _ = case.read(lambda *both: without_each_source(Foresight(*both), on))
    assert {row.without.name for row in sources} == {"Defector", "Rumour"}
    for row in (*data[:3], *(row.without for row in sources)):
        assert row.exact and row.log_odds == approx(really_without(case, row.numbers), abs=0.05)


def test_the_fewest_data_turn_the_decision(case):
    threshold = standing(case.now)[0].adjusted - 0.4
    case.do(set_decisions, [Decision(0, math.exp(threshold), "Act")])
    [hinge] = case.read(lambda *both: hinges(Foresight(*both)))
    assert hinge.exact
    assert really_without(case, [number for fact in hinge.data for number in fact.numbers])[0] < threshold


def test_a_decision_turns_at_the_reliability_foretold(case):
    threshold = really(case, (rate_source, "Defector", 0.4))[0]
    really(case, (rate_source, "Defector", 0.95))
    case.do(set_decisions, [Decision(0, math.exp(threshold), "Act")])
    sources, _ = case.read(lambda *both: without_each_source(Foresight(*both), standing(case.now)[0]))
    [turn] = next(row.turns for row in sources if row.without.name == "Defector")
    assert all(row.turns_are_exact for row in sources)
    assert really(case, (rate_source, "Defector", turn.reliability))[0] == approx(threshold, abs=0.05)


def test_a_worthless_source_does_not_make_the_other_data_overlap_more(case):
    before, (*others, last) = really(case), case.now.setup.names
    rows = [f"rumour {n},{name},{last},30,Crank,0.000001" for n in range(30) for name in others]
    text = "\n".join(["datum,hypothesis,versus,true_lr,source,reliability", *rows])
    import_text(case.db, text, actor=SAM, scenario=case.now.name)
    assert case.now.totals.counted == 40
    assert really(case) == approx(before, abs=0.01)


def test_a_decision_turns_at_the_overlap_foretold(case):
    threshold = really(case, (pin, Pins(overlap=0.3)))[0]
    really(case, (pin, Pins()))
    case.do(set_decisions, [Decision(0, math.exp(threshold), "Act")])
    [decision] = case.read(report)["decisions"]
    assert decision["tolerable_overlap"] == approx(0.3, abs=0.01)
    assert "70% of the evidence were counted twice" in case.read(tolerances)[0].overlap_margin


def test_pinning_an_error_gives_what_the_tolerance_curve_foretold(case):
    point = case.read(tolerances)[0].table[7]
    pins = Pins(sigma_l2=point.sigma_l2, sigma_h2=case.now.setup.strength.sigma_h2)
    assert really(case, (pin, pins))[0] == approx(point.log_odds, abs=0.05)


def test_every_page_that_explains_a_total_names_the_overlap_and_the_source(db, login):
    case, sam = tangled(db), login("sam")
    for page in ("report", "briefing", "trail/compare"):
        text = words(sam.get(f"/scenarios/{case.id}/{page}"))
        assert "learned from 16 resolved cases" in text and "3 reports from a source taken to be 80% reliable" in text
    assert "Defector 3 reports" in words(sam.get(f"/scenarios/{case.id}/challenge/sources"))
