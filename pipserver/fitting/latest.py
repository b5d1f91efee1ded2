"""The most recent fit, whether or not any scenario has adopted it."""

from sqlalchemy import Connection, delete, func, insert, select

from pipserver.db.stamps import now
from pipserver.db.tables.ledger import latest_fit, scenarios
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.model.parameters import Team
from pipserver.ledger.fits import Fit


def inputs(conn: Connection, assumed: float | None) -> str:
    """Changes whenever a fit could come out differently."""
    edits = conn.scalar(select(func.sum(scenarios.c.edits)).where(scenarios.c.visible))
    return describe_inputs(edits or 0, assumed)


def describe_inputs(edits: int, assumed: float | None) -> str:
    return f"method {METHOD}, assumed {assumed}, {edits} edits"


def is_stale(conn: Connection, assumed: float | None) -> bool:
    return conn.scalar(select(latest_fit.c.inputs)) != inputs(conn, assumed)


def last_fitted(conn: Connection) -> str | None:
    """When the latest fit was stored."""
    return conn.scalar(select(latest_fit.c.time))


def latest(conn: Connection) -> Fit:
    """Its team lists every analyst, to be shown. Each scenario is worked out under the team of its own relatives."""
    text = conn.scalar(select(latest_fit.c.team))
    return Fit.read(text) if text else Fit.of(Team())


def set_latest(tx: Connection, fit: Fit, fitted_inputs: str) -> None:
    tx.execute(delete(latest_fit))
    tx.execute(insert(latest_fit), {"id": 1, "time": now(), "inputs": fitted_inputs, "team": fit.text})
