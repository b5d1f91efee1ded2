"""The admin's pages: people, API tokens, how people sign in, and the log of account events."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from marshmallow import fields

from pipserver.accounts import second_factor, users
from pipserver.accounts.events import list_events
from pipserver.accounts.links import reset_link
from pipserver.accounts.people import former_names_of
from pipserver.accounts.tokens import list_tokens
from pipserver.errors import Refusal
from pipserver.notifications.mail import mail_link
from pipserver.notifications.mailboxes import mailbox_of, set_mailbox
from pipserver.queue.staff import unsupervised
from pipserver.web import actor, allow, db, settings
from pipserver.web.cookies import secret_of_form
from pipserver.web.forms import Form, Text, Ticked, show_again
from pipserver.web.invitations import show_link
from pipserver.web.paging import Page

blueprint = Blueprint("admin", __name__, url_prefix="/admin")


class PersonForm(Form):
    """Each button of the page sends one of these."""

    link = Ticked()
    remove_second_factor = Ticked()
    set_address = Ticked()
    address = Text()
    active = Text()
    role = Text()


class PolicyForm(Form):
    required = fields.Enum(second_factor.Required, by_value=True)


@blueprint.get("")
@allow.admin
def index() -> str:
    page = Page.requested()
    with db.read() as conn:
        rows, total = users.list_users(conn, actor, request.args.get("q", ""), limit=page.size, offset=page.start)
    return render_template("accounts/people.html", rows=rows, total=total, page=page)


@blueprint.get("/tokens")
@allow.admin
def tokens() -> str:
    page = Page.requested()
    with db.read() as conn:
        rows, total = list_tokens(conn, actor, None, limit=page.size, offset=page.start)
    return render_template("accounts/tokens.html", rows=rows, total=total, page=page)


@blueprint.get("/events")
@allow.admin
def events() -> str:
    page = Page.requested()
    with db.read() as conn:
        rows, total = list_events(conn, actor, request.args.get("subject"), limit=page.size, offset=page.start)
    return render_template("accounts/events.html", rows=rows, total=total, page=page)


@blueprint.get("/sign-in")
@allow.admin
def policy() -> str:
    with db.read() as conn:
        return render_template("accounts/policy.html", required=second_factor.required_of(conn))


@blueprint.post("/sign-in")
@allow.admin
def set_policy() -> ResponseReturnValue:
    try:
        form = PolicyForm.read()
        with db.write() as conn:
            second_factor.require(conn, actor, form.required)
    except Refusal as refusal:
        return show_again(refusal, policy)
    flash(f"A second factor is required of {form.required}.")
    return redirect(url_for(".policy"))


@blueprint.get("/people/<int:user_id>")
@allow.admin
def person(user_id: int) -> str:
    with db.read() as conn:
        user = users.get_user(conn, actor, user_id)
        return render_template(
            "accounts/person.html",
            user=user,
            former_names=former_names_of(conn, user.name),
            mailbox=mailbox_of(conn, user.name),
            unsupervised=unsupervised(conn, user.name),
            tokens=list_tokens(conn, actor, user.name)[0],
            events=list_events(conn, actor, user.name, limit=10)[0],
        )


@blueprint.post("/people/<int:user_id>")
@allow.admin
def change_person(user_id: int) -> ResponseReturnValue:
    try:
        form = PersonForm.read()
        with db.write() as conn:
            if form.link:
                link = reset_link(conn, actor, user_id, secret=secret_of_form())
                return show_link(link, mail_link(conn, actor, settings, link))
            if form.remove_second_factor:
                second_factor.remove_lost(conn, actor, users.get_user(conn, actor, user_id).name)
            elif form.set_address:
                set_mailbox(conn, actor, users.get_user(conn, actor, user_id).name, form.address)
            elif form.active:
                users.set_active(conn, actor, user_id, form.active == "yes")
            else:
                users.set_role(conn, actor, user_id, users.read_role(form.role))
    except Refusal as refusal:
        return show_again(refusal, person, user_id)
    flash("The account is changed.")
    return redirect(url_for(".person", user_id=user_id))
