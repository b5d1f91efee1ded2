"""The admin's pages: people, API tokens, and the log of account events."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.accounts import users
from pipserver.accounts.events import list_events
from pipserver.accounts.links import reset_link
from pipserver.accounts.tokens import list_tokens
from pipserver.web import actor, allow, attempt, db, whole_number
from pipserver.web.invitations import show_link

blueprint = Blueprint("admin", __name__, url_prefix="/admin")
PER_PAGE = 50


@blueprint.get("")
@allow.admin
def index() -> ResponseReturnValue:
    with db.read() as conn:
        found = users.list_users(conn, actor, request.args.get("q", ""), limit=PER_PAGE, offset=_offset())
    return _listing("accounts/people.html", *found)


@blueprint.get("/tokens")
@allow.admin
def tokens() -> ResponseReturnValue:
    with db.read() as conn:
        return _listing("accounts/tokens.html", *list_tokens(conn, actor, None, limit=PER_PAGE, offset=_offset()))


@blueprint.get("/events")
@allow.admin
def events() -> ResponseReturnValue:
    with db.read() as conn:
        found = list_events(conn, actor, request.args.get("subject"), limit=PER_PAGE, offset=_offset())
    return _listing("accounts/events.html", *found)


@blueprint.route("/people/<int:user_id>", methods=["GET", "POST"])
@allow.admin
def person(user_id: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            with db.write() as conn:
                if "link" in request.form:
                    return show_link(reset_link(conn, actor, user_id))
                if "active" in request.form:
                    users.set_active(conn, actor, user_id, request.form["active"] == "yes")
                else:
                    users.set_role(conn, actor, user_id, users.read_role(request.form.get("role", "")))
            flash("The account is changed.")
            return redirect(url_for(".person", user_id=user_id))
    with db.read() as conn:
        user = users.get_user(conn, actor, user_id)
        return render_template(
            "accounts/person.html",
            user=user,
            tokens=list_tokens(conn, actor, user.name)[0],
            events=list_events(conn, actor, user.name, limit=10)[0],
        )


def _offset() -> int:
    return (whole_number("page") - 1) * PER_PAGE


def _listing(template: str, rows: object, total: int) -> str:
    return render_template(template, rows=rows, total=total, page=whole_number("page"), per_page=PER_PAGE)
