"""What scenario documents do to a setup, and which hypothesis each row means."""

from dataclasses import replace as with_pins

import numpy as np
from msgspec.structs import replace

from pipserver.errors import Forbidden, Invalid
from pipserver.fitting.pins import check_pins, describe_pins
from pipserver.imports.columns import Column, Indices, group
from pipserver.imports.findings import Findings, Origin, listed, nearest, quoted
from pipserver.imports.planning.targets import Target
from pipserver.imports.submission import Document, Submission
from pipserver.ledger.setup import MOST_HYPOTHESES, Decision, Hypothesis, Setup
from pipserver.scenarios.decisions import clean_decisions, describe_decision
from pipserver.scenarios.hypotheses import clean_hypotheses, describe_priors

TO_AMEND = "Use the option --amend to change it."


def apply_document(target: Target, document: Document, amend: bool, findings: Findings) -> None:
    """What a document leaves out stays as it is."""
    if not target.supervised:
        raise Forbidden(f"Only a supervisor of {quoted(target.setup.name)} can import a scenario document for it.")
    old = target.setup
    try:
        new = _with_hypotheses(old, document)
        new = new.but(description=document.description or old.description, pins=with_pins(old.pins, **document.model))
        _check_model(new)
        new = _with_decisions(new, document)
        changes = _changes(old, new)
        contradictions = {key: stored for key, (stored, _) in changes.items() if stored and old.hypotheses}
        if contradictions and not amend:
            raise Invalid({key: f"The scenario has {stored}. {TO_AMEND}" for key, stored in contradictions.items()})
    except Invalid as invalid:
        for key, message in invalid.fields.items():
            path = (f"item {int(step) + 1}" if step.isdecimal() else step for step in key.split("."))
            findings.error(Origin(", ".join(filter(None, (document.origin.label, *path)))), None, "", message)
        if not old.hypotheses:  # so that its rows can still be checked
            target.setup = old.but(hypotheses=[Hypothesis(each["name"]) for each in document.hypotheses])
        return
    target.setup = new
    for key, (_, sentence) in changes.items():
        if sentence:
            (target.judgments if key in ("hypotheses", "model") and not target.is_new else target.changes).append(
                sentence
            )


def _with_hypotheses(setup: Setup, document: Document) -> Setup:
    given = clean_hypotheses([Hypothesis(h["name"], h["prior"] or 1.0, h["description"]) for h in document.hypotheses])
    if not setup.hypotheses:
        return setup.but(hypotheses=given)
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


def _changes(old: Setup, new: Setup) -> dict[str, tuple[str, str]]:
    """By the document's key: what is stored and would be lost, if anything, and the change as a sentence."""
    changes = {}
    if old.hypotheses and [h.prior for h in old.hypotheses] != [h.prior for h in new.hypotheses]:
        changes["hypotheses"] = f"priors of {describe_priors(old)}", f"Set the priors to {describe_priors(new)}."
    if old.pins != new.pins:
        changes["model"] = describe_pins(old.pins) or "nothing pinned", f"Pinned {describe_pins(new.pins)}."
    if old.decisions != new.decisions:
        dropped = [
            f"the decision {describe_decision(old, each)}" for each in old.decisions if each not in new.decisions
        ]
        added = [
            f"Set the decision {describe_decision(new, each)}." for each in new.decisions if each not in old.decisions
        ]
        changes["decisions"] = " and ".join(dropped), " ".join(added)
    texts = zip(_descriptions(old), _descriptions(new), strict=False)
    if old.hypotheses and (reworded := [was for was, now in texts if was != now]):
        changes["description"] = "another description" if any(reworded) else "", "Changed the description."
    return changes


def _descriptions(setup: Setup) -> list[str]:
    return [setup.description, *(hypothesis.description for hypothesis in setup.hypotheses)]


def _number(setup: Setup, name: str, field: str) -> int:
    try:
        return setup.hypothesis_named(name, field)
    except Invalid as unknown:
        near = nearest(name, setup.names, at_least=50) if setup.find_hypothesis(name) is None else None
        raise Invalid({field: unknown.fields[field] + (f" Did you mean {quoted(near)}?" if near else "")}) from None


def number_hypotheses(submission: Submission, targets: list[Target], places: Indices) -> tuple[Indices, Indices]:
    """Each row's hypothesis and versus by number, or −1. A new scenario gets those that its rows name."""
    rows, size = submission.rows, len(submission.rows)
    names = Column.joined([rows.hypothesis, rows.versus])
    both = np.tile(places, 2)
    mentions, first = group(both, names.by_name().codes)
    found = list(zip(first.tolist(), both[first].tolist(), names.take(first).tolist(), strict=True))

    named: dict[int, tuple[int, list[str]]] = {}
    for at, place, name in found:
        if not targets[place].setup.hypotheses:
            named.setdefault(place, (at % size, []))[1].extend([name] if name else [])
    for place, (row, hypotheses) in named.items():
        target = targets[place]
        target.setup = target.setup.but(hypotheses=[Hypothesis(name) for name in hypotheses])
        target.tally["equal priors"] = 1
        if len(hypotheses) > MOST_HYPOTHESES:
            too_many = f"{quoted(target.setup.name)} would have {len(hypotheses):,} hypotheses"
            submission.error(row, "hypothesis", f"{too_many}; the limit is {MOST_HYPOTHESES}.")
            submission.findings.refuse_if_failed()
        if len(hypotheses) < 2 and not submission.findings.failed:
            submission.error(
                row,
                "scenario",
                f"No scenario is called {quoted(target.setup.name)}, and nothing here names its hypotheses. "
                "Check the name, or create the scenario first.",
            )

    numbers = np.full(len(first), -1, np.int32)
    for mention, (at, place, name) in enumerate(found):
        setup = targets[place].setup
        # A retired hypothesis takes no new ratios, but a file that was imported before it retired must still match.
        if (number := setup.find_hypothesis(name)) is not None:
            numbers[mention] = number
        elif name:
            try:
                _number(setup, name, "")
            except Invalid as unknown:
                submission.error(at % size, "hypothesis" if at < size else "versus", unknown.fields[""])
    return numbers[mentions[:size]], numbers[mentions[size:]]
