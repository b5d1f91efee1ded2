"""A playbook's hypotheses and decisions as people type them. Rows are numbered, so that a fault can name its own."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from pipserver.ledger.setup import Decision, Hypothesis, Setup
from pipserver.playbooks.contents import Contents, matching_numbers
from pipserver.scenarios.decisions import clean_decisions, parse_typed_threshold
from pipserver.scenarios.faults import Faults, fields_renamed
from pipserver.scenarios.hypotheses import clean_hypotheses
from pipserver.scenarios.priors import parse_priors


def typed_hypotheses(rows: Mapping[int, Sequence[str]]) -> list[Hypothesis]:
    """Each row is a name and a prior."""
    faults = Faults()
    on_its_row = {f"hypotheses.{place}.name": f"hypotheses.{row}.name" for place, row in enumerate(rows)}
    with faults.under(), fields_renamed(on_its_row):
        named = clean_hypotheses([Hypothesis(name) for name, _ in rows.values()])
    with faults.under():
        priors = parse_priors({f"hypotheses.{row}.prior": prior for row, (_, prior) in rows.items()})
    faults.refuse()
    return [replace(hypothesis, prior=prior) for hypothesis, prior in zip(named, priors, strict=True)]


def with_hypotheses_by_row(contents: Contents, rows: Mapping[int, Sequence[str]]) -> Contents:
    """Row n stands for the present hypothesis n, even under another name. One whose row is missing goes."""
    numbers = {row: place for place, row in enumerate(rows) if row in contents.setup.active}
    return _with_hypotheses(contents, typed_hypotheses(rows), numbers)


def with_hypotheses_by_name(contents: Contents, rows: Sequence[Sequence[str]]) -> Contents:
    hypotheses = typed_hypotheses(dict(enumerate(rows)))
    return _with_hypotheses(contents, hypotheses, matching_numbers(contents.setup, Setup(hypotheses=hypotheses)))


def _with_hypotheses(contents: Contents, hypotheses: list[Hypothesis], numbers: Mapping[int, int]) -> Contents:
    for old, new in numbers.items():
        hypotheses[new] = replace(hypotheses[new], description=contents.setup.hypotheses[old].description)
    return contents.with_hypotheses(hypotheses, numbers)


def typed_decisions(setup: Setup, rows: Mapping[int, Sequence[str]]) -> list[Decision]:
    """Each row is a hypothesis's name, a threshold and an action."""
    faults, decisions = Faults(), []
    for row, (hypothesis, odds, action) in rows.items():
        with faults.under(f"decisions.{row}."), faults.of(f"decisions.{row}.odds"):
            decision = Decision(setup.hypothesis_named(hypothesis, "hypothesis"), parse_typed_threshold(odds), action)
            decisions += clean_decisions(setup, [decision])
    faults.refuse()
    return clean_decisions(setup, decisions)
