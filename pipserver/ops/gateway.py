"""Runs a WSGI application on Granian's own interface, RSGI.

Granian's WSGI interface hides three things that matter here: that a chunked body broke off, that the sender has gone,
and whether a header was spelt `X-Forwarded-For`, as a proxy writes it, or `X_Forwarded_For`, as a visitor may.
"""

import io
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from granian.rsgi import RSGIProtocolClosed, RSGIReadError, Scope

from pipserver.http.transport import WATCH_SENDER

_ONE_PIECE = 2**20  # bytes: an answer up to this long is handed over whole, which is quicker than streaming it


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self.application = application

    def __call__(self, scope: Scope, protocol: Any) -> None:
        started: list[Any] = []

        def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            started[:] = int(status[:3]), headers

        answer = self.application(_environ(scope, protocol), start_response)
        try:
            with suppress(RSGIProtocolClosed):  # nobody is listening any more
                _send(protocol, started[0], started[1], answer)
        finally:
            if hasattr(answer, "close"):
                answer.close()


class _Body(io.RawIOBase):
    """A request's body, which raises an error where it breaks off."""

    def __init__(self, protocol: Any) -> None:
        self._protocol = protocol
        self._pieces: Iterator[bytes] | None = None
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pieces = self._pieces or filter(None, self._protocol.reader())
        try:
            self._unread = self._unread or memoryview(next(self._pieces, b""))
        except RSGIReadError:
            raise ConnectionAbortedError("The body broke off.") from None
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size


def _environ(scope: Scope, protocol: Any) -> WSGIEnvironment:
    host, _, port = scope.server.rpartition(":")
    environ = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": _Body(protocol),
        "wsgi.input_terminated": True,
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
        WATCH_SENDER: partial(_watch_sender, protocol),
    }
    headers: Any = scope.headers
    for name in headers.keys():  # noqa: SIM118 (it is no dict)
        if "_" not in name:  # in WSGI it would pass for the header of the same name with hyphens
            key = name.upper().replace("-", "_")
            value = ("; " if name == "cookie" else ", ").join(headers.get_all(name))
            environ[key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"] = value
    return environ


def _watch_sender(protocol: Any) -> threading.Event:
    """An event that is set when the sender hangs up."""
    gone = threading.Event()
    # The wrapper's own `watch` blocks a thread, and for ever if the sender stays.
    if protocol._inner.watch(gone.set) is None:
        gone.set()
    return gone


def _send(protocol: Any, status: int, headers: list[tuple[str, str]], answer: Iterable[bytes]) -> None:
    length = next((int(value) for name, value in headers if name == "Content-Length"), None)
    if length is not None and length <= _ONE_PIECE:
        protocol.write_bytes(status, headers, b"".join(answer))
        return
    writer = protocol.writer(status, headers)
    try:
        for piece in answer:
            writer.write_bytes(piece)
    except BaseException:
        writer.abort()  # so that half an answer cannot pass for a whole one
        raise
