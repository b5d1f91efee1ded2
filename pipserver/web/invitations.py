"""Bringing someone new in."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from pipserver.accounts.actors import Role
from pipserver.accounts.links import Link, awaited_by, invite
from pipserver.accounts.users import read_role
from pipserver.errors import Refusal
from pipserver.http.context import site_url
from pipserver.notifications.mail import mail_link
from pipserver.web import actor, allow, db, settings
from pipserver.web.cookies import secret_of_form
from pipserver.web.forms import Form, Text, show_again

blueprint = Blueprint("invitations", __name__)


class InvitationForm(Form):
    name = Text()
    role = Text()
    address = Text()


@blueprint.get("/invite")
@allow.supervisor
def index() -> str:
    with db.read() as conn:
        return render_template("accounts/invite.html", awaited=awaited_by(conn, actor))


@blueprint.post("/invite")
@allow.supervisor
def send() -> ResponseReturnValue:
    try:
        form = InvitationForm.read()
        # The form starts on "analyst", so that is no wish to change the role of someone who was invited before.
        role = None if form.role in ("", Role.ANALYST) else read_role(form.role)
        with db.write() as conn:
            link = invite(conn, actor, form.name, role, secret=secret_of_form())
            mailed_to = mail_link(conn, actor, settings, link, form.address)
    except Refusal as refusal:
        return show_again(refusal, index)
    return show_link(link, mailed_to)


def show_link(link: Link, mailed_to: str) -> str:
    return render_template("accounts/link_made.html", link=link, url=site_url() + link.path, mailed_to=mailed_to)
