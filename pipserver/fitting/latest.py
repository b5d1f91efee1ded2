"""The most recent fit, whether or not any scenario has adopted it."""

from hashlib import sha256

import msgspec
from sqlalchemy import Connection, delete, func, insert, select

from pipserver.db.stamps import now
from pipserver.db.tables.ledger import latest_fit, scenarios
from pipserver.inference.fit.fitting import METHOD
from pipserver.ledger.fits import Fit
from pipserver.ledger.setup import Adoption, Setup, to_json


class _Latest(msgspec.Struct):
    team: msgspec.Raw = msgspec.Raw("{}")
    offered: frozenset[str] = frozenset()


def inputs(conn: Connection, assumed: float | None) -> str:
    """Changes whenever a fit could come out differently."""
    edits = conn.scalar(select(func.sum(scenarios.c.edits)).where(scenarios.c.visible))
    return describe_inputs(edits or 0, assumed)


def describe_inputs(edits: int, assumed: float | None) -> str:
    return f"method {METHOD}, assumed {assumed}, {edits} edits"


def is_stale(conn: Connection, assumed: float | None) -> bool:
    return conn.scalar(select(latest_fit.c.inputs)) != inputs(conn, assumed)


def latest(conn: Connection) -> Fit:
    """Its team lists every analyst, to be shown. Each scenario is worked out under the team of its own relatives."""
    text = conn.scalar(select(latest_fit.c.team))
    stored = msgspec.json.decode(text or "{}", type=_Latest)
    return Fit.read(bytes(stored.team).decode())._replace(offered=stored.offered)


def mark_of(adoption: Adoption) -> str:
    return sha256(msgspec.json.encode(adoption, order="sorted")).hexdigest()[:12]


def is_in_force(conn: Connection, setup: Setup) -> bool:
    """Whether the scenario has adopted what the latest fit proposed to it."""
    return setup.fit is not None and mark_of(setup.fit) in latest(conn).offered


def set_latest(tx: Connection, fit: Fit, fitted_inputs: str) -> None:
    text = to_json(_Latest(msgspec.Raw(fit.text), fit.offered))
    tx.execute(delete(latest_fit))
    tx.execute(insert(latest_fit), {"id": 1, "time": now(), "inputs": fitted_inputs, "team": text})
