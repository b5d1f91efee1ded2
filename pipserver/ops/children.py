"""What runs in the server's child processes: the workers, and the background process."""

import gc
import logging
import multiprocessing
import os
import pkgutil
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

from pipserver.config import Settings

log = logging.getLogger(__name__)
THREADS_FOR_WAITING = 32  # in each worker, for requests that wait for heavy work
T = TypeVar("T")
_SPAWN = multiprocessing.get_context("spawn")
_NICENESS = 5  # mild, because saves wait while such a process holds the write lock


def load_application(settings: Settings, scratch: Path, factory: str) -> Any:
    from pipserver.ops.gateway import Gateway

    _end_with_parent(scratch)
    if os.name == "posix":
        _keep_listening_for_signals()
    # A save lets go of the interpreter at every query. Beside an upload or an export, it would wait 5 ms each time.
    sys.setswitchinterval(0.0005)
    application = pkgutil.resolve_name(factory)(settings)
    gc.freeze()  # what has been loaded stays, so no request should wait while the collector looks through it
    log.info("A worker has started.")
    return Gateway(application)


@contextmanager
def background_process(settings: Settings, scratch: Path) -> Iterator[None]:
    """Keeps one background process alive. It may be ended at any moment, since it stores only by transactions."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            process = _SPAWN.Process(target=_background, args=(settings, scratch))
            process.start()
            while process.is_alive() and not stopping.wait(0.5):
                pass
            process.kill()
            process.join()
            if not stopping.wait(1):
                log.error("The background process ended with code %s. Starting another.", process.exitcode)

    thread = threading.Thread(target=supervise)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _background(settings: Settings, scratch: Path) -> None:
    _end_with_parent(scratch)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    give_way()
    from pipserver.ops.background import run_forever

    run_forever(settings)


def give_way() -> None:
    """Lowers this process's priority below that of the workers."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


def in_passing(work: Callable[[Settings], T], settings: Settings, scratch: Path) -> T:
    """Does `work` in a process that then ends, so that the parent never has to hold the libraries that it needs."""
    with ProcessPoolExecutor(1, _SPAWN, initializer=_end_with_parent, initargs=(scratch,)) as process:
        return process.submit(work, settings).result()


def _end_with_parent(scratch: Path) -> None:
    """A killed parent can tell nobody and tidy nothing. Its children would go on holding the port."""

    def watch(parent: BaseProcess) -> None:
        parent.join()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()


def _keep_listening_for_signals() -> None:
    """Only the main thread handles signals, and it sleeps through any that the system hands to another thread.

    That happens when two come together, as on Ctrl-C: one from the terminal, and one from the parent.
    """

    def nudge(main: int) -> None:
        while True:
            time.sleep(0.5)
            signal.pthread_kill(main, signal.SIGURG)

    signal.signal(signal.SIGURG, lambda *_: None)
    threading.Thread(target=nudge, args=[threading.get_ident()], daemon=True).start()
