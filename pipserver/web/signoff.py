"""Signing off, and what follows it: the report, resolving, reopening and the archive."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.exports.report import file_name, policy, write_report
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.results.attention import concerns
from pipserver.results.result import standing
from pipserver.scenarios import closing
from pipserver.trail.signings import reported, signings
from pipserver.web import actor, allow, db, whole_number
from pipserver.web.forms import show_again

blueprint = Blueprint("signoff", __name__, url_prefix="/scenarios/<int:scenario_id>")


@blueprint.get("/sign-off")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        setup = scenario.setup
        return render_template(
            "signoff/index.html",
            scenario=scenario,
            odds=standing(scenario),
            signings=signings(conn, scenario),
            concerns=[] if setup.signed else concerns(conn, scenario),
            hypotheses=list(zip(setup.active, setup.names, strict=True)),
        )


def _do(
    scenario_id: int, done: str, use_case: Callable[..., Scenario], *given: Any, **named: Any
) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            use_case(tx, actor, scenario_id, *given, **named)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    flash(done)
    return redirect(url_for(".index", scenario_id=scenario_id))


@blueprint.post("/sign-off")
@allow.scenario_supervisor
def sign(scenario_id: int) -> ResponseReturnValue:
    statement, seen = request.form.get("statement", ""), whole_number("seen", 0)
    return _do(scenario_id, "The result is signed off.", closing.sign_off, statement, seen)


@blueprint.post("/resolution")
@allow.scenario_supervisor
def resolve(scenario_id: int) -> ResponseReturnValue:
    truth, reason = whole_number("hypothesis", -1, least=0), request.form.get("reason", "")
    return _do(scenario_id, "The true hypothesis is recorded.", closing.resolve, truth, reason)


@blueprint.post("/reopening")
@allow.scenario_supervisor
def reopen(scenario_id: int) -> ResponseReturnValue:
    return _do(scenario_id, "The scenario is open again.", closing.reopen, request.form.get("reason", ""))


@blueprint.post("/archive")
@allow.scenario_supervisor
def archive(scenario_id: int) -> ResponseReturnValue:
    archived = request.form.get("archived") == "yes"
    done = "The scenario is in the archive." if archived else "The scenario is out of the archive."
    return _do(scenario_id, done, closing.archive, archived=archived)


@blueprint.get("/report")
@allow.scenario_supervisor
def report(scenario_id: int) -> Response:
    with db.read() as conn:
        chosen = reported(conn, load_as_supervisor(conn, actor, scenario_id), whole_number("at", 0) or None)
        text = write_report(conn, chosen)
    disposition = f"{'attachment' if 'download' in request.args else 'inline'}; filename={file_name(chosen)}"
    return Response(text, headers={"Content-Disposition": disposition, "Content-Security-Policy": policy()})
