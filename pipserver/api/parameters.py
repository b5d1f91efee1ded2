"""Pinning parameters, and adopting the latest fit."""

from dataclasses import asdict
from typing import Any

from marshmallow import Schema, fields

from pipserver.api import Blueprint, NumberText, actor, allow, db
from pipserver.api.describing import optional, required
from pipserver.api.effects import Effect, Trial, change, effect
from pipserver.api.scenarios import Reasoned
from pipserver.challenge.previews import with_latest_fit, with_pins
from pipserver.fitting.adopting import prepare_refit
from pipserver.fitting.pins import pin
from pipserver.http import heavy
from pipserver.ledger.recording import record_aside
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.scenarios.pins import parse_pins

blueprint = Blueprint(
    "parameters", __name__, url_prefix="/scenarios/<int:scenario_id>", description="What the adjustment rests on."
)

_ERROR = "The variance of every analyst's error. At 0 the adjusted posterior is the naive one."
_STRENGTH = "The variance of the true log ratios: how strong the evidence runs."
_LEAN = "Their mean, with two hypotheses. Pinned, it lets data rated 1:1 move the odds."


class PinsItem(Schema):
    sigma_l2 = required(fields.Float, _ERROR, allow_none=True)
    sigma_h2 = required(fields.Float, _STRENGTH, allow_none=True)
    mu = required(fields.Float, _LEAN, allow_none=True)


class PinsChange(Reasoned):
    sigma_l2 = optional(NumberText, _ERROR, allow_none=True)
    sigma_h2 = optional(NumberText, _STRENGTH, allow_none=True)
    mu = optional(NumberText, _LEAN, allow_none=True)


@blueprint.get("/pins")
@allow.scenario_supervisor
@blueprint.response(200, PinsItem)
def pins(scenario_id: int) -> Any:
    """The pinned parameters. One that is null is fitted."""
    with db.read() as conn:
        return asdict(load_as_supervisor(conn, actor, scenario_id).setup.pins)


@blueprint.put("/pins")
@allow.scenario_supervisor
@heavy("Working out the figures again")
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(PinsChange)
@blueprint.response(200, Effect)
def set_pins(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Pin these parameters, and unpin those left out."""
    return change(
        scenario_id,
        query,
        lambda conn, scenario: with_pins(conn, scenario, parse_pins(body)),
        lambda tx, _: pin(tx, actor, scenario_id, parse_pins(body), body["reason"]),
    )


@blueprint.post("/adoptions")
@allow.scenario_supervisor
@heavy("Adopting the latest fit")
@blueprint.arguments(Trial, location="query")
@blueprint.response(200, Effect)
def adopt(query: dict[str, Any], scenario_id: int) -> Any:
    """Adopt the latest fit now, however little it moves the odds."""
    with db.read() as conn:
        before = load_as_supervisor(conn, actor, scenario_id)
        if query["dry_run"]:
            return effect(before, with_latest_fit(conn, before))
    return effect(before, record_aside(db, lambda conn: prepare_refit(conn, actor, scenario_id)).after)
