"""An analyst's own estimates."""

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.estimates.sightings import saw_own_answer
from pipserver.ledger.renamings import taken_up
from pipserver.ledger.rows import EstimateRow, read_datum, read_estimates
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.ledger.withdrawals import not_withdrawn


def own_rows(conn: Connection, scenario: Scenario, name: str, datum: int) -> list[EstimateRow]:
    """This analyst's rows on a datum, for the server's own use. To show them, use `look_at_own`."""
    rows = read_estimates(conn, scenario, [datum])
    if scenario.setup.renamings_due:  # it was closed under a former name of theirs
        rows = list(map(EstimateRow._make, taken_up(scenario.setup, rows)[1]))
    return [row for row in not_withdrawn(scenario.setup, rows) if row.analyst == name]


def look_at_own(tx: Connection, actor: Actor, scenario_id: int, datum: int) -> list[EstimateRow]:
    """The rows to show to their author, who then cannot repeat this datum blind for some days."""
    scenario = load_as_member(tx, actor, scenario_id)
    read_datum(tx, scenario, datum)
    if rows := own_rows(tx, scenario, actor.name, datum):
        saw_own_answer(tx, actor.name, scenario, datum)
    return rows
