"""Playbooks, their versions and their cases."""

from functools import partial
from typing import Any

from flask import request
from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged, real, transaction, uploads
from pipserver.api.changing import change, may_refit
from pipserver.api.describing import by_hypothesis, optional, required
from pipserver.api.effects import Effect, Trial
from pipserver.api.scenarios import Reasoned, ScenarioItem, scenario_item
from pipserver.errors import Invalid
from pipserver.exports import MEDIA_TYPES
from pipserver.http import heavy
from pipserver.http.downloads import send_written
from pipserver.http.heavy_views import large_upload
from pipserver.http.limits import LARGEST_INTEGER
from pipserver.imports.playbook_files import learn_from, read_playbook, with_indicators_from
from pipserver.imports.submission import Upload
from pipserver.playbooks import backlog, versions
from pipserver.playbooks.cases import start_case
from pipserver.playbooks.checking import check_indicators
from pipserver.playbooks.learning import relearned
from pipserver.playbooks.moving import move_all, prepare_move
from pipserver.playbooks.versions import Playbook, load_playbook

blueprint = Blueprint("playbooks", __name__, description="Questions that come up again and again, and their cases.")

_ONE = "/playbooks/<int:playbook_id>"
_A_VERSION = validate.Range(1, LARGEST_INTEGER)
_FILE = {"description": "The file.", "content": {media_type: {} for media_type in MEDIA_TYPES.values()}}


def _body(description: str) -> dict[str, Any]:
    content = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    return {"required": True, "description": f"{description}, as the body or as a form's one file.", "content": content}


_DOCUMENT = _body("A playbook document in JSON or TOML")
_PAST_CASES = _body("A table of past cases, with a column `outcome`")


class PlaybookVersion(Schema):
    number = fields.Integer(required=True)
    time = fields.String(required=True)
    actor = fields.String(required=True)
    summary = required(fields.String, "How it differs from the one before.")


class PlaybookItem(Schema):
    id = fields.Integer(required=True)
    name = fields.String(required=True)
    latest = required(fields.Integer, "The number of its newest version.")
    version = fields.Nested(PlaybookVersion, required=True)
    indicators = required(fields.Integer, "How many it has.")
    notices = optional(fields.List, "What is worth checking in the file that was sent.", fields.String())


class PlaybookChoice(Schema):
    version = optional(fields.Integer, "By default, the latest.", validate=_A_VERSION, load_default=None)


class PlaybookNaming(Schema):
    name = optional(fields.String, "In place of the name in the document.", load_default="")


class PlaybookName(Schema):
    name = fields.String(required=True)


class PlaybookSeen(Schema):
    seen = optional(fields.Integer, "If this is no longer the latest version, 409.", load_default=None)


class PlaybookColumns(Schema):
    ignore = optional(fields.List, "Columns that are not indicators.", fields.String(), load_default=list)


class PlaybookLearning(PlaybookName, PlaybookColumns):
    pass


class CaseDraft(Schema):
    name = fields.String(required=True)
    analysts = optional(
        fields.List,
        "Who will record its findings.",
        fields.String(),
        load_default=list,
        validate=validate.Length(max=100),
    )


class CaseChoice(Schema):
    status = fields.String(load_default="open", validate=validate.OneOf(backlog.STATUSES))
    order = optional(
        fields.String,
        " ".join(f"`{order}`: {meaning.lower()}." for order, meaning in backlog.ORDERS.items()),
        load_default="posterior",
        validate=validate.OneOf(list(backlog.ORDERS)),
    )
    hypothesis = optional(fields.String, "For the order by posterior. By default, the first.", load_default="")
    decision = optional(fields.String, "Only cases that call for this action, or for `none`.", load_default="")
    next = optional(fields.String, "Only cases whose best next step is this indicator, or `none`.", load_default="")
    search = optional(fields.String, "Words in the name.", load_default="")


class CaseSearch(CaseChoice, Paging):
    pass


class CaseExport(CaseChoice):
    format = fields.String(load_default="csv", validate=validate.OneOf(list(MEDIA_TYPES)))


class CaseStep(Schema):
    indicator = fields.String(required=True)
    bits = fields.Float(required=True)
    chance_of_change = required(fields.Float, "That its result changes a decision.")


class CaseItem(Schema):
    id = required(fields.Integer, "The scenario's.")
    case = fields.String(required=True)
    version = fields.Integer(required=True)
    status = fields.String(required=True)
    outcome = fields.String(required=True, allow_none=True)
    findings = required(fields.Integer, "How many it has.")
    adjusted = by_hypothesis("The adjusted probability of each hypothesis.")
    likeliest = fields.String(required=True)
    decisions = required(fields.List, "The actions whose thresholds are met.", fields.String())
    next = required(fields.Nested, "The indicator that would tell most.", CaseStep, allow_none=True)


class CaseMove(Reasoned, PlaybookChoice):
    pass


class CaseRemark(Schema):
    id = fields.Integer(required=True)
    case = fields.String(required=True)
    sentence = fields.String(required=True)


