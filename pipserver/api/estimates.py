"""An analyst's estimates. No reply here holds a posterior."""

from collections.abc import Iterable
from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, NumberText, actor, allow, db, real, transaction
from pipserver.api.describing import optional, required
from pipserver.estimates.own import look_at_own
from pipserver.estimates.ratios import Given
from pipserver.estimates.rules import is_complete
from pipserver.estimates.saving import Answer, save_into
from pipserver.ledger.rows import EstimateRow, Kind, Ratio
from pipserver.ledger.scenario import load_as_member
from pipserver.ledger.setup import MOST_HYPOTHESES, Setup, to_json

blueprint = Blueprint("estimates", __name__, description="Estimates, as the token's owner.")

_KINDS = [kind.value for kind in Kind if kind is not Kind.KNOWN]


class EstimateRatio(Schema):
    hypothesis = fields.String(required=True)
    versus = fields.String(required=True)
    lr = required(NumberText, "P(datum | hypothesis) / P(datum | versus): 4, “1/4” or “6 dB”.")


ONE_FOR_EACH_PAIR = validate.Length(max=MOST_HYPOTHESES * (MOST_HYPOTHESES - 1) // 2)


class Judgment(Schema):
    ratios = required(
        fields.List,
        "Enough pairs to connect all the hypotheses. With fewer it is kept, but does not count.",
        fields.Nested(EstimateRatio),
        validate=ONE_FOR_EACH_PAIR,
    )
    note = optional(fields.String, "The rationale.", load_default="")


class NewEstimate(Judgment):
    datum = required(NumberText, "The datum's name.")
    kind = optional(
        fields.String,
        "A second estimate of a datum must say which kind it is. A repeat is judged afresh and averaged with the "
        "earlier ones. A correction replaces one estimate, and a revision all of them; both need a reason. "
        "A completion adds missing ratios.",
        load_default="first",
        validate=validate.OneOf(_KINDS),
    )
    repeat = optional(
        fields.Integer, "The estimate to correct or complete. By default, the latest.", validate=validate.Range(1)
    )
    reason = fields.String(load_default="")
    blind = optional(
        fields.Boolean, "Send false if you have seen earlier numbers that the server cannot know of.", load_default=True
    )


class StoredRatio(Schema):
    hypothesis = fields.String(required=True)
    versus = fields.String(required=True)
    typed = required(fields.String, "As it was typed.")
    ln_lr = required(fields.Float, "Its natural log.")


class StoredEstimate(Schema):
    number = required(fields.Integer, "The datum's number, from 0.")
    analyst = fields.String(required=True)
    kind = fields.String(required=True, validate=validate.OneOf(_KINDS))
    repeat = required(fields.Integer, "1 for this analyst's first estimate of the datum.")
    blind = required(fields.Boolean, "Only blind estimates measure error.")
    complete = required(fields.Boolean, "False while it lacks ratios for some hypothesis.")
    ratios = fields.List(fields.Nested(StoredRatio), required=True)
    note = fields.String(required=True)
    reason = fields.String(required=True)
    time = fields.String(required=True, allow_none=True)


def given(body: dict[str, Any]) -> list[Given]:
    return [Given(**ratio) for ratio in body["ratios"]]


def stored_ratios(setup: Setup, ratios: Iterable[Ratio]) -> list[dict[str, Any]]:
    names = [hypothesis.name for hypothesis in setup.hypotheses]
    return [
        {
            "hypothesis": names[one.hypothesis],
            "versus": names[one.versus],
            "typed": one.typed,
            "ln_lr": one.ln,
        }
        for one in ratios
    ]


def described(setup: Setup, row: EstimateRow) -> dict[str, Any]:
    ratios = stored_ratios(setup, row.unpacked())
    plain = {name: getattr(row, name) for name in ("analyst", "kind", "repeat", "note", "reason", "time")}
    complete = is_complete(row.ratios, setup.active)
    return {"number": row.datum, **plain, "blind": bool(row.blind), "complete": complete, "ratios": ratios}


@blueprint.post("/scenarios/<int:scenario_id>/estimates")
@allow.member
@blueprint.arguments(NewEstimate)
@blueprint.response(201, StoredEstimate)
def create(body: dict[str, Any], scenario_id: int) -> Any:
    """Save an estimate."""
    body.update(ratios=given(body), kind=Kind(body["kind"]))
    tx, analyst = transaction(), real(actor)
    scenario = load_as_member(tx, analyst, scenario_id, lock=True)
    row = save_into(tx, analyst, scenario, Answer(**body))
    # It has the schema's shape already, and this is the hottest route.
    return Response(to_json(described(scenario.setup, row)), 201, mimetype="application/json")


@blueprint.get("/scenarios/<int:scenario_id>/answers/<int:datum>")
@allow.member
@blueprint.response(200, StoredEstimate(many=True))
def own(scenario_id: int, datum: int) -> Any:
    """Your own estimates of one datum, oldest first.

    Once you have looked, a repeat of this datum in the next days is not blind.
    """
    with db.write() as tx:
        rows = look_at_own(tx, actor, scenario_id, datum)
        return [described(load_as_member(tx, actor, scenario_id).setup, row) for row in rows]
