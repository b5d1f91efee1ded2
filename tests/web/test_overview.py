"""The overview, the matrix and Decisions, read as a visitor would."""

import re

import pytest

from pipserver.ledger.setup import Decision
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude
from tests.support.browser import assert_accessible
from tests.support.pages import words
from tests.support.rated import rated
from tests.support.scenarios import Case
from tests.support.tangled import tangled

pytestmark = pytest.mark.sqlite


@pytest.fixture
def knotty(db):
    return tangled(db)


@pytest.fixture
def read(login):
    return lambda case, path="": words(login("sam").get(f"/scenarios/{case.id}{path}"))


def test_the_overview_says_what_is_likeliest_what_to_do_and_why(db, read):
    case = rated(db, [2, "1/3", 6, 1])
    case.do(set_decisions, [Decision(0, 3, "Warn"), Decision(0, 9, "Evacuate")])
    said = read(case)
    assert "“war” is the likeliest, at 80.0%." in said and "Next is “peace”, at 20.0%" in said
    assert "Warn “war” stands at 80.0%, above the threshold of 75%." in said
    assert "Evacuate “war” stands at 80.0%, short of the threshold of 90%." in said
    assert "Strongest for “war”: d2 d0 Strongest against: d1 See what it hangs on" in said


def test_the_strongest_datum_against_is_named_however_many_are_stronger(db, read):
    said = read(rated(db, [*[3] * 10, "2/3", "1/2"]))
    assert "Strongest against: d11" in said and "4 other data" in said


def test_a_figure_that_only_rounds_to_its_threshold_is_not_said_to_reach_it(db, read):
    case = rated(db, [3.999])
    case.do(set_decisions, [Decision(0, 4, "Warn")])
    assert "stands at 80.0%, just short of the threshold of 80%." in read(case, "/decisions")


def test_a_leader_below_one_half_is_said_to_be_less_likely_than_the_rest(db, read):
    case = rated(db, [(1.5, 1)], priors={"flood": 1, "fire": 1, "theft": 1})
    assert "at 42.9%. How sure It is still less likely than the others together." in read(case)


def test_a_leader_that_rests_on_its_prior_is_given_no_evidence(db, read):
    case = rated(db, ["1/2"], priors={"war": 10, "peace": 1})
    assert "None of the strongest data speaks for “war”, whose prior was 90.9%." in read(case)


def test_explaining_another_hypothesis_leaves_the_answer_alone(db, read):
    said = read(rated(db, [6, "1/2"]), "?for=1")
    assert "What moved the odds on “peace”" in said and "Strongest for “war”: d0 " in said


def test_groups_sources_and_overlap_are_named_wherever_they_change_a_figure(knotty, read):
    case = knotty
    overview, matrix, by_datum = read(case), read(case, "/matrix"), read(case, "/by-datum")
    assert "Group: One stain" in overview and "Source: Defector" in overview
    assert "Taking every estimate as exact, with no overlap, would give" in overview
    assert "learned from 16 resolved cases" in overview and "learned from 16 resolved cases" in by_datum
    assert matrix.count("Group: One stain") == by_datum.count("In a group") == 3
    assert matrix.count("Defector Reliability 80%") == 3 and by_datum.count("Doubted source") == 4
    assert sorted(re.findall(r"\bd\d\b", read(case, "/matrix?group=One stain"))) == ["d0", "d1", "d2"]


def test_the_matrix_starts_with_the_most_diagnostic_datum_and_the_likeliest_hypothesis(db, read):
    case = rated(db, [2, "1/9", 3, 5])
    case.do(exclude, Subject(3), "Forged")
    said = read(case, "/matrix")
    assert "3 data peace 60.0% war 40.0% d1 1 analyst × 9 ÷ 9 d2 1 analyst ÷ 3 × 3 d0" in said
    assert "Not shown: 1 datum" in said


@pytest.mark.parametrize("path", ["", "/matrix", "/by-datum"])
def test_a_page_without_results_says_what_to_do_next(db, read, path):
    assert "Next: add the evidence" in read(Case(db, "Bare", data=0), path)
    assert "Next: have the evidence judged" in read(Case(db), path)


@pytest.mark.parametrize("name", ["standing", "waterfall", "hypotheses", "posterior"])
def test_each_chart_is_a_file_even_before_there_are_data(db, login, name):
    assert login("sam").get(f"/scenarios/{Case(db, data=0).id}/{name}.svg").text.startswith("<svg")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (320, "dark")])
def test_the_results_are_accessible_and_a_step_leads_to_its_datum(knotty, new_page, sign_in, width, scheme):
    case = knotty
    page = sign_in(new_page(viewport={"width": width, "height": 800}, color_scheme=scheme), "sam")
    page.goto("/search?q=d")
    assert_accessible(page)
    for path in ("/matrix", "/by-datum", "/decisions?decision=1", ""):
        assert page.goto(f"/scenarios/{case.id}{path}").ok
        assert_accessible(page)
    page.get_by_role("link", name="d8: Odds").click()
    page.wait_for_url("**/data/8")
