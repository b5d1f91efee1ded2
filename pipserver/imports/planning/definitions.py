"""What scenario documents do to a setup, and which hypothesis each row means."""

from collections import defaultdict
from dataclasses import replace as with_pins
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection

from pipserver.db.tables.ledger import entries
from pipserver.errors import Forbidden, Invalid
from pipserver.fitting.pins import check_pins, describe_pins
from pipserver.imports.columns import Column, Indices, group
from pipserver.imports.messages import Messages, Origin, listed, nearest, quoted
from pipserver.imports.planning.targets import TO_AMEND, Target
from pipserver.imports.submission import NEVER_KNOWN, NONE_OF_THESE, Document, Submission
from pipserver.ledger.events import Event
from pipserver.ledger.history import outline_at, read_entries
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import MOST_HYPOTHESES, Decision, Hypothesis, Setup
from pipserver.notation.names import name_key
from pipserver.scenarios.decisions import clean_decisions, describe_decision
from pipserver.scenarios.hypotheses import clean_hypotheses, describe_priors

_NO_HYPOTHESIS = {name_key(outcome): outcome for outcome in (NONE_OF_THESE, NEVER_KNOWN)}


class _Change(NamedTuple):
    lost: str  # what is stored and would go, in words; blank if nothing would
    sentence: str
    has_own_entry: bool = False  # in the trail of a scenario that existed before


def apply_document(target: Target, document: Document, amend: bool, messages: Messages) -> None:
    """Changes the target's setup as the document says. What it leaves out stays as it is."""
    if not target.supervised:
        what = "a scenario document" if document.hypotheses else "indicators or findings"
        raise Forbidden(f"Only a supervisor of {quoted(target.setup.name)} can import {what} for it.")
    old, defines = target.setup, bool(document.hypotheses) and _needs_hypotheses(target)
    if not (old.hypotheses or document.hypotheses):
        what = "This says how good each test is, as indicators for a scenario that has its hypotheses already."
        unknown = f"No scenario is called {quoted(old.name)}. Check the name, or create the scenario first."
        messages.error(document.origin, None, "", f"{what} {unknown}" if document.indicators else unknown)
        return
    try:
        new = _with_hypotheses(old, document, defines) if document.hypotheses else old
        new = new.but(description=document.description or old.description, pins=with_pins(old.pins, **document.model))
        _check_model(new)
        new = _with_outcome(_with_decisions(new, document), document)
        if document.stands_alone is not None:
            new = new.but(stands_alone=document.stands_alone)
        changes = _changes(old.but(hypotheses=new.hypotheses) if defines else old, new, defines)
        contradictions = {key: change.lost for key, change in changes.items() if change.lost and not defines}
        if contradictions and not amend:
            raise Invalid({key: f"The scenario has {lost}. {TO_AMEND}" for key, lost in contradictions.items()})
    except Invalid as invalid:
        for key, message in invalid.fields.items():
            messages.error(within(document, key), None, "", message)
        if not old.hypotheses:  # so that its rows can still be checked
            target.setup = old.but(hypotheses=[Hypothesis(each["name"]) for each in document.hypotheses])
        return
    target.setup = new
    said = {"pins": document.model, "stands_alone": document.stands_alone is not None}
    said |= {field: getattr(document, field) for field in ("hypotheses", "description", "decisions", "members")}
    target.stated.update(field for field, value in said.items() if value)
    for change in changes.values():
        if change.sentence:
            (target.judgments if change.has_own_entry and not target.is_new else target.changes).append(change.sentence)


def within(document: Document, key: str) -> Origin:
    """How to cite a key such as `decisions.0` of a document."""
    path = (f"item {int(step) + 1}" if step.isdecimal() else step for step in key.split("."))
    return Origin(", ".join(filter(None, (document.origin.label, *path))))


def _needs_hypotheses(target: Target) -> bool:
    """Whether it has none of its own, and no document has given it any yet."""
    return not target.setup.hypotheses or not (target.has_hypotheses or "hypotheses" in target.stated)


