"""`pipserver` as real processes on loopback, for the tests and for scripts/faults.py."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

PIPSERVER = (sys.executable, "-m", "pipserver")
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def until(condition, what, seconds=120, every=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(every)
    return found


def launch(database_url, *arguments, program=PIPSERVER, settings=None, **options):
    """Starts a command in a process group of its own."""
    given = {"database_url": database_url, **(settings or {})}
    env = {name: value for name, value in os.environ.items() if not name.startswith("PIPSERVER_")}
    env |= {f"PIPSERVER_{name.upper()}": str(value) for name, value in given.items()}
    return subprocess.Popen([*program, *map(str, arguments)], env=env, text=True, start_new_session=True, **options)


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


def ask(port, path, body=None, headers=None):
    """A GET, or with a body a POST. A dict is sent as JSON."""
    if isinstance(body, dict):
        body, headers = json.dumps(body), {"Content-Type": "application/json", **(headers or {})}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read().decode(errors="replace"))


def _cookies(reply):
    return {"Cookie": "; ".join(text.partition(";")[0] for text in reply.headers.get_all("Set-Cookie"))}


class Server:
    """`pipserver serve`. Started again, it takes the same port."""

    def __init__(self, folder, database_url, *arguments, program=PIPSERVER, **settings):
        self.folder, self.database_url, self.arguments, self.program = folder, database_url, arguments, program
        self.settings, self.port = settings, 0

    def start(self):
        with (self.folder / "out").open("w") as out, (self.folder / "log").open("w") as log:
            arguments = "serve", "--port", self.port, *self.arguments
            options = {"program": self.program, "settings": self.settings, "cwd": self.folder}
            self.process = launch(self.database_url, *arguments, stdout=out, stderr=log, **options)
        return self

    def ready(self):
        until(lambda: "Ctrl-C" in self.output or self.process.poll() is not None, "the server to start")
        assert self.process.poll() is None, self.log_text
        self.port = self.port or int(re.search(r":(\d+)", self.output)[1])
        return self

    def ask(self, path, body=None, headers=None):
        return ask(self.port, path, body, headers)

    def sign_in(self, name, password):
        """Through the form. Returns the headers of a signed-in browser."""
        page = self.ask("/sign-in")
        token = re.search(r'name="csrf_token" value="([^"]+)"', page.text)[1]
        form = urlencode({"name": name, "password": password, "csrf_token": token})
        return _cookies(self.ask("/sign-in", form, _cookies(page) | FORM))

    @property
    def output(self):
        return (self.folder / "out").read_text()

    @property
    def log_text(self):
        return (self.folder / "log").read_text()

    def logged(self, message):
        lines = [line for line in self.log_text.splitlines(keepends=True) if message in line and line.endswith("}\n")]
        return [json.loads(line) for line in lines]

    def pids(self, role, count=1):
        """Of every worker or refitter that has started, once there have been `count` of them."""
        until(lambda: len(self.logged(f"A {role} has started")) >= count, f"{role} {count}")
        return [entry["pid"] for entry in self.logged(f"A {role} has started")]

    def living(self):
        """Its processes. A dead one that nobody has collected yet does not count."""
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=,pgid=,stat="], text=True)
        rows = map(str.split, listing.splitlines())
        return [int(pid) for pid, group, state in rows if int(group) == self.process.pid and state[0] != "Z"]

    def stop(self, how=signal.SIGTERM):
        """Signals the parent alone, and returns its exit status once none of its processes is left."""
        self.process.send_signal(how)
        self.process.wait(120)
        until(lambda: not self.living(), "the server's processes to end")
        return self.process.returncode

    def kill(self):
        if self.living():
            os.killpg(self.process.pid, signal.SIGKILL)
        self.stop()


@pytest.fixture
def start_server(tmp_path_factory):
    """`start_server(url, "--workers", 2, log_level="debug").ready()`."""
    if os.name != "posix":
        pytest.skip("These tests of the server's processes need POSIX signals")
    servers = []

    def start(database_url, *arguments, **settings):
        servers.append(Server(tmp_path_factory.mktemp("server"), database_url, *arguments, **settings))
        return servers[-1].start()

    yield start
    for server in servers:
        server.stop(signal.SIGKILL)
