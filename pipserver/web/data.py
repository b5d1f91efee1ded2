"""Listing a scenario's data, adding to them, and changing a datum's wording or known ratio."""

from datetime import datetime

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Invalid
from pipserver.estimates.known import known_pairs, known_ratios, set_known
from pipserver.estimates.ratios import Given
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.display import count
from pipserver.scenarios.data import MOST_AT_ONCE, Wording, add_data, list_data, reword_datum, typed_wording
from pipserver.scenarios.faults import Faults, fields_renamed
from pipserver.web import actor, allow, attempt, db, whole_number
from pipserver.web.setup import done, opened

blueprint = Blueprint("data", __name__, url_prefix="/scenarios/<int:scenario_id>/data")

PER_PAGE = 50
SHOWN_FAULTS = 10


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    page, search = whole_number("page"), request.args.get("search", "")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        data, total = list_data(conn, scenario, (page - 1) * PER_PAGE, PER_PAGE, search)
    return render_template(
        "setup/data.html", scenario=scenario, data=data, total=total, page=page, per_page=PER_PAGE, search=search
    )


@blueprint.route("/new", methods=["GET", "POST"])
@allow.scenario_supervisor
def add(scenario_id: int) -> ResponseReturnValue:
    scenario = opened(scenario_id)
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                added = (_add_list if "lines" in request.form else _add_one)(tx, scenario_id)
            flash(f"Added {added}. The analysts will find it under My work.")
            return redirect(url_for(".add", scenario_id=scenario_id))
    pairs = known_pairs(scenario.setup, [])
    return render_template(
        "setup/add_data.html", scenario=scenario, pairs=pairs, known_typed=_ratio_rows(), most=MOST_AT_ONCE
    )


def _add_one(tx: Connection, scenario_id: int) -> str:
    with fields_renamed(lambda field: field.removeprefix("data.0.")):
        [row] = add_data(tx, actor, scenario_id, [_wording()])
    _set_known(tx, scenario_id, row.datum)
    return f"“{row.name}”"


def _add_list(tx: Connection, scenario_id: int) -> str:
    """One datum a line. Cells copied from a spreadsheet arrive with tabs between them."""
    lines = [(number, line) for number, line in enumerate(request.form["lines"].split("\n"), 1) if line.strip()]
    faults, wordings = Faults(), []
    for place, (_, line) in enumerate(lines[: MOST_AT_ONCE + 1]):
        with faults.under(f"data.{place}."):
            cells = line.rstrip().split("\t")
            if len(cells) > len(Wording._fields):
                raise Invalid({"line": "It has more than four columns: name, description, source and time."})
            wordings.append(typed_wording(*cells))
    if not faults:
        with faults.under():
            return f"a list of {count(len(add_data(tx, actor, scenario_id, wordings)), 'datum', 'data')}"
    told = [
        f"Line {lines[int(field.split('.')[1])][0]}: {message}" if "." in field else message
        for field, message in faults.items()
    ]
    more = [f"And {len(told) - SHOWN_FAULTS:,} more."] if told[SHOWN_FAULTS:] else []
    raise Invalid({"lines": " ".join(told[:SHOWN_FAULTS] + more)})


@blueprint.route("/<int:datum>/edit", methods=["GET", "POST"])
@allow.scenario_supervisor
def edit(scenario_id: int, datum: int) -> ResponseReturnValue:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        row, known = read_datum(conn, scenario, datum), known_ratios(conn, scenario, datum)
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                if request.form.get("_form") == "known":
                    after, told = _set_known(tx, scenario_id, datum), "Saved the known ratio."
                else:
                    after = reword_datum(tx, actor, scenario_id, datum, _wording(), request.form.get("reason", ""))
                    told = "Reworded the datum."
            return done(scenario, after, told, ".index")
    time = datetime.fromisoformat(row.time).replace(tzinfo=None).isoformat(" ") if row.time else ""
    return render_template(
        "setup/edit_datum.html",
        scenario=scenario,
        datum=row,
        time=time.removesuffix(" 00:00:00"),
        known=known,
        pairs=known_pairs(scenario.setup, known),
    )


def _wording() -> Wording:
    return typed_wording(*(request.form.get(name, "") for name in Wording._fields))


def _ratio_rows() -> list[str]:
    return [field.removesuffix(".lr") for field, lr in request.form.items() if field.endswith(".lr") and lr.strip()]


def _set_known(tx: Connection, scenario_id: int, datum: int) -> Scenario:
    form, rows = request.form, _ratio_rows()
    given = [Given(*(form.get(f"{row}.{part}", "") for part in Given._fields)) for row in rows]
    on_its_row = {f"ratios.{place}.{part}": f"{row}.lr" for place, row in enumerate(rows) for part in Given._fields}
    with fields_renamed(lambda field: on_its_row.get(field, field)):
        return set_known(tx, actor, scenario_id, datum, given, form.get("reason", ""))
