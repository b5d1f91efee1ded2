"""`pipserver.Client`, against a server on loopback."""

import socket
import threading
from contextlib import ExitStack

import pandas
import pytest
from pytest import approx
from werkzeug.serving import make_server
from werkzeug.test import run_wsgi_app
from werkzeug.wrappers import Response

from pipserver import Client, Conflict, Forbidden, Invalid, NotFound, Refusal, Unavailable, analyse
from pipserver.accounts.credentials import Credential
from pipserver.library import client as client_module
from pipserver.library import connection
from tests.support.browser import QuietHandler
from tests.support.clients import credential
from tests.support.importing import estimates_in

WAR = ("war", "peace")


@pytest.fixture
def pauses(monkeypatch):
    class Clock(list):
        sleep = list.append

    monkeypatch.setattr(connection, "time", clock := Clock())
    return clock


@pytest.fixture
def mishaps():
    """What befalls the next requests, one each: "lost", "cut", or a reply to give in the server's place."""
    return []


@pytest.fixture
def address(app, mishaps):
    def unreliable(environ, start_response):
        mishap = mishaps.pop(0) if mishaps else app
        if callable(mishap):
            return mishap(environ, start_response)
        body, status, headers = run_wsgi_app(app, environ, buffered=True)
        if mishap == "lost":
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        start_response(status, headers.to_wsgi_list())
        return [b"".join(body)[:10]]

    server = make_server("127.0.0.1", 0, unreliable, threaded=True, request_handler=QuietHandler)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    thread.join()


@pytest.fixture
def client_of(db, cast, address):
    with ExitStack() as clients:
        yield lambda name, url=address, **options: clients.enter_context(
            Client(url, credential(db, Credential.TOKEN, name), **options)
        )


def test_a_case_goes_from_its_creation_to_a_reviewers_notebook(client_of, start_server, database_url, tmp_path):
    url = f"http://127.0.0.1:{start_server(database_url).ready().port}/"
    sam, ann = client_of("sam", url), client_of("ann", url)
    border = sam.create_scenario("Border", {"war": 1, "peace": "5"})
    assert {member.name for member in sam.set_member(border, "ann").members} == {"sam", "ann"}
    assert [one.number for one in sam.add_data("border", ["d10", {"name": "d1", "source": "Radio"}])] == [0, 1]

    assert ann.estimate("Border", "d10", {WAR: 4}, note="Seen.").ratios[0].typed == "4"
    item = ann.next_item("Border")
    ann.answer(item, {WAR: "3:1"})
    assert (item.datum.name, ann.next_item()) == ("d1", None)
    assert ann.estimate(border, "d1", {WAR: 2}, kind="correction", repeat=1, reason="A slip.").kind == "correction"

    sam.exclude(border, "Doubtful.", datum="D1")
    assert sam.posterior(border).naive["war"] == approx(4 / 9)
    sam.restore(border, "Sound.", datum="d1")
    sam.set_priors(border, {"war": "20%", "peace": "80%"}, "News.")
    posterior = sam.posterior(border.id)
    low, high = posterior.range["war"]
    assert low < posterior.adjusted["war"] == approx(2 / 3)
    assert high > 2 / 3
    assert [terms.naive_after["war"] for terms in sam.terms(border)] == approx([1 / 2, 2 / 3])

    with pytest.raises(Conflict):
        sam.sign_off(border, seen=1)
    [signing] = sam.sign_off(border, "It stands.").signings
    assert sam.verify(border, signing.hash).sound and not sam.verify(border, "0" * 64).sound
    assert next(sam.trail(border, actor="sam")).hash == signing.hash
    reviewed = analyse(sam.export(border, tmp_path / "border.json")).only()
    assert (reviewed.adjusted, reviewed.signed.hash) == (sam.posterior(border).adjusted, signing.hash)
    assert sam.resolve(border, "war").truth == "war"
    assert [scenario.name for scenario in ann.scenarios(status="resolved")] == ["Border"]


def frame(size):
    return pandas.DataFrame({"datum": range(size), "analyst": "ann", "hypothesis": "war", "versus": "peace", "lr": 1.5})


