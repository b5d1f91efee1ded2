"""The links and files on a scenario's data."""

from typing import Any

from flask import Response, g, request
from marshmallow import RAISE, Schema, fields, validate
from msgspec.structs import asdict

from pipserver.api import (
    Blueprint,
    Paging,
    actor,
    allow,
    db,
    on_page,
    page_of,
    paged,
    settings,
    transaction,
    until_reply,
    uploads,
)
from pipserver.api.describing import optional, required
from pipserver.api.scenarios import Reasoned
from pipserver.casefile import attaching
from pipserver.casefile.attaching import MOST_AT_ONCE, Limits
from pipserver.errors import TooLarge
from pipserver.http.attachments import offered, send_attachment
from pipserver.http.limits import LARGEST_BODY, MB
from pipserver.ledger.attachments import Attachment, read_attachments
from pipserver.ledger.scenario import load_as_member

blueprint = Blueprint("attachments", __name__, description="The links and files that belong to data.")

_FILE = {"type": "string", "format": "binary"}


class AttachmentItem(Schema):
    number = required(fields.Integer, "That of its entry in the trail. Addresses use it.")
    name = required(fields.String, "A file's name, or a link's title.")
    url = required(fields.String, "A link's address.", allow_none=True)
    digest = required(fields.String, "A file's SHA-256 digest.", allow_none=True)
    size = required(fields.Integer, "A file's size in bytes.")
    datum = required(fields.Integer, "Null until its submission is accepted.", allow_none=True)
    submission = required(fields.Integer, "The submission that it came with.", allow_none=True)
    author = required(fields.String, "Who attached it.")
    time = required(fields.String, "When, in UTC.")
    removed = required(fields.Boolean, "A supervisor has taken it off its datum.")
    destroyed = required(fields.Boolean, "An admin has destroyed the file.")


class AttachmentItems(Schema):
    attachments = fields.List(fields.Nested(AttachmentItem), required=True)


class AttachmentSearch(Paging):
    datum = optional(fields.Integer, "Only those of the datum with this number.")


class AttachmentDraft(Schema):
    links = optional(
        fields.List,
        "Web addresses. A title may follow each, after a space.",
        fields.String(),
        load_default=list,
        validate=validate.Length(max=MOST_AT_ONCE),
    )


class FileDestruction(Schema):
    attachment = fields.Nested(AttachmentItem, required=True)
    erased = required(fields.Boolean, "False if a long read keeps its bytes on the disk. Call again when that ends.")
    elsewhere = required(fields.List, "The other scenarios that hold the same file.", fields.String())


def attachment_item(attachment: Attachment) -> dict[str, Any]:
    ended = {"removed": bool(attachment.removed), "destroyed": bool(attachment.destroyed)}
    return attachment._asdict() | asdict(attachment.attached) | ended


def body_with_files(schema: type[Schema]) -> dict[str, Any]:
    """How the documentation describes a body that `read_with_files` reads."""
    files = {"type": "object", "properties": {"files": {"type": "array", "items": _FILE}}}
    content = {"application/json": {"schema": schema}, "multipart/form-data": {"schema": {"allOf": [schema, files]}}}
    return {"required": True, "description": "JSON, or to send files, a form with the same fields.", "content": content}


def read_with_files(schema: type[Schema]) -> dict[str, Any]:
    is_form = request.mimetype == "multipart/form-data"
    if not is_form and g.body_size > LARGEST_BODY:
        raise TooLarge(f"JSON may have {LARGEST_BODY // MB} MB. Send files as the parts of a form.")
    return Blueprint.ARGUMENTS_PARSER.parse(schema(), location="form" if is_form else "json", unknown=RAISE)


@blueprint.get("/scenarios/<int:scenario_id>/attachments")
@allow.member
@blueprint.arguments(AttachmentSearch, location="query")
@blueprint.response(200, page_of(AttachmentItem))
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """Links and files, oldest first. An analyst gets those that stand on data, and their own."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        seen = [one for one in read_attachments(conn, scenario) if attaching.may_see(scenario, actor, one)]
    found = [one for one in seen if query.get("datum", one.datum) == one.datum]
    return paged(map(attachment_item, on_page(found, query)), len(found), query)


@blueprint.post("/scenarios/<int:scenario_id>/data/<int:datum>/attachments")
@allow.member
@uploads
@blueprint.doc(requestBody=body_with_files(AttachmentDraft))
@blueprint.response(201, AttachmentItems)
def add(scenario_id: int, datum: int) -> Any:
    """Attach links and files to a datum, all or none. Analysts may only if the scenario accepts data at once."""
    with db.read() as conn:
        load_as_member(conn, actor, scenario_id)
    new = offered(read_with_files(AttachmentDraft)["links"])
    added = attaching.attach(db, actor, scenario_id, datum, new, Limits.of(settings), until_reply)
    return {"attachments": list(map(attachment_item, added))}


@blueprint.get("/scenarios/<int:scenario_id>/attachments/<int:number>/file")
@allow.member
@blueprint.response(200, _FILE, content_type="application/octet-stream")
def download(scenario_id: int, number: int) -> Response:
    """The file, once it has been checked against its digest in the trail."""
    return send_attachment(scenario_id, number)


@blueprint.post("/scenarios/<int:scenario_id>/attachments/<int:number>/removal")
@allow.scenario_supervisor
@blueprint.arguments(Reasoned)
@blueprint.response(200, AttachmentItem)
def remove(body: dict[str, Any], scenario_id: int, number: int) -> Any:
    """Take a link or file off its datum. It stays in the record."""
    return attachment_item(attaching.remove(transaction(), actor, scenario_id, number, body["reason"]))


@blueprint.post("/admin/scenarios/<int:scenario>/attachments/<int:number>/destruction")
@allow.admin
@blueprint.arguments(Reasoned)
@blueprint.response(200, FileDestruction)
def destroy(body: dict[str, Any], scenario: int, number: int) -> Any:
    """Wipe a file that should never have been uploaded. The trail says so, and still verifies."""
    done = attaching.destroy(db, actor, scenario, number, body["reason"])
    return done._asdict() | {"attachment": attachment_item(done.attachment)}