class CaseMoves(Schema):
    moved = required(fields.Integer, "How many cases.")
    turned = required(fields.List, "Those whose decisions change.", fields.Nested(CaseRemark))
    refused = required(fields.List, "Those that cannot move.", fields.Nested(CaseRemark))


class ResultComparison(Schema):
    result = fields.String(required=True)
    hypothesis = fields.String(required=True)
    stated = required(fields.Float, "The result's chance under that hypothesis.")
    seen = required(fields.Integer, "In how many of the `cases` it came up.")
    cases = required(fields.Integer, "With that outcome, in which the indicator was observed.")
    p_value = fields.Float(required=True)
    sentence = fields.String(required=True)


class IndicatorBehaviour(Schema):
    indicator = fields.String(required=True)
    cases = fields.Integer(required=True)
    unlike = required(fields.Boolean, "It differs from its stated chances by more than luck could explain.")
    furthest = required(fields.Nested, "Where it differs most.", ResultComparison)


def _item(playbook: Playbook, notices: list[str] | None = None) -> dict[str, Any]:
    item = {"id": playbook.id, "name": playbook.name, "latest": playbook.latest, "version": playbook.version}
    return item | {"indicators": len(playbook.catalogue.indicators)} | ({} if notices is None else {"notices": notices})


def _upload() -> Upload:
    if request.mimetype != "multipart/form-data":
        return Upload("an upload", request.get_data())
    files = [file for _, file in request.files.items(multi=True)]
    if request.form or len(files) != 1:
        raise Invalid({"body": "Send one file as a part, as in curl -F file=@table.csv. Options go in the address."})
    return Upload.named(files[0].filename, files[0].read())


def _playbook(playbook_id: int, version: int | None = None) -> Playbook:
    with db.read() as conn:
        return load_playbook(conn, actor, playbook_id, version)


@blueprint.get("/playbooks")
@allow.supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(PlaybookItem))
def index(paging: dict[str, Any]) -> Any:
    """The playbooks, by name."""
    with db.read() as conn:
        found, total = versions.list_playbooks(conn, actor, **paging)
    return paged(map(_item, found), total, paging)


@blueprint.post("/playbooks")
@allow.supervisor
@uploads
@heavy("Reading the playbook", when=large_upload)
@blueprint.arguments(PlaybookNaming, location="query")
@blueprint.response(201, PlaybookItem)
@blueprint.doc(requestBody=_DOCUMENT)
def create(query: dict[str, Any]) -> Any:
    """Make a playbook from a document: `name`, `hypotheses`, and optionally `decisions`, `indicators`, `sources`."""
    contents, notices = read_playbook(upload := _upload(), query["name"])
    return _item(versions.create_playbook(transaction(), actor, contents, f"from {upload.name}"), notices)


@blueprint.post("/playbooks/learned")
@allow.supervisor
@uploads
@heavy("Learning from the cases", when=large_upload)
@blueprint.arguments(PlaybookLearning, location="query")
@blueprint.response(201, PlaybookItem)
@blueprint.doc(requestBody=_PAST_CASES)
def learn(query: dict[str, Any]) -> Any:
    """Learn a playbook from past cases."""
    learned = learn_from(query["name"], _upload(), query["ignore"])
    return _item(versions.create_playbook(transaction(), actor, learned.contents, learned.how), learned.notices)


@blueprint.post("/scenarios/<int:scenario_id>/playbooks")
@allow.scenario_supervisor
@blueprint.arguments(PlaybookName)
@blueprint.response(201, PlaybookItem)
def create_from_scenario(body: dict[str, Any], scenario_id: int) -> Any:
    """Make a playbook of a scenario's hypotheses, priors, decisions and indicators. Every supervisor can read it."""
    return _item(versions.create_from_scenario(transaction(), actor, body["name"], scenario_id))


@blueprint.get(_ONE)
@allow.supervisor
@blueprint.arguments(PlaybookChoice, location="query")
@blueprint.response(200, PlaybookItem)
def show(query: dict[str, Any], playbook_id: int) -> Any:
    """One playbook. `/document` has what it holds."""
    return _item(_playbook(playbook_id, query["version"]))


@blueprint.get(f"{_ONE}/document")
@allow.supervisor
@blueprint.arguments(PlaybookChoice, location="query")
@blueprint.doc(responses={"200": {"description": "The document.", "content": {"application/json": {}}}})
def document(query: dict[str, Any], playbook_id: int) -> Any:
    """All that a version holds, to be changed and sent back, or sent to another installation."""
    playbook = _playbook(playbook_id, query["version"])
    return send_written(playbook.contents.write, "json", playbook.file_name("playbook", "json"))


@blueprint.delete(_ONE)
@allow.supervisor
@blueprint.response(204)
def delete(playbook_id: int) -> None:
    """Delete a playbook that has no cases."""
    versions.delete_playbook(transaction(), actor, playbook_id)


@blueprint.get(f"{_ONE}/versions")
@allow.supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(PlaybookVersion))
def history(paging: dict[str, Any], playbook_id: int) -> Any:
    """Its versions, the newest first."""
    with db.read() as conn:
        playbook = load_playbook(conn, actor, playbook_id)
        return paged(versions.list_versions(conn, playbook, **paging), playbook.latest, paging)