@pytest.mark.sqlite
def test_lists_come_whole_and_terms_of_one_moment(client_of, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE", 2)
    sam = client_of("sam")
    preview = sam.import_(frame(5), scenario="Border", leave_out=[2], dry_run=True)
    assert (preview.counts["data"], list(sam.scenarios())) == (4, [])
    sam.import_(frame(5), scenario="Border")
    assert [datum.name for datum in sam.data("Border")] == list("01234")
    assert [(analyst.name, analyst.estimates) for analyst in sam.analysts()] == [("ann", 5)]

    terms = sam.terms("Border")
    first = next(terms)
    sam.exclude("Border", "Biased.", analyst="ann")
    assert [one.share for one in (first, *terms)] == [1] * 5
    sam.restore("Border", "Not so.", analyst="ann")
    assert [entry.entry for entry in sam.trail("Border")] == [3, 2, 1]


@pytest.mark.sqlite
def test_a_playbooks_cases_come_from_a_frame_and_take_findings(client_of):
    sam = client_of("sam")
    tests = [{"name": name, "sensitivity": 0.9, "specificity": 0.8} for name in ("Fever", "Rash")]
    sam.call("POST", "/playbooks", {"name": "Ward", "hypotheses": ["ill", "well"], "indicators": tests})
    sam.import_(pandas.DataFrame({"case": ["Bed 4"], "Fever": ["present"]}), playbook="Ward")
    assert [step.indicator for step in sam.next_steps("Bed 4")] == ["Rash"]
    assert sam.record_findings("Bed 4", {"Fever": None, "Rash": "absent"}, "The wrong bed.") == {"Rash": "absent"}
    assert sam.posterior("Bed 4").naive["ill"] == approx(1 / 9)


@pytest.mark.parametrize("mishap", ["lost", "cut"])
def test_a_call_whose_reply_is_lost_takes_effect_once(db, case, client_of, mishaps, pauses, mishap):
    ann = client_of("ann")
    ann.estimate(case.id, "d0", {WAR: 4})
    mishaps += [mishap, mishap]
    assert ann.estimate(case.id, "d0", {WAR: 2}, kind="repeat").repeat == 2
    assert (len(estimates_in(db)), pauses) == (2, [0.5, 1])

    mishaps.append(mishap)
    assert client_of("sam").import_(frame(3), scenario="Coast").counts["estimates"] == 3
    assert len(estimates_in(db)) == 5


@pytest.mark.sqlite
def test_a_key_of_ones_own_outlasts_the_client(db, case, client_of, mishaps, pauses):
    mishaps += ["lost", "lost"]
    with pytest.raises(Unavailable, match=r"may have been stored.*mine"):
        client_of("ann", retries=1).estimate(case.id, "d0", {WAR: 4}, key="mine")
    assert client_of("ann").estimate(case.id, "d0", {WAR: 4}, key="mine").repeat == 1
    assert len(estimates_in(db)) == 1


@pytest.mark.sqlite
def test_it_waits_as_long_as_a_busy_server_asks(case, client_of, mishaps, pauses):
    mishaps += [Response("<html>", 502), Response(status=429, headers={"Retry-After": "7"})]
    assert (client_of("ann").scenario(case.id).name, pauses) == ("Border", [0.5, 7])


@pytest.mark.sqlite
def test_refusals_name_the_field_and_are_not_tried_again(case, client_of, address, pauses):
    ann = client_of("ann")
    for lr in (0, float("nan")):
        with pytest.raises(Invalid) as invalid:
            ann.estimate("Border", "d0", {WAR: lr})
        assert list(invalid.value.fields) == ["ratios.0.lr"]
    with pytest.raises(Invalid, match="line 2, column lr"):
        client_of("sam").import_(frame(1).assign(lr=-1), scenario="Coast")
    with pytest.raises(Invalid, match="two hypotheses"):
        ann.estimate("Border", "d0", {"war": 3})
    with pytest.raises(Forbidden):
        ann.posterior("Border")
    for name in ("Bord", "", " "):
        with pytest.raises(NotFound):
            ann.scenario(name)
    with Client(address, "secret") as stranger, pytest.raises(Forbidden, match="token") as unknown:
        stranger.call("GET", "/me")
    assert (unknown.value.status, "secret" in repr(stranger), pauses) == (401, False, [])


@pytest.mark.sqlite
def test_a_redirect_or_another_programs_page_is_never_taken_for_success(case, client_of, mishaps):
    ann = client_of("ann")
    mishaps += [Response(status=301, headers={"Location": "/api/v1/me"}), Response("<html>"), Response("<html>")]
    for words in ("points to", "JSON"):
        with pytest.raises(Refusal, match=words):
            ann.estimate(case.id, "d0", {WAR: 4})
    with pytest.raises(Refusal, match="JSON"):
        ann.import_(frame(1))


@pytest.mark.sqlite
def test_a_login_in_netrc_does_not_displace_the_token(client_of, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password else")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert client_of("ann").call("GET", "/api/v1/me")["name"] == "ann"


@pytest.mark.parametrize(
    ("url", "token", "field"), [("pip.example.org", "t", "url"), ("http://localhost", "", "token")]
)
def test_a_bad_address_or_token_is_refused_at_once(url, token, field):
    with pytest.raises(Invalid) as invalid:
        Client(url, token)
    assert list(invalid.value.fields) == [field]
