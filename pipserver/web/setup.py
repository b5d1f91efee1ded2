"""Creating a scenario, and the first page of its set-up: its wording, hypotheses and priors."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.estimates.known import known_but_uncovered
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import MOST_HYPOTHESES, Hypothesis
from pipserver.notation.names import clean_name
from pipserver.results.result import calls, standing
from pipserver.scenarios.defining import create_scenario, describe_scenario
from pipserver.scenarios.faults import Faults, fields_renamed
from pipserver.scenarios.hypotheses import clean_hypotheses, priors_once_admitted, uncovered_data
from pipserver.scenarios.priors import parse_priors
from pipserver.web import actor, allow, attempt, db
from pipserver.web.viewing import link

blueprint = Blueprint("setup", __name__)
blueprint.add_app_template_global(standing)
blueprint.add_app_template_global(calls, "decision_calls")

SHOWN_MISSING = 20


@blueprint.app_template_global()
def kept(name: str, default: object = "") -> object:
    """A field's value, which outlasts a look at the form's effect."""
    return request.form.get(name, default) if "preview" in request.form else default


def opened(scenario_id: int) -> Scenario:
    """The permission check, for a view that reads the form before it reaches a use case."""
    with db.read() as conn:
        return load_as_supervisor(conn, actor, scenario_id)


def done(before: Scenario, after: Scenario, message: str, endpoint: str) -> ResponseReturnValue:
    flash(*((message,) if after.head != before.head else ("Nothing has changed.", "info")))
    return redirect(link(endpoint, at=None))


@blueprint.route("/scenarios/new", methods=["GET", "POST"])
@allow.supervisor
def create() -> ResponseReturnValue:
    form = request.form
    rows = [row for row in range(MOST_HYPOTHESES) if any(_cell(row, part).strip() for part in ("name", "prior"))]
    if request.method == "POST":
        with attempt():
            hypotheses = _hypotheses(rows)
            with db.write() as tx:
                scenario = create_scenario(tx, actor, form.get("name", ""), hypotheses, form.get("description", ""))
            flash("Created the scenario.")
            return redirect(url_for(".index", scenario_id=scenario.id))
    return render_template("setup/create.html", most=MOST_HYPOTHESES, last_used=max(rows, default=0))


def _cell(row: int, part: str) -> str:
    return request.form.get(f"hypotheses.{row}.{part}", "")


def _hypotheses(rows: list[int]) -> list[Hypothesis]:
    """Checks the whole form at once. Blank rows are skipped, so a message must find its way back to its row."""
    faults = Faults()
    with faults.under():
        clean_name(request.form.get("name", ""))

    def on_its_row(field: str) -> str:
        parts = field.split(".")
        return f"hypotheses.{rows[int(parts[1])]}.{parts[2]}" if len(parts) == 3 else field

    with faults.under(), fields_renamed(on_its_row):
        clean_hypotheses([Hypothesis(_cell(row, "name")) for row in rows])
    with faults.under():
        priors = parse_priors({f"hypotheses.{row}.prior": _cell(row, "prior") for row in rows})
    faults.refuse()
    return [Hypothesis(_cell(row, "name"), prior) for row, prior in zip(rows, priors, strict=True)]


@blueprint.route("/scenarios/<int:scenario_id>/setup", methods=["GET", "POST"])
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    before, form = opened(scenario_id), request.form
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                after = describe_scenario(tx, actor, scenario_id, form.get("name", ""), form.get("description", ""))
            return done(before, after, "Saved the wording.", ".index")
    with db.read() as conn:
        known = known_but_uncovered(conn, before)
        missing = sorted(uncovered_data(conn, before), key=lambda number: number not in known)[:SHOWN_MISSING]
        data = read_data(conn, before, missing)
    priors = priors_once_admitted(before.setup)
    return render_template(
        "setup/index.html", scenario=before, priors=priors, missing=[data[number] for number in missing], known=known
    )