def _defined(setup: Setup, given: list[Hypothesis]) -> Setup:
    """With just these hypotheses. Any that a withdrawn import left keep their numbers, and retire unless given."""
    hypotheses = [replace(old, status="retired") for old in setup.hypotheses]
    for new in given:
        if (number := setup.find_hypothesis(new.name)) is None:
            hypotheses.append(new)
        else:
            hypotheses[number] = new
    if len(hypotheses) > MOST_HYPOTHESES:
        too_many = f"{quoted(setup.name)} would have {len(hypotheses):,} hypotheses"
        raise Invalid({"hypotheses": f"{too_many}; the limit is {MOST_HYPOTHESES}."})
    return setup.but(hypotheses=hypotheses, pins=setup.pins if len(given) == 2 else with_pins(setup.pins, mu=None))


def _with_hypotheses(setup: Setup, document: Document, defines: bool) -> Setup:
    given = clean_hypotheses([Hypothesis(h["name"], h["prior"] or 1.0, h["description"]) for h in document.hypotheses])
    if defines:
        return _defined(setup, given)
    numbers = [_number(setup, hypothesis.name, "hypotheses") for hypothesis in given]
    if missing := [setup.hypotheses[number].name for number in setup.active if number not in numbers]:
        raise Invalid({"hypotheses": f"The scenario also has {listed(missing)}. An import cannot retire a hypothesis."})
    stored = np.log([setup.hypotheses[number].prior for number in numbers])
    reweighed = document.hypotheses[0]["prior"] and np.ptp(np.log([each.prior for each in given]) - stored) > 1e-9
    hypotheses = list(setup.hypotheses)
    for number, new in zip(numbers, given, strict=True):
        old = hypotheses[number]
        prior = new.prior if reweighed else old.prior
        hypotheses[number] = replace(old, prior=prior, description=new.description or old.description)
    return setup.but(hypotheses=hypotheses)


def _check_model(setup: Setup) -> None:
    try:
        check_pins(setup.pins, len(setup.active))
    except Invalid as invalid:
        raise Invalid({f"model.{key}": message for key, message in invalid.fields.items()}) from None


def _with_decisions(setup: Setup, document: Document) -> Setup:
    given = [
        Decision(_number(setup, each["hypothesis"], f"decisions.{place}"), each["odds"], each["action"])
        for place, each in enumerate(document.decisions)
    ]
    restated = {(decision.hypothesis, decision.action) for decision in given}
    kept = [each for each in setup.decisions if each in given or (each.hypothesis, each.action) not in restated]
    return setup.but(decisions=clean_decisions(setup, kept + given)) if given else setup


def _with_outcome(setup: Setup, document: Document) -> Setup:
    if not document.outcome:
        return setup
    if setup.find_hypothesis(document.outcome) is None and (unscored := _NO_HYPOTHESIS.get(name_key(document.outcome))):
        return setup.but(truth=None, unscored=unscored)
    if (truth := _number(setup, document.outcome, "outcome")) not in setup.active:
        raise Invalid({"outcome": "Choose one of the hypotheses that the posterior covers."})
    return setup.but(truth=truth, unscored=None)


def _changes(old: Setup, new: Setup, defines: bool) -> dict[str, _Change]:
    """By the document's key."""
    changes = {}
    if [h.prior for h in old.hypotheses] != [h.prior for h in new.hypotheses]:
        sentence = f"Set the priors to {describe_priors(new)}."
        changes["hypotheses"] = _Change(f"priors of {describe_priors(old)}", sentence, has_own_entry=True)
    if old.pins != new.pins:
        sentence = f"Pinned {describe_pins(new.pins)}."
        changes["model"] = _Change(describe_pins(old.pins) or "nothing pinned", sentence, has_own_entry=True)
    if old.decisions != new.decisions:
        dropped = [describe_decision(old, each) for each in old.decisions if each not in new.decisions]
        added = [describe_decision(new, each) for each in new.decisions if each not in old.decisions]
        lost = " and ".join(f"the decision {words}" for words in dropped)
        changes["decisions"] = _Change(lost, " ".join(f"Set the decision {words}." for words in added))
    texts = zip(_descriptions(old), _descriptions(new), strict=True)
    if not defines and (reworded := [was for was, now in texts if was != now]):
        changes["description"] = _Change("another description" if any(reworded) else "", "Changed the description.")
    if old.stands_alone != new.stands_alone:
        sentence = "Made it stand alone." if new.stands_alone else "Let it learn from related scenarios."
        changes["stands_alone"] = _Change("been made to stand alone" if old.stands_alone else "", sentence, True)
    if _outcome(old) != _outcome(new):
        lost = _outcome(old) and f"the outcome {_outcome(old)}"
        changes["outcome"] = _Change(lost, f"Recorded the outcome {_outcome(new)}.", has_own_entry=True)
    return changes


