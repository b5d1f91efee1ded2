"""Webhooks, through a real receiver."""

import base64
import hmac
import json

import pytest

from pipserver.accounts.actors import OPERATOR
from pipserver.errors import Invalid
from pipserver.notifications import outbox
from pipserver.notifications.sending import call_due_webhooks
from pipserver.notifications.webhooks import TOPICS, add_webhook
from pipserver.scenarios.data import Wording, add_data
from tests.support.notices import let_time_pass, told
from tests.support.scenarios import Case
from tests.support.servers import until


@pytest.fixture
def receiver(start_receiver):
    return start_receiver()


def add(db, url, topics=("work",)):
    with db.write() as tx:
        return add_webhook(tx, OPERATOR, url, topics)


def latest(db):
    with db.read() as conn:
        return outbox.list_deliveries(conn, OPERATOR, limit=1)[0][0]


def test_a_call_is_signed_as_the_specification_says_and_names_nothing_by_default(db, settings, receiver):
    Case(db, "Earlier")
    webhook = add(db, receiver.url)
    case = Case(db)
    for _ in range(2):
        call_due_webhooks(db, settings)
    [call] = receiver.calls
    signed = f"{call.headers['webhook-id']}.{call.headers['webhook-timestamp']}.".encode() + call.body
    signature = hmac.digest(base64.b64decode(webhook.secret.removeprefix("whsec_")), signed, "sha256")
    assert call.headers["webhook-signature"] == "v1," + base64.b64encode(signature).decode()
    told = json.loads(call.body)
    assert (told["type"], told["data"]) == ("work", {"scenario_id": case.id, "url": f"{settings.address}/work"})
    assert told["text"] == f"There is new work. {settings.address}/work"


def test_case_content_is_sent_if_allowed_and_commands_no_chat_tool(db, settings, receiver):
    add(db, receiver.url)
    Case(db, "<!channel>")
    call_due_webhooks(db, settings.but(send_case_content=True))
    told = json.loads(receiver.calls[0].body)
    assert "&lt;!channel&gt;" in told["text"] and "<!channel>" in told["data"]["text"]
    assert told["data"]["people"] == ["ann", "bob"]


@pytest.mark.parametrize(("status", "fault"), [(500, "500"), (404, "404"), (307, "not followed"), (None, "within")])
def test_a_call_is_repeated_under_one_id_until_it_is_taken(db, settings, receiver, monkeypatch, status, fault):
    add(db, receiver.url)
    Case(db)
    with monkeypatch.context() as impatient:
        if status:
            receiver.status = status
        else:
            receiver.may_answer.clear()
            impatient.setattr(outbox, "PATIENCE", 0.3)
        call_due_webhooks(db, settings)
    assert latest(db).state == "waiting" and fault in latest(db).fault

    receiver.status = 200
    receiver.may_answer.set()
    let_time_pass(db)
    call_due_webhooks(db, settings)
    assert latest(db).state == "sent"
    first, second = receiver.calls
    assert (first.path, first.headers["webhook-id"], first.body) == ("/hook", second.headers["webhook-id"], second.body)


def test_one_that_refuses_holds_no_other_up_and_is_given_up_in_the_end(db, cast, settings, receiver, closed_port, api):
    add(db, f"http://127.0.0.1:{closed_port}/hush")
    add(db, receiver.url)
    Case(db)
    for _ in outbox.WAITS:
        call_due_webhooks(db, settings)
        assert len(receiver.calls) == 1 and told(db, "ada") == []
        let_time_pass(db)
    call_due_webhooks(db, settings)
    assert told(db, "ada") == ["A webhook could not be delivered."]
    [failed] = api("ada").get("/api/v1/deliveries?troubled=true").json["items"]
    assert failed["state"] == "failed" and "hush" not in failed["fault"]


def test_data_added_one_by_one_make_one_call_even_with_nobody_to_tell(db, settings, receiver):
    add(db, receiver.url)
    case = Case(db, analysts=())
    for name in "abc":
        case.do(add_data, [Wording(name)])
    call_due_webhooks(db, settings)
    assert len(receiver.calls) == 1


def test_an_admin_adds_tests_and_removes_one_on_the_page(db, settings, receiver, login):
    ada, form = login("ada"), {"url": receiver.url, "topics": ["sign_off"]}
    assert login("sam").post("/admin/webhooks", data=form).status_code == 403
    assert "whsec_" in ada.post("/admin/webhooks", data=form, follow_redirects=True).text
    ada.post("/admin/webhooks/1/test")
    call_due_webhooks(db, settings)
    ada.post("/admin/webhooks/1/test")
    ada.post("/admin/webhooks/1/removal")
    call_due_webhooks(db, settings)
    assert [json.loads(call.body)["type"] for call in receiver.calls] == ["test"]


@pytest.mark.parametrize(
    "url", ["", "hook", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:x/", "http://127.0.0.1/\na"]
)
def test_what_is_no_web_address_is_refused(db, url):
    with pytest.raises(Invalid, match="url"):
        add(db, url, TOPICS)


def test_a_running_server_sends_mail_and_calls_webhooks_by_itself(
    db, cast, database_url, start_server, start_mail_server, receiver, run
):
    mail = start_mail_server()
    add(db, receiver.url)
    assert run("user", "mail", "ann", "ann@example.org").exit_code == 0
    Case(db)
    start_server(database_url, **mail.settings)
    until(lambda: mail.letters and receiver.calls, "both messages")
