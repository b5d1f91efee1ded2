import pytest

from pipserver.briefings.briefing import brief
from pipserver.briefings.issuing import issue_briefing, list_issued, read_issued
from pipserver.errors import Conflict, Forbidden, NotFound
from pipserver.ledger.setup import Decision
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude
from tests.support.rated import rated


@pytest.fixture
def case(db):
    return rated(db, [20, 3, 2])


def test_an_issued_briefing_is_kept_as_it_was(case):
    before = case.read(brief)
    copy = case.do(issue_briefing, "The minister")
    case.do(exclude, Subject(0), "Forged.")
    assert case.read(read_issued, copy.entry).briefing == before != case.read(brief)
    assert case.findings() == []
    with pytest.raises(NotFound):
        case.read(read_issued, 1)


def test_what_is_issued_is_what_the_issuer_read_unless_the_verdict_has_changed(case):
    seen = case.read(brief)
    case.rate("bob", 2, 3)
    assert case.do(issue_briefing, "The minister", seen.entry).briefing == seen != case.read(brief)
    case.do(exclude, Subject(2), "Stale.")
    case.do(exclude, Subject(0), "Forged.")
    with pytest.raises(Conflict, match="verdict has changed"):
        case.do(issue_briefing, "The mayor", seen.entry)


def test_a_briefing_is_not_issued_as_read_once_a_datum_in_it_is_excluded(case, login):
    seen, earlier = case.read(brief), case.do(issue_briefing, "The mayor")
    case.do(exclude, Subject(2), "Stale.")
    assert case.read(brief).headline == seen.headline
    with pytest.raises(Conflict, match="Excluded the datum “d2”"):
        case.do(issue_briefing, "The minister", seen.entry)
    assert "Out of date" in login("sam").get(f"/scenarios/{case.id}/briefings/{earlier.entry}").text


def test_a_briefing_is_not_issued_once_a_threshold_that_it_reports_is_lost(case, login):
    case.do(set_decisions, [Decision(0, 100, "Mobilise")])
    seen, earlier = case.now.head, case.do(issue_briefing, "The mayor")
    case.do(exclude, Subject(2), "Stale.")
    with pytest.raises(Conflict, match="“Mobilise” is no longer reached"):
        case.do(issue_briefing, "The minister", seen)
    assert "is no longer reached" in login("sam").get(f"/scenarios/{case.id}/briefings/{earlier.entry}").text


def test_a_double_submit_issues_one_copy(case):
    seen = case.now.head
    for recipient in ("The minister", "The minister", "The mayor"):
        case.do(issue_briefing, recipient, seen)
    assert [copy.recipient for copy in case.read(list_issued, 10)] == ["The mayor", "The minister"]


def test_a_supervisor_can_issue_after_signing_and_an_analyst_never(case, cast):
    case.do(sign_off)
    assert case.do(issue_briefing, "The minister").issuer == "sam"
    with pytest.raises(Forbidden):
        case.do(issue_briefing, "The minister", actor=cast.ann)


def test_the_api_and_the_command_issue_to_the_same_trail(case, api, run):
    sam, address = api("sam"), f"/api/v1/scenarios/{case.id}"
    assert sam.put(f"{address}/reader", json={"false_alarm": 0.01, "miss": 0.02}).json["primacy"] == 1
    assert sam.get(f"{address}/reader").json["briefing"]["stops_for"] == "war"
    assert sam.get(f"{address}/enough-evidence").json["decide"]
    issued = sam.post(f"{address}/briefings", json={"recipient": "The minister"}).json
    assert issued["briefing"]["opening"] == 1
    assert sam.delete(f"{address}/reader").status_code == 204
    assert "Issued to The mayor" in run("brief", "Border", "--issue-to", "The mayor").stderr
    assert sam.get(f"{address}/briefings/{issued['entry']}").json == issued
    assert sam.get(f"{address}/briefings?offset=1").json == {"items": [issued], "total": 2, "next": None}
