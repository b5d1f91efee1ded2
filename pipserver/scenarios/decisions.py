"""The odds at which somebody would act."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Decision, Setup
from pipserver.notation.display import odds, percent
from pipserver.notation.names import clean_text
from pipserver.notation.ratios import is_chance, parse_number, parse_probability, parse_ratio

MOST_DECISIONS = 50


def parse_threshold(text: str) -> float:
    """Odds such as `80` or `80:1`, or a probability such as `95%` or `19 in 20`."""
    if not is_chance(text):
        ln = parse_ratio(text)
        with suppress(ValueError):  # a plain number keeps all its digits
            return parse_number(text)
        return float(f"{math.exp(ln):.12g}")
    chance = parse_number(text) if "%" in text else parse_probability(text)
    if not 0 < chance < 1:
        raise ValueError("Give a probability above 0% and below 100%.")
    return float(f"{chance / (1 - chance):.12g}")


def parse_typed_threshold(text: str) -> float:
    """As `parse_threshold`, for a person at a form, to whom `0.95` or `9/10` is as likely to mean a probability."""
    threshold = parse_threshold(text)
    if threshold <= 1 and not is_chance(text) and not re.search(r"[:∶]|to|db|ln|log", text.lower()):
        if threshold == 1:
            raise ValueError("Write 50% or 1:1 for even odds.")
        raise ValueError(
            f"“{text.strip()}” could be a probability or odds. "
            f"Write {100 * threshold:.6g}% for the probability, or {threshold:.6g}:1 for the odds."
        )
    return threshold


def describe_threshold(threshold: float) -> str:
    return f"odds of {odds(math.log(threshold))}, or {percent(math.log(threshold))}"


def clean_decisions(setup: Setup, decisions: Sequence[Decision]) -> list[Decision]:
    if len(decisions) > MOST_DECISIONS:
        raise Invalid({"decisions": f"A scenario can have {MOST_DECISIONS} decisions."})
    cleaned = []
    for decision in decisions:
        if not 0 <= decision.hypothesis < len(setup.hypotheses):
            raise Invalid({"hypothesis": "Choose one of this scenario's hypotheses."})
        if not 1e-30 <= decision.odds <= 1e30:
            raise Invalid({"odds": "Give odds from 1e-30 to 1e30, such as 80 for 80:1."})
        if not (action := clean_text(decision.action, "action")):
            raise Invalid({"action": "Say what would be done."})
        cleaned.append(Decision(decision.hypothesis, float(decision.odds), action))
    return list(dict.fromkeys(cleaned))


def describe_decision(setup: Setup, decision: Decision) -> str:
    return f"“{decision.action}” at {odds(math.log(decision.odds))} on “{setup.hypotheses[decision.hypothesis].name}”"


def set_decisions(
    tx: Connection, actor: Actor, scenario_id: int, decisions: Sequence[Decision], reason: str = ""
) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup = scenario.setup
    old, new = setup.decisions, clean_decisions(setup, decisions)
    changes = [f"Set the decision {describe_decision(setup, decision)}." for decision in new if decision not in old]
    changes += [
        f"Dropped the decision {describe_decision(setup, decision)}." for decision in old if decision not in new
    ]
    if not changes:
        return scenario
    act = Act(actor, Event.DECISIONS, " ".join(changes), clean_text(reason, "reason"))
    return record(tx, scenario, act, setup.but(decisions=new))
