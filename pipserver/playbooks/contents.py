"""What a playbook holds, and the ways to change that. Nothing here knows the database.

It is a scenario's setup without data or members, so all that works on a scenario's indicators works on a playbook's.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from pipserver.errors import Invalid, NotFound
from pipserver.indicators.changing import describe_changes, with_indicator, without_indicator
from pipserver.indicators.stating import as_document, check_together
from pipserver.ledger.indicators import NO_INDICATORS, Catalogue, Indicator, Result
from pipserver.ledger.setup import Decision, FromPlaybook, HeldOut, Hypothesis, Setup
from pipserver.notation.display import count
from pipserver.notation.names import clean_name, clean_text, name_key
from pipserver.scenarios.decisions import describe_decision
from pipserver.scenarios.hypotheses import clean_hypotheses, describe_priors

CASE, OUTCOME = "case", "outcome"  # the columns of a table of cases that are not indicators


class Contents(NamedTuple):
    setup: Setup  # which each case starts with
    catalogue: Catalogue = NO_INDICATORS
    learned_from: bytes = b""  # the `fingerprint` of each past case. They stay in this installation

    @classmethod
    def new(cls, name: str, hypotheses: Sequence[Hypothesis], description: str = "") -> "Contents":
        setup = Setup(
            description=clean_text(description, "description"),
            hypotheses=clean_hypotheses(hypotheses),
            playbook=FromPlaybook(clean_name(name), version=0),  # it is numbered when it is stored
        )
        return cls(setup)

    @property
    def mark(self) -> FromPlaybook:
        """What its cases keep of it."""
        assert self.setup.playbook
        return self.setup.playbook

    def but(self, **changes: Any) -> "Contents":
        return self._replace(setup=self.setup.but(**changes))

    def with_held_out(self, held_out: HeldOut | None) -> "Contents":
        return self.but(playbook=replace(self.mark, held_out=held_out))

    def with_indicators(self, indicators: Iterable[Indicator]) -> "Contents":
        catalogue = Catalogue.of(indicators)
        check_together(catalogue.indicators)
        for column in (CASE, OUTCOME):
            if catalogue.find(column) is not None:
                raise Invalid({"name": f"A table of cases needs the name “{column}”. Call the indicator otherwise."})
        return self.but(indicators=catalogue.digest)._replace(catalogue=catalogue)

    def indicator(self, name: str) -> Indicator:
        if (number := self.catalogue.find(name)) is None:
            raise NotFound("This playbook has no such indicator.")
        return self.catalogue.indicators[number]

    def with_indicator(self, indicator: Indicator, replacing: str = "") -> "Contents":
        replacing = replacing and self.indicator(replacing).name
        return self.with_indicators(with_indicator(self.catalogue, indicator, replacing).indicators)

    def without_indicator(self, name: str) -> "Contents":
        return self.with_indicators(without_indicator(self.catalogue, self.indicator(name).name).indicators)

    def with_hypotheses(self, hypotheses: Sequence[Hypothesis], numbers: Mapping[int, int]) -> "Contents":
        """`numbers` gives the new number of each old hypothesis that stays. What was said of the others goes."""
        changed = self.but(
            hypotheses=clean_hypotheses(hypotheses), decisions=renumbered_decisions(self.setup.decisions, numbers)
        )
        return changed.with_indicators(renumbered(indicator, numbers) for indicator in self.catalogue.indicators)

    def repeating(self) -> list[tuple[float, str, str]]:
        """Pairs that past cases showed to repeat each other, with their correlation. The closest come first."""
        pairs = (
            (correlation, other, one.name)
            for one in self.catalogue.indicators
            for other, correlation in one.repeats.items()
            if self.catalogue.find(other) is not None
        )
        return sorted(pairs, reverse=True)

    def as_document(self) -> dict[str, Any]:
        """All of it, in the form that another installation reads."""
        setup, held_out = self.setup, self.mark.held_out
        document = {
            "name": self.mark.name,
            "description": setup.description,
            "hypotheses": [
                {"name": one.name, "prior": one.prior, "description": one.description} for one in setup.hypotheses
            ],
            "decisions": [asdict(one) | {"hypothesis": setup.names[one.hypothesis]} for one in setup.decisions],
            "sources": [
                {"name": one.name, "reliability": one.reliability, "description": one.description}
                for one in setup.sources.values()
            ],
            "indicators": [as_document(setup, indicator) for indicator in self.catalogue.indicators],
        }
        return document | ({"held_out": asdict(held_out)} if held_out else {})

    def write(self, file: IO[bytes]) -> None:
        file.write(json.dumps(self.as_document(), indent=2, ensure_ascii=False).encode() + b"\n")


def like_scenario(name: str, setup: Setup, catalogue: Catalogue) -> Contents:
    """A scenario's hypotheses, priors, decisions and indicators, with their groups and sources. No finding comes."""
    numbers = {number: place for place, number in enumerate(setup.active)}
    contents = Contents.new(name, [setup.hypotheses[number] for number in setup.active], setup.description)
    # Findings that were grouped by hand give their indicators that group.
    labels = {number: setup.groups.get(one.datum) for number, one in setup.findings.items()}
    indicators = [
        replace(renumbered(indicator, numbers), group=labels.get(number) or indicator.group)
        for number, indicator in enumerate(catalogue.indicators)
    ]
    named = {setup.find_source(indicator.source) for indicator in indicators}
    sources = [replace(source, grade="") for number, source in setup.sources.items() if number in named]
    contents = contents.but(decisions=renumbered_decisions(setup.decisions, numbers), sources=dict(enumerate(sources)))
    return contents.with_indicators(indicators).with_held_out(setup.playbook.held_out if setup.playbook else None)


