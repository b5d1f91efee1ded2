"""Taking back the admission of a hypothesis, when what let it in is undone."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from pipserver.db.tables.ledger import entries
from pipserver.inference.panel import Bools
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, gather
from pipserver.ledger.rows import read_numbers
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup


def without_premature_admissions(before: Part, after: Part, since: int) -> Setup:
    """The setup of `after`, with hypotheses proposed again that could not have been admitted without entry `since`.

    `before` and `after` are the same data on either side of undoing that entry, such as an exclusion. Were such a
    hypothesis left in, the estimates that know nothing of it would stop counting.
    """
    setup = after.setup
    admitted = {number: entry for number, entry in setup.admitted.items() if number in setup.active}
    for entry in sorted({entry for entry in admitted.values() if entry > since}):
        then = [number for number in admitted if admitted[number] == entry]
        later = [number for number in admitted if admitted[number] > entry]
        if len(setup.active) - len(then) - len(later) < 2:
            continue
        # As things stood just before that admission.
        absent = [*later, *setup.numbers("proposed")]
        was, now = (_lacking(part, then, absent) for part in (before, after))
        if (now & ~was).any():
            return _with_status(setup, [*then, *later], "proposed")
    return setup


def once_restored(
    conn: Connection, scenario: Scenario, restored: Setup, datum: int | None, analyst: str | None
) -> Setup:
    """`restored` is the setup without the exclusion of this datum, analyst or estimate. This undoes all that it did."""
    if not restored.admitted:
        return restored
    excluded_at = select(func.max(entries.c.seq)).where(
        entries.c.scenario_id == scenario.id,
        entries.c.event == Event.EXCLUDED.value,
        entries.c.datum == datum,
        entries.c.analyst == analyst,
    )
    numbers = None if datum is None else [datum]
    rows, since = read_numbers(conn, scenario, numbers), conn.scalar(excluded_at) or 0
    return without_premature_admissions(Part(scenario.setup, rows, numbers), Part(restored, rows, numbers), since)


def describe_proposed_again(before: Setup, after: Setup) -> str:
    """A sentence for the trail, or nothing."""
    names = [f"“{after.hypotheses[number].name}”" for number in after.numbers("proposed") if number in before.active]
    waits = "is proposed again, until every counted datum has its ratios"
    if len(names) > 1:
        waits = "are proposed again, until every counted datum has their ratios"
    return f"{' and '.join(names)} {waits}." if names else ""


def _lacking(part: Part, proposed: Collection[int], absent: Collection[int]) -> Bools:
    """For each datum, whether it would hold up the admission of the `proposed` hypotheses."""
    setup = _with_status(_with_status(part.setup, absent, "retired"), proposed, "proposed")
    evidence = gather([part._replace(setup=setup)])
    counts = ~np.isnan(evidence.panel.known[:, 0])
    counts[evidence.panel.datum[evidence.panel.counted]] = True
    return counts & ~evidence.excluded & ~evidence.covered


def _with_status(setup: Setup, numbers: Collection[int], status: str) -> Setup:
    hypotheses = [replace(one, status=status) if n in numbers else one for n, one in enumerate(setup.hypotheses)]
    return setup.but(hypotheses=hypotheses)
