"""What an import did, or would do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from pipserver.imports.messages import listed
from pipserver.imports.planning.targets import Replacement, Target
from pipserver.inference.posterior import log_odds
from pipserver.ledger.scenario import BLANK, Scenario
from pipserver.notation.display import count, percent
from pipserver.results.result import probability
from pipserver.scenarios.hypotheses import describe_priors

# What is counted, and what one and several of each are called.
COUNTS = {
    "data": ("datum", "data"),
    "estimates": ("estimate", "estimates"),
    "repeats": ("repeat", "repeats"),
    "corrections": ("correction", "corrections"),
    "completions": ("completed estimate", "completed estimates"),
    "notes": ("note", "notes"),
    "known": ("known ratio", "known ratios"),
    "indicators": ("indicator", "indicators"),
    "findings": ("finding", "findings"),
    "reworded": ("rewording", "rewordings"),
    "members": ("member", "members"),
    "incomplete": ("incomplete estimate", "incomplete estimates"),
    "skipped": ("estimate", "estimates"),
}
CASE_HEADINGS = ("Case", "Outcome", "Likeliest", "Adjusted", "Findings")
_ADDED = [what for what in COUNTS if what not in ("repeats", "incomplete", "skipped")]
_STAY = "With this import on record, they stay if the one that first brought them is withdrawn."


class Move(NamedTuple):
    """One hypothesis's log odds. Before a new scenario's first import they are its prior's."""

    name: str
    naive_before: float
    naive: float
    adjusted_before: float
    adjusted: float

    def as_json(self) -> dict[str, Any]:
        """In probabilities."""
        return Move(self.name, *map(probability, self[1:]))._asdict()


class Outcome(NamedTuple):
    """For one scenario."""

    before: Scenario  # BLANK for a new one
    after: Scenario
    counts: Mapping[str, int]
    changes: list[str]
    supervised: bool
    replacements: Sequence[Replacement] = ()

    @classmethod
    def of(cls, target: Target, after: Scenario) -> "Outcome":
        changes = target.judgments + target.changes
        return cls(target.before, after, target.tally, changes, target.supervised, target.replacements)

    @property
    def id(self) -> int | None:
        """None for a scenario that a dry run would create."""
        return self.after.id or None

    @property
    def scenario(self) -> str:
        return self.after.name

    @property
    def created(self) -> bool:
        return self.before is BLANK

    @property
    def changed(self) -> bool:
        return self.after is not self.before

    @property
    def added(self) -> str:
        return in_words(self.counts)

    @property
    def moves(self) -> list[Move]:
        """None for an analyst, who sees no posteriors."""
        if not self.supervised:
            return []
        from_nothing = self.created or (
            not self.before.totals.counted and self.before.setup.names != self.after.setup.names
        )
        return moves_between(BLANK if from_nothing else self.before, self.after)

    @property
    def is_new_case(self) -> bool:
        """Those of a playbook are so alike, and so many, that each is shown as one row."""
        return self.created and self.supervised and bool(self.after.setup.playbook)

    @property
    def as_case(self) -> tuple[str, str, str, str, str]:
        """Under `CASE_HEADINGS`."""
        setup, likeliest = self.after.setup, max(self.moves, key=attrgetter("adjusted"))
        figures = percent(likeliest.adjusted), f"{len(setup.findings):,}"
        return self.scenario, setup.outcome or "–", likeliest.name, *figures

    def as_json(self) -> dict[str, Any]:
        about = {"id": self.id, "scenario": self.scenario, "created": self.created, "changed": self.changed}
        return about | {
            "counts": {what: self.counts.get(what, 0) for what in COUNTS},
            "changes": self.changes,
            "replacements": [replacement.as_json() for replacement in self.replacements],
            "hypotheses": [move.as_json() for move in self.moves],
        }


