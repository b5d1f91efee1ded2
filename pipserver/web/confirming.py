"""Checking again who is there, before a change that would let a borrowed browser keep the account.

The form holds `parts.confirmation()`. That asks for the password, or sends the person to their sign-in provider.
"""

from flask import Blueprint, request, session

from pipserver.accounts.actors import SERVER
from pipserver.accounts.credentials import digest, new_secret
from pipserver.accounts.logins import confirm_password
from pipserver.accounts.users import User, get_user
from pipserver.db.stamps import now
from pipserver.errors import Invalid
from pipserver.http.context import visitor
from pipserver.web import actor, db
from pipserver.web.cookies import browser_secret

blueprint = Blueprint("confirming", __name__)
blueprint.add_app_template_global(new_secret)

_MINUTES = 5


@blueprint.app_template_global()
def own_account() -> User:
    with db.read() as conn:
        return get_user(conn, SERVER, actor.name)


def confirm() -> None:
    if not own_account().single_sign_on:
        confirm_password(db, actor, request.form.get("current_password", ""), visitor())
    elif not confirmed_by_provider():
        raise Invalid({"current_password": "Confirm that it is you first."})


def note_confirmation_by_provider() -> None:
    session["confirmed"] = {"login": digest(browser_secret()), "until": now(minutes=_MINUTES)}


@blueprint.app_template_global()
def confirmed_by_provider() -> bool:
    noted = session.get("confirmed", {})
    return bool(noted.get("login") == digest(browser_secret()) and noted["until"] > now())
