"""What every page passes through: the login, the form token, and the error pages."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from flask import Flask, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from pipserver.accounts.credentials import Credential, holder
from pipserver.discovery import modules_in
from pipserver.errors import Forbidden, Refusal
from pipserver.http import db, limits, settings
from pipserver.http.allow import Rule
from pipserver.http.faults import Fault
from pipserver.web import cookies, templating
from pipserver.web.resend import Kept, has_password, here

_READING = ("GET", "HEAD", "OPTIONS")
_HEADINGS = {
    400: "That request cannot be used",
    403: "This is not open to you",
    404: "Page not found",
    409: "That is not possible just now",
    413: "That is too large",
    422: "That cannot be used as it is",
    429: "Too many requests",
    500: "Something went wrong",
    503: "Try again in a moment",
}


def install(app: Flask) -> None:
    app.session_interface = cookies.Notices()
    templating.install(app)
    for module in modules_in("pipserver.web"):
        if hasattr(module, "blueprint"):
            app.register_blueprint(module.blueprint)


def recognise() -> None:
    g.credential = secret = cookies.browser_secret()
    g.actor = holder(db, Credential.LOGIN, secret, settings.idle_minutes) if secret else None


def admit(view: Callable[..., Any], rule: Rule) -> ResponseReturnValue | None:
    """Nothing if the view may run, and otherwise the page to show instead."""
    must_sign_in = rule is not Rule.PUBLIC and g.actor is None
    if request.method in _READING:
        if must_sign_in:
            return redirect("/sign-in" if here() == "/" else f"/sign-in?{urlencode({'next': here()})}")
    else:
        if cookies.from_another_site():
            raise Forbidden("This form was sent from another site, so nothing was done.")
        if must_sign_in:
            return _sign_in_and_resend()
        limits.receive_body(limits.largest_body(view))
        limits.check_fields()
        if not cookies.has_csrf_token():
            return _resend("Nothing was saved yet", "That page was opened under an earlier sign-in."), 400
        if any("\0" in value for values in request.form.listvalues() for value in values):
            raise Refusal("The form holds the character U+0000. Go back and remove it.")
    if g.actor:
        rule.check(g.actor)
    return None


def explain(fault: Fault) -> ResponseReturnValue:
    heading = _HEADINGS.get(fault.status) or HTTPStatus(fault.status).phrase
    is_own_form = request.method == "POST" and not cookies.from_another_site()
    if fault.status in (429, 500, 503) and is_own_form and _can_keep():
        return _resend(heading, fault.message), fault.status, fault.headers
    return render_template("error.html", heading=heading, fault=fault), fault.status, fault.headers


def _can_keep() -> bool:
    """Whether the form has arrived whole. One that has not been let in yet gets a stranger's limits."""
    if "body" in g:
        return "body_size" in g
    try:
        limits.receive_body(limits.LARGEST_BODY)
        limits.check_fields()
    except (Refusal, HTTPException):
        return False
    return True


def _sign_in_and_resend() -> ResponseReturnValue:
    kept = Kept.from_request().pack() if _can_keep() and not has_password() else ""
    return render_template("sign_in.html", kept=kept, ended=True), 401


def _resend(heading: str, why: str) -> str:
    if kept := Kept.unpack(request.form.get("kept", "")):  # a sign-in form that was itself carrying one
        return kept.offer(heading, why)
    if has_password():
        return render_template("error.html", heading=heading, fault=Fault(400, why, {}, {}), again=here())
    return Kept.from_request().offer(heading, why)
