"""What a supervisor's change would do to the posteriors. Nothing is stored."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Connection

from pipserver.fitting.adopting import under_latest
from pipserver.fitting.pins import under_pins
from pipserver.fitting.proposals import Proposal
from pipserver.inference.panel import Pins
from pipserver.ledger.recording import once_admitted
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import read_some_terms, recompute, with_their_groups
from pipserver.ledger.totals import Totals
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
    changed = scenario._replace(setup=setup)
    if touches == "all":
        changed = changed._replace(totals=Totals.of(recompute(conn, changed)))
    elif numbers := with_their_groups(setup, touches):
        old, new = read_some_terms(conn, scenario, numbers), recompute(conn, changed, numbers)
        changed = changed._replace(totals=scenario.totals.replacing(old, new))
    if admitting and (admitted := once_admitted(changed)):
        return with_setup(conn, changed, admitted, "all")
    return changed


def with_exclusion_reversed(conn: Connection, scenario: Scenario, subject: Subject) -> Scenario:
    """With the subject excluded, or if it already is, restored."""
    reason = "What if?" if subject.why_excluded(scenario.setup) is None else None
    return with_setup(conn, scenario, subject.marked(scenario.setup, reason), subject.touches)


def with_group(conn: Connection, scenario: Scenario, label: str, data: Collection[int]) -> Scenario:
    return with_setup(conn, scenario, *grouping(conn, scenario, label, data))


def without_group(conn: Connection, scenario: Scenario, label: str) -> Scenario:
    return with_setup(conn, scenario, *dissolving(scenario.setup, label))


def with_latest_fit(conn: Connection, scenario: Scenario) -> Scenario:
    return _as_proposed(scenario, under_latest(conn, scenario))


def with_pins(conn: Connection, scenario: Scenario, pins: Pins) -> Scenario:
    return _as_proposed(scenario, under_pins(conn, scenario, pins))


def _as_proposed(scenario: Scenario, proposal: Proposal) -> Scenario:
    return scenario._replace(setup=proposal.setup, totals=Totals.of(proposal.terms))
