"""The scenarios that an import goes into: which they are, whether it may, and what becomes of each."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor, Role
from pipserver.db.tables.ledger import entries, scenarios
from pipserver.errors import Forbidden, Invalid
from pipserver.estimates.ratios import in_words, intervals_of
from pipserver.estimates.rules import Situation
from pipserver.estimates.sightings import Sightings, read_sightings
from pipserver.imports.columns import Column, Indices, group
from pipserver.imports.messages import quoted
from pipserver.imports.planning.footprint import Footprint, Spans, Statement, changed_settings, in_spans
from pipserver.imports.submission import Submission
from pipserver.ledger.events import Event
from pipserver.ledger.indicators import Catalogue
from pipserver.ledger.renamings import Sitting
from pipserver.ledger.rows import EstimateRow
from pipserver.ledger.scenario import BLANK, Scenario, load_all
from pipserver.ledger.setup import Setup, ranges
from pipserver.ledger.staging import chunks
from pipserver.notation.names import name_key
from pipserver.scenarios.defining import founders

TO_AMEND = "Use the option --amend to change it."


class Replacement(NamedTuple):
    """A stored estimate or known answer that the import would correct or revise."""

    setup: Setup
    datum: str
    old: EstimateRow
    new: EstimateRow
    shows_old: bool  # not to an analyst, since it would spoil any repeat

    @property
    def was(self) -> str | None:
        return self._in_words(self.old, self.new) if self.shows_old else None

    @property
    def now(self) -> str:
        return self._in_words(self.new, self.old)

    @property
    def sentence(self) -> str:
        what = f"{self.old.analyst}'s estimate {self.old.repeat}" if self.old.analyst else "The known ratio"
        was = f"was {self.was}, and " if self.shows_old else ""
        return f"{what} of {quoted(self.datum)} {was}becomes {self.now}."

    def as_json(self) -> dict[str, Any]:
        whose = {"datum": self.datum, "analyst": self.old.analyst, "repeat": self.old.repeat}
        return whose | {"was": self.was, "now": self.now}

    def _in_words(self, row: EstimateRow, other: EstimateRow) -> str:
        """The ratios of `row` that `other` does not share, or else all; and its note if that differs."""
        own, shared = (dict(zip(one.unpacked(), intervals_of(one), strict=True)) for one in (row, other))
        differing = {ratio: ends for ratio, ends in own.items() if (ratio, ends) not in shared.items()} or own
        words = in_words(self.setup, list(differing), list(differing.values()))
        return f"{words}, with the note {quoted(row.note)}" if row.note and row.note != other.note else words


@dataclass
class Target:
    """One scenario, and what the import would bring to it."""

    before: Scenario  # BLANK for a new one
    setup: Setup
    supervised: bool  # otherwise the importer is one of its analysts, who may bring only their own estimates
    sightings: Sightings
    has_hypotheses: bool  # otherwise the import gives it its own

    # What is to be stored.
    data: Sequence[tuple[Any, ...]] = ()
    estimates: list[tuple[Any, ...]] = field(default_factory=list)
    catalogue: Catalogue | None = None  # that the setup cites, if the files speak of indicators or findings
    known: list[EstimateRow] = field(default_factory=list)  # the findings' ratios, until they join the estimates

    # What the summary tells.
    tally: Counter[str] = field(default_factory=Counter)
    changes: list[str] = field(default_factory=list)  # what a document changes in the setup, in words
    judgments: list[str] = field(default_factory=list)  # and apart, what gets an entry of its own, such as priors
    replacements: list[Replacement] = field(default_factory=list)

    # What the files say that is stored already. See `Footprint`.
    stored_analysts: set[str | None] = field(default_factory=set)
    named_data: Spans = field(default_factory=list)
    identical: list[Sitting] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    stated: set[str] = field(default_factory=set)
    details: dict[str, Any] = field(default_factory=dict)  # the footprint, for the trail entry

    @property
    def is_new(self) -> bool:
        return self.before is BLANK

    @property
    def batch(self) -> int:
        return self.before.setup.imports + 1

    @property
    def is_changed(self) -> bool:
        """Whether the import is recorded in this scenario."""
        return bool(self.data or self.estimates or self.tally["confirmed"]) or self.setup != self.before.setup

    def in_a_file(self, situation: Situation) -> Situation:
        """Analysts who import their own sittings have them side by side in their files."""
        if situation.has_other_sittings and not self.supervised:
            return situation._replace(knows_own_answer=True)
        return situation

    def footprint(self, readings: Sequence[str], amend: bool) -> Footprint:
        before = self.before.setup if self.has_hypotheses else self.before.setup.but(hypotheses=[])
        return Footprint(
            readings=list(readings),
            amending=amend,
            named_data=self.named_data,
            identical=in_spans(self.identical),
            statements=self.statements,
            changed=changed_settings(before, self.setup),
            stated=sorted(self.stated),
        )


def find_targets(conn: Connection, actor: Actor, submission: Submission) -> tuple[dict[str, Target], Indices]:
    """The targets by the key of their names, and each row's place among them."""
    declared = Column.of([document.name for document in submission.documents])
    names = Column.joined([declared, submission.rows.scenario])
    keys = names.by_name()
    places, first = group(keys.codes)
    spelt = dict(zip(keys.take(first).tolist(), names.take(first).tolist(), strict=True))
    stored = scenarios_meant(conn, actor, spelt.keys())
    lately = read_sightings(conn, actor.name)
    targets = {key: _target(conn, actor, name, stored.get(key), lately) for key, name in spelt.items()}
    taken: dict[int, str] = {}
    for key, scenario in stored.items():
        if (other := taken.setdefault(scenario.id, key)) != key:
            both = f"{quoted(spelt[other])} and {quoted(spelt[key])} are one scenario, which was renamed."
            raise Invalid({"scenario": f"{both} Use one of the names."})
        if key != name_key(scenario.name):
            submission.messages.notice(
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


def _target(conn: Connection, actor: Actor, name: str, stored: Scenario | None, lately: dict[int, Any]) -> Target:
    if stored and may_see(actor, stored):
        if stored.is_read_by(actor) and not stored.is_supervised_by(actor):
            raise Forbidden(f"As a reader of {quoted(name)} you cannot import into it.")
        supervised, sightings = stored.is_supervised_by(actor), Sightings(stored.setup.discussion, lately[stored.id])
        return Target(stored, stored.setup, supervised, sightings, not (supervised and is_emptied(conn, stored)))
    if actor.role is Role.ANALYST:
        raise Forbidden(f"You are not a member of any scenario called {quoted(name)}.")
    if stored:
        raise Forbidden(f"The name {quoted(name)} is taken by a scenario that you do not supervise. Choose another.")
    return Target(
        BLANK,
        Setup(name, members=founders(actor)),
        supervised=True,
        sightings=Sightings(False, {}),
        has_hypotheses=False,
    )


def is_emptied(conn: Connection, scenario: Scenario) -> bool:
    """Whether imports made it, all of them were withdrawn, and nobody has added data or worked on its hypotheses.

    Without those imports it would not exist, so the next one names its hypotheses afresh.
    """
    setup = scenario.setup
    if setup.playbook:  # its hypotheses are its playbook's
        return False
    if not 0 < setup.imports == len(setup.withdrawn_imports) or setup.withdrawn_data != ranges(range(setup.size)):
        return False
    by_hand = [
        Event.CREATED,
        Event.PRIORS,
        Event.HYPOTHESIS_REWORDED,
        Event.HYPOTHESIS_PROPOSED,
        Event.HYPOTHESIS_RETIRED,
    ]
    query = select(entries.c.seq).where(entries.c.scenario_id == scenario.id, entries.c.event.in_(by_hand))
    return conn.scalar(query) is None


def spans(places: Indices, size: int) -> list[slice]:
    """Where each target's items lie, once they are sorted by target."""
    stops = np.cumsum(np.bincount(places, minlength=size)).tolist()
    return list(map(slice, [0, *stops], stops))


def tally(targets: list[Target], what: str, places: Indices) -> None:
    counts = np.bincount(places)
    for place in np.flatnonzero(counts).tolist():
        targets[place].tally[what] += int(counts[place])
