"""The briefing: reading it, fitting it to its reader, issuing it, and seeing what was issued."""

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.briefings.briefing import brief
from pipserver.briefings.issuing import count_issued, issue_briefing, list_issued, read_issued
from pipserver.briefings.orders import compare_orders
from pipserver.briefings.reader import set_reader
from pipserver.briefings.reader_chart import reader_chart
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.ledger.setup import Reader
from pipserver.notation.ratios import parse_number
from pipserver.web import actor, allow, attempt, db, whole_number
from pipserver.web.numbers import parsed
from pipserver.web.viewing import svg_response, viewed

blueprint = Blueprint("briefing", __name__)

PER_PAGE = 10


@blueprint.route("/scenarios/<int:scenario_id>/briefing", methods=["GET", "POST"])
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                seen = whole_number("seen", 0) or None
                copy = issue_briefing(tx, actor, scenario_id, request.form.get("recipient", ""), seen)
            flash("The briefing is issued, and the trail keeps this copy. Print it, or save it as a PDF, to hand over.")
            return redirect(url_for(".issued", scenario_id=scenario_id, seq=copy.entry))
    page = whole_number("page")
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        shown = {
            "briefing": brief(conn, scenario),
            "orders": scenario.setup.reader and compare_orders(conn, scenario),
            "copies": list_issued(conn, scenario, PER_PAGE, (page - 1) * PER_PAGE),
            "total": count_issued(conn, scenario),
        }
    return render_template("briefing/index.html", scenario=scenario, page=page, per_page=PER_PAGE, **shown)


@blueprint.get("/scenarios/<int:scenario_id>/briefings/<int:seq>")
@allow.scenario_supervisor
def issued(scenario_id: int, seq: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        copy, verdict = read_issued(conn, scenario, seq), brief(conn, scenario).verdict
    return render_template("briefing/issued.html", scenario=scenario, copy=copy, verdict=verdict)


@blueprint.route("/scenarios/<int:scenario_id>/briefing/reader", methods=["GET", "POST"])
@allow.scenario_supervisor
def reader(scenario_id: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                load_as_supervisor(tx, actor, scenario_id)
                typed = (parsed(name, parse_number) for name in Reader.__struct_fields__)
                set_reader(tx, actor, scenario_id, None if "clear" in request.form else Reader(*typed))
            flash("The reader's profile is cleared." if "clear" in request.form else "The reader's profile is saved.")
            return redirect(url_for(".reader", scenario_id=scenario_id))
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        orders = compare_orders(conn, scenario)
    return render_template("briefing/reader.html", scenario=scenario, orders=orders)


@blueprint.get("/scenarios/<int:scenario_id>/briefing/reader.svg")
@allow.scenario_supervisor
def chart(scenario_id: int) -> Response:
    with db.read() as conn:
        orders = compare_orders(conn, viewed(conn, scenario_id))
    order = orders.arrival if request.args.get("order") == "arrival" else orders.briefing
    return svg_response(reader_chart(orders, order))
