"""From a table to rows, in whichever layout it has: one ratio a row, a grid, or a list of data."""

from dataclasses import replace

import numpy as np

from pipserver.imports.columns import Column, Indices
from pipserver.imports.mapping import RATIO_UNITS
from pipserver.imports.messages import listed, quoted
from pipserver.imports.reading import cells, numbers
from pipserver.imports.reading.grid import GridColumn, unfold
from pipserver.imports.reading.numbers import Notation
from pipserver.imports.reading.sheets import Table
from pipserver.imports.submission import Options, Ratios, Rows

_ABOUT_A_RATIO = {"hypothesis", "versus", *RATIO_UNITS, "true_lr", "true_lr_low", "true_lr_high"}
_ROUNDING = 0.12  # as far as a log can be off when it is rounded to a whole decibel
_PEOPLE = "If each column is one person's ratios, name the two hypotheses with the option --pair."
_TURNED = "If each row is about one hypothesis, turn the table: a row a datum, and a column a hypothesis."
_CALLED = {"versus": "hypothesis to compare with"}


def read_rows(table: Table, grid: list[GridColumn], origin: int, options: Options, notation: Notation) -> Rows:
    """The table's sound rows. What is wrong with the others is among its messages."""
    _require(table, "datum", "A table needs a column datum, which names the evidence. One of cases needs --playbook.")
    if not options.scenario:
        _require(table, "scenario", "Or name the scenario with the option --scenario.")
    rows = _common_columns(table, origin, options, notation)
    came_from: Indices = np.arange(len(table))
    if "reliability" in table.named:  # a datum with a reliability and no source is a source of its own
        own_source = Column(np.where(rows.reliability.filled, rows.datum.codes, 0), rows.datum.values)
        rows = replace(rows, source=rows.source.otherwise(own_source))

    if grid and (beside := [role for role in table.named if role in _ABOUT_A_RATIO]):
        table.heading_error(
            beside[0], "This cannot stand beside a column for each hypothesis. Ignore one or the other."
        )
    elif grid:
        _require_analyst(table, rows, np.any([column.cells.filled for column in grid], axis=0), options)
        rows, came_from = unfold(table, rows, grid, notation)
    elif table.named.keys() & _ABOUT_A_RATIO:
        rows = _one_ratio_a_row(table, rows, options, notation)
    elif "analyst" in table.named:
        table.heading_error("", "There are no ratios. Add the columns hypothesis, versus and lr, or one a hypothesis.")
    else:
        rows = replace(rows, datum_time=rows.datum_time.otherwise(rows.time))
    return rows if table.sound.all() else rows.take(np.flatnonzero(table.sound[came_from]))


def _common_columns(table: Table, origin: int, options: Options, notation: Notation) -> Rows:
    size = len(table)
    blank = Column.repeating("", size)
    return Rows(
        origin=np.broadcast_to(origin, size),
        line=table.lines,
        scenario=_scenarios(table, options),
        datum=_required_names(table, "datum"),
        description=cells.texts(table, "description"),
        source=cells.texts(table, "source"),
        datum_time=cells.times(table, "datum_time", options),
        analyst=cells.names(table, "analyst").otherwise(Column.repeating(options.analyst, size)),
        repeat=cells.repeats(table),
        kind=cells.kinds(table),
        blind=cells.blindness(table),
        time=cells.times(table, "time", options),
        note=cells.texts(table, "note"),
        reason=cells.texts(table, "reason"),
        hypothesis=blank,
        versus=blank,
        lr=Ratios.blank(size),
        true_lr=Ratios.blank(size),
        true_lr_low=Ratios.blank(size),
        true_lr_high=Ratios.blank(size),
        reliability=cells.reliabilities(table, notation.scale),
        given=cells.names(table, "given"),
    )


def _scenarios(table: Table, options: Options) -> Column:
    if not options.scenario:
        return _required_names(table, "scenario")
    named, chosen = cells.names(table, "scenario"), Column.repeating(options.scenario, len(table))
    keys = named.by_name().values[1:]
    if len(keys) > 1:
        table.heading_error(
            "scenario",
            f"The file has several scenarios ({listed(named.values[1:], 3)}), so it cannot all go into "
            f"{quoted(options.scenario)}. Leave the option --scenario out.",
        )
    elif keys and keys != chosen.by_name().values[1:]:
        moved = f"Rows for {quoted(named.values[1])} go into {quoted(options.scenario)}, as asked."
        table.messages.notice(moved, table.origin)
    return chosen


def _one_ratio_a_row(table: Table, rows: Rows, options: Options, notation: Notation) -> Rows:
    units, decimal = [name for name in RATIO_UNITS if name in table.named], notation.decimal
    if not units and "true_lr" not in table.named:
        _require(table, "lr", "For logs, name it ln_lr, log10_lr or db.")
    if not table.named.keys() & {"hypothesis", "versus"}:
        if not options.pair:
            table.heading_error(
                "",
                "Which two hypotheses do the ratios compare? Add the columns hypothesis and versus, or name them "
                "with the option --pair, as in “arson vs accident”. If the table has them under other headings, say "
                "which with the option --column.",
            )
        for role, name in zip(("hypothesis", "versus"), options.pair or ("?", "??"), strict=True):
            table.named[role] = Column.repeating(name, len(table))
    _require(table, "hypothesis")
    _require(table, "versus", f"The ratio is P(datum | hypothesis) / P(datum | versus). {_TURNED}")

    lr = rows.lr
    for name in units:
        other = numbers.ratios(table, name, table[name], decimal, name)
        differs = lr.filled & other.filled & (np.abs(lr.ln - other.ln) > _ROUNDING)
        table.errors(differs, name, "This disagrees with the row's other ratio column. Keep only one of them.")
        lr = lr.otherwise(other)
    true_lr, low, high = numbers.known_ratios(table, decimal)

    _require_analyst(table, rows, lr.filled, options)
    hypothesis, versus = (_required_names(table, name, lr.filled | true_lr.filled) for name in ("hypothesis", "versus"))
    left, right = np.split(Column.joined([hypothesis, versus]).by_name().codes, 2)
    table.errors(
        (left == right) & hypothesis.filled,
        "versus",
        lambda row: f"{quoted(versus[row])} is on both sides. A ratio compares two different hypotheses.",
    )
    return replace(
        rows, hypothesis=hypothesis, versus=versus, lr=lr, true_lr=true_lr, true_lr_low=low, true_lr_high=high
    )


def _require(table: Table, name: str, advice: str = "") -> None:
    if name not in table.named:
        table.heading_error(
            "", f"There is no column {name}. Add it, or say which it is with the option --column. {advice}".strip()
        )


def _required_names(table: Table, name: str, needed: np.ndarray | bool = True) -> Column:
    sound = table.sound.copy()
    column = cells.names(table, name)
    if name in table.named:
        refused = sound & ~table.sound
        table.errors(needed & ~column.filled & ~refused, name, f"This is blank. Name the {_CALLED.get(name, name)}.")
    return column


def _require_analyst(table: Table, rows: Rows, rated: np.ndarray, options: Options) -> None:
    if "analyst" in table.named:
        table.errors(rated & ~rows.analyst.filled & table.sound, "analyst", "This is blank. Name the analyst.")
    elif rated.any() and not options.analyst:
        _require(table, "analyst", f"Or name the analyst with the option --analyst. {_PEOPLE}")
