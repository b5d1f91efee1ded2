"""What every page passes through: the login, the form token, and the error pages."""

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from flask import Flask, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.accounts.credentials import Kind, holder
from pipserver.discovery import modules_in
from pipserver.errors import Forbidden, Refusal, Unavailable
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
    500: "Something went wrong",
    503: "Try again in a moment",
}


def install(app: Flask) -> None:
    app.session_interface = cookies.Notices()
    templating.install(app)
    for module in modules_in("pipserver.web"):
        if hasattr(module, "blueprint"):
            app.register_blueprint(module.blueprint)


def admit(view: Callable[..., Any], rule: Rule) -> ResponseReturnValue | None:
    """Nothing if the view may run, and otherwise the page to show instead."""
    if request.endpoint == "static":
        return None
    request.max_content_length = request.max_form_memory_size = limits.LARGEST_BODY
    _recognise()
    must_sign_in = rule is not Rule.PUBLIC and g.actor is None
    if request.method in _READING:
        if must_sign_in:
            return redirect("/sign-in" if here() == "/" else f"/sign-in?{urlencode({'next': here()})}")
    else:
        if cookies.from_another_site():
            raise Forbidden("This form was sent from another site, so nothing was done.")
        if must_sign_in:
            return _sign_in_and_resend()
        limits.receive_body(request, view, signed_in=g.actor is not None)
        if not cookies.has_csrf_token():
            return _resend("Nothing was saved yet", "That page was opened under an earlier sign-in."), 400
        if any("\0" in value for values in request.form.listvalues() for value in values):
            raise Refusal("The form holds the character U+0000. Go back and remove it.")
    if g.actor:
        rule.check(g.actor)
    return None


def explain(fault: Fault) -> ResponseReturnValue:
    heading = _HEADINGS.get(fault.status) or HTTPStatus(fault.status).phrase
    if fault.status in (404, 405) and "actor" not in g:  # no route matched, but the page should lead somewhere
        with suppress(Unavailable):
            _recognise()
    if fault.status in (500, 503) and request.method == "POST" and _can_keep() and not cookies.from_another_site():
        return _resend(heading, fault.message), fault.status, fault.headers
    return render_template("error.html", heading=heading, fault=fault), fault.status, fault.headers


def _recognise() -> None:
    g.credential = secret = cookies.browser_secret()
    g.actor = holder(db, Kind.LOGIN, secret, settings.idle_minutes) if secret else None


def _can_keep() -> bool:
    return (request.content_length or 0) <= (request.max_content_length or limits.LARGEST_BODY)


def _sign_in_and_resend() -> ResponseReturnValue:
    kept = Kept.from_request().pack() if _can_keep() and not has_password() else ""
    return render_template("sign_in.html", kept=kept, ended=True), 401


def _resend(heading: str, why: str) -> str:
    if kept := Kept.unpack(request.form.get("kept", "")):  # a sign-in form that was itself carrying one
        return kept.offer(heading, why)
    if has_password():
        return render_template("error.html", heading=heading, fault=Fault(400, why, {}, {}), again=here())
    return Kept.from_request().offer(heading, why)
