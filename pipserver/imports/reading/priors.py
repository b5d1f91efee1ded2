"""A table's row of priors."""

import math

import numpy as np

from pipserver.errors import Invalid
from pipserver.imports.messages import Messages, Origin
from pipserver.imports.reading.grid import GridColumn
from pipserver.imports.reading.sheets import Table, text_of
from pipserver.imports.submission import Document, Rows
from pipserver.notation.ratios import is_chance
from pipserver.scenarios.priors import parse_priors


def check_percentages(table: Table, grid: list[GridColumn]) -> None:
    """Priors in percent must add up, as on the form. Once they are read as ratios, that can no longer be seen."""
    for row, line in enumerate(table.lines.tolist()):
        typed = {column.heading: text_of(column.cells[row]) for column in grid}
        if all(map(is_chance, typed.values())):
            try:
                parse_priors(typed)
            except Invalid as fault:
                table.messages.error(table.origin, line, "", next(iter(fault.fields.values())))


def priors_as_documents(rows: Rows, origin: Origin, messages: Messages) -> list[Document]:
    """Rows of priors, read as ratios between hypotheses, become what a scenario document would say."""
    logs: dict[str, dict[str, float]] = {}
    lines: dict[str, int] = {}
    for line in sorted(set(rows.line.tolist()) - set(rows.line[rows.lr.filled].tolist())):
        messages.error(
            origin, line, "", "Priors need a number under every hypothesis. Give them, or leave the row out."
        )
    for row in np.flatnonzero(rows.lr.filled).tolist():
        scenario, above, below, ln = rows.scenario[row], rows.hypothesis[row], rows.versus[row], rows.lr.ln[row]
        known = logs.setdefault(scenario, {above: 0.0})
        lines.setdefault(scenario, int(rows.line[row]))
        if above in known:
            known.setdefault(below, known[above] - ln)
        elif below in known:
            known[above] = known[below] + ln
        if above not in known or not math.isclose(known[above] - known[below], ln, abs_tol=1e-6):
            messages.error(origin, int(rows.line[row]), "", "These priors do not fit the others. Leave some out.")
    order = list(dict.fromkeys([*rows.hypothesis.values, *rows.versus.values]))  # each is set against the last column
    return [
        Document(
            Origin(origin.cite(lines[scenario])),
            scenario,
            [
                {"name": name, "prior": float(f"{math.exp(log - max(known.values())):.12g}"), "description": ""}
                for name, log in sorted(known.items(), key=lambda item: order.index(item[0]))
            ],
        )
        for scenario, known in logs.items()
    ]
