import json
import math

import pytest
from pytest import approx

from pipserver.briefings.briefing import brief
from pipserver.briefings.enough import enough_evidence
from pipserver.briefings.orders import compare_orders
from pipserver.briefings.reader import set_reader
from pipserver.errors import Invalid
from pipserver.inference.panel import Pins
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import named
from pipserver.ledger.setup import Decision, Reader
from pipserver.scenarios.closing import resolve, sign_off
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.groups import group_data
from tests.support.importing import import_text, table
from tests.support.rated import rated

pytestmark = pytest.mark.sqlite

MISLEADING = ["1/50", 2, 3, 4, 5, 6, 2, 2, "1/2", 1]


def names(items):
    return [item.datum for item in items]


def test_a_briefing_accounts_for_every_datum(db):
    case = rated(db, MISLEADING, priors={"war": 1, "peace": 1})
    briefing = case.read(brief)
    assert (briefing.verdict, briefing.probability) == ("war", approx(28.8 / 29.8))
    assert (names(briefing.items), briefing.strongest_contrary.datum) == (["d5", "d4", "d3"], "d0")
    parts = (*briefing.items, *briefing.contrary, briefing.rest_for, briefing.rest_against)
    assert briefing.ln_prior_odds + sum(part.ln_lr for part in parts) == approx(briefing.log_odds)
    assert dict(briefing.disclosure) == {
        "Shown here": "4 of 10 data.",
        "Starting odds": "1:1 for “war” against “peace”, before any data.",
        "Total for": "7 data, together 2,880:1 for “war”.",
        "Total against": "2 data, together 100:1 for “peace”.",
        "Counted, not shown": "4 for (together 24:1), 1 against (together 2:1), 1 neutral.",
    }


def test_grouped_data_count_once_and_excluded_data_not_at_all(db):
    case = rated(db, [1000, 2, 4, 16, 3])
    case.do(group_data, "The convoy", [0, 2, 3], "One sighting.")
    case.do(exclude, Subject(0), "Forged.")
    case.do(add_data, [Wording("later")])
    briefing = case.read(brief)
    assert [(item.datum, item.numbers) for item in briefing.items] == [("The convoy", [2, 3]), ("d4", [4]), ("d1", [1])]
    assert (briefing.counted, briefing.items[0].ln_lr) == (3, approx(math.log(16)))
    assert dict(briefing.disclosure)["Not counted"] == (
        "1 datum excluded by a supervisor, 1 datum not yet rated, 1 datum repeating another report."
    )


def test_a_datum_that_is_its_own_source_is_named_once(db):
    import_text(db, table("Tip,ann,war,peace,9,50%", extra="reliability"), scenario="Border")
    with db.read() as conn:
        [item] = brief(conn, named(conn, "Border")).items
    assert (item.datum, item.source, item.note) == ("Tip", "", "taken to be 50% reliable")


def test_among_many_hypotheses_the_leader_meets_its_strongest_rival(db):
    case = rated(db, [(1, 20), (8, 10), (4, 2), (1, 3)], priors={"flood": 1, "fire": 1, "theft": 1})
    briefing = case.read(brief)
    assert (briefing.verdict, briefing.rival, briefing.probability) == ("fire", "flood", approx(1200 / 1233))
    assert (names(briefing.items), names(briefing.contrary)) == (["d0", "d3", "d1"], ["d2"])


def test_only_the_reasons_of_estimates_that_count_are_quoted(db):
    case = rated(db, [1])
    case.rate("bob", 0, 2, note="A first thought.")
    case.rate("bob", 0, 200, kind=Kind.REVISION, note="The manifest is new.", reason="New information.")
    assert [(reason.analyst, reason.note) for reason in case.read(brief).items[0].reasons] == [
        ("bob", "The manifest is new.")
    ]


@pytest.mark.parametrize(
    ("ratios", "war", "verdict", "statement"),
    [
        ([], 1, None, "No data count yet"),
        ([], 99, "war", "these are only the starting odds"),
        ([1, 1], 1, None, "None of the data tell “war” from “peace”"),
        ([3, "1/3"], 1, None, "“war” and “peace” are tied"),
        (["1/2", "1/3"], 1000, "war", "the data favour “peace”, but the starting odds outweigh them"),
        ([2, 2, 2], 1, None, "A verdict takes 90%"),
    ],
)
def test_an_edge_case_gets_a_plain_statement_everywhere(db, login, api, run, ratios, war, verdict, statement):
    case = rated(db, ratios, priors={"war": war, "peace": 1})
    case.do(set_reader, Reader(0.01, 0.01, 0.9))
    printed, sam = json.loads(run("brief", "border", "--json").stdout), login("sam")
    assert printed == api("sam").get(f"/api/v1/scenarios/{case.id}/briefing").json
    assert printed["verdict"] == verdict
    assert "points to" not in printed["headline"]
    assert statement in " ".join(run("brief", "Border").stdout.split())
    assert statement in sam.get(f"/scenarios/{case.id}/briefing").text
    assert sam.get(f"/scenarios/{case.id}/briefing/reader").status_code == 200


