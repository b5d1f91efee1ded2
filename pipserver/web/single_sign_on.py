"""The visit to the sign-in provider, and the return from it."""

import hmac
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, session
from flask.typing import ResponseReturnValue

from pipserver.accounts import provider, single_sign_on
from pipserver.accounts.credentials import digest
from pipserver.db.stamps import now
from pipserver.errors import Conflict, Forbidden, Refusal
from pipserver.http.context import site_url, visitor
from pipserver.web import actor, allow, db, settings
from pipserver.web.confirming import confirm, note_confirmation_by_provider
from pipserver.web.cookies import browser_secret
from pipserver.web.forms import local_url, show_again
from pipserver.web.sign_in import enter

blueprint = Blueprint("single_sign_on", __name__)
_RETURN = "/sign-in/sso/return"
_MINUTES_AWAY = 15


@blueprint.get("/sign-in/sso")
@allow.public
def leave() -> ResponseReturnValue:
    """To sign in, or with `?confirm=yes` to confirm that the person who is signed in is still there."""
    confirming = bool(actor) and "confirm" in request.args
    return redirect(_visit(local_url(request.args.get("next")), confirming=confirming))


@blueprint.get("/account/single-sign-on")
@allow.signed_in
def connect_form() -> str:
    _must_be_set_up()
    return render_template("accounts/connect.html")


@blueprint.post("/account/single-sign-on")
@allow.signed_in
def connect() -> ResponseReturnValue:
    try:
        confirm()
        return send_to_provider(actor.name, joining=True)
    except Refusal as refusal:
        return show_again(refusal, connect_form)


@blueprint.get(_RETURN)
@allow.public
def come_back() -> ResponseReturnValue:
    _must_be_set_up()
    try:
        visit = _visit_that_ended()
        identity = provider.identify(settings, provider.Attempt(*visit["attempt"]), _back_to(), request.args["code"])
        if visit["confirming"]:
            _confirm(identity)
            return redirect(visit["then"])
        joining = actor.name if visit["joining"] and actor else ""
        secret = single_sign_on.sign_in(db, settings, identity, visitor(), link=visit["link"], joining=joining)
    except Refusal as refusal:
        return show_again(refusal, render_template, "sign_in.html")
    if joining:
        flash(f"From now on you sign in with {settings.oidc_name}.")
    return enter(secret, visit["then"])


def send_to_provider(name: str, *, joining: bool = False, link: str = "") -> str:
    """A page that leads on, since the Content-Security-Policy lets no form end at another site."""
    address = _visit("/", joining=joining, link=link)
    return render_template("accounts/to_provider.html", name=name, address=address)


def _visit(then: str, *, confirming: bool = False, joining: bool = False, link: str = "") -> str:
    """The address at the provider. What the visit is for stays in this browser's signed cookie."""
    _must_be_set_up()
    attempt = provider.Attempt.new()
    address = provider.address_to_visit(settings, attempt, _back_to(), ask_again=confirming or joining)
    purpose = {"then": then, "confirming": confirming, "joining": joining, "link": link}
    login = digest(browser_secret()) if confirming or joining else None
    session["visit"] = {"attempt": list(attempt), "until": now(minutes=_MINUTES_AWAY), "login": login, **purpose}
    return address


def _visit_that_ended() -> dict[str, Any]:
    visit: dict[str, Any] | None = session.pop("visit", None)
    if "code" not in request.args:
        raise Forbidden(f"You were not signed in at {settings.oidc_name}, or were not allowed to use this server.")
    state = request.args.get("state", "").encode(errors="replace")
    if (
        visit is None
        or visit["until"] < now()
        or visit["login"] not in (None, digest(browser_secret()))
        or not hmac.compare_digest(provider.Attempt(*visit["attempt"]).state.encode(), state)
    ):
        raise Forbidden("That sign-in took too long, or was not started in this browser. Try again.")
    return visit


def _confirm(identity: provider.Identity) -> None:
    with db.read() as conn:
        if not actor or single_sign_on.name_of(conn, identity) != actor.name:
            raise Forbidden("That is not the person who is signed in here, so nothing is confirmed.")
    if identity.was_only_remembered:
        raise Forbidden(f"At {settings.oidc_name}, you were not asked to sign in again. Sign out there, and try again.")
    note_confirmation_by_provider()


def _must_be_set_up() -> None:
    if not settings.oidc_issuer:
        raise Conflict("Single sign-on is not set up on this server.")


def _back_to() -> str:
    return site_url() + _RETURN
