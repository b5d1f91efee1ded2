"""A discussion round: the members see each other's numbers and notes, and what they say next is a revision."""

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.tables.ledger import entries
from pipserver.errors import Forbidden
from pipserver.estimates.sightings import saw_discussion
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import EstimateRow, read_datum, read_estimates
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.names import clean_text


def set_discussion(tx: Connection, actor: Actor, scenario_id: int, on: bool, reason: str = "") -> Scenario:
    """Opens or ends a round. One that is still open at sign-off can be ended afterwards."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if on == scenario.setup.discussion:
        return scenario
    if on:
        scenario.must_be_open()
    else:
        # Numbers are also read out in meetings, so everyone counts as having seen them.
        saw_discussion(tx, scenario.setup.members, scenario)
    summary = "Opened a discussion round: members see each other's estimates." if on else "Ended the discussion round."
    act = Act(actor, Event.DISCUSSION, summary, clean_text(reason, "reason"))
    return record(tx, scenario, act, scenario.setup.but(discussion=on))


def reason_for_round(conn: Connection, scenario: Scenario) -> str:
    """What the supervisor wrote for the analysts on opening the present round. Empty if none is open."""
    if not scenario.setup.discussion:
        return ""
    rounds = select(entries.c.reason).filter_by(scenario_id=scenario.id, event=Event.DISCUSSION.value)
    return conn.scalar(rounds.where(entries.c.seq <= scenario.head).order_by(entries.c.seq.desc()).limit(1)) or ""


def on_the_table(conn: Connection, scenario: Scenario, datum: int) -> list[EstimateRow]:
    """The estimates of a datum that count. A known answer stays hidden."""
    if not scenario.setup.discussion:
        raise Forbidden("Other people's estimates are shown only during a discussion round.")
    read_datum(conn, scenario, datum)
    rows = read_estimates(conn, scenario, [datum])
    standing = gather([Part(scenario.setup, rows, [datum])]).standing
    return [row for row, stands in zip(rows, standing, strict=True) if row.analyst and stands == Standing.COUNTED]
