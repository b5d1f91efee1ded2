"""A worker's side of heavy work: which job a request waits for, and what its sender sees meanwhile.

A script, or a browser that has sent a form, waits for the real answer. A browser that only opens a page is sent a
waiting page after a second, which reloads itself. Requests that read the same thing for the same person share one job.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from flask import Response, g, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import func, select
from werkzeug.exceptions import InternalServerError

from pipserver.config import Settings
from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Unavailable
from pipserver.http import db
from pipserver.http.heavy_views import Heavy
from pipserver.http.transport import WATCH_SENDER
from pipserver.ops.children import THREADS_FOR_WAITING
from pipserver.ops.heavy.helper import HANDED_OVER, Start, Step
from pipserver.ops.heavy.lanes import Job, Lane

PAGE_WAITS = 1.0  # seconds before a browser is shown the waiting page
KEPT = 60.0  # seconds for which an answer is kept for someone who has stopped asking
_LOOK_EVERY = 0.1  # seconds between looks at whether the sender is still there
_SENDER_GONE = 499  # nobody receives it; proxies log the same number
_NOT_HANDED_OVER = {"HTTP_TRANSFER_ENCODING", "HTTP_EXPECT"}


@dataclass
class _Shared:
    job: Job
    entries: int  # in the trails when it was asked for: any change since then makes its answer out of date
    watched: bool = False  # a waiting page has been shown for it
    announced: bool = False  # that page has said that the file is ready


class HeavyWork:
    def __init__(self, factory: str, settings: Settings) -> None:
        # Two lanes, so that a long import does not keep results from being read.
        self._reads, self._changes = Lane(Start(factory, settings)), Lane(Start(factory, settings))
        self._places = threading.BoundedSemaphore(THREADS_FOR_WAITING)
        self._small_reads = threading.BoundedSemaphore(2)
        self._lock = threading.Lock()
        self._shared: dict[tuple[str, ...], _Shared] = {}
        self._sent: dict[Job, str] = {}  # the changes under way, and who sent each

    def answer(self, view: Callable[..., Any], heavy: Heavy) -> ResponseReturnValue:
        only_reads = request.method in ("GET", "HEAD")
        if HANDED_OVER not in request.environ and heavy.when():
            with self._place():
                return self._read(heavy.label) if only_reads else self._change(heavy.label)
        # More small jobs at once would be no quicker, and would crowd out the saves. Changes take turns by themselves.
        with self._small_reads if only_reads else nullcontext():
            return view(**request.view_args or {})

    def latest_change(self, credential: str) -> Job | None:
        """For the page that has sent a form, and asks how far it is."""
        with self._lock:
            return next((job for job, sender in reversed(self._sent.items()) if sender == credential), None)

    def close(self) -> None:
        self._reads.end_helper()
        self._changes.end_helper()

    @contextmanager
    def _place(self) -> Iterator[None]:
        if not self._places.acquire(timeout=2 * _LOOK_EVERY):  # time for those whose sender has gone to notice
            raise Unavailable("The server is busy with other large jobs. Try again in a moment.")
        try:
            yield
        finally:
            self._places.release()

    def _change(self, label: str) -> Response:
        """It is carried out even if its sender goes away, like any other request that has arrived."""
        g.body.seek(0)
        job = Job(label, _environ(), g.body)
        with self._lock:
            self._sent[job] = g.credential
        self._changes.add(job)
        job.ended.wait()
        with self._lock:
            del self._sent[job]
        return _response(job)

    def _read(self, label: str) -> ResponseReturnValue:
        is_page = wants_a_page()
        key = (g.credential, request.method, request.url, request.headers.get("Range", ""))
        shared = self._join(key, label, is_page)
        job = shared.job
        if not _wait(job, PAGE_WAITS if is_page else None):
            shared.watched |= is_page
            return _page_of(job) if is_page else Response(status=_SENDER_GONE)
        if is_page and shared.watched and _is_download(job) and not shared.announced:
            shared.announced = True  # a download leaves the last page on the screen, which must not say "working"
            return _page_of(job, ready=True)
        with self._lock:
            if self._shared.get(key) is shared:
                del self._shared[key]
        return _response(job)

    def _join(self, key: tuple[str, ...], label: str, is_page: bool) -> _Shared:
        entries = _entries()
        with self._lock:
            for old in [old for old, shared in self._shared.items() if _is_spent(shared.job)]:
                del self._shared[old]
            shared = self._shared.get(key)
            # A waiting page keeps its job while colleagues go on saving, or it would never get an answer.
            reloading = shared and is_page and shared.watched and not shared.job.abandoned
            if shared and (shared.entries == entries or reloading):
                shared.job.last_wanted = time.monotonic()
                return shared
            shared = self._shared[key] = _Shared(Job(label, _environ(), None), entries)
        self._reads.add(shared.job)
        return shared


def wants_a_page() -> bool:
    """Whether a browser is opening this address, as opposed to a script or an image in a page."""
    return "text/html" in request.headers.get("Accept", "") and not request.path.startswith("/api/")


def waiting_page(label: str, step: Step, **more: Any) -> ResponseReturnValue:
    """It has the browser ask again at once."""
    return render_template("waiting.html", label=label, step=step, **more), 202, {"Refresh": "0"}


def _is_spent(job: Job) -> bool:
    if not job.ended.is_set():
        return False
    return time.monotonic() > job.last_wanted + KEPT if job.head else job.abandoned


def _is_download(job: Job) -> bool:
    return job.head is not None and dict(job.head.headers).get("Content-Disposition", "").startswith("attachment")


def _entries() -> int:
    query = select(func.sum(scenarios.c.head))
    if scenario_id := (request.view_args or {}).get("scenario_id"):
        query = query.where(scenarios.c.id == scenario_id)
    with db.read() as conn:
        return conn.scalar(query) or 0


def _environ() -> dict[str, str]:
    plain = {name: value for name, value in request.environ.items() if isinstance(value, str)}
    return {name: plain[name] for name in plain.keys() - _NOT_HANDED_OVER} | {HANDED_OVER: g.request_id}


def _wait(job: Job, seconds: float | None) -> bool:
    """Whether the job ended in time, and before the sender hung up."""
    gone = request.environ.get(WATCH_SENDER, threading.Event)()
    began = time.monotonic()
    while not job.ended.wait(_LOOK_EVERY):
        job.last_wanted = time.monotonic()
        if gone.is_set() or (seconds is not None and job.last_wanted > began + seconds):
            return False
    return True


def _response(job: Job) -> Response:
    if job.head is None:
        raise InternalServerError
    return Response(job.pieces(), job.head.status, job.head.headers)


def _page_of(job: Job, *, ready: bool = False) -> ResponseReturnValue:
    return waiting_page(job.label, job.step, ready=ready, seconds=round(time.monotonic() - job.began))
