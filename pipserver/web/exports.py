"""Downloading a scenario's tables, or all of it."""

from codecs import BOM_UTF8

from flask import Blueprint, Response, render_template, request

from pipserver.exports import Export
from pipserver.exports.estimates import not_in_a_table
from pipserver.http import heavy
from pipserver.http.downloads import download
from pipserver.web import allow, db
from pipserver.web.viewing import viewed

blueprint = Blueprint("exports", __name__, url_prefix="/scenarios/<int:scenario_id>/export")


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
    return render_template("exports.html", scenario=scenario, lost=not_in_a_table(scenario.setup))


@blueprint.get("/file")
@allow.scenario_supervisor
@heavy("Exporting")
def file(scenario_id: int) -> Response:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        export = Export.of(request.args.get("format", "csv"), request.args.get("table"))
        # Excel needs the mark to read UTF-8. Scripts trip over it, so the API and the command leave it out.
        return download(conn, scenario, export, BOM_UTF8 if export.format in ("csv", "tsv") else b"")
