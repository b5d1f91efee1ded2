"""From a sheet to rows, in whichever layout it has: the long table, the grid, or a list of data."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pipserver.imports.columns import Column
from pipserver.imports.findings import listed, nearest, quoted
from pipserver.imports.reading import cells, grid, numbers
from pipserver.imports.reading.headings import ABOUT_RATIO, RATIO_UNITS, is_log_of_no_base
from pipserver.imports.reading.sheets import Sheet
from pipserver.imports.submission import Options, Ratios, Rows

KnownHypotheses = Callable[[str], Sequence[str] | None]  # those of the scenario with this name, if it exists

_ROUNDING = 0.12  # as far as a log can be off when it is rounded to a whole decibel
_CALLED = {"versus": "hypothesis to compare with"}


def read_rows(sheet: Sheet, origin: int, options: Options, known: KnownHypotheses) -> Rows:
    """The sheet's sound rows. What is wrong with the others is among its findings."""
    for heading in sheet.doubled:
        sheet.heading_error("", f"Two columns mean {quoted(heading)}. Delete or rename one.")
    _require(sheet, "datum")
    if not options.scenario:
        _require(sheet, "scenario", " Or name the scenario with the option --scenario.")
    rows = _common_columns(sheet, origin, options)
    # A datum with a reliability and no source is a source of its own.
    own_source = Column(np.where(rows.reliability.filled, rows.datum.codes, 0), rows.datum.values)
    rows = replace(rows, source=rows.source.otherwise(own_source)) if "reliability" in sheet.named else rows

    unclear = [heading for heading, _ in sheet.others if is_log_of_no_base(heading)]
    if unclear and not sheet.named.keys() & RATIO_UNITS.keys():
        sheet.heading_error(unclear[0], "Which base? Name the column ln_lr, log10_lr or db.")
    elif sheet.named.keys() & set(ABOUT_RATIO):
        rows = _long_table(sheet, rows, options)
    elif columns := grid.take_hypothesis_columns(sheet, rows, known):
        _require_analyst(sheet, rows, np.any([column.cells.filled for column in columns], axis=0), options)
        return _finished(sheet, *grid.unfold(sheet, rows, columns, options))
    elif "analyst" in sheet.named:
        sheet.heading_error("", "There are no ratios. Add the columns hypothesis, versus and lr, or one a hypothesis.")
    else:
        rows = replace(rows, datum_time=rows.datum_time.otherwise(rows.time))
    return _finished(sheet, rows, np.arange(len(rows)))


def _common_columns(sheet: Sheet, origin: int, options: Options) -> Rows:
    size = len(sheet)
    blank = Column.repeating("", size)
    return Rows(
        origin=np.broadcast_to(origin, size),
        line=sheet.lines,
        scenario=_scenarios(sheet, options),
        datum=_required_names(sheet, "datum"),
        description=cells.texts(sheet, "description"),
        source=cells.texts(sheet, "source"),
        datum_time=cells.times(sheet, "datum_time", options),
        analyst=cells.names(sheet, "analyst").otherwise(Column.repeating(options.analyst, size)),
        repeat=cells.repeats(sheet),
        kind=cells.kinds(sheet),
        blind=cells.blindness(sheet),
        time=cells.times(sheet, "time", options),
        note=cells.texts(sheet, "note"),
        reason=cells.texts(sheet, "reason"),
        hypothesis=blank,
        versus=blank,
        lr=Ratios.blank(size),
        true_lr=Ratios.blank(size),
        true_lr_low=Ratios.blank(size),
        true_lr_high=Ratios.blank(size),
        reliability=cells.reliabilities(sheet),
        given=cells.names(sheet, "given"),
    )


def _scenarios(sheet: Sheet, options: Options) -> Column:
    if not options.scenario:
        return _required_names(sheet, "scenario")
    named, chosen = cells.names(sheet, "scenario"), Column.repeating(options.scenario, len(sheet))
    keys = named.by_name().values[1:]
    if len(keys) > 1:
        sheet.heading_error(
            "scenario",
            f"The file has several scenarios ({listed(named.values[1:], 3)}), so it cannot all go into "
            f"{quoted(options.scenario)}. Leave the option --scenario out.",
        )
    elif keys and keys != chosen.by_name().values[1:]:
        moved = f"Rows for {quoted(named.values[1])} go into {quoted(options.scenario)}, as asked."
        sheet.findings.notice(moved, sheet.origin)
    return chosen


def _long_table(sheet: Sheet, rows: Rows, options: Options) -> Rows:
    units = [name for name in RATIO_UNITS if name in sheet.named]
    if not units and "true_lr" not in sheet.named:
        _require(sheet, "lr", " For logs, name it ln_lr, log10_lr or db.")
    _require(sheet, "hypothesis")
    _require(sheet, "versus", " The ratio is P(datum | hypothesis) / P(datum | versus).")

    decimal = numbers.decimal_mark(sheet, [sheet[name] for name in (*units, "true_lr")], options)
    lr = rows.lr
    for name in units:
        other = numbers.ratios(sheet, name, sheet[name], decimal)
        differs = lr.filled & other.filled & (np.abs(lr.ln - other.ln) > _ROUNDING)
        sheet.errors(differs, name, "This disagrees with the row's other ratio column. Keep only one of them.")
        lr = lr.otherwise(other)
    true_lr, low, high = numbers.known_ratios(sheet, decimal)

    _require_analyst(sheet, rows, lr.filled, options)
    hypothesis, versus = (_required_names(sheet, name, lr.filled | true_lr.filled) for name in ("hypothesis", "versus"))
    left, right = np.split(Column.joined([hypothesis, versus]).by_name().codes, 2)
    sheet.errors(
        (left == right) & hypothesis.filled,
        "versus",
        lambda row: f"{quoted(versus[row])} is on both sides. A ratio compares two different hypotheses.",
    )
    return replace(
        rows, hypothesis=hypothesis, versus=versus, lr=lr, true_lr=true_lr, true_lr_low=low, true_lr_high=high
    )


def _require(sheet: Sheet, name: str, advice: str = "") -> None:
    if name not in sheet.named:
        near = nearest(name, (heading for heading, _ in sheet.others), at_least=70)
        fix = f"Is it {quoted(near)}? Rename that." if near else "Add it."
        sheet.heading_error("", f"There is no column {name}. {fix}{advice}")


def _required_names(sheet: Sheet, name: str, needed: np.ndarray | bool = True) -> Column:
    sound = sheet.sound.copy()
    column = cells.names(sheet, name)
    if name in sheet.named:
        refused = sound & ~sheet.sound
        sheet.errors(needed & ~column.filled & ~refused, name, f"This is blank. Name the {_CALLED.get(name, name)}.")
    return column


def _require_analyst(sheet: Sheet, rows: Rows, rated: np.ndarray, options: Options) -> None:
    if "analyst" in sheet.named:
        sheet.errors(rated & ~rows.analyst.filled & sheet.sound, "analyst", "This is blank. Name the analyst.")
    elif rated.any() and not options.analyst:
        _require(sheet, "analyst", " Or name the analyst with the option --analyst.")


def _finished(sheet: Sheet, rows: Rows, sheet_rows: np.ndarray) -> Rows:
    if ignored := [heading or "(no heading)" for heading, column in sheet.others if heading or column.filled.any()]:
        sheet.findings.notice(f"Ignored columns: {listed(ignored, 30)}.", sheet.origin)
    return rows if sheet.sound.all() else rows.take(np.flatnonzero(sheet.sound[sheet_rows]))
