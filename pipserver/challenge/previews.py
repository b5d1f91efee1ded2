"""What a supervisor's change would do to the posteriors, once the refit that follows it has run. Nothing is stored."""

from sqlalchemy import Connection

from pipserver.challenge.foresight import refitted
from pipserver.fitting.proposals import read_relatives
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.scenario import Scenario


def after_its_refit(conn: Connection, prepared: Prepared) -> Scenario:
    """It takes one fit of the related scenarios, so a view that calls it should be marked as heavy."""
    if not prepared.postings or prepared.after.setup.status != "open":
        return prepared.after
    rows = [row for change in prepared.changes for row in change.estimates]
    return refitted(prepared.after, read_relatives(conn, prepared.before), rows)
