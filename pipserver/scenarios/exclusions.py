"""Leaving out a datum, an estimate or an analyst, and taking them back. Nothing is deleted."""

from typing import Any

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.tables.ledger import estimates
from pipserver.errors import NotFound
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import bounds, read_datum, read_estimates, visible
from pipserver.ledger.scenario import Scenario, supervised
from pipserver.ledger.setup import estimate_key
from pipserver.notation.names import clean_name, clean_reason
from pipserver.trail.events import Event


def exclude_datum(
    tx: Connection, actor: Actor, scenario_id: int, datum: int, reason: str, *, restore: bool = False
) -> Scenario:
    scenario = supervised(tx, actor, scenario_id, lock=True)
    act = _act(actor, f"the datum “{read_datum(tx, scenario, datum).name}”", reason, restore, datum=datum)
    return _apply(tx, scenario, act, "excluded_data", datum)


def exclude_estimate(
    tx: Connection,
    actor: Actor,
    scenario_id: int,
    datum: int,
    analyst: str,
    repeat: int,
    reason: str,
    *,
    restore: bool = False,
) -> Scenario:
    """One sitting, together with any corrections to it."""
    scenario = supervised(tx, actor, scenario_id, lock=True)
    name = read_datum(tx, scenario, datum).name
    if not any((row.analyst, row.repeat) == (analyst, repeat) for row in read_estimates(tx, scenario, [datum])):
        raise NotFound("This datum has no such estimate.")
    act = _act(actor, f"{analyst}'s estimate {repeat} of “{name}”", reason, restore, datum=datum, analyst=analyst)
    return _apply(tx, scenario, act, "excluded_estimates", estimate_key(datum, analyst, repeat))


def exclude_analyst(
    tx: Connection, actor: Actor, scenario_id: int, analyst: str, reason: str, *, restore: bool = False
) -> Scenario:
    """All their estimates in this scenario, later ones too."""
    scenario = supervised(tx, actor, scenario_id, lock=True)
    analyst = clean_name(analyst, "analyst")
    theirs = select(estimates.c.id).where(visible(estimates), estimates.c.analyst == analyst).limit(1)
    if not tx.scalar(theirs, bounds(scenario)):
        raise NotFound(f"Nobody called “{analyst}” has made an estimate in this scenario.")
    act = _act(actor, f"every estimate by {analyst}", reason, restore, analyst=analyst)
    return _apply(tx, scenario, act, "excluded_analysts", analyst)


def _act(actor: Actor, what: str, reason: str, restore: bool, **about: Any) -> Act:
    event, verb = (Event.RESTORED, "Restored") if restore else (Event.EXCLUDED, "Excluded")
    return Act(actor, event, f"{verb} {what}.", clean_reason(reason), **about)


def _apply(tx: Connection, scenario: Scenario, act: Act, field: str, key: int | str) -> Scenario:
    excluded = dict(getattr(scenario.setup, field))
    if (key in excluded) == (act.event is Event.EXCLUDED):
        return scenario
    if excluded.pop(key, None) is None:
        excluded[key] = act.reason
    setup = scenario.setup.but(**{field: excluded})
    return record(tx, scenario, act, setup, touches="all" if act.datum is None else [act.datum])
