"""What an import did, or would do."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from pipserver.imports.findings import listed
from pipserver.imports.planning.targets import Target
from pipserver.inference.posterior import log_odds, log_posterior
from pipserver.ledger.scenario import BLANK, Scenario
from pipserver.ledger.totals import Totals
from pipserver.notation.display import count
from pipserver.results.result import probability
from pipserver.scenarios.hypotheses import describe_priors

# What is counted, and what one and several of each are called.
COUNTS = {
    "data": ("datum", "data"),
    "estimates": ("estimate", "estimates"),
    "repeats": ("repeat", "repeats"),
    "corrections": ("correction", "corrections"),
    "completions": ("completed estimate", "completed estimates"),
    "known": ("known ratio", "known ratios"),
    "reworded": ("rewording", "rewordings"),
    "members": ("member", "members"),
    "incomplete": ("incomplete estimate", "incomplete estimates"),
    "skipped": ("estimate", "estimates"),
}
_ADDED = ("data", "estimates", "corrections", "completions", "known", "reworded", "members")


class Move(NamedTuple):
    """One hypothesis's log odds. Before a new scenario's first import they are its prior's."""

    name: str
    naive_before: float
    naive: float
    adjusted_before: float
    adjusted: float


class Outcome(NamedTuple):
    before: Scenario  # BLANK for a new one
    after: Scenario
    counts: Mapping[str, int]
    changes: list[str]
    supervised: bool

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
        now = _log_odds(self.after)
        was = _log_odds(self.after._replace(totals=Totals.zero(len(now))) if self.created else self.before)
        pairs = ((name, was.get(name, odds), odds) for name, odds in now.items())
        return [Move(name, old[0], new[0], old[1], new[1]) for name, old, new in pairs]

    def as_json(self) -> dict[str, Any]:
        about = {"id": self.id, "scenario": self.scenario, "created": self.created, "changed": self.changed}
        counts = {what: self.counts.get(what, 0) for what in COUNTS}
        moves = [Move(move.name, *map(probability, move[1:]))._asdict() for move in self.moves]
        return about | {"counts": counts, "changes": self.changes, "hypotheses": moves}


class Summary(NamedTuple):
    id: int | None  # None if nothing was stored, or if scenarios moved in with imports of their own
    source: str
    dry_run: bool
    outcomes: list[Outcome]
    people: list[str]
    notices: list[str]

    @property
    def changed(self) -> bool:
        return any(outcome.changed for outcome in self.outcomes)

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
            where = f"{'the new scenario ' if new else ''}“{changed[0].scenario}”"
        else:
            where = count(len(changed), "scenario") + (
                f", {'all' if new == len(changed) else f'{new:,}'} new" if new else ""
            )
        if added := in_words(counts):
            return f"{'Would add' if self.dry_run else 'Added'} {added} to {where}.{skipped}"
        return f"{'Would set' if self.dry_run else 'Set'} up {where}.{skipped}"

    def as_json(self) -> dict[str, Any]:
        about = {"id": self.id, "dry_run": self.dry_run, "changed": self.changed, "summary": self.headline}
        found = {"counts": dict(self.counts), "new_analysts": self.people, "notices": self.notices}
        return about | found | {"scenarios": [outcome.as_json() for outcome in self.outcomes]}


def in_words(counts: Mapping[str, int]) -> str:
    """`3 data, 8 estimates (2 of them repeats) and 2 members`."""
    parts = {what: count(counts[what], *COUNTS[what]) for what in _ADDED if counts.get(what)}
    if counts.get("repeats"):
        parts["estimates"] += f" (including {count(counts['repeats'], 'repeat')})"
    *others, last = parts.values() or [""]
    return f"{', '.join(others)} and {last}" if others else last


def for_the_trail(target: Target, source: str) -> str:
    added = in_words(target.tally)
    sentences = [f"Imported {added} from {source}." if added else f"Imported {source}.", *target.changes]
    if target.is_new:
        sentences.insert(1, f"Created “{target.setup.name}” with priors of {describe_priors(target.setup)}.")
    return " ".join(sentences)


def _log_odds(scenario: Scenario) -> dict[str, list[float]]:
    """Naive and adjusted, for each hypothesis."""
    both = log_odds(log_posterior(scenario.setup.log_prior, scenario.totals.both))
    return dict(zip(scenario.setup.names, both.T.tolist(), strict=True))
