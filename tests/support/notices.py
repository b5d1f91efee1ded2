"""What people have been told, and a real mail server and webhook receiver on loopback that can be made to misbehave."""

import asyncio
import email
import email.policy
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from aiosmtpd.controller import Controller
from sqlalchemy import update

from pipserver.accounts.people import find_person
from pipserver.db.stamps import now
from pipserver.db.tables.notifications import mailboxes, outbox
from pipserver.notifications.inbox import list_items


def told(db, name, topic=None):
    """The texts in someone's inbox, oldest first."""
    with db.read() as conn:
        items, _ = list_items(conn, find_person(conn, name), limit=1000)
    return [item.text for item in reversed(items) if topic in (None, item.topic)]


def let_time_pass(db):
    """Every retry is due, and nobody has had mail lately."""
    with db.write() as tx:
        tx.execute(update(outbox).values(due=now()))
        tx.execute(update(mailboxes).values(last_mailed=""))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class MailServer:
    def __init__(self, **options):
        self.letters, self.port = [], free_port()
        self.to_address = self.to_letter = "250 OK"  # what it answers
        self.hangs, self.reached = False, threading.Event()
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60, **options)
        self.controller.start()

    @property
    def settings(self):
        where = {"smtp_host": "127.0.0.1", "smtp_port": self.port, "smtp_security": "none"}
        return where | {"mail_from": "pip@example.org", "public_url": "http://localhost"}

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.reached.set()
        while self.hangs:
            await asyncio.sleep(0.01)
        envelope.rcpt_tos.append(address)
        return self.to_address

    async def handle_DATA(self, server, session, envelope):
        if self.to_letter.startswith("250"):
            self.letters.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.to_letter

    def stop(self):
        self.hangs = False
        self.controller.stop()


class Call(NamedTuple):
    path: str
    headers: dict
    body: bytes


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Answer)
        self.calls, self.status, self.may_answer = [], 204, threading.Event()
        self.may_answer.set()
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """A caller that gave up has closed its end."""

    def stop(self):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class _Answer(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(Call(self.path, dict(self.headers), body))
        self.server.may_answer.wait()
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


def _starter(kind):
    started = []

    def start(**options):
        started.append(kind(**options))
        return started[-1]

    yield start
    for one in started:
        one.stop()


@pytest.fixture
def start_mail_server():
    yield from _starter(MailServer)


@pytest.fixture
def start_receiver():
    yield from _starter(Receiver)


@pytest.fixture
def closed_port():
    """Ours for as long as the test lasts, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
