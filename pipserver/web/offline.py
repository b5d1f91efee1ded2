"""Estimating in a spreadsheet: a scenario's workbook goes out, and comes back filled in."""

import io

from flask import Blueprint, render_template, request, send_file
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.http import heavy
from pipserver.imports import offline_workbook
from pipserver.ledger.scenario import load_as_member
from pipserver.web import actor, allow, db, uploads
from pipserver.web.forms import show_again
from pipserver.web.uploading import FORM, upload

blueprint = Blueprint("offline", __name__)


@blueprint.get("/scenarios/<int:scenario_id>/offline")
@allow.member
def index(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
    members = [(name, name) for name in sorted(scenario.team)] if scenario.is_supervised_by(actor) else []
    return render_template("imports/offline.html", scenario=scenario, members=members, **FORM)


@blueprint.post("/scenarios/<int:scenario_id>/offline")
@allow.member
@uploads
@heavy("Importing")
def send(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
    try:
        return upload(scenario.name, actor.name, fixed=True)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)


@blueprint.get("/scenarios/<int:scenario_id>/offline_workbook.xlsx")
@allow.member
@heavy("Making the workbook")
def workbook(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        content = offline_workbook.template(conn, actor, scenario_id, request.args.get("analyst", ""))
    return send_file(io.BytesIO(content), offline_workbook.MEDIA_TYPE, True, offline_workbook.file_name(scenario_id))
