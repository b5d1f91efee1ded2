"""What a supervisor's change would do to the posteriors, once the refit that follows it has run. Nothing is stored."""

from collections.abc import Collection

from sqlalchemy import Connection

from pipserver.accounts.actors import OPERATOR, SERVER
from pipserver.challenge.foresight import refitted
from pipserver.fitting.adopting import prepare_refit
from pipserver.fitting.pins import prepare_pins
from pipserver.fitting.proposals import read_relatives
from pipserver.inference.panel import Pins
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, Touches, prepare
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.scenarios.exclusions import Subject
from pipserver.scenarios.groups import dissolving, grouping


def after_its_refit(conn: Connection, prepared: Prepared) -> Scenario:
    """It takes one fit of the related scenarios, so a view that calls it should be marked as heavy."""
    if not prepared.postings or prepared.after.setup.status != "open":
        return prepared.after
    rows = [row for change in prepared.changes for row in change.estimates]
    return refitted(prepared.after, read_relatives(conn, prepared.before), rows)


def with_setup(conn: Connection, scenario: Scenario, setup: Setup, touches: Touches = ()) -> Scenario:
    change = Change(Act(SERVER, Event.DESCRIBED, "What if?"), setup, touches=touches)
    return after_its_refit(conn, prepare(conn, scenario, change, supposing=scenario.setup.status != "open"))


def with_exclusion_reversed(conn: Connection, scenario: Scenario, subject: Subject) -> Scenario:
    """With the subject excluded, or if it already is, restored."""
    reason = "What if?" if subject.why_excluded(scenario.setup) is None else None
    return with_setup(conn, scenario, subject.marked(scenario.setup, reason), subject.touches)


def with_group(conn: Connection, scenario: Scenario, label: str, data: Collection[int]) -> Scenario:
    return with_setup(conn, scenario, *grouping(conn, scenario, label, data))


def without_group(conn: Connection, scenario: Scenario, label: str) -> Scenario:
    return with_setup(conn, scenario, *dissolving(scenario.setup, label))


def with_latest_fit(conn: Connection, scenario: Scenario) -> Scenario:
    return prepare_refit(conn, OPERATOR, scenario.id).preview


def with_pins(conn: Connection, scenario: Scenario, pins: Pins) -> Scenario:
    return prepare_pins(conn, OPERATOR, scenario.id, pins, "What if?").preview
