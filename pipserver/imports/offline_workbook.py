"""A workbook for an analyst to fill in offline and send back. It holds nobody's numbers."""

import io
from itertools import islice
from typing import Any

import xlsxwriter
from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import clean_person, find_person
from pipserver.db.tables.ledger import estimates
from pipserver.errors import Forbidden
from pipserver.imports.reading.headings import INSTRUCTIONS, likelihood_heading
from pipserver.ledger.rows import DatumRow, bounds, read_data, visible
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.ledger.setup import Hypothesis
from pipserver.ledger.withdrawals import shows_a_sitting

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MOST_DATA = 10_000

_ADVICE = [
    "For each datum, ask: if this hypothesis were true, how likely would it be to see this? "
    "Do not ask how likely the hypothesis is.",
    "Put a number under every hypothesis. Only their proportions count, so give either probabilities "
    "(0.8 and 0.2, or 80% and 20%) or ratios against a 1 (4 and 1).",
    "Never give 0, which would rule a hypothesis out for good. Give a small number such as 1/1000.",
    "Leave a row blank if you cannot judge it. A blank means not assessed, never 1.",
    "Work alone, without looking at anyone's earlier numbers. Put your reasons under “note”.",
    "Save it as .xlsx and send it back. You can send it again with more rows filled in: nothing is counted twice.",
]


def template(conn: Connection, actor: Actor, scenario_id: int, analyst: str = "") -> bytes:
    """It lists the data that the analyst has not estimated. A supervisor may have one made for somebody else."""
    scenario = load_as_member(conn, actor, scenario_id)
    analyst = clean_person(analyst, "analyst") if analyst else actor.name
    analyst = person.name if (person := find_person(conn, analyst)) else analyst
    if analyst != actor.name and not scenario.is_supervised_by(actor):
        raise Forbidden("Only a supervisor can get the workbook for somebody else.")
    hypotheses = [hypothesis for hypothesis in scenario.setup.hypotheses if hypothesis.status != "retired"]

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        _write_grid(workbook, scenario.name, analyst, hypotheses, _waiting(conn, scenario, analyst))
        _write_instructions(workbook, scenario, hypotheses)
    return content.getvalue()


def file_name(scenario_id: int) -> str:
    return f"scenario-{scenario_id}-estimates.xlsx"


def _waiting(conn: Connection, scenario: Scenario, analyst: str) -> list[DatumRow]:
    setup = scenario.setup
    theirs = select(estimates.c.datum).where(
        visible(estimates), estimates.c.analyst == analyst, shows_a_sitting(setup.withdrawn_imports)
    )
    done = set(conn.scalars(theirs, bounds(scenario))) | setup.excluded_data.keys()
    waiting = (number for number in range(setup.size) if number not in done and not setup.is_withdrawn(number))
    return list(read_data(conn, scenario, islice(waiting, MOST_DATA)).values())


def _write_grid(workbook: Any, scenario: str, analyst: str, hypotheses: list[Hypothesis], data: list[DatumRow]) -> None:
    """Every cell is text, so that no name runs as a formula and no 1/4 becomes a date."""
    text = {"num_format": "@", "text_wrap": True, "valign": "top", "border": 1, "border_color": "#E0DED7"}
    heading = workbook.add_format(text | {"bold": True, "bg_color": "#172033", "font_color": "#FFFFFF"})
    given, to_fill = workbook.add_format(text), workbook.add_format(text | {"bg_color": "#FDF6E0"})
    columns = [
        *[("datum", 30), ("description", 55), ("source", 20)],
        *((likelihood_heading(hypothesis.name), 17) for hypothesis in hypotheses),
        *[("note", 40), ("analyst", 16), ("scenario", 28)],
    ]
    sheet = workbook.add_worksheet("Estimates")
    sheet.freeze_panes(1, 1)
    for column, (name, width) in enumerate(columns):
        sheet.set_column(column, column, width)
        sheet.write_string(0, column, name, heading)
    for row, datum in enumerate(data, 1):
        cells = [datum.name, datum.description, datum.source, *[None] * (len(hypotheses) + 1), analyst, scenario]
        for column, cell in enumerate(cells):
            if cell:
                sheet.write_string(row, column, cell, given)
            else:
                sheet.write_blank(row, column, None, to_fill if cell is None else given)


def _write_instructions(workbook: Any, scenario: Scenario, hypotheses: list[Hypothesis]) -> None:
    bold, prose = workbook.add_format({"bold": True, "font_size": 13}), workbook.add_format({"text_wrap": True})
    sections = {
        f"The scenario: {scenario.name}": [scenario.setup.description],
        "The hypotheses": [": ".join(filter(None, (each.name, each.description))) for each in hypotheses],
        "What to do": _ADVICE,
    }
    sheet = workbook.add_worksheet(INSTRUCTIONS)
    sheet.set_column(0, 0, 110)
    sheet.hide_gridlines(2)
    lines = [
        line for title, body in sections.items() for line in [(title, bold), *((text, prose) for text in [*body, ""])]
    ]
    for row, (line, style) in enumerate(lines):
        sheet.write_string(row, 0, line, style)
