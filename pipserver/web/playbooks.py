"""Playbooks: listing them, making one, and changing one, which makes a new version."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Invalid, Refusal
from pipserver.http import heavy
from pipserver.http.downloads import send_written
from pipserver.http.heavy_views import large_upload
from pipserver.imports.playbook_files import learn_from, read_playbook, with_indicators_from
from pipserver.imports.submission import Upload
from pipserver.indicators.stating import clean_indicator
from pipserver.inference.posterior import log_odds
from pipserver.ledger.setup import MOST_HYPOTHESES
from pipserver.notation.excerpts import shorten
from pipserver.notation.names import clean_text
from pipserver.playbooks import versions
from pipserver.playbooks.cases import describe_overlap, learned_overlap
from pipserver.playbooks.contents import Contents
from pipserver.playbooks.learning import relearned
from pipserver.playbooks.typed import typed_decisions, typed_hypotheses, with_hypotheses_by_row
from pipserver.playbooks.versions import Playbook, load_playbook
from pipserver.scenarios.decisions import MOST_DECISIONS, describe_threshold
from pipserver.scenarios.priors import as_percentages
from pipserver.web import actor, allow, db, uploads, whole_number
from pipserver.web.forms import Form, Text, show_again
from pipserver.web.indicator_form import read_form, typed_form, wants_more_rows
from pipserver.web.paging import CARDS, Page

blueprint = Blueprint("playbooks", __name__, url_prefix="/playbooks")
blueprint.add_app_template_filter(describe_threshold, "in_odds_and_percent")

MOST_PAIRS = 8
MOST_NOTICES = 4  # they travel in a cookie


class PlaybookForm(Form):
    """Beside these, a form may have numbered rows for hypotheses or decisions, or a file."""

    name = Text()
    description = Text()
    ignore = Text()  # headings, one a line
    table = Text()  # pasted


@blueprint.app_template_filter()
def as_options(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, shorten(name, 80)) for name in names]


def _playbook(playbook_id: int) -> Playbook:
    """The version that `?version=` names, or else the latest."""
    with db.read() as conn:
        return load_playbook(conn, actor, playbook_id, whole_number("version", 0) or None)


def _rows(prefix: str, parts: Sequence[str], most: int, unless_blank: Sequence[str] = ()) -> dict[int, list[str]]:
    """The numbered rows that were filled in."""

    def cells(row: int, wanted: Sequence[str]) -> list[str]:
        return [request.form.get(f"{prefix}.{row}.{part}", "") for part in wanted]

    return {row: cells(row, parts) for row in range(most) if "".join(cells(row, unless_blank or parts)).strip()}


def _hypothesis_rows() -> dict[int, list[str]]:
    return _rows("hypotheses", ("name", "prior"), MOST_HYPOTHESES)


def _file(pasted: str = "") -> Upload:
    if (file := request.files.get("file")) and file.filename:
        return Upload.named(file.filename, file.read())
    if not pasted.strip():
        raise Invalid({"file": "Choose a file."})
    return Upload("a pasted table", pasted.encode())


def _ignored(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _created(contents: Contents, how: str, notices: Sequence[str] = ()) -> ResponseReturnValue:
    with db.write() as tx:
        playbook = versions.create_playbook(tx, actor, contents, how)
    return _shown(playbook, playbook.version.summary, notices)


def _revised(
    playbook_id: int, edit: Callable[[Contents], Contents], how: str = "", notices: Sequence[str] = ()
) -> ResponseReturnValue:
    """Makes a new version, unless a colleague has made one since the form was drawn."""
    with db.write() as tx:
        latest = load_playbook(tx, actor, playbook_id, lock=True).latest
        playbook = versions.revise_playbook(tx, actor, playbook_id, edit, how, whole_number("_seen", latest))
    told = f"Saved as version {playbook.latest}. {playbook.version.summary}"
    return _shown(playbook, told if playbook.latest > latest else "Nothing has changed.", notices)


def _shown(playbook: Playbook, message: str, notices: Sequence[str]) -> ResponseReturnValue:
    flash(shorten(message, 300))
    for notice in notices[:MOST_NOTICES]:
        flash(shorten(notice, 200), "info")
    if notices[MOST_NOTICES:]:
        flash("There are more remarks like these. Check the indicators below.", "info")
    return redirect(url_for(".show", playbook_id=playbook.id))


@blueprint.get("")
@allow.supervisor
def index() -> str:
    page = Page.requested(CARDS)
    with db.read() as conn:
        found, total = versions.list_playbooks(conn, actor, page.start, page.size)
        rows = [(playbook, versions.count_cases(conn, actor, playbook)) for playbook in found]
    return render_template("playbooks/index.html", rows=rows, total=total, page=page)


@blueprint.get("/new")
@allow.supervisor
def new() -> str:
    return render_template("playbooks/new.html", most=MOST_HYPOTHESES)


@blueprint.post("/new")
@allow.supervisor
def create() -> ResponseReturnValue:
    try:
        form = PlaybookForm.read()
        return _created(Contents.new(form.name, typed_hypotheses(_hypothesis_rows()), form.description), "by hand")
    except Refusal as refusal:
        return show_again(refusal, new)


@blueprint.post("/learned")
@allow.supervisor
@uploads
@heavy("Learning from the cases", when=large_upload)
def learn() -> ResponseReturnValue:
    try:
        form = PlaybookForm.read()
        learned = learn_from(form.name, _file(), _ignored(form.ignore))
        return _created(learned.contents, learned.how, learned.notices)
    except Refusal as refusal:
        return show_again(_placed(refusal), new)


@blueprint.post("/imported")
@allow.supervisor
@uploads
@heavy("Reading the playbook", when=large_upload)
def take_document() -> ResponseReturnValue:
    try:
        contents, notices = read_playbook(upload := _file(), PlaybookForm.read().name)
        return _created(contents, f"from {upload.name}", notices)
    except Refusal as refusal:
        return show_again(_placed(refusal), new)


def _placed(refusal: Refusal) -> Refusal:
    """Faults inside a file belong to the form's field for it, so each must say its own place."""
    if not isinstance(refusal, Invalid) or refusal.fields.keys() <= {"name", "file"}:
        return refusal
    return Invalid({"file": str(refusal).replace("with the option --ignore", "below")})


