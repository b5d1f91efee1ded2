"""Listing a scenario's data, adding to them, and changing a datum's wording or its published or measured ratio."""

from datetime import datetime
from hashlib import sha256

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Invalid, Refusal
from pipserver.estimates.known import known_pairs, known_row, set_known
from pipserver.estimates.ratios import Given, in_words, intervals_of
from pipserver.imports.reading.pasted import Pasted, read_pasted_data
from pipserver.ledger.rows import DatumRow, read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.submissions import Submitted
from pipserver.notation.display import count
from pipserver.notation.times import is_date, parse_time
from pipserver.scenarios.data import MOST_AT_ONCE, Wording, add_data, list_data, new_data, reword_datum
from pipserver.scenarios.faults import fields_renamed
from pipserver.web import actor, allow, db
from pipserver.web.editing import catch_up, done, locked, must_be_as_seen, supervised
from pipserver.web.forms import Form, Parsed, ReasonForm, Text, show_again
from pipserver.web.paging import Page
from pipserver.web.zones import reader_zone

blueprint = Blueprint("data", __name__, url_prefix="/scenarios/<int:scenario_id>/data")

SHOWN_FAULTS = 10


class DatumForm(ReasonForm):
    name = Text()
    description = Text()
    source = Text()
    time = Parsed(lambda text: parse_time(text, zone=reader_zone()), optional=True)


class ListForm(Form):
    lines = Text()
    checked = Text()  # the digest of the lines whose preview the sender has seen


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    page, search = Page.requested(), request.args.get("search", "")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        data, total = list_data(conn, scenario, page.start, page.size, search)
    return render_template("setup/data.html", scenario=scenario, data=data, total=total, page=page, search=search)


@blueprint.get("/new")
@allow.scenario_supervisor
def add(scenario_id: int) -> str:
    return render_template("setup/add_data.html", scenario=supervised(scenario_id), most=MOST_AT_ONCE)


@blueprint.post("/new")
@allow.scenario_supervisor
def save_new(scenario_id: int) -> ResponseReturnValue:
    try:
        return _add_list(scenario_id) if "lines" in request.form else _add_one(scenario_id)
    except Refusal as refusal:
        return show_again(refusal, add, scenario_id)


def _add_one(scenario_id: int) -> ResponseReturnValue:
    with db.write() as tx:
        row = _add_typed_datum(tx, scenario_id)
    return _added(scenario_id, f"“{row.name}”")


def _add_typed_datum(tx: Connection, scenario_id: int) -> DatumRow:
    form = DatumForm.read()
    with fields_renamed({f"data.0.{name}": name for name in Wording._fields}):
        [row] = add_data(tx, actor, scenario_id, [Wording(form.name, form.description, form.source, form.time)])
    return row


def _add_list(scenario_id: int) -> ResponseReturnValue:
    """Plain names are added at once. Where the reader had anything to interpret, the sender first sees what it read."""
    form = ListForm.read()
    digest = sha256(form.lines.encode()).hexdigest()
    try:
        pasted = read_pasted_data(form.lines, reader_zone())
        wordings = [Wording(one.name, one.description, one.source, one.time) for one in pasted.data]
        lines = {f"data.{place}": f"line {one.line}" for place, one in enumerate(pasted.data)}
        with fields_renamed({f"{row}.{part}": line for row, line in lines.items() for part in Wording._fields}):
            if form.checked != digest and not _is_plain_names(form.lines, pasted):
                return _list_preview(scenario_id, wordings, pasted.notices, form.lines, digest)
            with db.write() as tx:
                added = add_data(tx, actor, scenario_id, wordings)
    except Invalid as invalid:
        raise Invalid({"lines": _by_line(invalid)}) from None
    return _added(scenario_id, f"a list of {count(len(added), 'datum', 'data')}")


def _is_plain_names(text: str, pasted: Pasted) -> bool:
    return [one.name for one in pasted.data] == [line.strip() for line in text.splitlines() if line.strip()]


def _list_preview(scenario_id: int, wordings: list[Wording], notices: list[str], lines: str, digest: str) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        rows = new_data(conn, scenario, wordings)
    return render_template(
        "setup/check_list.html", scenario=scenario, data=rows, notices=notices, lines=lines, digest=digest
    )


def _by_line(invalid: Invalid) -> str:
    """The first few faults of a pasted list, as one message."""
    messages = [
        f"{place.capitalize()}: {message}" if place.startswith("line") else message
        for place, message in invalid.fields.items()
    ]
    if len(messages) > SHOWN_FAULTS:
        messages[SHOWN_FAULTS:] = [f"And {len(messages) - SHOWN_FAULTS:,} more."]
    return " ".join(messages)


def _added(scenario_id: int, what: str) -> ResponseReturnValue:
    flash(f"Added {what}.")
    return redirect(url_for(".add", scenario_id=scenario_id))