@blueprint.post(f"{_ONE}/versions")
@allow.supervisor
@uploads
@heavy("Reading the playbook", when=large_upload)
@blueprint.arguments(PlaybookSeen, location="query")
@blueprint.response(200, PlaybookItem)
@blueprint.doc(requestBody=_DOCUMENT)
def revise(query: dict[str, Any], playbook_id: int) -> Any:
    """Make a new version from a document, unless it says the same. Cases keep the version that they have."""
    contents, notices = read_playbook(upload := _upload(), _playbook(playbook_id).name)
    how = f"from {upload.name}"
    return _item(versions.revise_playbook(transaction(), actor, playbook_id, lambda _: contents, how, **query), notices)


@blueprint.post(f"{_ONE}/versions/learned")
@allow.supervisor
@uploads
@heavy("Learning from the cases", when=large_upload)
@blueprint.arguments(PlaybookColumns, location="query")
@blueprint.response(200, PlaybookItem)
@blueprint.doc(requestBody=_PAST_CASES)
def learn_again(query: dict[str, Any], playbook_id: int) -> Any:
    """Learn a new version from past cases. Decisions, costs, groups and sources stay."""
    learned = learn_from(_playbook(playbook_id).name, _upload(), query["ignore"])
    edit = partial(relearned, learned=learned.contents)
    return _item(versions.revise_playbook(transaction(), actor, playbook_id, edit, learned.how), learned.notices)


@blueprint.post(f"{_ONE}/indicators")
@allow.supervisor
@uploads
@heavy("Reading the table", when=large_upload)
@blueprint.response(200, PlaybookItem)
@blueprint.doc(requestBody=_body("A table of indicators, such as a published one"))
def add_indicators(playbook_id: int) -> Any:
    """Make a new version with these indicators added, or in the places of their namesakes."""
    old = _playbook(playbook_id)
    contents, notices = with_indicators_from(old.contents, _upload())
    return _item(versions.revise_playbook(transaction(), actor, old.id, lambda _: contents, seen=old.latest), notices)


@blueprint.post(f"{_ONE}/cases")
@allow.supervisor
@blueprint.arguments(CaseDraft)
@blueprint.response(201, ScenarioItem)
def start(body: dict[str, Any], playbook_id: int) -> Any:
    """Start a case from the latest version. To bring in a table of them, use `POST /imports?playbook=NAME`."""
    return scenario_item(start_case(transaction(), actor, playbook_id, body["name"], body["analysts"]))


def _triage(query: dict[str, Any]) -> backlog.Triage:
    return backlog.Triage(*(query[field] for field in backlog.Triage._fields))


@blueprint.get(f"{_ONE}/cases")
@allow.supervisor
@heavy("Listing the cases")
@blueprint.arguments(CaseSearch, location="query")
@blueprint.response(200, page_of(CaseItem))
def cases(query: dict[str, Any], playbook_id: int) -> Any:
    """The caller's cases outside the archive, with each one's posterior, decisions and best next step."""
    with db.read() as conn:
        found = backlog.list_cases(conn, actor, load_playbook(conn, actor, playbook_id), _triage(query))
        return paged((case.as_json() for case in on_page(found, query)), len(found), query)


@blueprint.get(f"{_ONE}/cases/export")
@allow.supervisor
@heavy("Exporting")
@blueprint.arguments(CaseExport, location="query")
@blueprint.doc(responses={"200": _FILE})
def export_cases(query: dict[str, Any], playbook_id: int) -> Any:
    """The same cases as a table, with their findings."""
    with db.read() as conn:
        playbook, format = load_playbook(conn, actor, playbook_id), query["format"]
        write = partial(
            backlog.write_cases, playbook, backlog.list_cases(conn, actor, playbook, _triage(query)), format
        )
        return send_written(write, format, playbook.file_name("cases", format))


@blueprint.post(f"{_ONE}/cases/move")
@allow.supervisor
@heavy("Moving the cases")
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(CaseMove)
@blueprint.response(200, CaseMoves)
def move_cases(query: dict[str, Any], body: dict[str, Any], playbook_id: int) -> Any:
    """Move all of the caller's open cases to a version, one by one. Repeating it does whatever is left."""
    return move_all(real(db), real(actor), _playbook(playbook_id, body["version"]), body["reason"], **query)


@blueprint.put("/scenarios/<int:scenario_id>/playbook")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(CaseMove)
@blueprint.response(200, Effect)
def move_case(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Move a case to another version of its playbook."""
    return change(query, lambda conn: prepare_move(conn, actor, scenario_id, body["version"], body["reason"]))


@blueprint.get(f"{_ONE}/check")
@allow.supervisor
@heavy("Checking the indicators")
@blueprint.response(200, IndicatorBehaviour(many=True))
def check(playbook_id: int) -> Any:
    """How each indicator behaves in the caller's resolved cases, beside its stated chances. The oddest come first."""
    with db.read() as conn:
        return check_indicators(conn, actor, load_playbook(conn, actor, playbook_id))
