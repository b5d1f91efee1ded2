"""A limit on requests, far above real use, that stops a runaway script or a stranger's flood at little cost."""

import math
import threading
import time
from collections import Counter

from flask import g
from werkzeug.exceptions import TooManyRequests

from pipserver.accounts.throttle import network_of
from pipserver.config import Settings
from pipserver.http.context import visitor

WINDOW = 60.0  # seconds


class RateLimit:
    """It counts in this process's memory, so that a request that is refused writes nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._window_began = time.monotonic()

    def count_request(self) -> None:
        """Against the person if they are signed in, so that nobody else at their address can shut them out."""
        if actor := g.get("actor"):
            caller, limit = ("person", actor.name), self._settings.requests_per_minute
        else:
            caller, limit = ("address", network_of(visitor())), self._settings.anonymous_requests_per_minute
        now = time.monotonic()
        with self._lock:
            if now >= self._window_began + WINDOW:
                self._counts, self._window_began = Counter(), now
            self._counts[caller] += 1
            if self._counts[caller] <= limit:
                return
            seconds = math.ceil(self._window_began + WINDOW - now)
        message = f"Too many requests: the limit is {limit:,} a minute. Try again in {seconds} s."
        raise TooManyRequests(message, retry_after=seconds)
