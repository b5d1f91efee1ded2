import io
from datetime import UTC, datetime

import pytest
from sqlalchemy import update

from pipserver.casefile import submitting
from pipserver.casefile.attaching import Offered, standing_on
from pipserver.casefile.submitting import (
    accept_datum,
    accept_hypothesis,
    decline,
    set_accepting_at_once,
    suggest_hypothesis,
    take_back,
)
from pipserver.db.tables.accounts import users
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.ledger.history import read_entries
from pipserver.ledger.rows import read_datum
from pipserver.ledger.setup import Hypothesis
from pipserver.ledger.submissions import read_submissions
from pipserver.notifications.notices import Topic
from pipserver.results.attention import Matter, survey
from pipserver.scenarios.closing import archive, reopen, resolve, sign_off
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.members import set_member
from tests.support.case_file import ADA, ANN, BOB, file, submit
from tests.support.notices import told
from tests.support.scenarios import SAM, Case
from tests.support.walking import Page


def statuses(case):
    return [one.status for one in case.read(read_submissions)]


def to_review(db, actor=SAM):
    with db.read() as conn:
        return [concern.sentence for concern in survey(conn, actor)[Matter.SUBMITTED]]


def test_a_submission_waits_in_sight_of_the_supervisor_and_is_no_datum_until_accepted(case):
    sent = submit(case, "Convoy", file(b"seen"), Offered.link("https://example.org/a"), source="Patrol")
    assert (sent.status, case.now.setup.size) == ("waiting", 3)
    assert to_review(case.db) == ["“Convoy”, from ann, awaits review."]
    assert told(case.db, "sam", Topic.SUBMISSION) == ["There are submissions to review in “Border”."]

    accepted = case.do(accept_datum, sent.number)
    assert (accepted.status, accepted.settled.datum, accepted.edited) == ("accepted", 3, None)
    assert case.read(read_datum, 3).source == "Patrol"
    beside = case.read(standing_on, [3])[3]
    assert [(one.attached.name, one.author) for one in beside] == [
        ("report.txt", "ann"),
        ("https://example.org/a", "ann"),
    ]
    assert "Added the datum “Convoy”, which ann submitted." in [entry.summary for entry in case.read(read_entries)]
    assert told(case.db, "ann", Topic.SUBMISSION) == ["sam accepted your submission “Convoy” in “Border”."]
    assert (to_review(case.db), case.findings()) == ([], [])


def test_an_edit_needs_a_reason_and_keeps_the_authors_words(case):
    number = submit(case, "Convoy, so war").number
    with pytest.raises(Invalid, match="Say why"):
        case.do(accept_datum, number, Wording("Convoy"))
    assert case.now.setup.size == 3
    accepted = case.do(accept_datum, number, Wording("Convoy"), "It gave a view.")
    assert (accepted.submitted.name, accepted.edited.name) == ("Convoy, so war", "Convoy")
    assert case.read(read_datum, 3).name == "Convoy"


def test_declining_needs_a_reason_and_a_submission_is_settled_only_once(case):
    number = submit(case, "Rumour").number
    with pytest.raises(Invalid):
        case.do(decline, number, " ")
    assert case.do(decline, number, "Hearsay.").settled.reason == "Hearsay."
    for again in (lambda: case.do(accept_datum, number), lambda: case.do(take_back, number, actor=ANN)):
        with pytest.raises(Conflict, match="declined already, by sam"):
            again()
    assert submit(case, "Rumour").status == "waiting"


def test_only_a_supervisor_reviews_and_only_the_author_takes_back(case):
    number = submit(case, "Convoy").number
    with pytest.raises(Forbidden):
        case.do(accept_datum, number, actor=ANN)
    for other in (BOB, SAM):
        with pytest.raises(NotFound):
            case.do(take_back, number, actor=other)
    assert case.do(take_back, number, actor=ANN).status == "taken back"


