"""Where a one-time link leads."""

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.accounts import links, logins
from pipserver.accounts.users import find_user
from pipserver.errors import NotFound, Refusal
from pipserver.http.context import visitor
from pipserver.web import allow, db, settings
from pipserver.web.account import read_passwords
from pipserver.web.forms import show_again
from pipserver.web.sign_in import enter, must_allow_passwords
from pipserver.web.single_sign_on import send_to_provider

blueprint = Blueprint("links", __name__)


@blueprint.get(f"{links.PATH}<secret>")
@allow.public
def welcome(secret: str) -> ResponseReturnValue:
    with db.read() as conn:
        try:
            owner = links.link_owner(conn, secret)
        except NotFound as spent:
            return render_template("accounts/spent.html", why=spent), spent.status
        return render_template("accounts/welcome.html", user=find_user(conn, owner) if owner else None)


@blueprint.post(f"{links.PATH}<secret>")
@allow.public
def accept(secret: str) -> ResponseReturnValue:
    try:
        if "single_sign_on" in request.form:
            with db.read() as conn:
                owner = links.link_owner(conn, secret)
            return send_to_provider(owner or "", link=secret)
        must_allow_passwords()
        form = read_passwords()
        name = links.redeem(db, secret, form.password, name=form.name, revoke_tokens=not form.keep_tokens)
    except Refusal as refusal:
        return show_again(refusal, welcome, secret)
    with db.write() as conn:
        login = logins.after_password(conn, name, visitor(), settings.login_hours)
    flash("Your password is set.")
    return enter(login)
