"""Estimates that look inverted."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged, transaction
from pipserver.api.describing import required
from pipserver.api.estimates import described
from pipserver.api.trail import TrailEstimate
from pipserver.ledger.rows import datum_named
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.results.suspects import confirm_estimate, suspect_data, suspicions

blueprint = Blueprint("suspects", __name__, description="Ratios that may have been given the wrong way round.")


class SuspectDatum(Schema):
    number = required(fields.Integer, "From 0.")
    datum = required(fields.String, "Its name.")
    suspects = required(fields.List, "They would agree far better if turned round.", fields.Nested(TrailEstimate))
    others = required(fields.List, "Its other estimates that count.", fields.Nested(TrailEstimate))


class ConfirmationDraft(Schema):
    datum = required(fields.String, "Its name.")
    analyst = fields.String(required=True)
    repeat = fields.Integer(load_default=1, validate=validate.Range(1))
    reason = fields.String(required=True)


@blueprint.get("/scenarios/<int:scenario_id>/inverted")
@allow.scenario_supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(SuspectDatum))
def index(paging: dict[str, Any], scenario_id: int) -> Any:
    """Data with an estimate that looks inverted, the weightiest first."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        numbers = suspect_data(conn, scenario)
        found = suspicions(conn, scenario, on_page(numbers, paging))
    items = (
        {"number": one.datum.datum, "datum": one.datum.name}
        | {side: [described(scenario.setup, row) for row in getattr(one, side)] for side in ("suspects", "others")}
        for one in found
    )
    return paged(items, len(numbers), paging)


@blueprint.post("/scenarios/<int:scenario_id>/confirmations")
@allow.scenario_supervisor
@blueprint.arguments(ConfirmationDraft)
@blueprint.response(204)
def confirm(body: dict[str, Any], scenario_id: int) -> None:
    """Record that a flagged estimate was meant as given. This lifts the flag, and changes no weight."""
    tx = transaction()
    datum = datum_named(tx, load_as_supervisor(tx, actor, scenario_id, lock=True), body["datum"], "datum")
    confirm_estimate(tx, actor, scenario_id, datum.datum, body["analyst"], body["repeat"], body["reason"])
