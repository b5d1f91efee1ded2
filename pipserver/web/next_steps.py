"""What to collect next."""

from typing import get_args

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.http import heavy
from pipserver.indicators.next_steps import Order, next_steps
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.queue.planning import assign
from pipserver.results.result import standing
from pipserver.web import actor, allow, db
from pipserver.web.forms import Form, Text, WholeNumber, show_again
from pipserver.web.paging import CARDS, Page

blueprint = Blueprint("next_steps", __name__, url_prefix="/scenarios/<int:scenario_id>/next")


class AskForm(Form):
    analyst = Text()
    datum = WholeNumber()


@blueprint.get("")
@allow.scenario_supervisor
@heavy("Ranking what is left")
def index(scenario_id: int) -> str:
    """`?by=` is the order."""
    order: Order = next((one for one in get_args(Order) if one == request.args.get("by")), "bits")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        ahead = next_steps(conn, scenario, order)
    return render_template(
        "indicators/next.html",
        scenario=scenario,
        ahead=ahead,
        odds=standing(scenario),
        order=order,
        page=Page.requested(CARDS),
    )


@blueprint.post("")
@allow.scenario_supervisor
def ask(scenario_id: int) -> ResponseReturnValue:
    try:
        form = AskForm.read()
        with db.write() as tx:
            datum = read_datum(tx, load_as_supervisor(tx, actor, scenario_id), form.datum)
            assign(tx, actor, scenario_id, form.analyst, [datum.name])
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    flash(f"Asked {form.analyst} to judge “{datum.name}”. It now comes first in their queue.")
    return redirect(url_for(".index", scenario_id=scenario_id, by=request.args.get("by")))
