"""Importing files, listing and withdrawing imports, and a scenario's workbook."""

import io
from typing import Any

from flask import request, send_file
from marshmallow import Schema, fields, validate
from werkzeug.exceptions import UnsupportedMediaType

from pipserver.api import Blueprint, Paging, actor, allow, db, page_of, paged, real, settings, uploads
from pipserver.api.describing import optional
from pipserver.errors import Invalid
from pipserver.exports import MEDIA_TYPES
from pipserver.http import heavy, progress
from pipserver.http.heavy_views import large_upload
from pipserver.imports import offline_workbook, past_imports
from pipserver.imports.importing import import_files
from pipserver.imports.submission import DATES, DECIMALS, FORMATS, Options, Upload
from pipserver.imports.summary import COUNTS

blueprint = Blueprint("imports", __name__, description="Tables, workbooks and scenario documents, all or nothing.")

_TAKEN_TYPES = {
    *MEDIA_TYPES.values(),
    *("", "application/octet-stream", "multipart/form-data", "text/plain", "application/csv", "application/toml"),
    "application/x-www-form-urlencoded",  # what curl --data-binary sends
    "application/vnd.ms-excel",  # what Windows calls CSV
}
_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "description": "One file as the body, or several as the parts of a form.",
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}
        },
        "application/octet-stream": {"schema": _FILE},
    },
}


class ImportOptions(Schema):
    dry_run = optional(fields.Boolean, "Say what would happen, and store nothing.", load_default=False)
    amend = optional(fields.Boolean, "Store what contradicts a stored value as a correction.")
    scenario = optional(fields.String, "The name of the scenario that everything goes into.")
    playbook = optional(fields.String, "The files are tables of this playbook's cases, one a row.")
    analyst = optional(fields.String, "The analyst, for rows that name none.")
    decimal = optional(fields.String, "Settles a number like 1,000.", validate=validate.OneOf(list(DECIMALS)))
    dates = optional(fields.String, "Settles a date like 03/04/2026.", validate=validate.OneOf(list(DATES)))
    zone = optional(fields.String, "The zone of times that name none, such as Europe/Berlin. By default, UTC.")
    format = optional(fields.String, "If name and content do not tell.", validate=validate.OneOf(FORMATS))
    pair = optional(fields.String, "The hypotheses, for ratios that name none: `arson vs accident`.")
    column = optional(fields.List, "A column's meaning: `Weight=ignore`, `#4=lr by ann`.", fields.String())
    row = optional(fields.List, "A row's meaning: `Total=evidence`, `2=priors`.", fields.String())
    leave_out = optional(fields.List, "Rows to leave out: a datum, a line, or lines such as `7-9`.", fields.String())
    scale = optional(fields.List, "A step of the scale for ACH ratings: `CC=10`, `Low=40%`.", fields.String())
    afresh = optional(fields.Boolean, "Forget the choices made for the last file with these headings.")
    expect = optional(fields.String, "A dry run's `fingerprint`. If that no longer holds, 409.", load_default="")
    name = optional(fields.String, "What the trail calls a file sent as the body.", load_default="upload")


ImportCounts = Schema.from_dict({what: fields.Integer(required=True) for what in COUNTS}, name="ImportCounts")


class ImportedHypothesis(Schema):
    name = fields.String()
    naive_before = fields.Float()
    naive = fields.Float()
    adjusted_before = fields.Float()
    adjusted = fields.Float()


class ImportReplacement(Schema):
    datum = fields.String()
    analyst = optional(fields.String, "Null for a known ratio.", allow_none=True)
    repeat = fields.Integer()
    was = optional(fields.String, "Null for an analyst, whose repeats it would spoil.", allow_none=True)
    now = fields.String()


class ImportedColumn(Schema):
    heading = fields.String()
    meaning = optional(fields.String, "As the option `column` takes it.")


class ImportedAside(Schema):
    line = fields.Integer()
    datum = fields.String()
    role = optional(fields.String, "`evidence`, `ignore` or `priors`.")
    why = fields.String()


class ImportedSentence(Schema):
    line = fields.Integer()
    sentence = fields.String()


class ImportedTable(Schema):
    table = optional(fields.String, "Its file and sheet. Blank for an import's only one.")
    columns = fields.List(fields.Nested(ImportedColumn))
    set_aside = optional(fields.List, "Up to 200 rows that may not be evidence.", fields.Nested(ImportedAside))
    scale = fields.Dict(fields.String(), fields.String())
    read_back = optional(fields.List, "Up to 200 rows, the strongest first.", fields.Nested(ImportedSentence))


class ImportedScenario(Schema):
    id = optional(fields.Integer, "Null for one that a dry run would create.", allow_none=True)
    scenario = fields.String()
    created = fields.Boolean()
    changed = fields.Boolean()
    counts = fields.Nested(ImportCounts)
    changes = optional(fields.List, "What a scenario document set, in words.", fields.String())
    replacements = optional(fields.List, "The stored estimates that change.", fields.Nested(ImportReplacement))
    hypotheses = optional(fields.List, "Probabilities. Empty for an analyst.", fields.Nested(ImportedHypothesis))


