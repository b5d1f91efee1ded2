"""Hypotheses and their priors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Conflict, Invalid, NotFound
from pipserver.inference.posterior import log_odds
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import MOST_HYPOTHESES, Hypothesis, Setup
from pipserver.ledger.terms import read_terms
from pipserver.notation.display import percent
from pipserver.notation.names import appearance, clean_name, clean_reason, clean_text
from pipserver.scenarios.changing import at_once
from pipserver.scenarios.faults import Faults


def clean_prior(prior: float, field: str) -> float:
    if prior == 0:
        raise Invalid({field: "A prior of zero could never be overturned by evidence. Give a small weight instead."})
    if not 1e-30 <= prior <= 1e30:
        raise Invalid({field: "A prior is a positive weight, from 1e-30 to 1e30."})
    return float(prior)


def clean_hypothesis(hypothesis: Hypothesis, others: Sequence[Hypothesis], prefix: str = "") -> Hypothesis:
    name = clean_name(hypothesis.name, f"{prefix}name")
    if any(appearance(other.name) == appearance(name) for other in others):
        raise Invalid({f"{prefix}name": f"There is already a hypothesis called “{name}”."})
    prior = clean_prior(hypothesis.prior, f"{prefix}prior")
    return Hypothesis(name, prior, clean_text(hypothesis.description, f"{prefix}description"), hypothesis.status)


def clean_hypotheses(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    if not 2 <= len(hypotheses) <= MOST_HYPOTHESES:
        raise Invalid({"hypotheses": f"Give from 2 to {MOST_HYPOTHESES} hypotheses."})
    cleaned: list[Hypothesis] = []
    faults = Faults()
    for place, hypothesis in enumerate(hypotheses):
        with faults.under():
            cleaned.append(clean_hypothesis(hypothesis, cleaned, f"hypotheses.{place}."))
    faults.refuse()
    return cleaned


def live_names(setup: Setup) -> list[str]:
    """Of the hypotheses that count, and those that are waiting to."""
    return [setup.hypotheses[number].name for number in setup.numbers("active", "proposed")]


def describe_priors(setup: Setup) -> str:
    priors = zip(setup.names, log_odds(setup.log_prior), strict=True)
    return ", ".join(f"{percent(prior)} for “{name}”" for name, prior in priors)


def with_priors(setup: Setup, priors: Mapping[int, float]) -> Setup:
    for number, prior in priors.items():
        setup = _changed(setup, number, prior=clean_prior(prior, f"priors.{number}"))
    return setup


def prepare_priors(
    conn: Connection, actor: Actor, scenario_id: int, priors: Mapping[int, float], reason: str
) -> Prepared:
    """`priors` are weights by hypothesis number. Those left out keep theirs."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    setup = with_priors(scenario.setup, priors)
    if setup == scenario.setup:
        return Prepared.nothing(scenario)
    act = Act(actor, Event.PRIORS, f"Set the priors to {describe_priors(setup)}.", clean_reason(reason))
    return prepare(conn, scenario, Change(act, setup))


def reword_hypothesis(
    tx: Connection, actor: Actor, scenario_id: int, number: int, name: str, description: str, reason: str
) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    old = numbered(scenario.setup, number)
    others = [other for other in scenario.setup.hypotheses if other is not old]
    new = clean_hypothesis(replace(old, name=name, description=description), others)
    if new == old:
        return scenario
    summary = f"Reworded the hypothesis “{old.name}”" + (f" as “{new.name}”." if new.name != old.name else ".")
    setup = _changed(scenario.setup, number, name=new.name, description=new.description)
    return record(tx, scenario, Act(actor, Event.HYPOTHESIS_REWORDED, summary, clean_reason(reason)), setup)


def prepare_proposal(conn: Connection, actor: Actor, scenario_id: int, hypothesis: Hypothesis, reason: str) -> Prepared:
    """It counts once every counted datum has ratios for it. Naming a retired hypothesis brings it back."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    hypotheses = list(scenario.setup.hypotheses)
    new = clean_hypothesis(replace(hypothesis, status="proposed"), [h for h in hypotheses if h.status != "retired"])
    if (retired := scenario.setup.find_hypothesis(new.name)) is not None:
        hypotheses[retired] = new
    elif len(hypotheses) < MOST_HYPOTHESES:
        hypotheses.append(new)
    else:
        raise Conflict(f"A scenario can have {MOST_HYPOTHESES} hypotheses, counting retired ones.")
    setup = scenario.setup.but(hypotheses=hypotheses)
    prior = priors_once_admitted(setup)[hypotheses.index(new)]
    summary = f"Proposed the hypothesis “{new.name}”, with a prior of {percent(prior)}."
    act = Act(actor, Event.HYPOTHESIS_PROPOSED, summary, clean_reason(reason))
    return prepare(conn, scenario, Change(act, setup, touches="all"))


def priors_once_admitted(setup: Setup) -> dict[int, float]:
    """Prior log odds by hypothesis number, with the proposed ones counted."""
    numbers = setup.numbers("active", "proposed")
    return dict(zip(numbers, log_odds(np.log([setup.hypotheses[n].prior for n in numbers])).tolist(), strict=True))


def uncovered_data(conn: Connection, scenario: Scenario) -> list[int]:
    """The counted data that the proposed hypotheses are waiting for."""
    return np.flatnonzero(read_terms(conn, scenario)["uncovered"]).tolist() if scenario.totals.uncovered else []


def prepare_retirement(conn: Connection, actor: Actor, scenario_id: int, number: int, reason: str) -> Prepared:
    scenario = load_as_supervisor(conn, actor, scenario_id)
    hypothesis = numbered(scenario.setup, number)
    if hypothesis.status == "retired":
        return Prepared.nothing(scenario)
    setup = _changed(scenario.setup, number, status="retired")
    if len(setup.active) < 2:
        raise Conflict("A scenario needs two hypotheses. If only one is left, resolve the scenario instead.")
    act = Act(actor, Event.HYPOTHESIS_RETIRED, f"Retired the hypothesis “{hypothesis.name}”.", clean_reason(reason))
    return prepare(conn, scenario, Change(act, setup, touches="all"))


def numbered(setup: Setup, number: int) -> Hypothesis:
    if not 0 <= number < len(setup.hypotheses):
        raise NotFound("This scenario has no such hypothesis.")
    return setup.hypotheses[number]


def _changed(setup: Setup, number: int, **changes: Any) -> Setup:
    hypotheses = list(setup.hypotheses)
    hypotheses[number] = replace(numbered(setup, number), **changes)
    return setup.but(hypotheses=hypotheses)


set_priors = at_once(prepare_priors)
propose_hypothesis = at_once(prepare_proposal)
retire_hypothesis = at_once(prepare_retirement)
