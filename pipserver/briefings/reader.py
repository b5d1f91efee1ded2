"""The decision maker's profile: the risks that they accept, and how much their first impressions weigh."""

import msgspec
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid
from pipserver.inference.briefing import sequential
from pipserver.inference.briefing.selection import CONCLUSIVE_ODDS
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Reader, Setup

ASSUMED_READER = sequential.Reader(false_alarm=0.05, miss=0.05)


def reader_of(setup: Setup) -> sequential.Reader | None:
    return sequential.Reader(**msgspec.structs.asdict(setup.reader)) if setup.reader else None


def odds_to_decide(setup: Setup) -> float:
    """For a hypothesis without a decision: by the reader's risk, or else what the briefing's verdict takes."""
    return (1 - setup.reader.false_alarm) / setup.reader.false_alarm if setup.reader else CONCLUSIVE_ODDS


def describe_risks(reader: Reader | sequential.Reader) -> str:
    return f"a {100 * reader.false_alarm:.6g}% risk of a false alarm and a {100 * reader.miss:.6g}% risk of a miss"


def set_reader(tx: Connection, actor: Actor, scenario_id: int, reader: Reader | None) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if reader == scenario.setup.reader:
        return scenario
    summary = "Cleared the reader's profile."
    if reader:
        risks = {"false_alarm": reader.false_alarm, "miss": reader.miss}
        faults = {
            name: "Give a risk from 0.0001% to under 50%." for name, risk in risks.items() if not 1e-6 <= risk < 0.5
        }
        if not 0 < reader.primacy <= 1:
            faults["primacy"] = "Give a weight above 0 and at most 1."
        if faults:
            raise Invalid(faults)
        summary = f"Set the reader's profile to {describe_risks(reader)}, with primacy {reader.primacy:g}."
    return record(tx, scenario, Act(actor, Event.READER, summary), scenario.setup.but(reader=reader))
