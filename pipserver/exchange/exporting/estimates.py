"""A scenario's estimates as tables: those in force, which import again, and every one ever made."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import astuple
from sqlalchemy import Connection

from pipserver.exchange.document import Estimate
from pipserver.exchange.exporting.formats import Table
from pipserver.ledger.evidence import Evidence, Part, Standing, gather
from pipserver.ledger.rows import DatumRow, EstimateRow, read_data, read_estimates
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.display import count

_PAGE = 5_000  # ratios at a time, roughly
_BLIND = ("no", "yes")
_STANDINGS = [standing.name.lower() for standing in Standing]
_IN_FORCE = frozenset({Standing.COUNTED.value, Standing.INCOMPLETE.value})


class Page(NamedTuple):
    data: dict[int, DatumRow]
    rows: list[EstimateRow]
    evidence: Evidence


def spans(scenario: Scenario) -> Iterator[range]:
    """All the data, a few at a time, so that memory does not grow with the scenario."""
    size, ratios = scenario.setup.size, scenario.totals.ratings * (len(scenario.setup.active) - 1)
    step = max(1, _PAGE * size // max(size, ratios, 1))
    return (range(start, min(size, start + step)) for start in range(0, size, step))


def pages(conn: Connection, scenario: Scenario) -> Iterator[Page]:
    for numbers in spans(scenario):
        rows = read_estimates(conn, scenario, numbers)
        yield Page(read_data(conn, scenario, numbers), rows, gather([Part(scenario.setup, rows, numbers)]))


def lines_in_force(setup: Setup, page: Page) -> dict[int, list[tuple[Any, ...]]]:
    """For each datum that is not left out, its ratios with the fields of `Estimate`."""
    names = {number: setup.hypotheses[number].name for number in setup.active}
    evidence, all_active = page.evidence, len(names) == len(setup.hypotheses)
    left_out = zip(page.data, evidence.excluded.tolist(), strict=True)
    lines: dict[int, list[tuple[Any, ...]]] = {number: [] for number, out in left_out if not out}
    for place, (row, standing) in enumerate(zip(page.rows, evidence.standing.tolist(), strict=True)):
        if standing not in _IN_FORCE or (own := lines.get(row.datum)) is None:
            continue
        ratios: Sequence[tuple[int, int, float, str]] = row.unpacked()
        if not all_active and not all(ratio[0] in names and ratio[1] in names for ratio in ratios):
            ratios = _among_active(setup, ratios, evidence.y[place].tolist() if standing == Standing.COUNTED else None)
        datum, analyst = page.data[row.datum].name, row.analyst
        for hypothesis, versus, ln, typed in ratios:
            pair, lr = (names[hypothesis], names[versus]), _number(typed, ln)
            if analyst:
                own.append((datum, analyst, *pair, lr, row.repeat, _BLIND[row.blind], row.time, row.note or None, None))
            elif standing == Standing.COUNTED:
                own.append(astuple(Estimate(datum, None, *pair, true_lr=lr)))
    return lines


def _among_active(
    setup: Setup, ratios: Sequence[tuple[int, int, float, str]], y: list[float] | None
) -> list[tuple[int, int, float, str]]:
    """A table would bring a retired or proposed hypothesis to life, so it gets what the ratios imply of the others."""
    if y is None:
        return [ratio for ratio in ratios if ratio[0] in setup.active and ratio[1] in setup.active]
    return [(number, setup.active[-1], own - y[-1], "") for number, own in zip(setup.active[:-1], y, strict=False)]


def _number(typed: str, ln: float) -> float:
    """A spreadsheet would take `1/4` for a date and `4:1` for a time."""
    try:
        return float(typed)
    except ValueError:
        return float(f"{math.exp(ln):.15g}")


def estimates_table(conn: Connection, scenario: Scenario) -> Table:
    def chunks() -> Iterator[list[tuple[Any, ...]]]:
        name = (scenario.name,)
        for page in pages(conn, scenario):
            chunk = []
            for number, lines in lines_in_force(scenario.setup, page).items():
                datum = page.data[number]
                about = datum.description or None, datum.source or None, datum.time
                chunk += [name + line + about for line in lines or [astuple(Estimate(datum.name))]]
            yield chunk

    return Table(("scenario", *Estimate.__struct_fields__, "description", "source", "datum_time"), chunks())


def history_table(conn: Connection, scenario: Scenario) -> Table:
    """It has no column `lr`, so that what was corrected or excluded cannot be imported by mistake."""
    names = [hypothesis.name for hypothesis in scenario.setup.hypotheses]

    def chunks() -> Iterator[list[tuple[Any, ...]]]:
        for data, rows, evidence in pages(conn, scenario):
            left_out, chunk = dict(zip(data, evidence.excluded.tolist(), strict=True)), []
            for row, standing in zip(rows, evidence.standing.tolist(), strict=True):
                standing = max(standing, Standing.EXCLUDED) if left_out[row.datum] else standing
                what = data[row.datum].name, row.analyst, row.repeat, row.kind, _STANDINGS[standing]
                how = (
                    _BLIND[row.blind],
                    row.time,
                    row.note or None,
                    row.reason or None,
                    row.entry or None,
                    row.batch or None,
                )
                ratios: list[tuple[Any, ...]] = [
                    (names[h], names[versus], _number(typed, ln), typed) for h, versus, ln, typed in row.unpacked()
                ]
                chunk += [what + ratio + how for ratio in ratios or [(None,) * 4]]
            yield chunk

    what, ratio = ("datum", "analyst", "repeat", "kind", "standing"), ("hypothesis", "versus", "ratio", "typed")
    return Table((*what, *ratio, "blind", "time", "note", "reason", "entry", "import"), chunks())


def not_in_a_table(setup: Setup) -> list[str]:
    """What moves this scenario's posteriors and is lost when only its estimates are imported elsewhere."""
    lost = {
        "its unequal priors": len({setup.hypotheses[number].prior for number in setup.active}) > 1,
        f"its {count(len(set(setup.groups.values())), 'group')} of data": bool(setup.groups),
        "its pinned parameters": setup.pins != Setup().pins,
    }
    return [what for what, has in lost.items() if has]