class Summary(NamedTuple):
    id: int | None  # None if nothing was stored, or if scenarios moved in with imports of their own
    source: str
    dry_run: bool
    outcomes: list[Outcome]
    people: list[str]
    notices: list[str]
    fingerprint: str = ""  # of the plan
    tables: Sequence[Any] = ()  # how each table was understood

    @property
    def replacements(self) -> list[Replacement]:
        return [replacement for outcome in self.outcomes for replacement in outcome.replacements]

    @property
    def changed(self) -> bool:
        return any(outcome.changed for outcome in self.outcomes)

    @property
    def kind(self) -> str:
        """What to call the scenarios that it reaches."""
        return "case" if all(outcome.after.setup.playbook for outcome in self.outcomes) else "scenario"

    def new_cases(self, most: int) -> list[tuple[str, ...]]:
        """A table of those among the first `most` that it changes, with its headings. It is empty if there is none."""
        shown = [outcome for outcome in self.outcomes if outcome.changed][:most]
        rows = [outcome.as_case for outcome in shown if outcome.is_new_case]
        return [CASE_HEADINGS, *rows] if rows else []

    @property
    def counts(self) -> Counter[str]:
        return Counter({what: sum(outcome.counts.get(what, 0) for outcome in self.outcomes) for what in COUNTS})

    @property
    def remarks(self) -> list[str]:
        people = f"{count(len(self.people), 'new analyst')}, without a login: {listed(self.people)}."
        return [people, *self.notices] if self.people else self.notices

    @property
    def headline(self) -> str:
        counts = self.counts
        skipped = f" Already stored, and skipped: {count(counts['skipped'], 'estimate')}." if counts["skipped"] else ""
        if not self.changed:
            return f"Nothing {'would change' if self.dry_run else 'changed'}.{skipped}"
        changed = [outcome for outcome in self.outcomes if outcome.changed]
        new = sum(outcome.created for outcome in changed)
        if len(changed) == 1:
            where = f"{f'the new {self.kind} ' if new else ''}“{changed[0].scenario}”"
        else:
            where = count(len(changed), self.kind) + (
                f", {'all' if new == len(changed) else f'{new:,}'} new" if new else ""
            )
        if self.kind == "case":
            counts["outcomes"] = sum(one.after.setup.status == "resolved" != one.before.setup.status for one in changed)
        if added := in_words(counts):
            return f"{'Would add' if self.dry_run else 'Added'} {added} to {where}.{skipped}"
        if any(outcome.counts.get("confirmed") for outcome in changed):
            return f"Nothing is new in {where}.{skipped} {_STAY}"
        return f"{'Would set' if self.dry_run else 'Set'} up {where}.{skipped}"

    def as_json(self) -> dict[str, Any]:
        about = {"id": self.id, "dry_run": self.dry_run, "changed": self.changed, "summary": self.headline}
        found: dict[str, Any] = {"counts": dict(self.counts), "new_analysts": self.people, "notices": self.notices}
        found |= {"fingerprint": self.fingerprint, "tables": [table.as_json() for table in self.tables]}
        return about | found | {"scenarios": [outcome.as_json() for outcome in self.outcomes]}


def in_words(counts: Mapping[str, int]) -> str:
    """`3 data, 8 estimates (2 of them repeats) and 2 members`."""
    parts = {what: count(counts[what], *COUNTS[what]) for what in _ADDED if counts.get(what)}
    if counts.get("outcomes"):
        parts["outcomes"] = count(counts["outcomes"], "outcome")
    if counts.get("repeats"):
        parts["estimates"] += f" (including {count(counts['repeats'], 'repeat')})"
    *others, last = parts.values() or [""]
    return f"{', '.join(others)} and {last}" if others else last


def for_the_trail(target: Target, source: str) -> str:
    added = in_words(target.tally)
    sentences = [f"Imported {added} from {source}." if added else f"Imported {source}.", *target.changes]
    if target.tally["confirmed"]:
        sentences.append("It repeats rows of an earlier import, and has nothing new here.")
    if target.is_new and target.setup.playbook:
        return " ".join(sentences)  # its changes say what it starts from
    if target.is_new:
        sentences.insert(1, f"Created “{target.setup.name}” with priors of {describe_priors(target.setup)}.")
    elif not target.has_hypotheses:
        sentences.insert(1, f"Started afresh with priors of {describe_priors(target.setup)}.")
    return " ".join(sentences)


def moves_between(before: Scenario, after: Scenario) -> list[Move]:
    """For the hypotheses that count afterwards. From BLANK, they start at their priors."""
    priors = {name: [odds, odds] for name, odds in after.setup.by_name(log_odds(after.setup.log_prior)).items()}
    was, moves = priors if before is BLANK else _log_odds(before), []
    for name, (naive, adjusted) in _log_odds(after).items():
        naive_before, adjusted_before = was.get(name, (naive, adjusted))
        moves.append(Move(name, naive_before, naive, adjusted_before, adjusted))
    return moves


def _log_odds(scenario: Scenario) -> dict[str, list[float]]:
    """Naive and adjusted, for each hypothesis."""
    posterior = scenario.posterior()
    both = log_odds(np.array([posterior.naive, posterior.adjusted]))
    return dict(zip(scenario.setup.names, both.T.tolist(), strict=True))
