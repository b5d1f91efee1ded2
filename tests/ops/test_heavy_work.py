import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from pipserver.accounts.credentials import Credential
from pipserver.http import heavy_views
from pipserver.ops.children import THREADS_FOR_WAITING
from pipserver.ops.heavy import lanes
from pipserver.scenarios.groups import group_data
from pipserver.web.cookies import COOKIE
from tests.support import slow_routes
from tests.support.browser import assert_accessible
from tests.support.clients import credential
from tests.support.servers import until

pytestmark = pytest.mark.sqlite
AS_A_PAGE = {"Accept": "text/html"}


@pytest.fixture
def app(app):
    return slow_routes.add_to(app)


@pytest.fixture
def gate(settings):
    gate = slow_routes.Gate(settings.data_dir)
    yield gate
    gate.open()


@pytest.fixture
def server(start_server, settings, gate, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    program = (sys.executable, "-m", slow_routes.__name__)
    return start_server(settings.database_url, program=program, data_dir=settings.data_dir).ready()


def open_request(server, path, login):
    client = socket.create_connection(("127.0.0.1", server.port), 60)
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\nCookie: {COOKIE}={login}\r\n\r\n".encode())
    return client


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_saves_go_on_while_heavy_requests_pile_up_and_are_abandoned(server, gate, case):
    login, token = credential(case.db, Credential.LOGIN, "sam"), credential(case.db, Credential.TOKEN, "ann")
    clients = [open_request(server, "/slow/read/all", login) for _ in range(THREADS_FOR_WAITING + 20)]
    until(lambda: len(server.logged(" 503")) == 20 and gate.jobs, "those past the limit to be refused")

    estimate = {"datum": "d0", "ratios": [{"hypothesis": "war", "versus": "peace", "lr": 3}]}
    saved = server.ask(f"/api/v1/scenarios/{case.id}/estimates", estimate, {"Authorization": f"Bearer {token}"})
    assert (saved.status, server.ask("/healthz").status) == (201, 200)

    for client in clients:
        client.close()
    until(lambda: len(server.logged(" 499")) == THREADS_FOR_WAITING, "their threads to be given back")
    gate.open()
    assert "Counted next" in server.ask("/slow/read/next", headers={"Cookie": f"{COOKIE}={login}"}).text
    assert [name for name, _ in gate.jobs] == ["all", "next"]
    assert gate.jobs[0][1] not in server.pids("worker")


def test_a_helper_ends_with_a_killed_server_even_in_the_middle_of_a_job(server, gate, case):
    with open_request(server, "/slow/read/all", credential(case.db, Credential.LOGIN, "sam")):
        [(_, helper)] = until(lambda: gate.jobs, "the job")
        assert helper in server.living()
        server.stop(signal.SIGKILL)
    assert server.living() == []


def test_a_job_is_shared_only_by_one_sign_in_and_only_while_nothing_has_changed(login, gate, case, monkeypatch):
    sam, ann = login("sam"), login("ann")
    assert [who.get("/slow/read/a", headers=AS_A_PAGE).status_code for who in (sam, sam)] == [202, 202]
    until(lambda: gate.jobs, "the job")
    gate.open()
    assert "Counted" in ann.get("/slow/read/a").text
    assert len(gate.jobs) == 2
    case.rate("ann", 0, 3)
    assert "Counted" in sam.get("/slow/read/a").text
    assert len(gate.jobs) == 3


def test_a_waiting_page_gets_its_answer_though_colleagues_keep_saving(login, gate, case):
    sam = login("sam")
    until(lambda: "Jumping: 25%" in sam.get("/slow/read/a", headers=AS_A_PAGE).text, "progress")
    case.rate("ann", 0, 3)
    gate.open()
    until(lambda: "Counted" in sam.get("/slow/read/a", headers=AS_A_PAGE).text, "the answer")
    assert len(gate.jobs) == 1


def test_a_job_that_everyone_has_left_is_never_begun(login, gate, monkeypatch):
    sam = login("sam")
    until(lambda: sam.get("/slow/read/first", headers=AS_A_PAGE) and gate.jobs, "the first job")
    monkeypatch.setattr(lanes, "PATIENCE", 0.5)
    sam.get("/slow/read/left", headers=AS_A_PAGE)
    sam.get("/slow/read/first", headers=AS_A_PAGE)
    gate.open()
    sam.get("/slow/read/last")
    assert [name for name, _ in gate.jobs] == ["first", "last"]


def test_a_helper_that_dies_fails_its_request_alone_and_an_idle_one_ends(login, gate, monkeypatch):
    sam = login("sam")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(sam.get, "/slow/read/a")
        os.kill(until(lambda: gate.jobs, "the job")[0][1], signal.SIGKILL)
        assert answer.result().status_code == 500
    monkeypatch.setattr(lanes, "IDLE", 0.1)
    gate.open()
    assert sam.get("/slow/read/a").status_code == 200
    until(lambda: not is_alive(gate.jobs[1][1]), "the helper to end")
    assert sam.get("/slow/read/a").status_code == 200


def test_only_a_large_scenario_is_worth_a_helper_and_only_for_those_who_may_open_it(login, case, monkeypatch):
    def answered_here(name):
        return login(name).get(f"/slow/scenarios/{case.id}").text == str(os.getpid())

    monkeypatch.setattr(heavy_views, "MANY_ROWS", 4)
    assert answered_here("sam")
    case.rate("ann", 0, 3)
    assert [answered_here(name) for name in ("sam", "ann", "otto")] == [False, True, True]


def test_decisions_go_to_a_helper_once_many_data_are_grouped(login, case, monkeypatch):
    jobs, add = [], lanes.Lane.add
    monkeypatch.setattr(lanes.Lane, "add", lambda lane, job: jobs.append(job) or add(lane, job))
    monkeypatch.setattr(heavy_views, "MANY_GROUPED", 2)
    sam, url = login("sam"), f"/scenarios/{case.id}/decisions"
    assert (sam.get(url).status_code, len(jobs)) == (200, 0)
    case.do(group_data, "Pair", [0, 1], "One event")
    assert (sam.get(url).status_code, len(jobs)) == (200, 1)
    assert (login("ann").get(url).status_code, len(jobs)) == (403, 1)


def test_a_page_that_waits_shows_progress_and_then_the_result_even_without_scripts(new_page, sign_in, gate):
    page = sign_in(new_page(java_script_enabled=False), "sam")
    page.goto("/slow/read/a")
    expect(page.get_by_text("Jumping: 25%")).to_be_visible(timeout=60_000)
    gate.open()
    expect(page.get_by_role("heading")).to_have_text("Counted a")


def test_a_page_that_waited_for_a_file_says_that_it_is_ready(page, sign_in, gate):
    sign_in(page, "sam").goto("/slow/read/file")
    with page.expect_download(timeout=60_000) as download:
        gate.open()
    assert download.value.path().stat().st_size == 3 * 2**20
    expect(page.get_by_role("heading")).to_have_text("Your file is ready")
    assert_accessible(page)


def test_a_form_that_waits_shows_progress_and_then_the_real_answer(page, sign_in, gate):
    sign_in(page, "sam").goto("/slow/form")
    page.get_by_label("Name").fill("ewe")
    # A page that is being left can no longer be inspected, so it reports by itself.
    page.evaluate("""() => new MutationObserver(() => console.log(document.querySelector("main").innerText))
        .observe(document.body, { subtree: true, childList: true })""")
    with page.expect_console_message(lambda message: "Counting sheep: Jumping…" in message.text, timeout=60_000):
        page.get_by_role("button", name="Send").click(no_wait_after=True)
    gate.open()
    expect(page.get_by_text("Changed ewe.")).to_be_visible()
