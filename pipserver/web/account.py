"""One's own account: the password, other browsers, and API tokens."""

from types import SimpleNamespace

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.accounts import logins, tokens
from pipserver.accounts.events import list_events
from pipserver.errors import Invalid, Refusal
from pipserver.http.context import site_url, visitor
from pipserver.web import actor, allow, db, settings
from pipserver.web.confirming import confirm, own_account
from pipserver.web.cookies import browser_secret, secret_of_form, set_browser_secret
from pipserver.web.forms import Form, Text, Ticked, WholeNumber, local_url, show_again

blueprint = Blueprint("account", __name__, url_prefix="/account")


class PasswordForm(Form):
    name = Text()  # of the first admin
    current_password = Text()
    password = Text()
    password_again = Text()
    keep_tokens = Ticked()


class TokenForm(Form):
    label = Text()
    days = WholeNumber("Give a whole number of days.")


@blueprint.get("")
@allow.signed_in
def index() -> str:
    user = own_account()
    with db.read() as conn:
        return render_template(
            "accounts/account.html",
            user=user,
            tokens=tokens.list_tokens(conn, actor, actor.name)[0],
            logins=logins.other_logins(conn, actor, browser_secret(), settings.idle_minutes),
            events=list_events(conn, actor, actor.name, limit=10)[0],
        )


@blueprint.get("/password")
@allow.signed_in
def password() -> str:
    return render_template("accounts/password.html")


@blueprint.post("/password")
@allow.signed_in
def change_password() -> ResponseReturnValue:
    try:
        form = read_passwords()
        revoke = not form.keep_tokens
        logins.change_password(db, actor, form.current_password, form.password, visitor(), revoke_tokens=revoke)
    except Refusal as refusal:
        return show_again(refusal, password)
    with db.write() as conn:  # every login has ended, so this browser needs a new one
        set_browser_secret(logins.start_login(conn, actor.name, visitor(), settings.login_hours))
    flash("Your password is changed, and other browsers are signed out." + " Your API tokens are revoked." * revoke)
    return redirect(url_for(".index"))


@blueprint.post("/other-logins/end")
@allow.signed_in
def end_other_logins() -> ResponseReturnValue:
    try:
        confirm()
    except Refusal as refusal:
        return show_again(refusal, index)
    with db.write() as conn:
        logins.end_other_logins(conn, actor, browser_secret())
    flash("Other browsers are signed out.")
    return redirect(url_for(".index"))


@blueprint.get("/tokens")
@allow.signed_in
def new_token() -> str:
    return render_template("accounts/new_token.html", longest=max(tokens.A_YEAR, settings.token_days))


@blueprint.post("/tokens")
@allow.signed_in
def make_token() -> ResponseReturnValue:
    try:
        form = TokenForm.read()
        confirm()
        with db.write() as conn:
            token, secret = tokens.create_token(
                conn, actor, days=form.days, label=form.label, usual_days=settings.token_days, secret=secret_of_form()
            )
    except Refusal as refusal:
        return show_again(refusal, new_token)
    return render_template("accounts/token_made.html", token=token, secret=secret, site=site_url())


@blueprint.post("/tokens/<int:token_id>/revoke")
@allow.signed_in
def revoke_token(token_id: int) -> ResponseReturnValue:
    with db.write() as conn:
        tokens.revoke_token(conn, actor, token_id)
    flash("The token is revoked.")
    return redirect(local_url(request.form.get("next"), url_for(".index")))


def read_passwords() -> SimpleNamespace:
    form = PasswordForm.read()
    if form.password != form.password_again:
        raise Invalid({"password_again": "The two passwords differ. Type both again."})
    return form
