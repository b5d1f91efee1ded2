"""An analyst's own record. It names no datum, so reading it costs no blindness."""

from flask import Blueprint, Response, render_template

from pipserver.fitting.latest import is_stale
from pipserver.queue.feedback import ENOUGH_FOR_SCALE, Feedback, feedback_for
from pipserver.queue.feedback_chart import feedback_chart, said
from pipserver.results.analyst_charts import repeats_chart
from pipserver.results.analysts import repeat_pairs
from pipserver.results.scoring import own_record
from pipserver.web import actor, allow, db, settings
from pipserver.web.viewing import svg_response

blueprint = Blueprint("feedback", __name__)


@blueprint.get("/record")
@allow.signed_in
def index() -> str:
    with db.read() as conn:
        feedback = feedback_for(conn, actor.name)
        pairs = sorted(repeat_pairs(conn, actor.name))  # their own order would say which datum each is
        outcomes, stale = own_record(conn, actor), is_stale(conn, settings.assumed_sigma_l2)
    scale, variance, team_variance = _plotted(feedback)
    return render_template(
        "work/feedback.html",
        feedback=feedback,
        pairs=pairs,
        repeats=repeats_chart(pairs) if pairs else None,
        beside_team=feedback_chart(scale, variance, team_variance),
        curves=zip(said(scale, variance), said(1, team_variance), strict=True),
        outcomes=outcomes,
        helped=sum(one.own > one.prior for one in outcomes),
        enough=ENOUGH_FOR_SCALE,
        stale=stale,
    )


@blueprint.get("/record/repeats.svg")
@allow.signed_in
def repeats() -> Response:
    with db.read() as conn:
        return svg_response(repeats_chart(sorted(repeat_pairs(conn, actor.name))))


@blueprint.get("/record/team.svg")
@allow.signed_in
def team() -> Response:
    with db.read() as conn:
        return svg_response(feedback_chart(*_plotted(feedback_for(conn, actor.name))))


def _plotted(feedback: Feedback) -> tuple[float, float, float]:
    noise = feedback.in_repeats or feedback.noise
    own = noise.variance if noise else 0
    scale, team_variance = feedback.scale, feedback.team_variance
    return 1 if scale is None else scale, own, own if team_variance is None else team_variance
