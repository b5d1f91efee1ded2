"""Checking an import before it is stored, changing how it is read, and working offline."""

import html
import io
import json
import math
import re

import openpyxl
import pytest
from pytest import approx

from pipserver.errors import Conflict
from pipserver.exports.ach import ach_table
from pipserver.exports.formats import write_delimited
from pipserver.imports.offline_workbook import template
from pipserver.ledger.setup import Hypothesis
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.hypotheses import propose_hypothesis, reword_hypothesis
from tests.imports.test_ways_in import filled_in
from tests.imports.test_workbooks import messy
from tests.support.browser import assert_accessible
from tests.support.importing import estimates_in, import_text, table

pytestmark = pytest.mark.sqlite


def hidden_fields(reply):
    return {name: html.unescape(value) for name, value in re.findall('hidden" name="(\\w+)" value="(.*?)"', reply.text)}


def test_a_messy_workbook_goes_from_upload_through_mapping_to_the_posterior_worked_out_by_hand(page, sign_in, cast):
    sign_in(page, "sam").goto("/imports?scenario=Mill")
    page.get_by_label("Files").set_input_files({"name": "mill.xlsx", "mimeType": "", "buffer": messy()})
    page.get_by_role("button", name="Preview").click()
    rows = page.get_by_role("region", name="The strongest rows").get_by_role("row")
    assert "bob says that “007” is 9 times likelier if arson than if accident." in rows.nth(1).inner_text()
    assert "75.0%" in page.get_by_role("region", name="Posteriors").inner_text()  # √(4 × 9) × 1/2 = 3
    assert_accessible(page)

    page.get_by_label("Column Seite").select_option(label="The datum's source")
    page.get_by_label("Line 7", exact=True).select_option(label="Evidence")
    page.get_by_label("Leave out line 8").first.check()
    page.get_by_role("button", name="Import").click()
    assert "no longer read as in the preview" in page.get_by_role("alert").inner_text()
    assert page.get_by_label("Line 8", exact=True).input_value() == "1:8=ignore"

    page.get_by_role("button", name="Import").click()
    page.get_by_text("Added 2 data, 4 estimates").wait_for()
    page.get_by_role("link", name="Mill", exact=True).click()
    assert "99.83%" in page.inner_text("main")  # 6 × 100 = 600 to 1


def test_a_mapping_is_remembered_for_its_author_and_those_headings_once_it_is_stored(db, cast, run):
    def meanings(text, *more):
        told = run("import", "-", "--scenario", "S", "--analyst", "ann", "--json", *more, input=text).stdout
        [understood] = json.loads(told)["tables"]
        return understood["columns"][-1]["meaning"], [row["datum"] for row in understood["set_aside"]]

    first, second = "datum,a,b,Sterne\nd,4,1,3\nAlles,4,1,3", "datum,a,b,Sterne\ne,2,1,5\nf,3,1,1\nAlles,6,1,2"
    chosen = "--column", "Sterne=note", "--leave-out", "Alles"
    assert meanings(first, *chosen, "--dry-run") == ("note", ["Alles"])
    assert meanings(first, "--dry-run") == ("likelihood of Sterne", [])
    meanings(first, *chosen)
    assert meanings(second) == ("note", ["Alles"])
    assert meanings(second, "--afresh", "--dry-run") == ("ignore", [])
    assert not import_text(db, second, actor=cast["ada"], scenario="S", analyst="ann", dry_run=True).tables[0].set_aside


def test_priors_and_the_scale_reach_the_posterior_and_the_trail(run, tmp_path):
    matrix = "Evidence,a,b\nPrior,0.1,0.9\nd,CC,I\ne,C,N"
    for _ in range(2):
        assert run("import", "-", "--scenario", "S", "--analyst", "ann", "--scale", "CC=2", input=matrix).exit_code == 0
        assert json.loads(run("report", "--json").stdout)[0]["hypotheses"][0]["naive"] == approx(8 / 17)
    run("export", "S", "--table", "trail", "--output", tmp_path / "trail.csv")
    assert "CC = 2, C = 2, N = 1" in (tmp_path / "trail.csv").read_text()


def test_a_preview_names_what_would_change_and_is_asked_again_once_it_no_longer_holds(login, api, case):
    case.rate("ann", 0, 2)
    sam, text = login("sam"), table("d0,ann,war,peace,4", "d1,bob,war,peace,3")
    options = {"scenario": "Border", "amend": "yes"}
    preview = sam.post("/imports", data={"files": (io.BytesIO(text.encode()), "a.csv"), **options})
    assert re.search(r"ann's estimate 1 of “d0” was .*2.* becomes .*4", html.unescape(preview.text))
    case.rate("bob", 1, 5)
    again = sam.post("/imports", data=hidden_fields(preview) | options | {"confirm": "yes"})
    assert (again.status_code, len(estimates_in(case.db))) == (409, 2)
    assert "bob's estimate 1 of “d1”" in html.unescape(again.text)

    confirmation = hidden_fields(again) | options | {"confirm": "yes"}
    assert sam.post("/imports", data=confirmation).status_code == 200
    address = "/api/v1/imports/1/withdrawal"
    assert api("sam").get(address).json["items"][0]["hypotheses"][0]["naive"] == approx(10 / 11)
    api("sam").post(address, json={"reason": "Wrong"})
    assert sam.post("/imports", data=confirmation).status_code == 409  # the result's page, reloaded
    assert case.odds("naive") == approx(10)


