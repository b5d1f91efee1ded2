"""A workbook for an analyst to fill in offline and send back. It holds nobody's numbers."""

import io
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import clean_person, find_person
from pipserver.db.tables.ledger import estimates
from pipserver.errors import Forbidden
from pipserver.estimates.rules import unlinked
from pipserver.imports.reading.headings import INSTRUCTIONS, likelihood_heading
from pipserver.ledger.attachments import read_attachments
from pipserver.ledger.renamings import names_of
from pipserver.ledger.rows import DatumRow, EstimateRow, bounds, read_data, read_estimates, visible
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.ledger.setup import Hypothesis
from pipserver.ledger.withdrawals import not_withdrawn, shows_a_sitting
from pipserver.notation.names import LONGEST_NAME
from pipserver.queue.tasks import can_be_incomplete, sitting_to_complete

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MOST_DATA = 10_000

_ADVICE = [
    "For each datum, ask: if this hypothesis were true, how likely would it be to see this? "
    "Do not ask how likely the hypothesis is.",
    "Put a number under every hypothesis. Only their proportions count, so give either probabilities "
    "(0.8 and 0.2, or 80% and 20%) or ratios against a 1 (4 and 1).",
    "A datum whose cell has a note has links or files, which the note names. They are not in this workbook.",
    "In one row, write % after every number or after none.",
    "Where some cells of a row are grey, you have judged that datum before, but not under every hypothesis. Fill in "
    "only the coloured cells.",
    "Never give 0, which would rule a hypothesis out for good. Give a small number such as 1/1000.",
    "Leave a row blank if you cannot judge it. A blank means not assessed, never 1.",
    "Work alone, without looking at anyone's earlier numbers. Put your reasons under “note”.",
    "Save it as .xlsx and send it back. You can send it again with more rows filled in: nothing is counted twice.",
    "To correct a row that you have sent, change its numbers, say why under “reason”, and tick Amend when you send it.",
]


class _Asked(NamedTuple):
    datum: DatumRow
    hypotheses: list[int]  # by number
    repeat: str = ""  # of the estimate that these would complete
    attachments: Sequence[str] = ()  # their names


def template(conn: Connection, actor: Actor, scenario_id: int, analyst: str = "") -> bytes:
    """It lists the data still to estimate or complete. A supervisor may have one made for somebody else."""
    scenario = load_as_member(conn, actor, scenario_id)
    scenario.must_be_open()
    analyst = clean_person(analyst, "analyst") if analyst else actor.name
    analyst = person.name if (person := find_person(conn, analyst)) else analyst
    if analyst != actor.name and not scenario.is_supervised_by(actor):
        raise Forbidden("Only a supervisor can get the workbook for somebody else.")
    hypotheses = {number: scenario.setup.hypotheses[number] for number in scenario.setup.numbers("active", "proposed")}

    import xlsxwriter  # slow to load

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        _write_grid(workbook, scenario.name, analyst, hypotheses, _waiting(conn, scenario, analyst))
        _write_instructions(workbook, scenario, list(hypotheses.values()))
    return content.getvalue()


def file_name(scenario_id: int) -> str:
    return f"scenario-{scenario_id}-estimates.xlsx"


def _waiting(conn: Connection, scenario: Scenario, analyst: str) -> list[_Asked]:
    setup = scenario.setup
    theirs = select(estimates.c.datum).where(
        visible(estimates), estimates.c.analyst.in_(names_of(setup, analyst)), shows_a_sitting(setup.withdrawn_imports)
    )
    estimated = set(conn.scalars(theirs, bounds(scenario)))
    owed = _owed(conn, scenario, analyst, estimated) if can_be_incomplete(setup) else {}
    done = (estimated - owed.keys()) | setup.excluded_data.keys()
    waiting = (number for number in range(setup.size) if number not in done and not setup.is_withdrawn(number))
    everything = setup.numbers("active", "proposed"), ""
    data = read_data(conn, scenario, islice(waiting, MOST_DATA))
    attached = defaultdict(list)
    for attachment in read_attachments(conn, scenario):
        if attachment.stands:
            attached[attachment.datum].append(attachment.attached.name[:LONGEST_NAME])
    return [_Asked(datum, *owed.get(number, everything), attached[number]) for number, datum in data.items()]


def _owed(conn: Connection, scenario: Scenario, analyst: str, data: set[int]) -> dict[int, tuple[list[int], str]]:
    """For each incomplete estimate, one hypothesis from each set that its ratios link, and its repeat number."""
    own: dict[int, list[EstimateRow]] = defaultdict(list)
    for row in not_withdrawn(scenario.setup, read_estimates(conn, scenario, data)):
        if row.analyst == analyst:
            own[row.datum].append(row)
    hypotheses = scenario.setup.numbers("active", "proposed")
    incomplete = filter(None, (sitting_to_complete(scenario.setup, rows) for rows in own.values()))
    return {row.datum: ([each[0] for each in unlinked(row.ratios, hypotheses)], str(row.repeat)) for row in incomplete}


def _write_grid(
    workbook: Any, scenario: str, analyst: str, hypotheses: dict[int, Hypothesis], data: list[_Asked]
) -> None:
    """Every cell is text, so that no name runs as a formula and no 1/4 becomes a date."""
    text = {"num_format": "@", "text_wrap": True, "valign": "top", "border": 1, "border_color": "#E0DED7"}
    heading = workbook.add_format(text | {"bold": True, "bg_color": "#172033", "font_color": "#FFFFFF"})
    given, to_fill = workbook.add_format(text), workbook.add_format(text | {"bg_color": "#FDF6E0"})
    not_asked = workbook.add_format(text | {"bg_color": "#D9D9D9"})
    columns = [
        *[("datum", 30), ("description", 55), ("source", 20)],
        *((likelihood_heading(hypothesis.name), 17) for hypothesis in hypotheses.values()),
        *[("note", 40), ("reason", 30), ("analyst", 16), ("scenario", 28), ("repeat", 8)],
    ]
    sheet = workbook.add_worksheet("Estimates")
    sheet.freeze_panes(1, 1)
    for column, (name, width) in enumerate(columns):
        sheet.set_column(column, column, width)
        sheet.write_string(0, column, name, heading)
    for row, (datum, asked, repeat, attachments) in enumerate(data, 1):
        if attachments:
            advice = "Before you judge this, open its links and files, under Evidence → Files:"
            sheet.write_comment(row, 0, "\n".join([advice, *attachments]), {"x_scale": 2.5, "y_scale": 1.5})
        cells = [
            *((words, given) for words in (datum.name, datum.description, datum.source)),
            *(("", to_fill if number in asked else not_asked) for number in hypotheses),
            *[("", to_fill), ("", given), (analyst, given), (scenario, given), (repeat, given)],
        ]
        for column, (words, style) in enumerate(cells):
            if words:
                sheet.write_string(row, column, words, style)
            else:
                sheet.write_blank(row, column, None, style)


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
