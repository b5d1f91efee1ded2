"""The parent process. It only starts the workers and the background process, and replaces any that die."""

import errno
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from granian import Granian
from granian.constants import HTTPModes, Interfaces, PyRuntimes
from granian.log import LogLevels

from pipserver.config import Settings
from pipserver.errors import Refusal
from pipserver.ops import logs
from pipserver.ops.children import THREADS_FOR_WAITING, background_process, load_application

log = logging.getLogger(__name__)
THREADS = 16  # in each worker: enough that pages are still read while saves wait their turn
GRACE = 30  # seconds that requests under way get at shutdown


def free_address(host: str, port: int) -> tuple[str, int]:
    """The host as a number, and for port 0 a real one. Granian would silently share a port with another of its kind."""
    try:
        # Browsers try both kinds of address for a name such as localhost, but many scripts only the older.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[:2]
    except (OSError, UnicodeError) as fault:
        if getattr(fault, "errno", None) == errno.EADDRINUSE:
            raise Refusal(f"Port {port} is in use. Stop what is using it, or choose another with --port.") from None
        raise Refusal(f"Cannot listen on {host}, port {port}: {fault}") from None


def run(factory: str, settings: Settings, address: tuple[str, int], scratch: Path, ready: Callable[[], None]) -> None:
    """Serves until SIGTERM or Ctrl-C. Only the workers import `factory`, which makes the application."""
    if settings.metrics_token:
        os.environ.setdefault("PROMETHEUS_MULTIPROC_DIR", str(scratch))
    server = Granian(
        factory,
        *address,
        interface=Interfaces.RSGI,
        py_runtime=PyRuntimes.threading,
        http=HTTPModes.http1,
        websockets=False,
        workers=settings.workers,
        blocking_threads=THREADS + THREADS_FOR_WAITING,
        respawn_failed_workers=True,
        respawn_interval=0,
        workers_kill_timeout=GRACE,
        log_level=LogLevels.error,
        log_dictconfig=logs.configuration(settings.log_level),
    )
    if hasattr(signal, "SIGHUP"):  # Granian takes it to mean "reload", and would outlive its terminal
        server.on_startup(partial(signal.signal, signal.SIGHUP, signal.getsignal(signal.SIGHUP)))
    threading.Thread(target=_when_listening, args=(address, ready), daemon=True).start()
    with background_process(settings, scratch):
        server.serve(target_loader=partial(load_application, settings, scratch))
    log.info("Stopped.")


def _when_listening(address: tuple[str, int], ready: Callable[[], None]) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address[0], address[0])
    while True:
        try:
            socket.create_connection((host, address[1]), timeout=1).close()
        except OSError:
            time.sleep(0.01)
        else:
            return ready()
