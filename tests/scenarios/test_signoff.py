import re

import pytest

from pipserver.fitting.pins import pin
from pipserver.inference.panel import Pins
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Decision
from pipserver.scenarios.closing import reopen, sign_off
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude
from tests.support.scenarios import Case


@pytest.fixture
def ready(case):
    case.do(set_decisions, [Decision(0, 5, "<u>Act</u>")])
    case.rate("ann", 0, 4)
    case.rate("bob", 1, 3)
    case.do(reword_datum, 0, Wording("<script>alert(1)</script>"), "Markup")
    case.do(exclude, Subject(2), "A forgery")
    case.refit()
    return case


def text_of(report):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]+>", " ", report, flags=re.S).split())


@pytest.mark.sqlite
def test_nobody_signs_figures_that_moved_since_they_looked(ready, login):
    sam, address, seen = login("sam"), f"/scenarios/{ready.id}/sign-off", ready.now.head
    ready.rate("bob", 0, 9)
    reply = sam.post(address, data={"_form": "sign", "seen": seen, "statement": "I stand by it"})
    assert (reply.status_code, ready.now.setup.status) == (409, "open")
    assert "I stand by it" in reply.text and f'name="seen" value="{seen + 1}"' in reply.text


def test_a_signed_report_is_the_same_file_whatever_happens_elsewhere(ready, login, api, run, tmp_path):
    address = f"/scenarios/{ready.id}"
    [signing] = api("sam").post(f"/api/v1{address}/sign-off", json={"statement": "Agreed."}).json["signings"]
    report = login("sam").get(f"{address}/report").text
    elsewhere = Case(ready.db, "Elsewhere")
    for kind, lr in ((Kind.FIRST, 2), (Kind.REPEAT, 50)):
        elsewhere.rate("ann", 0, lr, kind=kind)
    assert ready.refit()
    api("sam").put(f"/api/v1{address}/archive", json={"archived": True})
    assert api("sam").post(f"/api/v1{address}/resolution", json={"hypothesis": "WAR"}).json["truth"] == "war"
    assert run("document", "Border", "--output", tmp_path / "report.html").exit_code == 0
    assert (tmp_path / "report.html").read_text("utf-8") == report == api("sam").get(f"/api/v1{address}/report").text
    for part in ("Signed by sam", "Agreed.", "Datum “d2”: excluded: A forgery", f"verify --head {signing['hash']}"):
        assert part in text_of(report)
    assert run("verify", "--head", signing["hash"]).exit_code == 0


@pytest.mark.sqlite
def test_a_draft_and_a_superseded_report_say_so(ready, login):
    sam, address = login("sam"), f"/scenarios/{ready.id}/report"
    signed, odds = ready.do(sign_off).head, "12:1"
    ready.do(reopen, "New evidence")
    ready.rate("bob", 0, 1)
    draft, old = text_of(sam.get(address).text), text_of(sam.get(f"{address}?at={signed}").text)
    assert "Draft: nobody has signed this." in draft and "Signed by" not in draft
    assert "Superseded. sam reopened" in old and "Signed by sam" in old
    assert (f"92.3% {odds}" in old, f"92.3% {odds}" in draft) == (True, False)


@pytest.mark.sqlite
def test_a_report_needs_no_other_file_and_has_a_table_for_each_chart(ready, login):
    report = login("sam").get(f"/scenarios/{ready.id}/report").text
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)"', report))
    assert not re.search(r"<script|<u>|url\(|@import", report)
    charts = report.split("<figure>")[1:]
    assert len(charts) == 3 and all("<table" in after for after in charts)


@pytest.mark.sqlite
@pytest.mark.parametrize("lr", [None, 1e6, 1e-30])
def test_a_report_never_shows_certainty_even_with_no_evidence_or_overwhelming_evidence(case, login, lr):
    if lr:
        case.do(pin, Pins(sigma_l2=0), "Exact")
        case.rate("ann", 0, lr)
    reply = login("sam").get(f"/scenarios/{case.id}/report")
    assert reply.status_code == 200
    assert not re.search(r"\b(100(\.0+)?|(?<!\.)0(\.0+)?)%", text_of(reply.text))
    assert ("99.9999%" if lr else "the priors alone") in text_of(reply.text)


@pytest.mark.sqlite
def test_the_page_resolves_reopens_and_archives(ready, login):
    sam, address = login("sam"), f"/scenarios/{ready.id}"
    assert sam.post(f"{address}/resolution").status_code == 422
    sam.post(f"{address}/resolution", data={"hypothesis": 1})
    assert ready.now.setup.truth == 1
    assert "Give a reason" in sam.post(f"{address}/reopening").text
    sam.post(f"{address}/reopening", data={"reason": "Doubts"})
    sam.post(f"{address}/archive", data={"archived": "yes"})
    assert (ready.now.setup.status, ready.now.setup.archived) == ("open", True)