@blueprint.get("/published")
@allow.scenario_supervisor
def add_published(scenario_id: int) -> str:
    scenario = supervised(scenario_id)
    return render_template("setup/add_published.html", scenario=scenario, pairs=known_pairs(scenario.setup, None))


@blueprint.post("/published")
@allow.scenario_supervisor
def save_published(scenario_id: int) -> ResponseReturnValue:
    """The datum and its ratio are stored together, or not at all."""
    try:
        with db.write() as tx:
            row = _add_typed_datum(tx, scenario_id)
            scenario = _set_typed_ratios(tx, scenario_id, row.datum)
            if not (words := _known_in_words(tx, scenario, row.datum)):
                raise Invalid({"ratios.0.lr": "Give the ratio."})
    except Refusal as refusal:
        return show_again(refusal, add_published, scenario_id)
    flash(f"Added “{row.name}”, as {words}. It counts now.")
    return redirect(url_for(".add_published", scenario_id=scenario_id))


@blueprint.get("/<int:datum>/edit")
@allow.scenario_supervisor
def edit(scenario_id: int, datum: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        row, known = read_datum(conn, scenario, datum), known_row(conn, scenario, datum)
    return render_template(
        "setup/edit_datum.html",
        scenario=scenario,
        datum=row,
        wording=as_typed(row),
        known=known,
        pairs=known_pairs(scenario.setup, known),
    )


@blueprint.post("/<int:datum>/edit")
@allow.scenario_supervisor
def save_edit(scenario_id: int, datum: int) -> ResponseReturnValue:
    save = _save_ratios if request.form.get("_form") == "known" else _save_wording
    try:
        return save(scenario_id, datum)
    except Refusal as refusal:
        return show_again(refusal, edit, scenario_id, datum)


def _save_wording(scenario_id: int, datum: int) -> ResponseReturnValue:
    with locked(scenario_id) as tx:
        before = catch_up(tx, scenario_id, lambda scenario: as_typed(read_datum(tx, scenario, datum)))
        wording = typed_over(read_datum(tx, before, datum))
        after = reword_datum(tx, actor, scenario_id, datum, wording, ReasonForm.read().reason)
    return done(before, after, "Reworded the datum.", ".index")


def typed_over(old: DatumRow | Submitted) -> Wording:
    """The wording that was sent, from a form that was filled in with `old`."""
    form = DatumForm.read()
    if old.time and request.form.get("time") == as_typed(old)["time"]:
        form.time = datetime.fromisoformat(old.time)  # with the seconds that were not shown
    return Wording(form.name, form.description, form.source, form.time)


def as_typed(row: DatumRow | Submitted) -> dict[str, str]:
    """The text that each field of a wording starts with."""
    time = ""
    if row.time:
        moment = datetime.fromisoformat(row.time)
        time = f"{moment:%Y-%m-%d}" if is_date(moment) else f"{moment.astimezone(reader_zone()):%Y-%m-%d %H:%M}"
    return {"name": row.name, "description": row.description, "source": row.source, "time": time}


def _save_ratios(scenario_id: int, datum: int) -> ResponseReturnValue:
    def describe(scenario: Scenario) -> str:
        name, words = read_datum(tx, scenario, datum).name, _known_in_words(tx, scenario, datum)
        return f"“{name}” is now {words}." if words else f"“{name}” now has no such ratio."

    with locked(scenario_id) as tx:
        before = must_be_as_seen(tx, scenario_id, describe)
        after = _set_typed_ratios(tx, scenario_id, datum)
    return done(before, after, "Saved the published or measured ratio.", ".index")


def _known_in_words(conn: Connection, scenario: Scenario, datum: int) -> str:
    row = known_row(conn, scenario, datum)
    return in_words(scenario.setup, row.unpacked(), intervals_of(row)) if row else ""


def _set_typed_ratios(tx: Connection, scenario_id: int, datum: int) -> Scenario:
    """The form has a numbered row for each ratio. Blank ones are skipped, so messages are led back to their rows."""
    given: list[Given] = []
    on_its_row: dict[str, str] = {}
    for row in [field.removesuffix(".lr") for field in request.form if field.endswith(".lr")]:
        typed = Given(*(request.form.get(f"{row}.{part}", "") for part in Given._fields))
        if (typed.lr + typed.low + typed.high).strip():
            boxes = {"hypothesis": "lr", "versus": "lr", "lr": "lr", "low": "low", "high": "high"}
            on_its_row |= {f"ratios.{len(given)}.{part}": f"{row}.{box}" for part, box in boxes.items()}
            given.append(typed)
    with fields_renamed(on_its_row):
        return set_known(tx, actor, scenario_id, datum, given, ReasonForm.read().reason)
