"""Choosing the data that another is judged given."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Refusal
from pipserver.ledger.rows import read_data, read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.lists import quoted_list
from pipserver.scenarios.data import data_named
from pipserver.scenarios.given import doubts_about_given, set_given
from pipserver.scenarios.relating import MOST_GIVEN
from pipserver.web import actor, allow, db
from pipserver.web.editing import done, locked, must_be_as_seen
from pipserver.web.forms import ReasonForm, Several, Text, show_again

blueprint = Blueprint("given", __name__, url_prefix="/scenarios/<int:scenario_id>/data/<int:datum>/given")

MOST_LISTED = 100  # other data to tick. In a larger scenario they are named instead


class GivenForm(ReasonForm):
    ticked = Several(data_key="given")  # names
    named = Text()  # one a line


@blueprint.get("")
@allow.scenario_supervisor
def edit(scenario_id: int, datum: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        setup, row, given = scenario.setup, read_datum(conn, scenario, datum), _names_given(conn, scenario, datum)
        doubt = doubts_about_given(conn, scenario).get(datum)
        all_listed = setup.size <= MOST_LISTED
        others = [
            other.name
            for number, other in (read_data(conn, scenario) if all_listed else {}).items()
            if number != datum and not setup.is_withdrawn(number) and number not in setup.excluded_data
        ]
    return render_template(
        "setup/given.html",
        scenario=scenario,
        datum=row,
        given=given,
        choices=[(name, name) for name in dict.fromkeys(given + others)],
        all_listed=all_listed,
        doubt=doubt,
    )


@blueprint.post("")
@allow.scenario_supervisor
def save(scenario_id: int, datum: int) -> ResponseReturnValue:
    def describe(scenario: Scenario) -> str:
        names = _names_given(tx, scenario, datum)
        return f"It is now judged given {quoted_list(names)}." if names else "It is now judged by itself."

    try:
        form = GivenForm.read()
        with locked(scenario_id) as tx:
            before = must_be_as_seen(tx, scenario_id, describe)
            given = data_named(tx, before, [*form.ticked, *form.named.splitlines()], "given", MOST_GIVEN)
            after = set_given(tx, actor, scenario_id, datum, given, form.reason)
    except Refusal as refusal:
        return show_again(refusal, edit, scenario_id, datum)
    return done(before, after, "Saved what it is judged given.", "groups.index")


def _names_given(conn: Connection, scenario: Scenario, datum: int) -> list[str]:
    return [row.name for row in read_data(conn, scenario, scenario.setup.given.get(datum, [])).values()]