def _outcome(setup: Setup) -> str:
    return quoted(setup.outcome) if setup.outcome else ""


def _descriptions(setup: Setup) -> list[str]:
    return [setup.description, *(hypothesis.description for hypothesis in setup.hypotheses)]


def _number(setup: Setup, name: str, field: str) -> int:
    try:
        return setup.hypothesis_named(name, field)
    except Invalid as unknown:
        near = nearest(name, setup.names, at_least=50) if setup.find_hypothesis(name) is None else None
        raise Invalid({field: unknown.fields[field] + (f" Did you mean {quoted(near)}?" if near else "")}) from None


class _Mention(NamedTuple):
    """The first cell in which a scenario's rows name a hypothesis."""

    row: int
    column: str
    place: int  # of the target
    name: str


def number_hypotheses(
    conn: Connection, submission: Submission, targets: list[Target], places: Indices
) -> tuple[Indices, Indices]:
    """Each row's hypothesis and versus by number, or −1. A new scenario gets those that its rows name."""
    size = len(submission.rows)
    names, both = Column.joined([submission.rows.hypothesis, submission.rows.versus]), np.tile(places, 2)
    mention_of_cell, first = group(both, names.by_name().codes)
    mentions = [
        _Mention(cell % size, "hypothesis" if cell < size else "versus", place, name)
        for cell, place, name in zip(first.tolist(), both[first].tolist(), names.take(first).tolist(), strict=True)
    ]
    by_target = defaultdict(list)
    for mention in mentions:
        by_target[mention.place].append(mention)
    for place, own in by_target.items():
        if _needs_hypotheses(targets[place]):
            _define_from_rows(submission, targets[place], own)

    numbers = np.array([_number_mentioned(conn, submission, targets[m.place], m) for m in mentions], np.int32)
    return numbers[mention_of_cell[:size]], numbers[mention_of_cell[size:]]


def _define_from_rows(submission: Submission, target: Target, mentions: list[_Mention]) -> None:
    named, row = [Hypothesis(mention.name) for mention in mentions if mention.name], mentions[0].row
    if len(named) < 2 and target.setup.hypotheses:
        return
    try:
        target.setup = _defined(target.setup, named)
    except Invalid as too_many:
        submission.error(row, "hypothesis", too_many.fields["hypotheses"])
        submission.messages.refuse_if_failed()
    target.tally["equal priors"] = 1
    if len(named) < 2 and not submission.messages.failed:
        unknown = f"No scenario is called {quoted(target.setup.name)}, and nothing here names its hypotheses."
        submission.error(row, "scenario", f"{unknown} Check the name, or create the scenario first.")


def _number_mentioned(conn: Connection, submission: Submission, target: Target, mention: _Mention) -> int:
    if not mention.name:
        return -1
    # A retired hypothesis takes no new ratios, but a file that was imported before it retired must still match.
    if (number := target.setup.find_hypothesis(mention.name)) is not None:
        return number
    if (number := _formerly_called(conn, target.before, mention.name)) is not None:
        present = target.setup.hypotheses[number].name
        submission.messages.notice(f"The hypothesis {quoted(mention.name)} is now called {quoted(present)}.")
        return number
    try:
        return _number(target.setup, mention.name, "")
    except Invalid as unknown:
        submission.error(mention.row, mention.column, unknown.fields[""])
        return -1


def _formerly_called(conn: Connection, scenario: Scenario, name: str) -> int | None:
    """The hypothesis that last had this name, so that a file written before a rewording still imports."""
    rewordings = read_entries(conn, scenario, entries.c.event == Event.HYPOTHESIS_REWORDED.value)
    earlier = (outline_at(conn, scenario, entry.seq - 1).setup.find_hypothesis(name) for entry in reversed(rewordings))
    return next((number for number in earlier if number is not None), None)