def test_the_order_of_arrival_is_called_out_when_it_misleads(db):
    case = rated(db, MISLEADING)
    case.do(set_reader, Reader(0.001, 0.001, 1))
    orders, briefing = case.read(compare_orders), case.read(brief)
    assert (orders.misled, orders.arrival.read, orders.arrival.stops_for) == (True, 1, "peace")
    assert (orders.briefing.stops_for, orders.briefing.read, briefing.opening) == ("war", 3, 3)
    assert names(briefing.items) == ["d4", "d3", "d5"]  # only the strongest can close, so it comes last


def test_it_says_so_when_no_sequence_stops_the_reader(db):
    case = rated(db, [3, 3, 2])
    case.do(set_reader, Reader(1e-6, 1e-6, 1))
    assert "No sequence of the data stops this reader" in case.read(compare_orders).summary[-1]
    assert (case.read(brief).verdict, case.read(brief).opening) == ("war", 0)


@pytest.mark.parametrize(
    "reader", [Reader(0, 0.1, 1), Reader(0.1, 5, 1), Reader(0.1, 0.1, 0), Reader(math.nan, 0.1, 1)]
)
def test_an_impossible_profile_is_refused(case, reader):
    with pytest.raises(Invalid):
        case.do(set_reader, reader)


@pytest.mark.parametrize(
    ("ratios", "war", "decide", "further", "statement"),
    [
        ([], 1, False, False, "No data count yet"),
        ([1, 1], 1, False, False, "will not settle it"),
        ([2, "1/2", 2], 1, False, True, "“war” stands at 66.7%"),
        ([9], 1, True, False, "a verdict takes 90%"),
        ([20], 0.1, False, True, "“war” stands at 66.7%"),
        (["1/20"], 1000, True, False, "That comes from the prior"),
    ],
)
def test_enough_evidence_follows_the_posterior(db, ratios, war, decide, further, statement):
    enough = rated(db, ratios, priors={"war": war, "peace": 1}).read(enough_evidence)
    assert (enough.decide, bool(enough.further)) == (decide, further)
    assert statement in enough.explanation


@pytest.mark.parametrize(
    ("ratio", "threshold", "headline"),
    [
        (300_000, 19, "Keep collecting"),
        (300_000, 1, "Enough for “Convict”"),
        (20_000_000, 999, "Keep collecting"),
        (2, 19, "Keep collecting"),
        ("1/100", 19, "Decide for “innocent”"),
    ],
)
def test_enough_evidence_follows_the_supervisors_decisions(db, ratio, threshold, headline):
    case = rated(db, [ratio], priors={"guilty": 1, "innocent": 200_000})
    case.do(set_decisions, [Decision(0, threshold, "Convict")])
    assert case.read(enough_evidence).headline == headline


@pytest.mark.parametrize(("close", "arguments"), [(sign_off, ()), (resolve, (0,))])
def test_a_closed_scenario_is_not_told_to_keep_collecting(db, login, close, arguments):
    case = rated(db, [2])
    case.do(close, *arguments)
    assert case.read(enough_evidence).advice == "closed"
    assert "Keep collecting" not in login("sam").get(f"/scenarios/{case.id}").text


def test_a_decision_leads_with_whether_it_is_met(db, login):
    case = rated(db, ["3/7"])
    case.do(set_decisions, [Decision(0, 19, "Convict")])
    for path in ("", "/decisions", "/report"):
        text = login("sam").get(f"/scenarios/{case.id}{path}").text
        assert ">Not met<" in text and ">Safe<" not in text


def test_a_briefing_gives_the_naive_figure_only_where_it_would_lead_elsewhere(db):
    case = rated(db, [4, 4], Pins(sigma_l2=1, sigma_h2=1))
    case.do(set_decisions, [Decision(0, 10, "Alert")])
    summary = " ".join(case.read(brief).summary)
    assert "would give a verdict for “war”, at 94.1%" in summary and "enough for “Alert”" in summary
    case.do(exclude, Subject(0), "Forged.")
    assert "as exact" not in " ".join(case.read(brief).summary)


@pytest.mark.parametrize(("ratio", "decide"), [(8.9, False), (9, True), (12, True), (19, True)])
def test_the_overview_decides_where_the_briefing_gives_a_verdict(db, ratio, decide):
    case = rated(db, [ratio])
    assert case.read(enough_evidence).decide == bool(case.read(brief).verdict) == decide


@pytest.mark.parametrize(
    ("ratio", "risk", "said"), [(12, 0.01, "at 99%, which is not reached"), (5, 0.2, "at 80%, which is reached")]
)
def test_a_briefing_says_where_the_readers_risk_leads_elsewhere(db, ratio, risk, said):
    case = rated(db, [ratio])
    case.do(set_reader, Reader(risk, risk, 1))
    assert case.read(enough_evidence).decide != bool(case.read(brief).verdict)
    assert said in case.read(brief).summary[-1]


def test_a_stricter_reader_needs_more_data(db):
    case = rated(db, [2, "1/2", 2])
    lenient = case.read(enough_evidence).further
    case.do(set_reader, Reader(0.001, 0.001, 1))
    assert case.read(enough_evidence).further > 2 * lenient


def test_more_reports_from_a_doubted_source_are_not_promised_to_settle_it(db):
    rows = [f"r{n},ann,war,peace,3,Defector,0.8" for n in range(10)]
    import_text(db, table(*rows, extra="source,reliability"), scenario="Spy")
    with db.read() as conn:
        enough = enough_evidence(conn, named(conn, "Spy"))
    assert (enough.advice, enough.further) == ("collect", None)
