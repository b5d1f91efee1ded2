"""Prometheus metrics at /metrics, for whoever holds `metrics_token`. Without that setting nothing is counted."""

import hmac
import os
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from typing import Any

from flask import Flask, Response, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from pipserver.db.tables.ledger import latest_fit, scenarios
from pipserver.errors import Unavailable
from pipserver.fitting.latest import is_stale
from pipserver.http import allow, db, settings

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Stored(Collector):
    """Read from the database at each scrape, so every server gives the same figures."""

    def collect(self) -> Iterator[Gauge]:
        try:
            with db.read() as conn:
                sizes = select(func.count(), func.sum(scenarios.c.head)).where(scenarios.c.visible)
                count, entries = conn.execute(sizes).one()
                fitted, stale = conn.scalar(select(latest_fit.c.time)), is_stale(conn, settings.assumed_sigma_l2)
        except Unavailable:
            count = None
        yield Gauge("pipserver_database_up", "1 if the database answers.", count is not None)
        if count is None:
            return
        yield Gauge("pipserver_scenarios", "Scenarios stored.", count)
        yield Gauge("pipserver_trail_entries", "Entries in all trails.", entries or 0)
        yield Gauge("pipserver_fit_stale", "1 if something has changed since the last fit.", stale)
        if fitted:
            moment = datetime.fromisoformat(fitted).timestamp()
            yield Gauge("pipserver_last_fit_timestamp_seconds", "When the last fit ended.", moment)


def install(app: Flask, token: str) -> Callable[[str, str, int, float], None]:
    """Returns the function that counts a request."""
    expected = f"Bearer {token}".encode()
    registry = CollectorRegistry()
    registry.register(Stored())
    own: CollectorRegistry | None = registry
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # each worker counts in a file there, and any of them adds all up
        MultiProcessCollector(registry)
        own = None
    answers = Counter("pipserver_requests", "Requests answered.", ["method", "route", "status"], registry=own)
    times = Histogram(
        "pipserver_request_seconds",
        "Time until the answer begins.",
        ["method", "route"],
        buckets=_SECONDS,
        registry=own,
    )

    @app.get("/metrics")
    @allow.public
    def metrics() -> Response:
        if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected):
            return Response("Send Authorization: Bearer METRICS_TOKEN.\n", 401, {"WWW-Authenticate": "Bearer"})
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    @cache
    def series(method: str, route: str, status: int) -> tuple[Any, Any]:
        return answers.labels(method, route, status), times.labels(method, route)

    def count(method: str, route: str, status: int, seconds: float) -> None:
        counter, histogram = series(method, route, status)
        counter.inc()
        histogram.observe(seconds)

    return count
