"""Pinning parameters, and adopting the latest fit."""

from dataclasses import asdict
from typing import Any

from marshmallow import Schema, fields

from pipserver.api import Blueprint, NumberText, actor, allow, db
from pipserver.api.changing import change, may_refit
from pipserver.api.describing import optional, required
from pipserver.api.effects import Effect, Trial
from pipserver.api.scenarios import Reasoned
from pipserver.fitting.adopting import prepare_refit
from pipserver.fitting.pins import parse_pins, prepare_pins
from pipserver.ledger.scenario import load_as_supervisor

blueprint = Blueprint(
    "parameters", __name__, url_prefix="/scenarios/<int:scenario_id>", description="What the adjustment rests on."
)

_ERROR = "The variance of every analyst's error. At 0 no estimate is discounted."
_STRENGTH = "The variance of the true log ratios: how strong the evidence runs."
_OVERLAP = "τ, the share of the summed evidence that counts: above 0, and up to 1."
_LEAN = "Their mean, with two hypotheses. Pinned, it lets data rated 1:1 move the odds."


class PinsItem(Schema):
    sigma_l2 = required(fields.Float, _ERROR, allow_none=True)
    sigma_h2 = required(fields.Float, _STRENGTH, allow_none=True)
    overlap = required(fields.Float, _OVERLAP, allow_none=True)
    mu = required(fields.Float, _LEAN, allow_none=True)


class PinsChange(Reasoned):
    sigma_l2 = optional(NumberText, _ERROR, allow_none=True)
    sigma_h2 = optional(NumberText, _STRENGTH, allow_none=True)
    overlap = optional(NumberText, _OVERLAP, allow_none=True)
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
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(PinsChange)
@blueprint.response(200, Effect)
def set_pins(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Pin these parameters, and unpin those left out."""
    return change(query, lambda conn: prepare_pins(conn, actor, scenario_id, parse_pins(body), body["reason"]))


@blueprint.post("/adoptions")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.response(200, Effect)
def adopt(query: dict[str, Any], scenario_id: int) -> Any:
    """Fit the scenario again and adopt the result, however little it moves the odds."""
    return change(query, lambda conn: prepare_refit(conn, actor, scenario_id))
