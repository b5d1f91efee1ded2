"""The scenarios that an import goes into: which they are, whether it may, and what becomes of each."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor, Role
from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Forbidden, Invalid
from pipserver.estimates.sightings import Sightings
from pipserver.imports.columns import Column, Indices, group
from pipserver.imports.findings import quoted
from pipserver.imports.submission import Submission
from pipserver.ledger.scenario import BLANK, Scenario, load_all
from pipserver.ledger.setup import Setup
from pipserver.ledger.staging import chunks
from pipserver.notation.names import name_key
from pipserver.scenarios.defining import founders


@dataclass
class Target:
    before: Scenario  # BLANK for a new one
    setup: Setup
    supervised: bool  # otherwise the importer is one of its analysts, who may bring only their own estimates
    data: Sequence[tuple[Any, ...]] = ()
    estimates: list[tuple[Any, ...]] = field(default_factory=list)
    stored_analysts: set[str | None] = field(default_factory=set)
    tally: Counter[str] = field(default_factory=Counter)
    changes: list[str] = field(default_factory=list)  # what a document changes in the setup, in words
    judgments: list[str] = field(default_factory=list)  # and apart, what gets an entry of its own: priors and pins
    sightings: Sightings | None = None  # None if nothing was seen that bears on the import

    @property
    def is_new(self) -> bool:
        return self.before is BLANK

    @property
    def batch(self) -> int:
        return self.before.setup.imports + 1


def find_targets(conn: Connection, actor: Actor, submission: Submission) -> tuple[dict[str, Target], Indices]:
    """The targets by the key of their names, and each row's place among them."""
    declared = Column.of([document.name for document in submission.documents])
    names = Column.joined([declared, submission.rows.scenario])
    keys = names.by_name()
    places, first = group(keys.codes)
    spelt = dict(zip(keys.take(first).tolist(), names.take(first).tolist(), strict=True))
    stored = scenarios_meant(conn, actor, spelt.keys())
    targets = {key: _target(actor, name, stored.get(key)) for key, name in spelt.items()}
    taken: dict[int, str] = {}
    for key, scenario in stored.items():
        if (other := taken.setdefault(scenario.id, key)) != key:
            both = f"{quoted(spelt[other])} and {quoted(spelt[key])} are one scenario, which was renamed."
            raise Invalid({"scenario": f"{both} Use one of the names."})
        if key != name_key(scenario.name):
            submission.findings.notice(
                f"{quoted(spelt[key])} is now called {quoted(scenario.name)}, and its rows go there. "
                "To start another scenario under the old name, create it first."
            )
    return targets, places[len(declared) :]


def scenarios_meant(conn: Connection, actor: Actor, keys: Collection[str]) -> dict[str, Scenario]:
    """By the key of a present name, or else of a former one, so that an old file makes no second scenario."""
    found = {
        name_key(scenario.name): scenario
        for some in chunks(list(keys), 5_000)
        for scenario in load_all(conn, scenarios.c.key.in_(some))
    }
    if len(found) == len(keys):
        return found
    renamed = load_all(conn, scenarios.c.setup.contains('"former_names":', autoescape=True))
    formerly = {name_key(name): one for one in renamed if may_see(actor, one) for name in one.setup.former_names}
    return {key: scenario for key, scenario in formerly.items() if key in keys} | found


def may_see(actor: Actor, scenario: Scenario) -> bool:
    return scenario.is_supervised_by(actor) or actor.name in scenario.setup.members


def _target(actor: Actor, name: str, stored: Scenario | None) -> Target:
    if stored and may_see(actor, stored):
        return Target(stored, stored.setup, stored.is_supervised_by(actor))
    if actor.role is Role.ANALYST:
        raise Forbidden(f"You are not a member of any scenario called {quoted(name)}.")
    if stored:
        raise Forbidden(f"The name {quoted(name)} is taken by a scenario that you do not supervise. Choose another.")
    return Target(BLANK, Setup(name, members=founders(actor)), supervised=True)


def spans(places: Indices, size: int) -> list[slice]:
    """Where each target's items lie, once they are sorted by target."""
    stops = np.cumsum(np.bincount(places, minlength=size)).tolist()
    return list(map(slice, [0, *stops], stops))


def tally(targets: list[Target], what: str, places: Indices) -> None:
    counts = np.bincount(places)
    for place in np.flatnonzero(counts).tolist():
        targets[place].tally[what] += int(counts[place])