def test_a_name_that_was_taken_meanwhile_leaves_the_submission_waiting(case):
    number = submit(case, "Convoy").number
    with pytest.raises(Invalid, match="submitted “convoy” already"):
        submit(case, "convoy")
    case.do(add_data, [Wording("CONVOY")])
    with pytest.raises(Invalid, match="already a datum"):
        case.do(accept_datum, number)
    assert statuses(case) == ["waiting"]


def test_a_scenario_can_accept_data_at_once_but_never_hypotheses(case):
    submit(case, "Earlier")
    case.do(set_accepting_at_once, True)
    sent = submit(case, "Convoy", file(b"seen"))
    assert (sent.status, sent.settled.actor, len(case.read(standing_on, [3])[3])) == ("accepted", "(server)", 1)
    case.do(suggest_hypothesis, "truce", actor=ANN)
    assert statuses(case) == ["waiting", "accepted", "waiting"]


def test_an_accepted_hypothesis_is_proposed_in_the_supervisors_name_and_credits_its_author(case):
    case.rate("ann", 0, 4)
    with pytest.raises(Invalid, match="already a hypothesis"):
        case.do(suggest_hypothesis, "War", actor=ANN)
    number = case.do(suggest_hypothesis, "truce", "A pause.", actor=ANN).number
    with pytest.raises(Conflict, match="not a datum"):
        case.do(accept_datum, number)
    with pytest.raises(Invalid, match="Say why"):
        accept_hypothesis(case.db, SAM, case.id, number, Hypothesis("ceasefire", 0.5))
    assert len(case.now.setup.hypotheses) == 2
    assert accept_hypothesis(case.db, SAM, case.id, number, Hypothesis("truce", 0.5, "A pause.")).status == "accepted"
    assert case.now.setup.hypotheses[2] == Hypothesis("truce", 0.5, "A pause.", "proposed")
    assert case.read(read_entries)[-2].reason == "Suggested by ann."
    assert case.findings() == []


def test_a_hypothesis_that_is_taken_back_while_it_is_worked_out_is_not_proposed(case, monkeypatch):
    number, prepare = case.do(suggest_hypothesis, "truce", actor=ANN).number, submitting.prepare_proposal

    def overtaken(*arguments):
        case.do(take_back, number, actor=ANN)
        return prepare(*arguments)

    monkeypatch.setattr(submitting, "prepare_proposal", overtaken)
    with pytest.raises(Conflict, match="taken back"):
        accept_hypothesis(case.db, SAM, case.id, number, Hypothesis("truce"))
    assert len(case.now.setup.hypotheses) == 2


@pytest.mark.parametrize("close", [(sign_off,), (resolve, 0), (archive,)], ids=["signed", "resolved", "archived"])
def test_closing_over_a_submission_says_so_in_the_trail_and_to_its_author(case, close):
    submit(case, "Convoy")
    case.do(*close)
    assert case.read(read_entries)[-1].summary.endswith(" 1 submission had not been reviewed.")
    assert statuses(case) == ["not reviewed"]
    assert "was closed before" in told(case.db, "ann", Topic.SUBMISSION)[-1]
    with pytest.raises(Conflict):
        submit(case, "Another")
    case.do(reopen, "News.")
    case.do(archive, archived=False)
    assert (statuses(case), len(to_review(case.db))) == (["waiting"], 1)


def test_where_no_supervisor_is_a_member_the_admins_are_asked(db, cast):
    case = Case(db)
    with db.write() as tx:
        tx.execute(update(users).where(users.c.name == "sam").values(active=False))
    submit(case, "Convoy")
    assert told(db, "ada", Topic.SUBMISSION) and to_review(db, ADA)


def test_one_person_can_have_only_so_many_waiting(case, monkeypatch):
    monkeypatch.setattr(submitting, "MOST_WAITING", 2)
    submit(case, "a"), submit(case, "b")
    with pytest.raises(Conflict, match="limit"):
        submit(case, "c")
    assert submit(case, "c", actor=BOB).status == "waiting"


