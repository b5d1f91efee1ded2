"""A helper process: it makes its own copy of the application, and answers the requests that a worker hands it.

The two speak in pickles, over the helper's standard input and output. The worker sends a `Start`, and then for each
request its WSGI environment and its body. The helper sends any number of `Step`s, a `Head`, and the answer's body.
A body is a run of `bytes` that ends with an empty one.
"""

import gc
import logging.config
import math
import os
import pickle
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from queue import SimpleQueue
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple
from wsgiref.types import WSGIApplication, WSGIEnvironment

from werkzeug.test import run_wsgi_app

from pipserver.config import Settings
from pipserver.http.heavy_views import reporter
from pipserver.http.limits import LARGEST_BODY
from pipserver.ops import logs
from pipserver.ops.children import give_way

HANDED_OVER = "pipserver.handed_over"  # in the WSGI environment: the id of the worker's request
_STEP_EVERY = 0.1  # seconds


class Start(NamedTuple):
    factory: str
    settings: Settings


class Step(NamedTuple):
    stage: str
    done: int = 0
    total: int = 0  # 0 where it is not known


class Head(NamedTuple):
    status: str
    headers: list[tuple[str, str]]


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def send_body(pipe: IO[bytes], pieces: Iterable[bytes]) -> None:
    for piece in filter(None, pieces):
        pickle.dump(piece, pipe)
    send(pipe, b"")


def receive_body(pipe: IO[bytes]) -> Iterator[bytes]:
    while piece := pickle.load(pipe):
        yield piece


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which lets requests under way finish
    give_way()
    from_worker, to_worker = _take_the_pipes()
    start: Start = pickle.load(from_worker)
    requests: SimpleQueue[WSGIEnvironment] = SimpleQueue()
    threading.Thread(target=_listen, args=(from_worker, requests), daemon=True).start()
    logging.config.dictConfig(logs.configuration(start.settings.log_level))
    # Heavy work makes millions of tuples and few cycles, which the collector would search again and again.
    gc.set_threshold(1_000_000)
    application = pkgutil.resolve_name(start.factory)(start.settings)
    while True:
        _answer(application, requests.get(), to_worker)
        gc.collect()


def _take_the_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Moves them off the standard streams, so that no library can read a message, or print what passes for one."""
    from_worker, to_worker = os.dup(sys.stdin.fileno()), os.dup(sys.stdout.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return os.fdopen(from_worker, "rb"), os.fdopen(to_worker, "wb")


def _listen(from_worker: IO[bytes], requests: SimpleQueue[WSGIEnvironment]) -> None:
    """Ends the process as soon as the worker has gone, even in the middle of a job: that stores by transactions."""
    try:
        while True:
            environ = pickle.load(from_worker)
            body = SpooledTemporaryFile(LARGEST_BODY)  # noqa: SIM115 (`_answer` closes it)
            for piece in receive_body(from_worker):
                body.write(piece)
            environ |= {"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body, "wsgi.errors": sys.stderr}
            body.seek(0)
            requests.put(environ)
    finally:
        os._exit(0)


def _answer(application: WSGIApplication, environ: WSGIEnvironment, to_worker: IO[bytes]) -> None:
    last_stage, last_time = "", -math.inf

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() > last_time + _STEP_EVERY:
            last_stage, last_time = stage, time.monotonic()
            send(to_worker, Step(stage, int(done), int(total)))

    reporter.set(report)
    with environ["wsgi.input"]:
        pieces: Any
        pieces, status, headers = run_wsgi_app(application, environ)
        reporter.set(None)
        send(to_worker, Head(status, list(headers)))
        send_body(to_worker, pieces)
        if hasattr(pieces, "close"):
            pieces.close()