@blueprint.get("/<int:playbook_id>")
@allow.supervisor
def show(playbook_id: int) -> str:
    playbook = _playbook(playbook_id)
    with db.read() as conn:
        overlap = describe_overlap(learned_overlap(conn, playbook), playbook)
    priors = playbook.setup.by_name(log_odds(playbook.setup.log_prior))
    return render_template(
        "playbooks/show.html",
        playbook=playbook,
        priors=priors,
        overlap=overlap,
        repeating=playbook.contents.repeating()[:MOST_PAIRS],
        page=Page.requested(),
    )


@blueprint.get("/<int:playbook_id>/document")
@allow.supervisor
def document(playbook_id: int) -> Response:
    playbook = _playbook(playbook_id)
    return send_written(playbook.contents.write, "json", playbook.file_name("playbook", "json"))


@blueprint.get("/<int:playbook_id>/hypotheses")
@allow.supervisor
def hypotheses(playbook_id: int) -> str:
    playbook = _playbook(playbook_id)
    rows = list(zip(playbook.setup.names, as_percentages(playbook.setup).values(), strict=True))
    return render_template("playbooks/hypotheses.html", playbook=playbook, rows=rows, most=MOST_HYPOTHESES)


@blueprint.post("/<int:playbook_id>/hypotheses")
@allow.supervisor
def save_hypotheses(playbook_id: int) -> ResponseReturnValue:
    def edit(old: Contents) -> Contents:
        rows, shown = _hypothesis_rows(), as_percentages(old.setup)
        if {row: prior for row, (_, prior) in rows.items()} == shown:  # so that no digit of a prior is lost
            rows = {row: [name, repr(old.setup.hypotheses[row].prior)] for row, (name, _) in rows.items()}
        description = clean_text(PlaybookForm.read().description, "description")
        return with_hypotheses_by_row(old, rows).but(description=description)

    try:
        return _revised(playbook_id, edit)
    except Refusal as refusal:
        return show_again(refusal, hypotheses, playbook_id)


@blueprint.get("/<int:playbook_id>/decisions")
@allow.supervisor
def decisions(playbook_id: int) -> str:
    return render_template("playbooks/decisions.html", playbook=_playbook(playbook_id), most=MOST_DECISIONS)


