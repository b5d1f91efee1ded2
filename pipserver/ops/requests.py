"""Gives each request an id, a line in the log and a place in the metrics."""

import logging
import re
import secrets
import time
from typing import Any

from flask import Flask, Request, Response, g, request

from pipserver.config import Settings
from pipserver.http import real
from pipserver.ops.heavy.helper import HANDED_OVER
from pipserver.ops.logs import request_id

log = logging.getLogger(__name__)
UNATTENDED = {"static", "health.healthz", "metrics"}  # endpoints that need no account, and that nobody asks for by hand
_ROUTINE = {*UNATTENDED, "progress.show"}
_PLAIN_ID = re.compile(r"[A-Za-z0-9-]{8,64}")


def install(app: Flask, settings: Settings) -> None:
    """Call it before other hooks are added, so that it sees the requests that they refuse."""
    count = None
    if settings.metrics_token:
        from pipserver.ops import metrics  # most installations need not load Prometheus's library

        count = metrics.install(app, settings.metrics_token)

    @app.before_request
    def begin() -> None:
        given = settings.trusted_proxies and _PLAIN_ID.fullmatch(request.headers.get("X-Request-ID", ""))
        g.request_id = request.environ.get(HANDED_OVER) or (given[0] if given else secrets.token_hex(8))
        g.began = time.perf_counter()
        request_id.set(g.request_id)

    @app.after_request
    def end(response: Response) -> Response:
        asked, status, seconds = real(request), response.status_code, time.perf_counter() - g.began
        if HANDED_OVER in asked.environ:  # the worker that handed it over logs and counts it
            return response
        response.headers.add("X-Request-ID", g.request_id)
        method, route = (asked.method, asked.url_rule.rule) if asked.url_rule else ("-", "(no route)")
        if count:
            count(method, route, status, seconds)
        routine = status < 400 and asked.endpoint in _ROUTINE
        level = logging.WARNING if status >= 500 else logging.DEBUG if routine else logging.INFO
        if log.isEnabledFor(level):
            path, actor = _safe_path(asked, route), g.get("actor")
            fields = {"method": method, "path": path, "status": status, "ms": round(seconds * 1000, 1)}
            fields |= {"user": actor and actor.name, "address": asked.remote_addr}
            log.log(level, "%s %s %s", method, path, status, extra={"fields": fields})
        request_id.set(None)
        return response

    def log_exception(exc_info: Any) -> None:  # Flask's own quotes the path
        log.error("The request failed.", exc_info=exc_info)

    app.log_exception = log_exception  # type: ignore[method-assign]


def _safe_path(asked: Request, route: str) -> str:
    """Text in a path may be a one-time link, even in a mistyped one. Only numbers are written out."""
    values = asked.view_args
    return asked.path if values is not None and all(isinstance(value, int) for value in values.values()) else route
