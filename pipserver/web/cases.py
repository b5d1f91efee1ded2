"""A playbook's cases: starting one, triaging them, checking indicators against them, and moving them all."""

from codecs import BOM_UTF8
from functools import partial

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Invalid, Refusal
from pipserver.exports import MEDIA_TYPES
from pipserver.http import heavy
from pipserver.http.downloads import send_written
from pipserver.notation.display import count
from pipserver.playbooks import backlog
from pipserver.playbooks.cases import possible_analysts, start_case
from pipserver.playbooks.checking import check_indicators, headline
from pipserver.playbooks.moving import move_all
from pipserver.playbooks.versions import count_cases, load_playbook
from pipserver.web import actor, allow, db, real
from pipserver.web.forms import Form, Text, WholeNumber, show_again
from pipserver.web.paging import Page

blueprint = Blueprint("cases", __name__, url_prefix="/playbooks/<int:playbook_id>")

MOST_REMARKS = 100


class StartForm(Form):
    name = Text()
    analyst = Text()


class MoveForm(Form):
    version = WholeNumber()  # the one that was previewed
    reason = Text()


def _triage() -> backlog.Triage:
    return backlog.Triage(**{field: text for field in backlog.Triage._fields if (text := request.args.get(field))})


@blueprint.get("/cases")
@allow.supervisor
@heavy("Listing the cases")
def index(playbook_id: int) -> str:
    page, triage = Page.requested(), _triage()
    with db.read() as conn:
        playbook = load_playbook(conn, actor, playbook_id)
        cases = backlog.list_cases(conn, actor, playbook, triage)
        return render_template(
            "playbooks/cases.html",
            playbook=playbook,
            cases=page.of(cases),
            total=len(cases),
            counts=count_cases(conn, actor, playbook),
            behind=sum(case.is_behind(playbook) for case in cases),
            page=page,
            triage=triage,
            hypothesis=triage.hypothesis_in(playbook),
            orders=backlog.ORDERS,
        )


@blueprint.get("/cases/file")
@allow.supervisor
@heavy("Exporting")
def file(playbook_id: int) -> Response:
    if (format := request.args.get("format", "csv")) not in MEDIA_TYPES:
        raise Invalid({"format": "Export as csv, tsv, xlsx or json."})
    with db.read() as conn:
        playbook = load_playbook(conn, actor, playbook_id)
        write = partial(backlog.write_cases, playbook, backlog.list_cases(conn, actor, playbook, _triage()), format)
        for_excel = BOM_UTF8 if format in ("csv", "tsv") else b""
        return send_written(write, format, playbook.file_name("cases", format), for_excel)


@blueprint.get("/cases/new")
@allow.supervisor
def new(playbook_id: int) -> str:
    with db.read() as conn:
        playbook, people = load_playbook(conn, actor, playbook_id), possible_analysts(conn, actor)
    return render_template("playbooks/start.html", playbook=playbook, people=people)


@blueprint.post("/cases/new")
@allow.supervisor
def start(playbook_id: int) -> ResponseReturnValue:
    try:
        form = StartForm.read()
        with db.write() as tx:
            case = start_case(tx, actor, playbook_id, form.name, [form.analyst] if form.analyst else [])
    except Refusal as refusal:
        return show_again(refusal, new, playbook_id)
    return redirect(url_for("findings.index", scenario_id=case.id))


@blueprint.get("/check")
@allow.supervisor
@heavy("Checking the indicators")
def check(playbook_id: int) -> str:
    with db.read() as conn:
        playbook = load_playbook(conn, actor, playbook_id)
        found = check_indicators(conn, actor, playbook)
    return render_template("playbooks/check.html", playbook=playbook, found=found, headline=headline(found))


@blueprint.get("/cases/move")
@allow.supervisor
@heavy("Working out what moving would change")
def preview_move(playbook_id: int) -> str:
    with db.read() as conn:
        playbook = load_playbook(conn, actor, playbook_id)
    moves = move_all(real(db), real(actor), playbook, "", dry_run=True)
    return render_template("playbooks/move_all.html", playbook=playbook, moves=moves, most=MOST_REMARKS)


@blueprint.post("/cases/move")
@allow.supervisor
@heavy("Moving the cases")
def move(playbook_id: int) -> ResponseReturnValue:
    try:
        form = MoveForm.read()
        with db.read() as conn:
            playbook = load_playbook(conn, actor, playbook_id, form.version)
        moves = move_all(real(db), real(actor), playbook, form.reason)
    except Refusal as refusal:
        return show_again(refusal, preview_move, playbook_id)
    flash(f"Moved {count(moves.moved, 'case')} to version {form.version}.")
    return redirect(url_for(".preview_move" if moves.refused else ".index", playbook_id=playbook_id))
