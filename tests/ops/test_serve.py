import os
import re
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pipserver.accounts.credentials import Credential
from pipserver.fitting.latest import is_stale
from tests.support.clients import credential
from tests.support.servers import until

pytestmark = pytest.mark.sqlite


def fitted(db):
    with db.read() as conn:
        return not is_stale(conn, None)


def test_a_first_start_prints_a_link_that_creates_the_admin_and_keeps_its_files_private(start_server, empty_sqlite):
    server = start_server(empty_sqlite).ready()
    link = re.search(rf"http://127\.0\.0\.1:{server.port}(/\S+)", server.output)[1]
    reply = server.ask(link)
    assert reply.status == 200 and 'type="password"' in reply.text
    assert server.logged(reply.headers["X-Request-ID"])
    assert link.rpartition("/")[2] not in server.log_text
    folder = Path(empty_sqlite.removeprefix("sqlite:///")).parent
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert server.stop() == 0


def test_a_second_server_does_not_share_the_port(start_server, database_url, run):
    server = start_server(database_url).ready()
    result = run("serve", "--port", server.port)
    assert result.exit_code == 1
    assert f"Port {server.port} is in use" in result.stderr


def test_a_dead_refitter_or_worker_is_replaced(start_server, database_url, case):
    server = start_server(database_url).ready()
    until(lambda: fitted(case.db), "the first fit")
    [refitter], [worker] = server.pids("refitter"), server.pids("worker")
    assert os.getpriority(os.PRIO_PROCESS, refitter) > os.getpriority(os.PRIO_PROCESS, worker) or os.nice(0) == 19
    os.kill(refitter, signal.SIGKILL)
    os.kill(worker, signal.SIGKILL)
    case.rate("ann", 0, 3)
    until(lambda: fitted(case.db), "another fit")
    server.pids("worker", 2)
    until(lambda: listening(server.port), "the port")
    assert server.ask("/healthz").status == 200


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_stopping_lets_a_save_under_way_finish(start_server, database_url, case):
    token = credential(case.db, Credential.TOKEN, "ann")
    server = start_server(database_url).ready()
    body = b'{"datum": "d0", "ratios": [{"hypothesis": "war", "versus": "peace", "lr": 3}]}'
    head = (
        f"POST /api/v1/scenarios/{case.id}/estimates HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port), 60) as client, client.makefile("rb") as answer:
        client.sendall(head.encode())
        assert b" 100 " in answer.readline() + answer.readline()
        server.process.terminate()
        until(lambda: not listening(server.port), "the port to close")
        client.sendall(body)
        assert b" 201 " in answer.readline()
    assert server.process.wait(60) == 0
    assert case.now.totals.counted == 1


def test_the_demo_has_logins_and_leaves_nothing_behind_even_when_killed(start_server, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    server = start_server(f"sqlite:///{tmp_path}/real/pipserver.db", "--demo", data_dir=tmp_path / "real").ready()
    signed_in = server.sign_in(*re.search(r"(\S+) +supervisor +(\S+)", server.output).groups())
    assert server.ask("/scenarios/1", headers=signed_in).status == 200

    server.pids("refitter")
    server.stop(signal.SIGKILL)
    assert not listening(server.port)
    assert list(tmp_path.rglob("*")) == [scratch]


def test_metrics_add_up_every_workers_requests(start_server, database_url):
    server = start_server(database_url, "--workers", 2, metrics_token="m" * 16, log_level="debug").ready()
    server.pids("worker", 2)

    def both_have_answered():
        with ThreadPoolExecutor(4) as pool:
            assert {reply.status for reply in pool.map(server.ask, ["/healthz"] * 20)} == {200}
        return len({entry["pid"] for entry in server.logged("GET /healthz")}) == 2 or os.uname().sysname != "Linux"

    until(both_have_answered, "both workers")
    text = server.ask("/metrics", headers={"Authorization": "Bearer " + "m" * 16}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    counted = {sample.name: sample.value for sample in samples if sample.labels.get("route") == "/healthz"}
    answered = len(server.logged("GET /healthz"))
    assert counted["pipserver_requests_total"] == counted["pipserver_request_seconds_count"] == answered


def test_the_refit_command_fits_what_has_changed(run, case):
    case.rate("ann", 0, 3)
    assert run("refit").stdout == "Fitted.\n"
    assert fitted(case.db)
    assert "Nothing has changed" in run("refit").stdout
