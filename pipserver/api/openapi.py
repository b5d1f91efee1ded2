"""The API's description, and a page for reading it. It is built when first asked for, which keeps start-up short."""

import copy
import threading
from http import HTTPStatus
from typing import Any

import flask
from flask import Flask, current_app, render_template
from flask_smorest import Api
from marshmallow import Schema, fields

from pipserver.api.blueprints import PREFIX, Blueprint
from pipserver.api.describing import required
from pipserver.api.writing import KEPT_HOURS, KEY_PATTERN
from pipserver.http import allow
from pipserver.http.limits import LARGEST_INTEGER, StorableInteger

blueprint = flask.Blueprint("openapi", __name__, url_prefix=PREFIX)
_building = threading.Lock()

_ERRORS = {
    400: "The request cannot be read.",
    401: "The token is missing, unknown, expired or revoked.",
    403: "The caller's role does not allow this.",
    404: "There is no such thing, or the caller is not a member of its scenario.",
    422: "A value is wrong, and `errors` names it. Nothing was stored.",
    429: "Too many requests. `Retry-After` says how many seconds to wait.",
    503: "A passing fault. Try again.",
}
_WRITING_ERRORS = {
    409: "This is not possible as things stand. Nothing was stored.",
    413: "The body is too large.",
    415: "The body is not of the stated type.",
}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": f"Makes a retry safe: for {KEPT_HOURS} hours, the same call with this key gets the first reply.",
    "schema": {"type": "string", "pattern": KEY_PATTERN},
}


class Error(Schema):
    code = fields.Integer(required=True)
    status = fields.String(required=True)
    message = required(fields.String, "The cause, in words fit to show to a person.")
    errors = required(fields.Dict, "By field.", fields.String(), fields.String())


class Description(Api):
    ERROR_SCHEMA = Error  # type: ignore[assignment, unused-ignore]
    DEFAULT_ERROR_RESPONSE_NAME = None  # type: ignore[assignment, unused-ignore]
    document: dict[str, Any] | None = None

    def _register_error_handlers(self) -> None:
        """The application has its own, for pages and the API alike."""


def install(app: Flask) -> None:
    about = {"title": "pipserver", "version": "1", "openapi_version": "3.1.0", "security": [{"token": []}]}
    api = app.extensions["openapi"] = Description(app, spec_kwargs=about)
    api.register_converter(StorableInteger, lambda _: {"type": "integer", "minimum": 0, "maximum": LARGEST_INTEGER})
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})


@blueprint.get("/openapi.json")
@allow.public
def document() -> dict[str, Any]:
    api = current_app.extensions["openapi"]
    with _building:
        api.document = api.document or _describe(api, current_app)
    return api.document


@blueprint.get("/docs")
@allow.public
def docs() -> str:
    return render_template("api_docs.html")


def _describe(api: Description, app: Flask) -> dict[str, Any]:
    for routes in app.blueprints.values():
        if isinstance(routes, Blueprint):
            routes.register_views_in_doc(api, app, api.spec, name=routes.name, parameters=None)
            api.spec.tag({"name": routes.tag, "description": routes.description})
    if "Error" not in api.spec.components.schemas:
        api.spec.components.schema("Error", schema=Error)
    described = copy.deepcopy(api.spec.to_dict())
    for route in app.url_map.iter_rules():
        operations = described["paths"].get(api.flask_plugin.flaskpath2openapi(route.rule), {})
        for method in operations.keys() & {method.lower() for method in route.methods or ()}:
            _complete(operations[method], method, route.endpoint, app.view_functions[route.endpoint])
    described["components"]["responses"] = {
        HTTPStatus(status).name: {
            "description": meaning,
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
        }
        for status, meaning in (_ERRORS | _WRITING_ERRORS).items()
    }
    return described


def _complete(operation: dict[str, Any], method: str, endpoint: str, view: Any) -> None:
    """Adds what is true of every route."""
    tag, _, name = endpoint.removeprefix("api_").partition(".")
    operation.update(tags=[tag], operationId=f"{tag}_{name}")
    operation["description"] = f"{operation.get('description', '')}\n\nWho may call it: {view.rule.value}".strip()
    if view.rule is allow.public:
        operation["security"] = []
    if method != "get" and not hasattr(view, "reveals_secret"):
        operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
    for status in _ERRORS if method == "get" else _ERRORS | _WRITING_ERRORS:
        error = {"$ref": f"#/components/responses/{HTTPStatus(status).name}"}
        operation.setdefault("responses", {}).setdefault(str(status), error)
