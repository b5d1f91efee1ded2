"""Wiring: one Flask application from the settings."""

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

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        if request.endpoint != "health.healthz":  # a load balancer asks under any name
            check_host(request.host)
        limits.check_address(request)
        if request.endpoint is None:
            return None
        view = app.view_functions[request.endpoint]
        g.rule = rule_of(view)
        if refusal := (api if _for_scripts() else web).admit(view, g.rule):
            return refusal
        if hasattr(view, "heavy") and request.method != "OPTIONS":
            return app.extensions["heavy_work"].answer(view, view.heavy)
        return None

    @app.errorhandler(Refusal)
    @app.errorhandler(HTTPException)
    def explain(error: Refusal | HTTPException) -> ResponseReturnValue:
        g.pop("refusal", None)  # this fault replaces the one that a form was about to show
        return (api if _for_scripts() else web).explain(fault_of(error))

    app.after_request(transport.protect)
    app.after_request(blindness.note_what_was_shown)
    app.teardown_request(limits.discard_body)
    return app


def _for_scripts() -> bool:
    return request.path.startswith(("/api/", "/healthz"))
