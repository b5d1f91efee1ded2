"""Who works on a scenario: adding people, inviting new ones, changing roles."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from marshmallow import validate

from pipserver.accounts.links import Link, invite
from pipserver.errors import Refusal
from pipserver.http.context import site_url
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.scenarios.members import ROLES_IN_WORDS, people_for, set_member
from pipserver.web import actor, allow, db
from pipserver.web.cookies import secret_of_form
from pipserver.web.editing import done, locked, must_be_as_seen
from pipserver.web.forms import Form, Several, Text, Ticked, show_again

blueprint = Blueprint("members", __name__, url_prefix="/scenarios/<int:scenario_id>/members")


class RolesForm(Form):
    names = Several(data_key="name", validate=validate.Length(min=1, error="Choose at least one person."))
    role = Text(validate=validate.OneOf([*ROLES_IN_WORDS, "none"], error="Choose analyst, supervisor or reader."))


class InvitationForm(Form):
    name = Text()
    as_reader = Ticked()


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int, invited: Link | None = None) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        people = people_for(conn, scenario)
    return render_template(
        "setup/members.html",
        scenario=scenario,
        members=[person for person in people if person.role],
        others=[(person.name, person.name) for person in people if not person.role],
        invited=invited,
        site=site_url(),
    )


@blueprint.post("")
@allow.scenario_supervisor
def save(scenario_id: int) -> ResponseReturnValue:
    try:
        return _invite(scenario_id) if request.form.get("_form") == "invite" else _set_roles(scenario_id)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)


def _invite(scenario_id: int) -> str:
    form = InvitationForm.read()
    with db.write() as tx:
        link = invite(tx, actor, form.name, secret=secret_of_form())
        set_member(tx, actor, scenario_id, link.name, "reader" if form.as_reader else "analyst")
    return index(scenario_id, link)  # shown in this answer alone, since only its digest is kept


def _standing(scenario: Scenario, name: str) -> str:
    role = scenario.setup.members.get(name)
    return f"{name} is {ROLES_IN_WORDS[role]} here." if role else f"{name} is not a member."


def _set_roles(scenario_id: int) -> ResponseReturnValue:
    form = RolesForm.read()

    def describe(scenario: Scenario) -> str:
        return " ".join(_standing(scenario, name) for name in form.names)

    with locked(scenario_id) as tx:
        before = must_be_as_seen(tx, scenario_id, describe)
        for name in form.names:
            after = set_member(tx, actor, scenario_id, name, None if form.role == "none" else form.role)
    return done(before, after, "Saved the members.", ".index")
