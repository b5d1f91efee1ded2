"""What follows from a change without anybody asking for it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as with_pins
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from pipserver.accounts.actors import SERVER
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.overlap import effective_size
from pipserver.inference.panel import mean_square
from pipserver.ledger.draft import Draft
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.renamings import describe, taken_up
from pipserver.ledger.rows import DatumRow, in_force
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup, plain
from pipserver.ledger.totals import as_far_as_trusted

# What can happen to a case that is only ticked, decided and closed.
_ROUTINE = frozenset(
    {Event.CREATED, Event.IMPORTED, Event.WITHDRAWN, Event.MOVED, Event.DESCRIBED, Event.MEMBERS, Event.RENAMED}
    | {Event.FINDING, Event.INDICATORS, Event.PLAYBOOK, Event.PRIORS, Event.DECISIONS, Event.ADOPTED}
    | {Event.BRIEFED, Event.SIGNED, Event.RESOLVED, Event.REOPENED, Event.ARCHIVED}
)

NEW_METHOD = Act(
    SERVER,
    Event.ADOPTED,
    "Took up the present method. Its error is fitted anew, and groups and published ratios count by the present rules, "
    "which can move the naive posterior too.",
    "The method of fitting has changed.",
)


class Consequence(NamedTuple):
    """An entry that the server makes. Every datum's terms are worked out again under its setup."""

    act: Act
    setup: Setup


def renaming_due(draft: Draft) -> Consequence | None:
    """A scenario that is reopened takes up the renamings that were made while it was closed."""
    setup = draft.scenario.setup
    if not setup.renamings_due or setup.status != "open":
        return None
    act = Act(SERVER, Event.RENAMED, describe(setup.renamings_due), "That was decided while it was closed.")
    return Consequence(act, taken_up(setup, draft.estimates(setup), draft.scenario.head)[0])


def consequence_of(scenario: Scenario) -> Consequence | None:
    setup = scenario.setup
    if setup.status != "open":
        return None
    if not setup.follows(METHOD):
        return Consequence(NEW_METHOD, setup.but(fit=None))
    if admitted := once_admitted(scenario):
        names = " and ".join(f"“{setup.hypotheses[number].name}”" for number in setup.numbers("proposed"))
        summary = f"Admitted {names}, now that every counted datum has the ratios."
        if setup.pins.mu is not None:
            summary += " μ is no longer pinned, since it applies to two hypotheses only."
        return Consequence(Act(SERVER, Event.HYPOTHESIS_ADMITTED, summary), admitted)
    return None


def once_admitted(scenario: Scenario) -> Setup | None:
    """Proposed hypotheses start to count as soon as every counted datum covers them. None if none is due to."""
    setup, proposed = scenario.setup, scenario.setup.numbers("proposed")
    if not proposed or scenario.totals.uncovered or setup.status != "open":
        return None
    return setup.but(
        hypotheses=[replace(h, status="active") if h.status == "proposed" else h for h in setup.hypotheses],
        admitted=setup.admitted | dict.fromkeys(proposed, scenario.head + 1),
        pins=with_pins(setup.pins, mu=None),
    )


def with_reports(draft: Draft, setup: Setup, new_data: Sequence[Any]) -> Setup:
    """The setup with `reports` saying which source each datum names. Only a new or renamed source reads all data."""
    old = draft.scenario.setup
    if not setup.sources:
        return setup
    renamed = setup.sources is not old.sources and _names(setup) != _names(old)
    if renamed or setup.withdrawn_imports != old.withdrawn_imports:
        named: dict[int, int] = {}
        wordings = list(in_force(setup, draft.wordings()).values())
    else:
        named = old.reports
        wordings = list(map(DatumRow._make, new_data))
    if wordings:
        reworded = {row.datum for row in wordings}
        named = {datum: source for datum, source in named.items() if datum not in reworded}
        named |= reports_in(setup, wordings)
    return setup if named is setup.reports or named == setup.reports else setup.but(reports=named)


def goes_beyond_findings(event: Event, after: Scenario) -> bool:
    """Whether an entry brings a playbook's case work that somebody may have to attend to."""
    setup = after.setup
    if not setup.playbook or setup.beyond_findings:
        return False
    has_other_data = setup.size > len(setup.findings) + len(setup.taken_back)
    return event not in _ROUTINE or has_other_data or after.totals.ratings > 0


def with_overlap_resized(draft: Draft, setup: Setup) -> Setup:
    """The setup with its learned overlap applied to the data that it has now. It reads all their terms."""
    if not (setup.fit and setup.strength.overlap.exponents):
        return setup
    q = mean_square(as_far_as_trusted(draft.terms(None, setup.size), setup))
    overlap = setup.strength.overlap.at_size(float(effective_size(np.sqrt(q).sum(), q.sum())))
    return setup.but(fit=replace(setup.fit, strength=setup.fit.strength | {"overlap": plain(overlap)}))


def reports_in(setup: Setup, wordings: Iterable[DatumRow]) -> dict[int, int]:
    """The source of each of these data that names one."""
    find = cache(setup.find_source)
    return {row.datum: source for row in wordings if (source := find(row.source)) is not None}


def _names(setup: Setup) -> dict[int, str]:
    return {number: source.name for number, source in setup.sources.items()}
