"""The briefing: reading it, fitting it to its reader, issuing it, and seeing what was issued."""

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.briefings.briefing import brief
from pipserver.briefings.issuing import (
    count_issued,
    issue_briefing,
    judgments_since,
    list_issued,
    overtaken,
    read_issued,
)
from pipserver.briefings.orders import compare_orders
from pipserver.briefings.reader import describe_risks, set_reader
from pipserver.briefings.reader_chart import reader_chart
from pipserver.errors import Refusal
from pipserver.ledger.history import as_of
from pipserver.ledger.scenario import Scenario, load_as_reader
from pipserver.ledger.setup import Reader
from pipserver.notation.ratios import parse_number, parse_probability
from pipserver.web import actor, allow, db
from pipserver.web.editing import locked, must_be_as_seen
from pipserver.web.forms import Form, Parsed, Text, WholeNumber, show_again
from pipserver.web.paging import CARDS, Page
from pipserver.web.viewing import svg_response, viewed

blueprint = Blueprint("briefing", __name__)


class IssueForm(Form):
    recipient = Text()
    seen = WholeNumber(optional=True)


class ReaderForm(Form):
    false_alarm = Parsed(parse_probability)
    miss = Parsed(parse_probability)
    primacy = Parsed(parse_number)


@blueprint.get("/scenarios/<int:scenario_id>/briefing")
@allow.reader
def index(scenario_id: int) -> str:
    page = Page.requested(CARDS)
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        briefing, orders = brief(conn, scenario), scenario.setup.reader and compare_orders(conn, scenario)
        copies, total = list_issued(conn, scenario, page.size, page.start), count_issued(conn, scenario)
    return render_template(
        "briefing/index.html",
        scenario=scenario,
        briefing=briefing,
        orders=orders,
        copies=copies,
        total=total,
        page=page,
    )


@blueprint.post("/scenarios/<int:scenario_id>/briefing")
@allow.scenario_supervisor
def issue(scenario_id: int) -> ResponseReturnValue:
    try:
        form = IssueForm.read()
        with db.write() as tx:
            copy = issue_briefing(tx, actor, scenario_id, form.recipient, form.seen)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    flash("The briefing is issued, and the trail keeps this copy. Print it, or save it as a PDF, to hand over.")
    return redirect(url_for(".issued", scenario_id=scenario_id, seq=copy.entry))


@blueprint.get("/scenarios/<int:scenario_id>/briefings/<int:seq>")
@allow.reader
def issued(scenario_id: int, seq: int) -> str:
    with db.read() as conn:
        scenario = load_as_reader(conn, actor, scenario_id)
        copy = read_issued(conn, scenario, seq)
        then = copy.briefing
        if then.reached is None:  # a copy from 0.1.0 names its decisions only in a sentence
            then = brief(conn, as_of(conn, scenario, then.entry))
        changes, judgments = overtaken(then, brief(conn, scenario)), judgments_since(conn, scenario, then.entry)
    if judgments and not scenario.is_supervised_by(actor):  # the trail is not for readers
        judgments = ["A supervisor has since changed what counts."]
    changes += judgments
    return render_template("briefing/issued.html", scenario=scenario, copy=copy, changes=changes)


@blueprint.get("/scenarios/<int:scenario_id>/briefing/reader")
@allow.scenario_supervisor
def reader(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        orders = compare_orders(conn, scenario)
    return render_template("briefing/reader.html", scenario=scenario, orders=orders, reader_chart=reader_chart)


@blueprint.post("/scenarios/<int:scenario_id>/briefing/reader")
@allow.scenario_supervisor
def save_reader(scenario_id: int) -> ResponseReturnValue:
    try:
        profile = None if "clear" in request.form else Reader(**vars(ReaderForm.read()))
        with locked(scenario_id) as tx:
            must_be_as_seen(tx, scenario_id, _profile_now)
            set_reader(tx, actor, scenario_id, profile)
    except Refusal as refusal:
        return show_again(refusal, reader, scenario_id)
    flash("The reader's profile is saved." if profile else "The reader's profile is cleared.")
    return redirect(url_for(".reader", scenario_id=scenario_id))


def _profile_now(scenario: Scenario) -> str:
    if not (profile := scenario.setup.reader):
        return "There is now no profile."
    return f"The reader now accepts {describe_risks(profile)}, with primacy {profile.primacy:g}."


@blueprint.get("/scenarios/<int:scenario_id>/briefing/reader.svg")
@allow.scenario_supervisor
def chart(scenario_id: int) -> Response:
    with db.read() as conn:
        orders = compare_orders(conn, viewed(conn, scenario_id))
    order = orders.arrival if request.args.get("order") == "arrival" else orders.briefing
    return svg_response(reader_chart(orders, order))
