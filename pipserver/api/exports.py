"""Downloading a scenario's tables, or all of it."""

from typing import Any

from marshmallow import fields, validate

from pipserver.api import Blueprint, allow, db
from pipserver.api.describing import optional
from pipserver.api.posteriors import AsOf, viewed
from pipserver.exports import MEDIA_TYPES, TABLES, Export
from pipserver.http import heavy
from pipserver.http.downloads import download

blueprint = Blueprint("exports", __name__, description="Tables, and the document that moves a scenario.")

_FILE = {"description": "The file.", "content": {media_type: {} for media_type in MEDIA_TYPES.values()}}


class ExportChoice(AsOf):
    format = fields.String(load_default="json", validate=validate.OneOf(list(MEDIA_TYPES)))
    table = optional(
        fields.String,
        "Without it, JSON gives the whole scenario and the other formats give the estimates.",
        validate=validate.OneOf(list(TABLES)),
    )


@blueprint.get("/scenarios/<int:scenario_id>/export")
@allow.scenario_supervisor
@heavy("Exporting")
@blueprint.arguments(ExportChoice, location="query")
@blueprint.doc(responses={"200": _FILE})
def export(query: dict[str, Any], scenario_id: int) -> Any:
    """The scenario as a document that can be imported, or one of its tables."""
    with db.read() as conn:
        return download(conn, viewed(conn, scenario_id, query), Export.of(query["format"], query.get("table")))
