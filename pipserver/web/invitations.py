"""Bringing someone new in."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.accounts.links import Link, invite
from pipserver.accounts.users import read_role
from pipserver.http.context import site_url
from pipserver.web import actor, allow, attempt, db

blueprint = Blueprint("invitations", __name__)


@blueprint.route("/invite", methods=["GET", "POST"])
@allow.supervisor
def index() -> ResponseReturnValue:
    if request.method == "POST":
        with attempt(), db.write() as conn:
            role = read_role(request.form.get("role", "analyst"))
            return show_link(invite(conn, actor, request.form.get("name", ""), role))
    return render_template("accounts/invite.html")


def show_link(link: Link) -> str:
    return render_template("accounts/link_made.html", link=link, url=site_url() + link.path)
