"""One's own account: the password, other browsers, and API tokens."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.accounts import logins, tokens
from pipserver.accounts.events import list_events
from pipserver.errors import Invalid
from pipserver.http.context import site_url, visitor
from pipserver.web import actor, allow, attempt, db, local_url, settings, whole_number
from pipserver.web.cookies import browser_secret, set_browser_secret

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.get("")
@allow.signed_in
def index() -> ResponseReturnValue:
    with db.read() as conn:
        return render_template(
            "accounts/account.html",
            tokens=tokens.list_tokens(conn, actor, actor.name)[0],
            logins=logins.other_logins(conn, actor, browser_secret(), settings.idle_minutes),
            events=list_events(conn, actor, actor.name, limit=10)[0],
        )


@blueprint.route("/password", methods=["GET", "POST"])
@allow.signed_in
def password() -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            current, revoke_tokens = request.form.get("current_password", ""), "revoke_tokens" in request.form
            logins.change_password(db, actor, current, new_password(), visitor(), revoke_tokens=revoke_tokens)
            stay_signed_in(actor.name)
            flash("Your password is changed, and other browsers are signed out.")
            return redirect(url_for(".index"))
    return render_template("accounts/password.html")


@blueprint.post("/other-logins/end")
@allow.signed_in
def end_other_logins() -> ResponseReturnValue:
    with db.write() as conn:
        logins.end_other_logins(conn, actor, browser_secret())
    flash("Other browsers are signed out.")
    return redirect(url_for(".index"))


@blueprint.route("/tokens", methods=["GET", "POST"])
@allow.signed_in
def new_token() -> ResponseReturnValue:
    if request.method == "POST":
        with attempt(), db.write() as conn:
            days, label = whole_number("days", 0), request.form.get("label", "")
            token, secret = tokens.create_token(conn, actor, days=days, label=label)
            return render_template("accounts/token_made.html", token=token, secret=secret, site=site_url())
    return render_template("accounts/new_token.html")


@blueprint.post("/tokens/<int:token_id>/revoke")
@allow.signed_in
def revoke_token(token_id: int) -> ResponseReturnValue:
    with db.write() as conn:
        tokens.revoke_token(conn, actor, token_id)
    flash("The token is revoked.")
    return redirect(local_url(request.form.get("next"), url_for(".index")))


def new_password() -> str:
    if request.form.get("password") != request.form.get("password_again"):
        raise Invalid({"password_again": "The two passwords differ. Type both again."})
    return request.form.get("password", "")


def stay_signed_in(name: str) -> None:
    """Setting a password ends every login, so this browser needs a new one."""
    with db.write() as conn:
        secret = logins.start_login(conn, name, visitor(), settings.login_hours)
    set_browser_secret(secret)