def matching_numbers(old: Setup, new: Setup) -> dict[int, int]:
    """For each of `old`'s active hypotheses, the number of its namesake in `new`, if it has one."""
    pairs = zip(old.active, map(new.find_hypothesis, old.names), strict=True)
    return {number: namesake for number, namesake in pairs if namesake is not None}


def renumbered(indicator: Indicator, numbers: Mapping[int, int]) -> Indicator:
    """For hypotheses that have these new numbers. Chances under any other are dropped."""

    def moved(by_hypothesis: Mapping[int, Any]) -> dict[int, Any]:
        return {numbers[number]: value for number, value in by_hypothesis.items() if number in numbers}

    def result(old: Result) -> Result:
        is_whole = old.chances.keys() <= numbers.keys()
        return Result(old.name, moved(old.chances), moved(old.intervals), old.ratio_interval if is_whole else None)

    return replace(indicator, results=list(map(result, indicator.results)))


def renumbered_decisions(decisions: Iterable[Decision], numbers: Mapping[int, int]) -> list[Decision]:
    return [replace(one, hypothesis=numbers[one.hypothesis]) for one in decisions if one.hypothesis in numbers]


def same_priors(one: Setup, other: Setup) -> bool:
    """Whether the same hypotheses count, each with the same prior."""
    first, second = (dict(zip(map(name_key, each.names), each.log_prior, strict=True)) for each in (one, other))
    return first.keys() == second.keys() and all(np.isclose(first[key], second[key], 0, 1e-9) for key in first)


def describe_differences(old: Contents, new: Contents) -> list[str]:
    """What changes from one to the other, in sentences."""
    before, after = old.setup, new.setup
    told = [] if same_priors(before, after) else [f"Set the priors to {describe_priors(after)}."]
    had, has = ([describe_decision(setup, one) for one in setup.decisions] for setup in (before, after))
    told += [f"Set the decision {decision}." for decision in has if decision not in had]
    told += [f"Dropped the decision {decision}." for decision in had if decision not in has]
    told += describe_changes(old.catalogue, new.catalogue)
    if before.sources != after.sources:
        told.append("Changed the reliability of sources.")
    if (held_out := new.mark.held_out) != old.mark.held_out:
        learned = held_out and f"Learned overlap from {count(held_out.cases, 'past case')}."
        told.append(learned or "Dropped the overlap that past cases showed.")
    return told
