"""Signing in with a password, then with the second factor if there is one, and signing out."""

from flask import Blueprint, flash, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.accounts import logins, second_factor
from pipserver.accounts.actors import SERVER
from pipserver.accounts.credentials import Credential, holder
from pipserver.accounts.users import get_user
from pipserver.errors import Forbidden, Refusal
from pipserver.http.context import visitor
from pipserver.web import actor, allow, db, settings
from pipserver.web.cookies import browser_secret, secret_of_form, set_browser_secret
from pipserver.web.forms import Form, Text, Ticked, local_url, show_again
from pipserver.web.resend import Kept
from pipserver.web.second_factor import CodeForm, key_to_scan

blueprint = Blueprint("sign_in", __name__)


class SignInForm(Form):
    name = Text()
    password = Text()
    resume = Ticked()  # they have signed in by another page, and now want their kept form


@blueprint.get("/sign-in")
@allow.public
def form() -> ResponseReturnValue:
    if actor and request.method != "POST":
        return onward()
    return render_template("sign_in.html", kept=request.form.get("kept"))


@blueprint.post("/sign-in")
@allow.public
def send() -> ResponseReturnValue:
    try:
        sent = SignInForm.read()
        if sent.resume:
            return onward() if actor else form()
        must_allow_passwords()
        secret = logins.sign_in(db, sent.name, sent.password, visitor(), settings.login_hours)
    except Refusal as refusal:
        return show_again(refusal, form)
    return enter(secret)


@blueprint.get("/sign-in/code")
@allow.public
def code() -> ResponseReturnValue:
    """Asks for the second factor, or has it set up if it is required and they have none."""
    person = holder(db, Credential.HALFWAY, browser_secret())
    if person is None:
        return form()
    with db.read() as conn:
        has_one = get_user(conn, SERVER, person.name).has_second_factor
    return render_template("accounts/code.html", to_scan=None if has_one else key_to_scan(person.name))


@blueprint.post("/sign-in/code")
@allow.public
def send_code() -> ResponseReturnValue:
    halfway = browser_secret()
    person = holder(db, Credential.HALFWAY, halfway)
    if person is None:
        flash("That sign-in has ended. Start again with your password.", "warning")
        return form()
    try:
        sent = CodeForm.read()
        if not sent.key:
            return enter(logins.give_code(db, person.name, halfway, sent.code, visitor(), settings.login_hours))
        with db.write() as conn:
            if get_user(conn, SERVER, person.name).has_second_factor:
                raise Forbidden("You have a second factor already. Give its code.")
            second_factor.set_up(conn, person.name, sent.key, sent.code)
            codes = second_factor.replace_recovery_codes(conn, person.name, secret_of_form())
            secret = logins.finish(conn, person.name, halfway, visitor(), settings.login_hours)
    except Refusal as refusal:
        return show_again(refusal, code)
    _become(secret)
    return render_template("accounts/recovery_codes.html", codes=codes, signing_in=True)


@blueprint.post("/sign-out")
@allow.public
def out() -> ResponseReturnValue:
    _become(None)
    flash("You are signed out.")
    return redirect("/sign-in")


def must_allow_passwords() -> None:
    if not settings.password_sign_in:
        raise Forbidden(f"Passwords are turned off here. Sign in with {settings.oidc_name}.")


def enter(secret: str, then: str | None = None) -> ResponseReturnValue:
    """Gives the browser its new secret, and leads on: to the second factor if that is still to come."""
    _become(secret)
    return onward(then) if actor else code()


def onward(then: str | None = None) -> ResponseReturnValue:
    if kept := Kept.unpack(request.form.get("kept", "")):
        return kept.offer("Nothing was saved yet", "You are signed in again.")
    return redirect(local_url(then or request.values.get("next")))


def _become(secret: str | None) -> None:
    """Whoever was signed in with this browser no longer is."""
    if actor:
        with db.write() as conn:
            logins.sign_out(conn, actor, browser_secret())
    set_browser_secret(secret)
    g.actor = holder(db, Credential.LOGIN, secret) if secret else None
