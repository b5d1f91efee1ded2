"""What every API call passes through: the bearer token, and the one shape of errors."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from flask import Flask, g, request
from flask.typing import ResponseReturnValue

from pipserver.accounts.credentials import Credential, holder
from pipserver.api import openapi
from pipserver.discovery import modules_in
from pipserver.http import db, limits
from pipserver.http.allow import Rule
from pipserver.http.faults import Fault


def install(app: Flask) -> None:
    app.json.sort_keys = False  # type: ignore[attr-defined]
    openapi.install(app)
    for module in modules_in("pipserver.api"):
        if hasattr(module, "blueprint"):
            app.register_blueprint(module.blueprint)


def recognise() -> None:
    """Cookies count for nothing here, so another site cannot make a browser call the API."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    g.credential = token.strip() if scheme.lower() == "bearer" else None
    g.actor = holder(db, Credential.TOKEN, g.credential) if g.credential else None


def admit(view: Callable[..., Any], rule: Rule) -> ResponseReturnValue | None:
    """Nothing if the view may run, and otherwise the answer to give instead."""
    if rule is not Rule.PUBLIC:
        if g.credential is None:
            return _unknown_caller("Send an API token, in the header Authorization: Bearer TOKEN.")
        if g.actor is None:
            return _unknown_caller("This token is unknown, expired or revoked.")
        rule.check(g.actor)
    limits.receive_body(limits.largest_body(view))
    return None


def explain(fault: Fault) -> ResponseReturnValue:
    body = {"code": fault.status, "status": HTTPStatus(fault.status).phrase, "message": fault.message}
    return {**body, "errors": fault.fields}, fault.status, fault.headers


def _unknown_caller(message: str) -> ResponseReturnValue:
    return explain(Fault(401, message, {}, {"WWW-Authenticate": "Bearer"}))