@pytest.mark.sqlite
def test_a_reader_submits_nothing(case):
    case.do(set_member, "bob", "reader")
    with pytest.raises(Forbidden):
        submit(case, "Convoy", actor=BOB)


@pytest.mark.sqlite
def test_an_analyst_sees_no_colleagues_submission_or_its_files(case, api, login):
    number = submit(case, "Convoy", file(b"seen"), note="I make it 50 to 1.").number
    base = f"/scenarios/{case.id}"
    for client, prefix in ((api("bob"), "/api/v1"), (login("bob"), "")):
        for path in ("submissions", "attachments"):
            listed = client.get(f"{prefix}{base}/{path}")
            assert listed.status_code == 200 and "Convoy" not in listed.text and "report.txt" not in listed.text
        assert client.get(f"{prefix}{base}/submissions/{number}").status_code == 404
        assert client.get(f"{prefix}{base}/attachments/{number + 1}/file").status_code == 404
    case.do(accept_datum, number)
    assert api("bob").get(f"/api/v1{base}/attachments/{number + 1}/file", buffered=True).data == b"seen"
    assert login("bob").get(f"{base}/submissions/{number}").status_code == 404


@pytest.mark.sqlite
def test_accepting_on_the_page_untouched_is_no_edit_whatever_the_zone_or_the_seconds(case, login):
    time = datetime(2026, 4, 3, 14, 30, 15, tzinfo=UTC)
    number, sam = submit(case, "Convoy", time=time).number, login("sam")
    sam.set_cookie("pipserver-zone", "Asia/Tokyo")
    address = f"/scenarios/{case.id}/submissions/{number}"
    [form] = [form for form in Page(address, sam.get(address)).forms if form.url.endswith("/datum")]
    assert "awaits review" in sam.get(f"/scenarios/{case.id}/sign-off").text
    assert sam.post(form.url, data=form.fields).status_code == 302
    assert (case.read(read_datum, 3).time, case.read(read_submissions)[0].edited) == (
        "2026-04-03T14:30:15.000000Z",
        None,
    )


@pytest.mark.sqlite
def test_the_api_takes_a_submission_as_json_or_with_files_and_reviews_it(case, api):
    base, ann, sam = f"/api/v1/scenarios/{case.id}/submissions", api("ann"), api("sam")
    plain = ann.post(f"{base}/datum", json={"name": "Rumour", "links": ["https://example.org/r The paper"]}).json
    assert [(one["name"], one["url"]) for one in plain["attachments"]] == [("The paper", "https://example.org/r")]
    form = {
        "name": "Convoy",
        "time": "2026-04-03",
        "files": [(io.BytesIO(b"a"), "a.txt"), (io.BytesIO(b"bb"), "b.txt")],
    }
    filed = ann.post(f"{base}/datum", data=form).json
    assert [one["size"] for one in filed["attachments"]] == [1, 2]
    misspelt = ann.post(f"{base}/datum", data={"name": "x", "sorce": "y"}, content_type="multipart/form-data")
    assert (misspelt.status_code, list(misspelt.json["errors"])) == (422, ["sorce"])
    suggested = ann.post(f"{base}/hypothesis", json={"name": "truce"}).json
    assert sam.get(base, query_string={"status": "waiting"}).json["total"] == 3

    assert sam.post(f"{base}/{filed['number']}/datum", json={}).json["settled"]["datum"] == 3
    assert sam.post(f"{base}/{suggested['number']}/hypothesis", json={"prior": "20%"}).json["status"] == "accepted"
    assert case.now.setup.hypotheses[2].prior == 0.5
    sam.post(f"{base}/{plain['number']}/refusal", json={"reason": "Hearsay."})
    assert ann.get(f"{base}/{plain['number']}").json["settled"]["reason"] == "Hearsay."
    assert sam.put(f"{base}/review", json={"accepts_at_once": True}).json == {"accepts_at_once": True}
    assert ann.post(f"{base}/datum", json={"name": "Flare"}).json["status"] == "accepted"
