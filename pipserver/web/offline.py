"""Estimating in a spreadsheet: a scenario's workbook goes out, and comes back filled in."""

import io

from flask import Blueprint, render_template, request, send_file
from flask.typing import ResponseReturnValue

from pipserver.exchange import template
from pipserver.ledger.scenario import joined
from pipserver.web import actor, allow, attempt, db, uploads
from pipserver.web.uploading import FORM, upload

blueprint = Blueprint("offline", __name__)


@blueprint.route("/scenarios/<int:scenario_id>/offline", methods=["GET", "POST"])
@allow.member
@uploads
def index(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        scenario = joined(conn, actor, scenario_id)
    if request.method == "POST":
        with attempt():
            return upload(scenario.name, actor.name, fixed=True)
    members = [(name, name) for name in sorted(scenario.setup.members)] if scenario.is_supervised_by(actor) else []
    return render_template("imports/offline.html", scenario=scenario, members=members, **FORM)


@blueprint.get("/scenarios/<int:scenario_id>/template.xlsx")
@allow.member
def workbook(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        content = template.template(conn, actor, scenario_id, request.args.get("analyst", ""))
    return send_file(io.BytesIO(content), template.MEDIA_TYPE, True, template.file_name(scenario_id))
