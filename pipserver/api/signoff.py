"""Signing off, the report, resolving, reopening and the archive."""

from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate
from sqlalchemy import Connection

from pipserver.api import Blueprint, actor, allow, db, transaction
from pipserver.api.describing import optional, required
from pipserver.api.discussion import DissentItem
from pipserver.api.posteriors import AsOf
from pipserver.casefile.dissents import all_dissents
from pipserver.errors import Invalid
from pipserver.exports.report import file_name, write_report
from pipserver.http.heavy_views import heavy, very_large_scenario
from pipserver.ledger.scenario import Scenario, load_as_reader, load_as_supervisor
from pipserver.scenarios import closing
from pipserver.trail.signings import reported, signings

blueprint = Blueprint("signoff", __name__, description="Freezing a result, and what follows.")


class SigningDraft(Schema):
    statement = optional(fields.String, "It stands at the top of the report.", load_default="")
    seen = optional(
        fields.Integer,
        "The `entry` of the posterior that you read. If it has moved on, the reply is 409.",
        validate=validate.Range(1),
    )
    shared = optional(fields.Boolean, "Let the analysts see the signed figures and statement.", load_default=False)


class ResolutionDraft(Schema):
    hypothesis = optional(fields.String, "The one that turned out to be true.")
    unscored = optional(
        fields.String, "Instead, an end that is not scored.", validate=validate.OneOf(list(closing.UNSCORED))
    )
    reason = optional(fields.String, "How it became known.", load_default="")


class ReopeningDraft(Schema):
    reason = fields.String(required=True)


class ArchiveChange(Schema):
    archived = fields.Boolean(required=True)


class Signing(Schema):
    entry = required(fields.Integer, "Give it as `at` for this sign-off's report or posterior.", attribute="seq")
    time = required(fields.String, "In UTC.")
    actor = required(fields.String, "Who signed.")
    statement = required(fields.String, "Theirs.", attribute="reason")
    hash = required(fields.String, "Keep it outside the server, to verify against.")


class Closure(Schema):
    status = required(
        fields.String, "Only an open scenario moves.", validate=validate.OneOf(["open", "signed", "resolved"])
    )
    signed = required(fields.Integer, "The entry of the sign-off in force.", allow_none=True)
    truth = required(fields.String, "The true hypothesis, once resolved.", allow_none=True)
    unscored = required(fields.String, "Or else “none of these” or “never known”.", allow_none=True)
    archived = required(fields.Boolean, "Whether it is off the home page and the queues.")
    signings = required(fields.List, "Every sign-off, the latest first.", fields.Nested(Signing))
    dissents = required(fields.List, "From any of them, oldest first.", fields.Nested(DissentItem))


def _closure(conn: Connection, scenario: Scenario) -> dict[str, Any]:
    setup = scenario.setup
    truth = None if setup.truth is None else setup.hypotheses[setup.truth].name
    state = {name: getattr(setup, name) for name in ("status", "signed", "unscored", "archived")}
    return state | {"truth": truth, "signings": signings(conn, scenario), "dissents": all_dissents(conn, scenario)}


@blueprint.get("/scenarios/<int:scenario_id>/sign-off")
@allow.reader
@blueprint.response(200, Closure)
def show(scenario_id: int) -> Any:
    """Whether the scenario is signed off, resolved or archived."""
    with db.read() as conn:
        return _closure(conn, load_as_reader(conn, actor, scenario_id))


@blueprint.post("/scenarios/<int:scenario_id>/sign-off")
@allow.scenario_supervisor
@blueprint.arguments(SigningDraft)
@blueprint.response(201, Closure)
def sign(body: dict[str, Any], scenario_id: int) -> Any:
    """Freeze the result, with its parameters and its hash."""
    return _closure(transaction(), closing.sign_off(transaction(), actor, scenario_id, **body))


@blueprint.post("/scenarios/<int:scenario_id>/resolution")
@allow.scenario_supervisor
@blueprint.arguments(ResolutionDraft)
@blueprint.response(200, Closure)
def resolve(body: dict[str, Any], scenario_id: int) -> Any:
    """Record the outcome, or change it. This freezes the result too."""
    if ("hypothesis" in body) == ("unscored" in body):
        raise Invalid({"hypothesis": "Give either the true hypothesis or `unscored`."})
    tx = transaction()
    setup = load_as_supervisor(tx, actor, scenario_id, lock=True).setup
    outcome = body.get("unscored") or setup.hypothesis_named(body["hypothesis"], "hypothesis")
    return _closure(tx, closing.resolve(tx, actor, scenario_id, outcome, body["reason"]))


@blueprint.post("/scenarios/<int:scenario_id>/resolution/retraction")
@allow.scenario_supervisor
@blueprint.arguments(ReopeningDraft)
@blueprint.response(200, Closure)
def retract(body: dict[str, Any], scenario_id: int) -> Any:
    """Take the outcome back. A sign-off stays in force."""
    return _closure(transaction(), closing.retract_outcome(transaction(), actor, scenario_id, **body))


@blueprint.post("/scenarios/<int:scenario_id>/reopening")
@allow.scenario_supervisor
@blueprint.arguments(ReopeningDraft)
@blueprint.response(200, Closure)
def reopen(body: dict[str, Any], scenario_id: int) -> Any:
    """Let a signed or resolved scenario move again."""
    return _closure(transaction(), closing.reopen(transaction(), actor, scenario_id, **body))


@blueprint.put("/scenarios/<int:scenario_id>/archive")
@allow.scenario_supervisor
@blueprint.arguments(ArchiveChange)
@blueprint.response(200, Closure)
def archive(body: dict[str, Any], scenario_id: int) -> Any:
    """Move the scenario into the archive, or out of it."""
    return _closure(transaction(), closing.archive(transaction(), actor, scenario_id, **body))


@blueprint.get("/scenarios/<int:scenario_id>/report")
@allow.reader
@heavy("Writing the report", when=very_large_scenario)
@blueprint.arguments(AsOf, location="query")
@blueprint.response(200, {"type": "string"}, content_type="text/html")
def report(query: dict[str, Any], scenario_id: int) -> Response:
    """The signed report as one HTML file, or a marked draft if the scenario is not signed off."""
    with db.read() as conn:
        chosen = reported(conn, load_as_reader(conn, actor, scenario_id), query.get("at"))
        return Response(
            write_report(conn, chosen), headers={"Content-Disposition": f"attachment; filename={file_name(chosen)}"}
        )
