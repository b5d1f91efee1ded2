"""A call that makes its own transactions is kept with its reply, or not at all."""

import io

import pytest

from pipserver.api import writing
from pipserver.casefile.submitting import suggest_hypothesis
from pipserver.errors import Unavailable
from tests.support.case_file import ANN


def with_a_file(**fields):
    return {"data": fields | {"files": (io.BytesIO(b"Seen at dawn."), "report.txt")}}


CALLS = {
    "/scenarios/{id}/data/0/attachments": with_a_file,
    "/scenarios/{id}/submissions/datum": lambda: with_a_file(name="Convoy"),
    "/scenarios/{id}/submissions/{suggestion}/hypothesis": lambda: {"json": {"prior": 1}},
    "/users/{bob}/rename": lambda: {"json": {"name": "robert"}},
    "/users/{bob}/merge": lambda: {"json": {"into": "ann", "reason": "One person."}},
}


@pytest.mark.parametrize("path", CALLS)
def test_a_call_that_breaks_off_before_its_reply_is_stored_can_be_sent_again(api, case, monkeypatch, path):
    def break_off(*_):
        raise Unavailable("Try again.")

    ada, suggestion = api("ada"), case.do(suggest_hypothesis, "bluff", actor=ANN).number
    [bob] = (user["id"] for user in ada.get("/api/v1/users").json["items"] if user["name"] == "bob")
    address, before = "/api/v1" + path.format(id=case.id, suggestion=suggestion, bob=bob), case.now.head

    def send():
        return ada.post(address, headers={"Idempotency-Key": "k1"}, **CALLS[path]())

    with monkeypatch.context() as patched:
        patched.setattr(writing._Once, "store", break_off)
        assert send().status_code == 503
    assert case.now.head == before
    first, after, again = send(), case.now.head, send()
    assert first.status_code < 300 and again.json == first.json
    assert before < after == case.now.head
