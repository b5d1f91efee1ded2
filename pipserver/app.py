"""Wiring: one Flask application from the settings."""

from types import ModuleType

from flask import Flask, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from pipserver.accounts.keys import generated_key
from pipserver.api import middleware as api
from pipserver.config import Settings
from pipserver.db.migrating import open_database
from pipserver.errors import Refusal
from pipserver.http import blindness, limits, transport
from pipserver.http.allow import rule_of
from pipserver.http.faults import fault_of
from pipserver.http.rates import RateLimit
from pipserver.ops import requests
from pipserver.ops.heavy.serving import HeavyWork
from pipserver.web import middleware as web


def create_app(settings: Settings) -> Flask:
    app = Flask("pipserver", static_folder=None, template_folder="web/templates")
    db = open_database(settings.database_url)
    app.extensions.update(db=db, settings=settings, heavy_work=HeavyWork(f"{__name__}:create_app", settings))
    app.secret_key = settings.secret_key or generated_key(db)
    app.url_map.converters["int"] = limits.StorableInteger
    app.wsgi_app = transport.behind_proxies(app.wsgi_app, settings)  # type: ignore[method-assign, assignment]
    requests.install(app, settings)
    web.install(app)
    api.install(app)
    check_host = transport.host_check(settings)
    rate_limit = RateLimit(settings)

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        if request.endpoint != "health.healthz":  # a load balancer asks under any name
            check_host(request.host)
        limits.check_address()
        if request.endpoint in requests.UNATTENDED:
            return None
        _way_in().recognise()
        rate_limit.count_request()
        if request.endpoint is None:
            return None  # Flask goes on to say that there is no such address
        view = app.view_functions[request.endpoint]
        g.rule = rule_of(view)
        if turned_away := _way_in().admit(view, g.rule):
            return turned_away
        if hasattr(view, "heavy") and request.method != "OPTIONS":
            return app.extensions["heavy_work"].answer(view, view.heavy)
        return None

    @app.errorhandler(Refusal)
    @app.errorhandler(HTTPException)
    def explain(error: Refusal | HTTPException) -> ResponseReturnValue:
        g.pop("refusal", None)  # this fault replaces the one that a form was about to show
        return _way_in().explain(fault_of(error))

    app.after_request(transport.protect)
    app.after_request(blindness.note_what_was_shown)
    app.teardown_request(limits.discard_body)
    return app


def _way_in() -> ModuleType:
    """Scripts and browsers each have their own way to be recognised, admitted and told of a fault."""
    return api if request.path.startswith(("/api/", "/healthz")) else web
