"""A scenario's estimates as tables: those in force, which import again, and every one ever made."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from pipserver.estimates.ratios import intervals_of
from pipserver.exports.document_shape import Estimate
from pipserver.exports.formats import Table
from pipserver.inference.panel import Ints
from pipserver.ledger.evidence import Evidence, Part, Standing, gather
from pipserver.ledger.format import RATIO
from pipserver.ledger.rows import DatumRow, EstimateRow, Kind, Ratio, pack, read_data, read_estimates
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.display import count

_PAGE = 2_000  # ratios at a time, roughly
_COLUMNS = (
    *("datum", "analyst", "hypothesis", "versus", "lr", "repeat", "blind", "time", "note", "true_lr"),
    *("description", "source", "datum_time", "true_lr_low", "true_lr_high", "reliability"),
)
_BLANK = np.array(None)
_BLIND = ("no", "yes")
_STANDINGS = [standing.name.lower() for standing in Standing]


class Page(NamedTuple):
    data: dict[int, DatumRow]
    rows: list[EstimateRow]
    evidence: Evidence

    @property
    def standing_data(self) -> dict[int, DatumRow]:
        """Those that are neither excluded nor withdrawn."""
        return dict(compress(self.data.items(), (~self.evidence.excluded).tolist()))


def spans(scenario: Scenario) -> Iterator[range]:
    """All the data, a few at a time, so that memory does not grow with the scenario."""
    size, ratios = scenario.setup.size, scenario.totals.ratings * (len(scenario.setup.active) - 1)
    step = max(1, _PAGE * size // max(size, ratios, 1))
    return (range(start, min(size, start + step)) for start in range(0, size, step))


def pages(conn: Connection, scenario: Scenario) -> Iterator[Page]:
    for numbers in spans(scenario):
        rows = read_estimates(conn, scenario, numbers)
        yield Page(read_data(conn, scenario, numbers), rows, gather([Part(scenario.setup, rows, numbers)]))


def ratios_in_force(setup: Setup, page: Page) -> tuple[Ints, dict[str, list[Any]]]:
    """The ratios in force: the number of each one's datum, and a column for each field of `Estimate`.

    It works by column, since there may be millions.
    """
    evidence = page.evidence
    rows = page.rows if len(setup.active) == len(setup.hypotheses) else list(_among_active(setup, page))
    stored = dict(zip(EstimateRow._fields, zip(*rows, strict=True) if rows else repeat(()), strict=False))
    datum, standing = np.array(stored["datum"], np.intp), evidence.standing
    known = _objects(stored["kind"]) == Kind.KNOWN.value
    stands = (standing == Standing.COUNTED) | ((standing == Standing.INCOMPLETE) & ~known)
    stands &= ~evidence.excluded[datum - min(page.data)]

    ratios = np.frombuffer(b"".join(stored["ratios"]), RATIO)
    owner = np.arange(len(rows)).repeat(np.fromiter(map(len, stored["ratios"]), np.intp) // RATIO.itemsize)
    typed = "\t".join(filter(None, stored["typed"])).split("\t")
    lr = _objects(list(map(_number, typed, ratios["ln"].tolist())))
    ends = np.full((len(lr), 2), _BLANK)
    for place in compress(range(len(rows)), stored["intervals"]):
        for at, interval in enumerate(intervals_of(rows[place]), int(np.searchsorted(owner, place))):
            ends[at] = [_number("", ln) for ln in interval] if interval else None
    low, high = ends.T
    owner, ratios, lr, low, high = (column[stands[owner]] for column in (owner, ratios, lr, low, high))

    names, known = _objects([hypothesis.name for hypothesis in setup.hypotheses]), known[owner]
    sitting = {name: _objects(stored[name]) for name in ("analyst", "repeat", "time")}
    sitting["blind"] = _objects(_BLIND)[np.array(stored["blind"], np.intp)]
    sitting["note"] = _objects([note or None for note in stored["note"]])
    columns = {name: np.where(known, _BLANK, column[owner]) for name, column in sitting.items()} | {
        "datum": _objects([row.name for row in page.data.values()])[datum[owner] - min(page.data)],
        "hypothesis": names[ratios["hypothesis"]],
        "versus": names[ratios["versus"]],
        "lr": np.where(known, _BLANK, lr),
        "true_lr": np.where(known, lr, _BLANK),
        "true_lr_low": low,
        "true_lr_high": high,
    }
    return datum[owner], {name: columns[name].tolist() for name in Estimate.__struct_fields__}


def _objects(cells: Sequence[Any]) -> NDArray[Any]:
    return np.fromiter(cells, object, len(cells))


def _among_active(setup: Setup, page: Page) -> Iterator[EstimateRow]:
    """A table would bring a retired or proposed hypothesis to life, so it gets what the ratios imply of the others."""
    *others, last = setup.active
    for row, standing, y in zip(page.rows, page.evidence.standing.tolist(), page.evidence.y.tolist(), strict=True):
        given = row.unpacked()
        ratios = [ratio for ratio in given if ratio.hypothesis in setup.active and ratio.versus in setup.active]
        if len(ratios) == len(given):
            yield row
            continue
        if standing == Standing.COUNTED:
            ratios = [Ratio(number, last, own - y[-1], "implied") for number, own in zip(others, y, strict=False)]
        yield row._replace(**pack(ratios)._asdict())


def _number(typed: str, ln: float) -> float:
    """A spreadsheet would take `1/4` for a date and `4:1` for a time."""
    try:
        return float(typed)
    except ValueError:
        return float(f"{math.exp(ln):.15g}")


def estimates_table(conn: Connection, scenario: Scenario) -> Table:
    setup = scenario.setup

    def chunks() -> Iterator[list[tuple[Any, ...]]]:
        for page in pages(conn, scenario):
            numbers, columns = ratios_in_force(setup, page)
            if bare := sorted(page.standing_data.keys() - set(numbers.tolist())):  # each gets a row that only names it
                numbers = np.append(numbers, bare)
                for name, column in columns.items():
                    column += [page.data[number].name if name == "datum" else None for number in bare]
            data = page.data.values()
            about: dict[str, list[Any]] = {
                "description": [row.description or None for row in data],
                "source": [row.source or None for row in data],
                "datum_time": [row.time for row in data],
                "reliability": [_reliability(setup, row.datum) for row in data],
            }
            columns |= {name: _objects(cells)[numbers - min(page.data)].tolist() for name, cells in about.items()}
            rows = list(zip(repeat(scenario.name), *(columns[name] for name in _COLUMNS)))
            yield [rows[place] for place in np.argsort(numbers, kind="stable").tolist()] if bare else rows

    return Table(("scenario", *_COLUMNS), chunks())


def _reliability(setup: Setup, datum: int) -> float | None:
    return setup.sources[setup.reports[datum]].reliability if datum in setup.reports else None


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
