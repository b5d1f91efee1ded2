"""A lane runs its jobs one after another in one helper process, which exists only while there is work."""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO
from wsgiref.types import WSGIEnvironment

from pipserver.http.limits import LARGEST_BODY
from pipserver.ops.heavy import helper
from pipserver.ops.heavy.helper import Head, Start, Step

IDLE = 30.0  # seconds after which a helper without work ends, and gives its memory back
PATIENCE = 3.0  # seconds after which a job that nobody has asked about counts as abandoned
_PIECE = 2**18
log = logging.getLogger(__name__)


class Job:
    """One request for a helper, and in time its answer."""

    def __init__(self, label: str, environ: WSGIEnvironment, body: IO[bytes] | None) -> None:
        self.label, self.environ, self.body = label, environ, body
        self.step = Step("Waiting for other work to end")
        self.began = self.last_wanted = time.monotonic()
        self.ended = threading.Event()
        self.head: Head | None = None  # still None at the end if the job failed or was dropped
        self.answer = SpooledTemporaryFile(LARGEST_BODY)  # noqa: SIM115 (it lives as long as any reader)
        self._reading = threading.Lock()
        weakref.finalize(self, self.answer.close)

    @property
    def only_reads(self) -> bool:
        return self.body is None

    @property
    def abandoned(self) -> bool:
        return time.monotonic() > self.last_wanted + PATIENCE

    def pieces(self) -> Iterator[bytes]:
        """The answer's body. Several requests may be reading it at once."""
        place = 0
        while True:
            with self._reading:
                self.answer.seek(place)
                piece = self.answer.read(_PIECE)
            if not piece:
                return
            place += len(piece)
            yield piece


class Lane:
    def __init__(self, start: Start) -> None:
        self._start = start
        self._jobs: deque[Job] = deque()
        self._changed = threading.Condition()
        self._running = False
        self._process: subprocess.Popen[bytes] | None = None

    def add(self, job: Job) -> None:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()
            if not self._running:
                self._running = True
                threading.Thread(target=self._work, daemon=True).start()

    def end_helper(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:  # closes the pipes, and collects it
                pass

    def _work(self) -> None:
        while job := self._next_job():
            try:
                if not (job.only_reads and job.abandoned):
                    self._run(job)
            except Exception:
                log.exception("A helper process failed.")
                self.end_helper()
            finally:
                job.ended.set()
            del job  # or its answer would be kept while this thread waits

    def _next_job(self) -> Job | None:
        with self._changed:
            if self._changed.wait_for(lambda: self._jobs, IDLE):
                return self._jobs.popleft()
            self.end_helper()
            self._running = False
            return None

    def _run(self, job: Job) -> None:
        job.step = Step("")
        process = self._helper()
        assert process.stdin and process.stdout
        helper.send(process.stdin, job.environ)
        helper.send_body(process.stdin, iter(partial(job.body.read, _PIECE), b"") if job.body else ())
        while isinstance(message := pickle.load(process.stdout), Step):
            job.step = message
        for piece in helper.receive_body(process.stdout):
            job.answer.write(piece)
        job.head = message

    def _helper(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.end_helper()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {helper.__name__} import main; main()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # the same code as this process runs
            )
            assert self._process.stdin
            helper.send(self._process.stdin, self._start)
            log.info("A helper has started.", extra={"fields": {"helper": self._process.pid}})
        return self._process
