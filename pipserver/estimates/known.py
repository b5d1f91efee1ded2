"""Published or measured ratios. One stands as given, and shows how far the analysts were off."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from pipserver.accounts.actors import Actor
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import estimates
from pipserver.errors import Invalid
from pipserver.estimates.ratios import (
    Given,
    bounds_as_text,
    clean_interval,
    clean_ratios,
    in_words,
    intervals_of,
    pair_of,
    with_interval_apart,
)
from pipserver.estimates.rules import is_complete
from pipserver.ledger.admissions import describe_proposed_again, without_premature_admissions
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import EstimateRow, Kind, Packed, Ratio, bounds, pack, read_datum, read_estimates, visible
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.names import clean_text

KNOWN_IS_INCOMPLETE = "A published or measured ratio must take in every hypothesis."

_KNOWN = (
    select(*estimates.c["datum", "batch", "ratios"])
    .where(
        visible(estimates),
        estimates.c.analyst.is_(None),
        estimates.c.datum.between(bindparam("first"), bindparam("last")),
    )
    .order_by(estimates.c.datum, estimates.c.id)
)


def known_row(conn: Connection, scenario: Scenario, datum: int) -> EstimateRow | None:
    """The datum's known answer, if it has one."""
    rows = [row for row in not_withdrawn(scenario.setup, read_estimates(conn, scenario, [datum])) if not row.analyst]
    return rows[-1] if rows and rows[-1].ratios else None


def known_ratios(conn: Connection, scenario: Scenario, datum: int) -> list[Ratio]:
    row = known_row(conn, scenario, datum)
    return row.unpacked() if row else []


def known_but_uncovered(conn: Connection, scenario: Scenario, span: range | None = None) -> set[int]:
    """The data, in this span or in all, whose known ratio lacks a proposed hypothesis. Only a supervisor can add it."""
    setup, span = scenario.setup, span or range(scenario.setup.size)
    if not scenario.totals.uncovered:
        return set()
    rows = conn.execute(_KNOWN, bounds(scenario, first=span.start, last=span.stop - 1))
    latest = {datum: ratios for datum, batch, ratios in rows if batch not in setup.withdrawn_imports}
    wanted = setup.numbers("active", "proposed")
    return {
        datum
        for datum, ratios in latest.items()
        if is_complete(ratios, setup.active) and not is_complete(ratios, wanted) and datum not in setup.excluded_data
    }


def known_pairs(setup: Setup, known: EstimateRow | None) -> list[Given]:
    """What to ask for: the ratios already given, and each hypothesis that they lack against one that they have."""
    live, names = setup.numbers("active", "proposed"), [hypothesis.name for hypothesis in setup.hypotheses]
    stored = zip(known.unpacked(), intervals_of(known), strict=True) if known else ()
    kept = {ratio: interval for ratio, interval in stored if pair_of(ratio).issubset(live)}
    reference = next(iter(kept)).versus if kept else setup.active[-1]
    covered = {reference}.union(*map(pair_of, kept))
    given = [
        Given(names[ratio.hypothesis], names[ratio.versus], ratio.typed, *bounds_as_text(interval))
        for ratio, interval in kept.items()
    ]
    return given + [Given(names[number], names[reference], "") for number in live if number not in covered]


def set_known(
    tx: Connection, actor: Actor, scenario_id: int, datum: int, given: Sequence[Given], reason: str = ""
) -> Scenario:
    """Records a datum's known answer. With no ratios, takes it back."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup, name = scenario.setup, read_datum(tx, scenario, datum).name
    given = [with_interval_apart(one, f"ratios.{place}") for place, one in enumerate(given)]
    ratios, reason = clean_ratios(setup, given), clean_text(reason, "reason")
    intervals = [clean_interval(one, ratios[place], f"ratios.{place}") for place, one in enumerate(given)]
    row = known_answer(datum, pack(ratios, intervals))._replace(entry=scenario.head + 1, reason=reason, time=now())
    old = known_row(tx, scenario, datum) or known_answer(datum, pack([]))
    if _as_shown(row) == _as_shown(old):
        return scenario
    if not ratios:
        return _take_back(tx, actor, scenario, name, row)
    if not is_complete(row.ratios, setup.active):
        raise Invalid({"ratios": KNOWN_IS_INCOMPLETE})
    summary = f"Recorded a published or measured ratio: “{name}” is {in_words(setup, ratios, intervals)}."
    return record(tx, scenario, Act(actor, Event.KNOWN, summary, reason, datum), estimates=[row], touches=[datum])


def _take_back(tx: Connection, actor: Actor, scenario: Scenario, name: str, blank: EstimateRow) -> Scenario:
    numbers = [blank.datum]
    rows = read_estimates(tx, scenario, numbers)
    known_since = min(row.entry for row in rows if not row.analyst)
    before, after = Part(scenario.setup, rows, numbers), Part(scenario.setup, [*rows, blank], numbers)
    setup = without_premature_admissions(before, after, known_since)
    proposed_again = describe_proposed_again(scenario.setup, setup)
    summary = f"Took back the published or measured ratio of “{name}”. {proposed_again}".strip()
    act = Act(actor, Event.KNOWN, summary, blank.reason, blank.datum)
    return record(tx, scenario, act, setup, estimates=[blank], touches="all" if proposed_again else numbers)


def known_answer(datum: int, packed: Packed) -> EstimateRow:
    """The row for a known answer, still without its entry or import."""
    return EstimateRow(
        datum=datum, batch=0, entry=0, analyst=None, repeat=1, kind=Kind.KNOWN.value, blind=1, **packed._asdict()
    )


def _as_shown(row: EstimateRow) -> tuple[list[Ratio], list[tuple[str, str]]]:
    return row.unpacked(), list(map(bounds_as_text, intervals_of(row)))
