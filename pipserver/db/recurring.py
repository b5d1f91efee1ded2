"""Work on the database that comes round again and again, such as refitting."""

import logging
import time
from collections.abc import Callable
from threading import Event

from pipserver.errors import Unavailable

log = logging.getLogger(__name__)


def repeat(name: str, work: Callable[[], object], stop: Event, *, every: float = 1.0, share: float = 1.0) -> None:
    """Outlasts any failure. It rests at least `every` seconds, and long enough to use only `share` of the time."""
    rest = 0.0
    while not stop.wait(rest):
        began = time.monotonic()
        try:
            work()
        except Unavailable:
            began = time.monotonic()  # another process is doing it, or the database is away for now
        except Exception:
            log.exception("The %s failed. It will be tried again.", name)
        rest = max(every, (time.monotonic() - began) * (1 / share - 1))
