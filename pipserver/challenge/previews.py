"""What a supervisor's change would do to the posteriors. Nothing is stored."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Connection

from pipserver.accounts.actors import OPERATOR, SERVER
from pipserver.fitting.adopting import prepare_refit
from pipserver.fitting.pins import prepare_pins
from pipserver.inference.panel import Pins
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, prepare
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.scenarios.exclusions import Subject
from pipserver.scenarios.groups import dissolving, grouping


def with_setup(
    conn: Connection,
    scenario: Scenario,
    setup: Setup,
    touches: Collection[int] | Literal["all"] = (),
    *,
    admitting: bool = True,
) -> Scenario:
    """As `record` would leave it, under the fit in force. That admits a hypothesis which no longer has to wait."""
    change = Change(Act(SERVER, Event.DESCRIBED, "What if?"), setup, touches=touches)
    return prepare(conn, scenario, change, supposing=not admitting or scenario.setup.status != "open").preview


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