def test_the_api_takes_a_mapping_and_a_fingerprint_and_only_types_that_it_reads(api, case):
    sam, text = api("sam"), "datum,X,Y\nd0,4,1\nd1,9,1"
    options = {"scenario": "Border", "analyst": "ann", "leave_out": "3"}
    options["column"] = ["X=likelihood of war", "Y=likelihood of peace"]

    def send(**more):
        return sam.post("/api/v1/imports", query_string=options | more, data=text)

    fingerprint = send(dry_run="true").json["fingerprint"]
    assert [send(expect=fingerprint, leave_out="2").status_code, send(expect=fingerprint).status_code] == [409, 201]
    assert case.odds("naive") == approx(4)
    assert sam.post("/api/v1/imports", data=text, content_type="text/html").status_code == 415


def test_very_strong_evidence_from_a_workbook_is_read_back_and_confirmed(login, api, case):
    content = filled_in(api("ann").get(f"/api/v1/scenarios/{case.id}/template").data, [1000, 1])
    ann, address = login("ann"), f"/scenarios/{case.id}/offline"
    preview = ann.post(address, data={"files": (io.BytesIO(content), "a.xlsx")})
    assert "1,000 times likelier if war than if peace" in preview.text
    assert ann.post(address, data=hidden_fields(preview) | {"confirm": "yes"}).status_code == 409
    assert ann.post(address, data=hidden_fields(preview) | {"confirm": "yes", "sure": "yes"}).status_code == 200
    assert case.odds("naive") == approx(1000)


def test_a_workbook_has_a_place_for_the_reason_of_a_correction(api, case):
    ann = api("ann")
    blank = ann.get(f"/api/v1/scenarios/{case.id}/template").data
    ann.post("/api/v1/imports", data=filled_in(blank, [4, 1]))
    assert ann.post("/api/v1/imports?amend=true", data=filled_in(blank, [2, 1, "", "A slip"])).status_code == 201
    assert (case.odds("naive"), estimates_in(case.db)[-1][2].reason) == (approx(2), "A slip")


def test_a_workbook_still_comes_back_after_a_rewording_and_the_withdrawal_of_a_blank_row(api, case):
    extra = import_text(case.db, "datum\nGone", scenario="Border")
    content = filled_in(api("ann").get(f"/api/v1/scenarios/{case.id}/template").data, [4, 1])
    api("sam").post(f"/api/v1/imports/{extra.id}/withdrawal", json={"reason": "Wrong"})
    case.do(reword_hypothesis, 0, "armed conflict", "", "Clearer")
    assert api("ann").post("/api/v1/imports", data=content).status_code == 201
    assert case.odds("naive") == approx(4)


def test_a_workbook_asks_for_the_ratios_that_a_proposed_hypothesis_is_owed(api, case):
    case.rate("ann", 0, 4)
    case.do(propose_hypothesis, Hypothesis("coup"), "New")
    content = api("ann").get(f"/api/v1/scenarios/{case.id}/template").data
    first, second = openpyxl.load_workbook(io.BytesIO(content))["Estimates"]["A2:F3"]
    assert [cell.fill.fgColor.rgb == second[3].fill.fgColor.rgb for cell in first[3:]] == [True, False, True]
    assert api("ann").post("/api/v1/imports", data=filled_in(content, [2, None, 1])).status_code == 201
    assert case.probabilities("naive") == approx([4 / 7, 1 / 7, 2 / 7])


def test_a_closed_scenario_offers_no_workbook(login, cast, case):
    case.do(sign_off, "Done")
    assert "Download" not in login("ann").get(f"/scenarios/{case.id}/offline").text
    with case.db.read() as conn, pytest.raises(Conflict, match="signed off"):
        template(conn, cast["ann"], case.id)


def test_a_scenario_exported_as_an_ach_matrix_comes_back_on_the_same_scale(case):
    case.rate("ann", 0, 8)
    case.rate("ann", 1, 0.55)
    matrix = io.BytesIO()
    case.read(lambda conn, scenario: write_delimited(ach_table(conn, scenario), matrix, ","))
    assert matrix.getvalue().decode().split() == ["Evidence,Source,Reliability,war,peace", "d0,,,CC,I", "d1,,,N,C"]
    [copy] = import_text(case.db, matrix.getvalue(), scenario="Copy", analyst="ann").outcomes
    assert math.exp(copy.moves[0].naive) == approx(4)


def test_the_summary_says_whose_ratios_a_remembered_mapping_makes_them(case):
    text = "datum,hypothesis,versus,Mine\nd{},war,peace,2"
    import_text(case.db, text.format(0), scenario="Border", column=["Mine=lr by bob"])
    summary = import_text(case.db, text.format(1), scenario="Border", analyst="ann", dry_run=True)
    assert summary.remarks[0].endswith("were used again. “Mine” is lr by bob.")