@blueprint.post("/<int:playbook_id>/decisions")
@allow.supervisor
def save_decisions(playbook_id: int) -> ResponseReturnValue:
    rows = _rows("decisions", ("hypothesis", "odds", "action"), MOST_DECISIONS, unless_blank=("odds", "action"))
    try:
        return _revised(playbook_id, lambda old: old.but(decisions=typed_decisions(old.setup, rows)))
    except Refusal as refusal:
        return show_again(refusal, decisions, playbook_id)


@blueprint.get("/<int:playbook_id>/indicator")
@allow.supervisor
def indicator(playbook_id: int) -> str:
    """`?indicator=` names the one to change. Without it the form adds one."""
    playbook, name = _playbook(playbook_id), request.args.get("indicator", "")
    chosen = playbook.contents.indicator(name) if name else None
    filled = typed_form(playbook.setup, chosen)
    return render_template("playbooks/indicator.html", playbook=playbook, indicator=chosen, filled=filled)


@blueprint.post("/<int:playbook_id>/indicator")
@allow.supervisor
def save_indicator(playbook_id: int) -> ResponseReturnValue:
    name = request.args.get("indicator", "")

    def edit(old: Contents) -> Contents:
        if "remove" in request.form:
            return old.without_indicator(name)
        with read_form(old.setup) as stated:
            return old.with_indicator(clean_indicator(old.setup, stated), replacing=name)

    try:
        return indicator(playbook_id) if wants_more_rows() else _revised(playbook_id, edit)
    except Refusal as refusal:
        return show_again(refusal, indicator, playbook_id)


@blueprint.get("/<int:playbook_id>/table")
@allow.supervisor
def table(playbook_id: int) -> str:
    return render_template("playbooks/table.html", playbook=_playbook(playbook_id))


@blueprint.post("/<int:playbook_id>/table")
@allow.supervisor
@uploads
@heavy("Reading the table", when=large_upload)
def save_table(playbook_id: int) -> ResponseReturnValue:
    """The version's page then reads the figures back. No case has them until one is started or moved."""
    try:
        contents, notices = with_indicators_from(_playbook(playbook_id).contents, _file(PlaybookForm.read().table))
        return _revised(playbook_id, lambda _: contents, notices=notices)
    except Refusal as refusal:
        return show_again(_placed(refusal), table, playbook_id)


@blueprint.get("/<int:playbook_id>/versions")
@allow.supervisor
def history(playbook_id: int) -> str:
    playbook, page = _playbook(playbook_id), Page.requested(CARDS)
    with db.read() as conn:
        listed = versions.list_versions(conn, playbook, page.start, page.size)
    return render_template("playbooks/versions.html", playbook=playbook, versions=listed, page=page)


@blueprint.post("/<int:playbook_id>/versions/learned")
@allow.supervisor
@uploads
@heavy("Learning from the cases", when=large_upload)
def learn_again(playbook_id: int) -> ResponseReturnValue:
    try:
        learned = learn_from(_playbook(playbook_id).name, _file(), _ignored(PlaybookForm.read().ignore))
        return _revised(playbook_id, partial(relearned, learned=learned.contents), learned.how, learned.notices)
    except Refusal as refusal:
        return show_again(_placed(refusal), history, playbook_id)


@blueprint.post("/<int:playbook_id>/versions/imported")
@allow.supervisor
@uploads
@heavy("Reading the playbook", when=large_upload)
def take_version(playbook_id: int) -> ResponseReturnValue:
    try:
        name = _playbook(playbook_id).name
        contents, notices = read_playbook(upload := _file(), name)
        return _revised(playbook_id, lambda _: contents, f"from {upload.name}", notices)
    except Refusal as refusal:
        return show_again(_placed(refusal), history, playbook_id)


@blueprint.post("/<int:playbook_id>/delete")
@allow.supervisor
def delete(playbook_id: int) -> ResponseReturnValue:
    try:
        if "sure" not in request.form:
            raise Invalid({"sure": "Tick the box if you mean it."})
        with db.write() as tx:
            versions.delete_playbook(tx, actor, playbook_id)
    except Refusal as refusal:
        return show_again(refusal, history, playbook_id)
    flash("Deleted the playbook.")
    return redirect(url_for(".index"))
