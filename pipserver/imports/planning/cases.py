"""What a table of cases would add. New cases are stamped out of their playbook; known ones are planned as documents."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import spellings
from pipserver.estimates.sightings import Sightings
from pipserver.imports.messages import quoted
from pipserver.imports.planning import Plan, plan
from pipserver.imports.planning.people import People
from pipserver.imports.planning.targets import Target, scenarios_meant
from pipserver.imports.submission import Document, Options, Submission
from pipserver.indicators.findings import result_named, results_found, rows_of
from pipserver.indicators.stating import NOT_DONE, lacking
from pipserver.ledger.indicators import catalogue_of
from pipserver.ledger.scenario import BLANK, Scenario
from pipserver.ledger.setup import Finding, MemberRole
from pipserver.notation.display import count
from pipserver.notation.lists import quoted_list
from pipserver.notation.names import name_key
from pipserver.playbooks.cases import describe_start
from pipserver.playbooks.recognising import fingerprint, met_before
from pipserver.playbooks.versions import Playbook
from pipserver.scenarios.defining import founders


def plan_cases(
    conn: Connection, actor: Actor, playbook: Playbook, submission: Submission, options: Options, source: str
) -> Plan:
    """`options.analyst` becomes a member of each case, and so can record its findings."""
    messages, people = submission.messages, People(spellings(conn))
    analysts = [people.stored_name(options.analyst)] if options.analyst else []
    members: dict[str, MemberRole] = dict.fromkeys(analysts, "analyst")
    stamp = _Stamp(playbook, members | founders(actor), _past_cases(playbook, submission.documents))
    keys = [name_key(document.name) for document in submission.documents]
    stored = scenarios_meant(conn, actor, set(keys))

    new, amending, skipped = [], [], 0
    for key, document in zip(keys, submission.documents, strict=True):
        if (scenario := stored.get(key)) is None:
            try:
                new.append(stamp.new_case(document))
            except ValueError as fault:
                messages.error(document.origin, None, "", str(fault))
        elif obstacle := _obstacle(actor, playbook, scenario):
            messages.error(document.origin, None, "", f"The name {quoted(document.name)} is taken by {obstacle}.")
        elif _says_nothing_new(conn, document, scenario, analysts):
            skipped += 1
        else:
            amending.append(replace(document, members=analysts))
    if past := sum(target.setup.past_case for target in new):
        were = count(past, "case here was", "cases here were")
        advice = "Such a case is not learned from again, and is left out of the track record."
        messages.notice(f"{were} among those that the playbook was learned from. {advice}")
    if skipped:
        messages.notice(f"Already stored, and skipped: {count(skipped, 'case')}.")
    messages.refuse_if_failed()
    if not amending:
        return Plan(new, people.new if new else [], messages.notices)
    planned = plan(conn, actor, replace(submission, documents=amending), options.amend, source)
    return Plan([*new, *planned.targets], people.new, planned.notices)


def _past_cases(playbook: Playbook, documents: Sequence[Document]) -> set[str]:
    """The names of those that the playbook was learned from."""
    resolved = (one for one in documents if one.outcome and playbook.contents.learned_from)
    fingerprints = {one.name: fingerprint(one.name, one.outcome, _made(one).items()) for one in resolved}
    return met_before(playbook.contents.learned_from, fingerprints) if fingerprints else set()


def _obstacle(actor: Actor, playbook: Playbook, scenario: Scenario) -> str:
    if not scenario.is_supervised_by(actor):
        return "a scenario that you do not supervise. Choose another"
    if not (follows := scenario.setup.playbook) or name_key(follows.name) != name_key(playbook.name):
        return f"a scenario that is no case of {quoted(playbook.name)}. Rename one of them"
    return ""


def _says_nothing_new(conn: Connection, document: Document, scenario: Scenario, analysts: list[str]) -> bool:
    setup = scenario.setup
    stored = results_found(setup, catalogue_of(conn, setup))
    return (
        all(stored.get(indicator, NOT_DONE) == result for indicator, result in document.findings.items())
        and document.outcome in ("", setup.outcome)
        and all(analyst in setup.members for analyst in analysts)
    )


def _made(document: Document) -> dict[str, str]:
    if NOT_DONE not in document.findings.values():
        return document.findings
    return {indicator: result for indicator, result in document.findings.items() if result != NOT_DONE}


class _Stamp:
    """Makes cases by the thousand. The rows of each result are worked out once, and only numbered for each case."""

    def __init__(self, playbook: Playbook, members: dict[str, MemberRole], past: set[str]) -> None:
        self.catalogue, self.setup = playbook.catalogue, playbook.setup.but(members=members)
        self.labels = {number: one.group for number, one in enumerate(self.catalogue.indicators) if one.group}
        self.start, self.nothing_seen = f"It starts {describe_start(playbook)}", Sightings(False, {})
        self.finding, self.past = cache(self._finding), past

    def new_case(self, document: Document) -> Target:
        made = [self.finding(datum, *found) for datum, found in enumerate(_made(document).items())]
        numbers, findings, data, estimates = zip(*made, strict=True) if made else ((), (), (), ())
        truth = self.setup.find_hypothesis(document.outcome) if document.outcome else None
        setup = self.setup.but(
            name=document.name,
            size=len(data),
            findings=dict(zip(numbers, findings, strict=True)),
            groups=self._groups(numbers),
            past_case=document.name in self.past,
            truth=truth,
            unscored=document.outcome if document.outcome and truth is None else None,
        )
        target = Target(
            before=BLANK,
            setup=setup,
            supervised=True,
            sightings=self.nothing_seen,
            has_hypotheses=False,
            data=data,
            estimates=list(estimates),
            tally=Counter(findings=len(data)),
            changes=[self.start],
        )
        if document.outcome:  # so that withdrawing the import takes it back
            field = "unscored" if truth is None else "truth"
            target.details = {"changed": {field: {"before": None, "after": getattr(setup, field)}}}
        return target

    def _groups(self, indicators: Sequence[int]) -> dict[int, str]:
        """For findings of these indicators, in this order. One datum alone is no group."""
        labels = {datum: self.labels[number] for datum, number in enumerate(indicators) if number in self.labels}
        sizes = Counter(labels.values())
        return {datum: label for datum, label in labels.items() if sizes[label] > 1}

    def _finding(self, datum: int, name: str, result: str) -> tuple[Any, ...]:
        """The indicator's number, the finding, and its two rows, for a new case's first import."""
        number = self.catalogue.find(name)
        assert number is not None
        indicator = self.catalogue.indicators[number]
        if missing := lacking(indicator, self.setup.active):
            names = quoted_list(self.setup.names[one] for one in missing)
            raise ValueError(f"{quoted(name)} has no chances for {names}. Add them to the playbook first.")
        place = result_named(indicator, result)
        assert place is not None
        wording, known = rows_of(self.catalogue)[number][place]
        return (
            number,
            Finding(place, datum),
            wording._replace(datum=datum, batch=1),
            known._replace(datum=datum, batch=1),
        )
