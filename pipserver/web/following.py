"""A scenario's playbook: the version that it follows, moving it to another, and making a playbook from it."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.challenge.previews import after_its_refit
from pipserver.errors import Refusal
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.playbooks.moving import prepare_move
from pipserver.playbooks.versions import create_from_scenario, find_playbook, list_versions
from pipserver.web import actor, allow, db
from pipserver.web.editing import may_refit, store
from pipserver.web.forms import Form, Text, WholeNumber, previewing, show_again

blueprint = Blueprint("following", __name__, url_prefix="/scenarios/<int:scenario_id>/playbook")

OFFERED = 100  # versions


class MoveForm(Form):
    version = WholeNumber("Choose a version.")


class NameForm(Form):
    name = Text()


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int, preview: Scenario | None = None, told: str = "") -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        mark = scenario.setup.playbook
        playbook = find_playbook(conn, mark.name) if mark else None
        versions = list_versions(conn, playbook, 0, OFFERED) if playbook else []
    return render_template(
        "playbooks/following.html", scenario=scenario, playbook=playbook, versions=versions, preview=preview, told=told
    )


@blueprint.get("/cases")
@allow.scenario_supervisor
def cases(scenario_id: int) -> ResponseReturnValue:
    """The way back from one case to the others. A case knows its playbook only by name."""
    with db.read() as conn:
        mark = load_as_supervisor(conn, actor, scenario_id).setup.playbook
        if playbook := mark and find_playbook(conn, mark.name):
            return redirect(url_for("cases.index", playbook_id=playbook.id))
    return redirect(url_for(".index", scenario_id=scenario_id))


@blueprint.post("")
@allow.scenario_supervisor
@may_refit
def move(scenario_id: int) -> ResponseReturnValue:
    def plan(conn: Connection, reason: str) -> Prepared:
        return prepare_move(conn, actor, scenario_id, MoveForm.read().version, reason)

    try:
        if not previewing():
            return store(plan, ".index")
        with db.read() as conn:
            prepared = plan(conn, "What if?")
            preview = after_its_refit(conn, prepared)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return index(scenario_id, preview, " ".join(posting.entry.summary for posting in prepared.postings))


@blueprint.post("/new")
@allow.scenario_supervisor
def make(scenario_id: int) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            playbook = create_from_scenario(tx, actor, NameForm.read().name, scenario_id)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    flash(playbook.version.summary)
    return redirect(url_for("playbooks.show", playbook_id=playbook.id))
