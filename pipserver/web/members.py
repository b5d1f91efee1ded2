"""Who works on a scenario: adding people, inviting new ones, changing roles."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.accounts.links import invite
from pipserver.errors import Invalid
from pipserver.http.context import site_url
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import MemberRole
from pipserver.scenarios.members import people_for, set_member
from pipserver.web import actor, allow, attempt, db
from pipserver.web.setup import done, opened

blueprint = Blueprint("members", __name__)

_ROLES: dict[str, MemberRole | None] = {"analyst": "analyst", "supervisor": "supervisor", "none": None}


@blueprint.route("/scenarios/<int:scenario_id>/members", methods=["GET", "POST"])
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    before, invited = opened(scenario_id), None
    if request.method == "POST":
        with attempt():
            if request.form.get("_form") != "invite":
                with db.write() as tx:
                    after = _set_roles(tx, scenario_id)
                return done(before, after, "Saved the members.", ".index")
            with db.write() as tx:
                link = invite(tx, actor, request.form.get("name", ""))
                set_member(tx, actor, scenario_id, link.name, "analyst")
            invited = link  # shown in this answer alone, since only its digest is kept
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


def _set_roles(tx: Connection, scenario_id: int) -> Scenario:
    names, role = request.form.getlist("name"), request.form.get("role", "analyst")
    if not names:
        raise Invalid({"name": "Choose at least one person."})
    if role not in _ROLES:
        raise Invalid({"role": "Choose analyst or supervisor."})
    for name in names:
        scenario = set_member(tx, actor, scenario_id, name, _ROLES[role])
    return scenario
