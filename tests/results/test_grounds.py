"""Pages say what the error really rests on, and the figures that they show are the ones in use."""

import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from pipserver.accounts.actors import OPERATOR
from pipserver.exports.report import write_report
from pipserver.imports.importing import import_files
from pipserver.imports.submission import Upload
from pipserver.inference.posterior import log_odds
from pipserver.ledger.history import posterior_after, read_entry
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import load_all
from pipserver.notation.display import percent
from pipserver.notation.times import parse_time
from pipserver.results.analysts import errors_in_use
from pipserver.results.explaining import account_for
from pipserver.results.grounds import grounds, rests_on
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.trail.signings import Reported
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite


@pytest.fixture
def case(db):
    case = Case(db, data=12)
    for datum in range(10):
        case.rate("ann", datum, 2 + datum)
    return case


def pages(case, login):
    return [login("sam").get(f"/scenarios/{case.id}{path}").text for path in ("", "/error", "/report")]


def repeat(case, data):
    for datum, slip in zip(data, np.random.default_rng(0).lognormal(0, 0.5, len(data)), strict=True):
        case.rate("ann", datum, round((2 + datum) * slip, 2), kind=Kind.REPEAT)


def test_the_first_repeat_is_named_however_little_it_moves(case):
    case.refit()
    assert "There is no blind repeat" in case.read(grounds).error
    case.rate("ann", 0, 2, kind=Kind.REPEAT)
    case.refit()
    assert "It rests on 1 blind repeat" in case.read(grounds).error


def test_with_nothing_to_compare_no_page_says_that_error_was_measured(case, login):
    case.refit()
    for text in pages(case, login):
        assert "No error measured" in text and "Error measured" not in text


def test_disagreement_alone_is_not_called_repeats(case, login):
    for datum in range(5):
        case.rate("bob", datum, 9 - datum)
    case.refit()
    for text in pages(case, login):
        assert "It rests on 5 data rated blind by two or more, here" in text
        assert not re.search(r"\d blind repeat", text)


def test_a_newcomer_is_said_to_borrow_from_the_team(case):
    repeat(case, range(10))
    case.rate("bob", 10, 3)
    case.refit()
    said = {name: rests_on(error) for name, error in case.read(errors_in_use, ["ann", "bob"])}
    assert said == {"ann": "Their own work: 10 blind repeats.", "bob": "Borrowed from the team."}
    assert case.read(grounds).error.endswith("For 1 analyst it is mostly borrowed from the team.")


def test_the_figures_shown_lead_to_a_datums_error_variance(case, login):
    repeat(case, range(10))
    case.refit()
    [(_, shown)], account = case.read(errors_in_use, ["ann"]), case.read(account_for, 3)
    plain = (shown.stable_error + shown.sigma_l2 / 2) / shown.scale**2
    assert shown.low <= shown.sigma_l2 <= shown.high
    assert account.explanation.raters[0].variance == approx(plain)
    assert account.term["variance"] == approx(plain, rel=0.3)
    page = login("sam").get(f"/scenarios/{case.id}/data/3").text
    assert f"its error variance is <strong>{account.term['variance']:.3g}<" in page


def test_a_briefing_gives_the_range_that_the_overview_does(case, api):
    case.refit()
    briefing = api("sam").get(f"/api/v1/scenarios/{case.id}/briefing").json
    assert briefing["ln_range"] == approx([end[0] for end in case.now.interval()])
    assert briefing["ln_range"][0] < briefing["log_odds"] < briefing["ln_range"][1]


def test_a_report_of_the_earlier_method_keeps_its_figures_and_says_what_its_range_meant(db):
    documents = Path(__file__).parents[1] / "formats" / "documents" / "0004.json"
    import_files(db, OPERATOR, [Upload("old.json", documents.read_bytes())])
    with db.read() as conn:
        closed = [scenario for scenario in load_all(conn) if scenario.setup.status != "open"]
        assert closed
        for scenario in closed:
            text = write_report(conn, Reported(scenario, None, None))
            stored = posterior_after(read_entry(conn, scenario, scenario.head))
            assert all(percent(value) in text for value in log_odds(np.array(stored.adjusted)))
            assert "come from an earlier method" in text and "if every ratio were right" not in text


def test_a_date_without_a_time_is_the_same_date_in_every_zone(case, login):
    case.do(reword_datum, 0, Wording("d0", time=parse_time("2026-04-03")), "Dated.")
    sam = login("sam")
    sam.set_cookie("pipserver-zone", "America/Los_Angeles")
    assert ">2026-04-03</time>" in sam.get(f"/scenarios/{case.id}/data/0").text
