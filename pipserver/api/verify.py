"""Checking the record."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, actor, allow, db, heavy
from pipserver.api.describing import optional, required
from pipserver.ledger.verification.verifying import verify_for

blueprint = Blueprint("verify", __name__, description="Whether trails, stored rows and posteriors agree.")


class KeptHashes(Schema):
    head = optional(
        fields.List,
        "Hashes kept outside, as on a signed report. Each must still be in a trail.",
        fields.String(),
        load_default=list,
        validate=validate.Length(max=100),
    )


class VerificationFinding(Schema):
    scenario = required(fields.String, "Its name.", allow_none=True)
    entry = required(fields.Integer, "The first entry that differs.", allow_none=True)
    datum = required(fields.String, "The datum's name.", allow_none=True)
    problem = required(fields.String, "What differs.")


class VerificationAnchor(Schema):
    hash = required(fields.String, "One of the hashes that were given.")
    scenario = required(fields.String, "The scenario whose trail has it.")
    entry = required(fields.Integer, "It vouches for the trail up to this entry.")
    later = required(fields.Integer, "Entries since then, of which it says nothing.")


class Verification(Schema):
    sound = required(fields.Boolean, "True if nothing differs.")
    scenarios = required(fields.Integer, "How many were checked.")
    entries = required(fields.Integer, "How many were checked.")
    not_recomputed = required(
        fields.Integer,
        "Scenarios of an earlier method: only their naive terms are worked out again.",
    )
    destroyed = required(fields.Integer, "Attached files that an admin destroyed, as the trail records.")
    findings = fields.List(fields.Nested(VerificationFinding), required=True)
    anchors = fields.List(fields.Nested(VerificationAnchor), required=True)


@blueprint.get("/scenarios/<int:scenario_id>/verification")
@allow.scenario_supervisor
@heavy("Checking the record")
@blueprint.arguments(KeptHashes, location="query")
@blueprint.response(200, Verification)
def one(query: dict[str, Any], scenario_id: int) -> Any:
    """Check one scenario's record. The status is 200 either way, so read `sound`."""
    with db.read() as conn:
        return verify_for(conn, actor, scenario_id, query["head"])


@blueprint.get("/verification")
@allow.admin
@heavy("Checking the record")
@blueprint.arguments(KeptHashes, location="query")
@blueprint.response(200, Verification)
def everything(query: dict[str, Any]) -> Any:
    """Check every scenario's record. The status is 200 either way, so read `sound`."""
    with db.read() as conn:
        return verify_for(conn, actor, None, query["head"])