class ImportSummary(Schema):
    id = optional(fields.Integer, "Null if nothing was stored.", allow_none=True)
    dry_run = fields.Boolean()
    changed = fields.Boolean()
    summary = fields.String()
    counts = fields.Nested(ImportCounts)
    new_analysts = fields.List(fields.String())
    notices = optional(fields.List, "Ignored columns, similar names and the like.", fields.String())
    fingerprint = optional(fields.String, "For the option `expect`.")
    tables = optional(fields.List, "How each table was understood.", fields.Nested(ImportedTable))
    scenarios = fields.List(fields.Nested(ImportedScenario))


class WithdrawalEffect(Schema):
    id = fields.Integer()
    scenario = fields.String()
    changes = optional(fields.List, "What would go, in words.", fields.String())
    hypotheses = fields.List(fields.Nested(ImportedHypothesis))


class ImportReach(Schema):
    id = fields.Integer()
    scenario = fields.String()
    entry = optional(fields.Integer, "In that scenario's trail.")
    summary = fields.String()
    withdrawn = optional(fields.String, "The reason, if it was withdrawn.", allow_none=True)


class PastImport(Schema):
    id = fields.Integer()
    time = fields.String()
    actor = fields.String()
    source = fields.String()
    withdrawn = fields.Boolean()
    scenario_count = optional(fields.Integer, "Of those that the caller supervises.")
    scenarios = optional(fields.List, "The first few, or the page asked for.", fields.Nested(ImportReach))


class ImportWithdrawal(Schema):
    reason = fields.String(required=True)


class TemplateOptions(Schema):
    analyst = optional(fields.String, "Whom it is for. By default, the caller.", load_default="")


@blueprint.post("/imports")
@allow.signed_in
@uploads
@heavy("Importing", when=large_upload)
@blueprint.arguments(ImportOptions, location="query")
@blueprint.response(201, ImportSummary, description="Stored.")
@blueprint.alt_response(200, schema=ImportSummary, description="A dry run, or nothing was new.", success=True)
@blueprint.doc(requestBody=_BODY)
def create(options: dict[str, Any]) -> Any:
    """Import files.

    A supervisor imports into new scenarios and those that they supervise. An analyst imports only their own
    estimates of existing data. Errors are keyed by place, as in `line 3, column lr`.
    """
    name, dry_run, expected = options.pop("name"), options.pop("dry_run"), options.pop("expect")
    if request.mimetype not in _TAKEN_TYPES:
        raise UnsupportedMediaType(
            "Send a table, a workbook or a scenario document, with a Content-Type such as text/csv or "
            "application/octet-stream."
        )
    if request.mimetype != "multipart/form-data":
        files = [Upload.named(name, request.get_data())]
    elif request.form or not request.files:
        raise Invalid({"body": "Send only files as parts, as in curl -F file=@table.csv. Options go in the address."})
    else:
        files = [Upload.named(file.filename, file.read()) for _, file in request.files.items(multi=True)]
    chosen = Options.from_words(**options)
    summary = import_files(
        real(db),
        real(actor),
        files,
        chosen,
        dry_run=dry_run,
        expected=expected,
        assumed=settings.assumed_sigma_l2,
        progress=progress,
    )
    return summary.as_json(), 201 if summary.changed and not summary.dry_run else 200


@blueprint.get("/imports")
@allow.supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(PastImport))
def index(paging: dict[str, Any]) -> Any:
    """The imports that reached the caller's scenarios, newest first."""
    with db.read() as conn:
        past, total = past_imports.list_imports(conn, actor, **paging)
    return paged(past, total, paging)


@blueprint.get("/imports/<int:batch_id>")
@allow.supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, PastImport)
def show(paging: dict[str, Any], batch_id: int) -> Any:
    """One import, with a page of the scenarios that it reached."""
    with db.read() as conn:
        return past_imports.past_import(conn, actor, batch_id, **paging)


@blueprint.get("/imports/<int:batch_id>/withdrawal")
@allow.supervisor
@heavy("Working out what withdrawing would change")
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(WithdrawalEffect))
def preview_withdrawal(paging: dict[str, Any], batch_id: int) -> Any:
    """What withdrawing an import would do to each scenario that it reached. Nothing is stored."""
    with db.read() as conn:
        total = past_imports.past_import(conn, actor, batch_id, 1).scenario_count
        effects = past_imports.preview_withdrawal(conn, actor, batch_id, **paging)
    return paged([effect.as_json() for effect in effects], total, paging)


@blueprint.post("/imports/<int:batch_id>/withdrawal")
@allow.supervisor
@heavy("Withdrawing the import")
@blueprint.arguments(ImportWithdrawal)
@blueprint.response(200, PastImport)
def withdraw(body: dict[str, Any], batch_id: int) -> Any:
    """Withdraw an import from every scenario of the caller's that it reached."""
    past_imports.withdraw(real(db), actor, batch_id, body["reason"])
    with db.read() as conn:
        return past_imports.past_import(conn, actor, batch_id, 100)


@blueprint.get("/scenarios/<int:scenario_id>/template")
@allow.member
@heavy("Making the workbook")
@blueprint.arguments(TemplateOptions, location="query")
@blueprint.response(200, _FILE, content_type=offline_workbook.MEDIA_TYPE)
def workbook(options: dict[str, Any], scenario_id: int) -> Any:
    """A workbook of the data that an analyst has not estimated, to fill in and import."""
    with db.read() as conn:
        content = offline_workbook.template(conn, actor, scenario_id, options["analyst"])
    return send_file(io.BytesIO(content), offline_workbook.MEDIA_TYPE, True, offline_workbook.file_name(scenario_id))
