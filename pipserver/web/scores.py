"""The track record: naive beside adjusted, on resolved scenarios."""

import math

from flask import Blueprint, Response, render_template

from pipserver.results.reliability_chart import reliability_chart
from pipserver.results.scoring import track_record
from pipserver.web import actor, allow, db
from pipserver.web.paging import Page
from pipserver.web.viewing import svg_response

blueprint = Blueprint("scores", __name__)


@blueprint.app_template_filter()
def log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-300)) - math.log(max(1 - probability, 1e-300))


@blueprint.get("/track-record")
@allow.supervisor
def index() -> str:
    page = Page.requested()
    with db.read() as conn:
        record = track_record(conn, actor, page.start, page.stop)
    drawn = reliability_chart(record.scores) if record.resolved else None
    return render_template("scores.html", chart=drawn, page=page, **record._asdict())


@blueprint.get("/track-record/reliability.svg")
@allow.supervisor
def chart() -> Response:
    with db.read() as conn:
        record = track_record(conn, actor)
    return svg_response(reliability_chart(record.scores))
