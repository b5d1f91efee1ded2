"""What only the real server can show: bodies that break off, and headers as they were spelt."""

import socket
from urllib.parse import quote

import pytest
from sqlalchemy import select

from pipserver.accounts.credentials import Credential
from pipserver.accounts.events import list_events
from pipserver.accounts.passwords import store_password
from pipserver.db.tables.notifications import inbox, notices
from pipserver.web.cookies import COOKIE, form_token
from tests.support.clients import PASSWORD, credential
from tests.support.servers import FORM, until
from tests.support.walking import everything_stored

pytestmark = pytest.mark.sqlite
KEY = "k" * 32
TABLE = b"scenario,datum,analyst,hypothesis,versus,lr\nBorder,d0,ann,war,peace,4\nBorder,d1,ann,war,peace,125"


def chunk(piece, stated=None):
    return b"%x\r\n%s" % (stated, piece) if stated else b"%x\r\n%s\r\n" % (len(piece), piece)


def post(server, path, headers, body):
    """Sends these bytes, says that no more will come, and returns the status that the server logs."""
    before = len(server.logged("POST "))
    head = "".join(f"{name}: {value}\r\n" for name, value in {"Host": "localhost", **headers}.items())
    with socket.create_connection(("127.0.0.1", server.port), 60) as client:
        client.sendall(f"POST {path} HTTP/1.1\r\n{head}Expect: 100-continue\r\n\r\n".encode())
        assert b" 100 " in client.recv(100)
        client.sendall(body)
    return until(lambda: server.logged("POST ")[before:], "the request to end")[0]["status"]


def all_dispatched(db):
    with db.read() as conn:
        return all(all(conn.scalars(select(table.c.dispatched))) for table in (inbox, notices))


def test_a_body_that_did_not_arrive_whole_changes_nothing(start_server, database_url, case, cast):
    with case.db.write() as tx:
        store_password(tx, "sam", PASSWORD)
    token, login = credential(case.db, Credential.TOKEN, "sam"), credential(case.db, Credential.LOGIN, "sam")
    script = {"Authorization": f"Bearer {token}", "Content-Type": "text/csv"}
    browser = {"Cookie": f"{COOKIE}={login}", "X-CSRF-Token": form_token(KEY, login), **FORM}
    chunked = {"Transfer-Encoding": "chunked"}
    case.refit()
    server = start_server(database_url, secret_key=KEY).ready()
    server.ask("/api/v1/scenarios", headers=script)  # the first use of each credential is noted
    server.ask("/account", headers=browser)
    until(lambda: all_dispatched(case.db), "the background process to deal with the notices")
    before = everything_stored(case.db)

    for path, headers, body in [
        ("/api/v1/imports", script, TABLE),
        ("/account/tokens", browser, f"current_password={quote(PASSWORD)}&label=mine&days=365".encode()),
        ("/sign-out", browser, b"unread=yes"),
    ]:
        cut = body[:-2]
        assert post(server, path, headers | {"Content-Length": len(body)}, cut) == 400
        assert post(server, path, headers | chunked, chunk(cut, stated=len(body))) == 400
        assert post(server, path, headers | chunked, chunk(cut)) == 400
    assert everything_stored(case.db) == before

    assert server.ask("/api/v1/imports", iter([TABLE[:50], TABLE[50:]]), script).status == 201
    assert case.odds("naive") == pytest.approx(500)


def test_a_short_body_is_refused_even_under_a_server_that_passes_it_on(api, case):
    short = {"CONTENT_LENGTH": str(len(TABLE) + 9), "wsgi.input_terminated": True}
    answer = api("sam").post("/api/v1/imports", data=TABLE, environ_overrides=short)
    assert (answer.status_code, "broke off" in answer.json["message"], case.now.totals.counted) == (400, True, 0)


def test_a_header_spelt_with_underscores_is_not_a_proxys(start_server, database_url, db, cast):
    server = start_server(database_url, trusted_proxies="127.0.0.1", secret_key=KEY).ready()
    visitor = {"Cookie": f"{COOKIE}=visitor", "X-CSRF-Token": form_token(KEY, "visitor"), **FORM}
    forwarded = {"X-Forwarded-For": "192.0.2.1:50123", "X_Forwarded_For": "192.0.2.99"}
    server.ask("/sign-in", "name=ann&password=wrong", visitor | forwarded)
    with db.read() as conn:
        assert list_events(conn, cast.ada, limit=1)[0][0].detail == "from 192.0.2.1"
