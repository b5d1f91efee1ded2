"""Data whose true ratio is known. It counts as exact, and shows how far the analysts were off."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from pipserver.accounts.actors import Actor
from pipserver.db.prepared import Prepared
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import estimates
from pipserver.errors import Invalid
from pipserver.estimates.own import unlinked
from pipserver.estimates.ratios import Given, clean_ratios, in_words
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import EstimateRow, Kind, Ratio, bounds, pack, read_datum, read_estimates, visible
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.names import clean_text

_KNOWN = Prepared(
    select(*estimates.c["datum", "batch", "ratios"])
    .where(
        visible(estimates),
        estimates.c.analyst.is_(None),
        estimates.c.datum.between(bindparam("first"), bindparam("last")),
    )
    .order_by(estimates.c.datum, estimates.c.id)
)


def known_ratios(conn: Connection, scenario: Scenario, datum: int) -> list[Ratio]:
    rows = [row for row in not_withdrawn(scenario.setup, read_estimates(conn, scenario, [datum])) if not row.analyst]
    return rows[-1].unpacked() if rows else []


def known_but_uncovered(conn: Connection, scenario: Scenario, span: range | None = None) -> set[int]:
    """The data, in this span or in all, whose known ratio lacks a proposed hypothesis. Only a supervisor can add it."""
    setup, span = scenario.setup, span or range(scenario.setup.size)
    if not scenario.totals.uncovered:
        return set()
    rows = _KNOWN.rows(conn, bounds(scenario, first=span.start, last=span.stop - 1))
    latest = {datum: ratios for datum, batch, ratios in rows if batch not in setup.withdrawn_imports}
    wanted = setup.numbers("active", "proposed")
    return {
        datum
        for datum, ratios in latest.items()
        if len(unlinked(ratios, setup.active)) == 1 < len(unlinked(ratios, wanted)) and datum not in setup.excluded_data
    }


def known_pairs(setup: Setup, known: Sequence[Ratio]) -> list[Given]:
    """What to ask for: the ratios already given, and each hypothesis that they lack against one that they have."""
    live, names = setup.numbers("active", "proposed"), [hypothesis.name for hypothesis in setup.hypotheses]
    kept = [ratio for ratio in known if ratio.hypothesis in live and ratio.versus in live]
    reference = kept[0].versus if kept else setup.active[-1]
    covered = {reference, *(number for ratio in kept for number in ratio[:2])}
    given = [Given(names[ratio.hypothesis], names[ratio.versus], ratio.typed) for ratio in kept]
    return given + [Given(names[number], names[reference], "") for number in live if number not in covered]


def set_known(
    tx: Connection, actor: Actor, scenario_id: int, datum: int, given: Sequence[Given], reason: str = ""
) -> Scenario:
    """No ratios takes the known answer back."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup, name = scenario.setup, read_datum(tx, scenario, datum).name
    ratios, reason = clean_ratios(setup, given), clean_text(reason, "reason")
    if ratios == known_ratios(tx, scenario, datum):
        return scenario
    row = EstimateRow(datum, 0, scenario.head + 1, None, 1, Kind.KNOWN.value, 1, *pack(ratios), "", reason, now())
    if not ratios:
        summary = f"Took back the known ratio of “{name}”."
    elif gather([Part(setup, [row], [datum])]).standing[0] == Standing.INCOMPLETE:
        raise Invalid({"ratios": "A known answer needs a ratio for every hypothesis."})
    else:
        summary = f"Recorded that “{name}” is known to be {in_words(setup, ratios)}."
    return record(tx, scenario, Act(actor, Event.KNOWN, summary, reason, datum), estimates=[row], touches=[datum])
