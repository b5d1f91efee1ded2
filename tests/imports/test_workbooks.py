"""A workbook is read as somebody looking at it would read it."""

import io
import math
import re
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
import xlsxwriter

from pipserver.errors import Invalid, TooLarge
from tests.imports.test_reading import submitted
from tests.support.importing import HEADINGS

SAVED = Path(__file__).parent / "awkward" / "saved-by-libreoffice.xlsx"  # `messy()`, opened and saved again


def workbook(*rows, finish=lambda book, sheet: None):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        finish(book, sheet)
    return content.getvalue()


def edited(content, change):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()))
    return result.getvalue()


def messy():
    def finish(book, sheet):
        percent = book.add_format({"num_format": "0%"})
        sheet.merge_range("A1:G1", "Fire at the mill")
        sheet.merge_range("A3:A4", "Evidence")
        sheet.merge_range("B3:C3", "ann")
        sheet.merge_range("D3:E3", "bob")
        sheet.merge_range("A5:G5", "At the scene")
        sheet.write("A6", 7, book.add_format({"num_format": "000"}))
        sheet.write_row("B6", [0.8, 0.2], percent)
        sheet.write_formula("D6", "=3*3", None, 9)
        sheet.write_column("H6", [datetime(2026, 4, 3, 14, 30)] * 3, book.add_format({"num_format": "dd/mm/yy hh:mm"}))
        sheet.set_row(6, options={"hidden": True})
        sheet.set_column("G:G", options={"hidden": True})

    return workbook(
        [],
        [],
        ["", "", "", "", "", "Seite", "Old", "time"],
        ["", "arson", "accident", "arson", "accident"],
        [],
        ["", "", "", "", 1, 12, 5],
        ["Draft", 100, 1, 100, 1, 3, 5],
        ["Old\r\nwiring", 1, 2, 1, 2, 40, 5],
        ["Product", 2, 1, 9, 2],
        finish=finish,
    )


def strict(xml):
    xml = xml.replace("schemas.openxmlformats.org/spreadsheetml/2006/main", "purl.oclc.org/ooxml/spreadsheetml/main")
    xml = xml.replace("schemas.openxmlformats.org/officeDocument/2006/", "purl.oclc.org/ooxml/officeDocument/")
    return re.sub(r'(<c r="H[678]" s="\d+")><v>.*?</v>', r'\1 t="d"><v>2026-04-03T14:30:00</v>', xml)


def prefixed(xml):
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=") if "<worksheet" in xml else xml


@pytest.mark.parametrize(
    "make",
    [messy, SAVED.read_bytes, lambda: edited(messy(), strict), lambda: edited(messy(), prefixed)],
    ids=["as written", "LibreOffice", "strict", "with prefixes"],
)
def test_merged_hidden_and_formatted_cells_are_read_as_they_look(make):
    submission = submitted(make())
    rows = submission.rows
    assert list(zip(rows.datum, rows.analyst, [round(math.exp(ln), 9) for ln in rows.lr.ln], strict=True)) == [
        ("007", "ann", 4),
        ("Old wiring", "ann", 0.5),
        ("007", "bob", 9),
        ("Old wiring", "bob", 0.5),
    ]
    assert {time[:16] for time in rows.time} == {"2026-04-03T14:30"}
    notices = " ".join(submission.messages.notices)
    assert all(named in notices for named in ("“Old (hidden)”", "line 7, “Draft” (it is hidden)", "line 9, “Product”"))


def test_a_name_merged_down_belongs_to_each_row():
    rows = [HEADINGS.split(","), *([f"d{n}", "", "a", "b", 2] for n in range(3))]
    content = workbook(*rows, finish=lambda book, sheet: sheet.merge_range("B2:B4", "bob"))
    assert submitted(content, analyst="ann").rows.analyst.tolist() == ["bob"] * 3


def test_a_ratio_merged_down_two_data_does_not_count_twice_unasked():
    rows = [HEADINGS.split(","), ["DNA", "ann", "a", "b"], ["Blood", "ann", "a", "b"], ["Hair", "ann", "a", "b", 2]]
    content = workbook(*rows, finish=lambda book, sheet: sheet.merge_range("E2:E3", 50))
    with pytest.raises(Invalid, match=r"line 3: Is “Blood” evidence\? .* would count twice"):
        submitted(content)
    assert submitted(content, row=["Blood=ignore"]).rows.datum.tolist() == ["DNA", "Hair"]
    assert submitted(content, row=["Blood=evidence"]).rows.datum.tolist() == ["DNA", "Blood", "Hair"]


def test_one_likelihood_of_a_grid_may_be_merged_down():
    rows = [["datum", "a", "b"], ["DNA", 0.9], ["Blood", 0.6]]
    content = workbook(*rows, finish=lambda book, sheet: sheet.merge_range("C2:C3", 0.3))
    assert submitted(content, analyst="ann").rows.lr.ln.tolist() == pytest.approx([math.log(3), math.log(2)])


def test_a_hidden_row_can_be_taken_after_all():
    assert "Draft" in submitted(messy(), row=["7=evidence"]).rows.datum.tolist()


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda book, sheet: sheet.write("E2", 0.8, book.add_format({"num_format": 9})), "“80%” is a probability"),
        (lambda book, sheet: sheet.write("E2", "=10*LOG10(8)"), "Cell E2 .*LOG10.*no saved result"),
        (lambda book, sheet: sheet.write("E2", True), "“True” is not a number"),
        (lambda book, sheet: sheet.write_formula("E2", "=1/0", None, "#DIV/0!"), "spreadsheet's error"),
    ],
)
def test_a_cell_that_only_stores_a_usable_number_is_refused(write, cause):
    with pytest.raises(Invalid, match=f"line 2, column lr: .*{cause}"):
        submitted(workbook(HEADINGS.split(","), ["d", "ann", "a", "b"], ["e", "ann", "a", "b", 1], finish=write))


def test_escapes_in_text_are_undone_once():
    content = workbook([*HEADINGS.split(","), "note"], ["d", "ann", "a", "b", 2, "one\r\ntwo _x000D_"])
    assert submitted(content).rows.note[0] == "one\ntwo _x000D_"


@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda xml: xml.replace('<c r="GH300001">', "<c  r = 'GH300001'>"),
        lambda xml: xml.replace("A1:GH300001", "A1:A2"),
    ],
    ids=["as written", "spaced", "declaring less"],
)
def test_a_small_workbook_that_would_fill_the_memory_is_refused(change):
    sparse = workbook(["datum"], ["d"], finish=lambda book, sheet: sheet.write("GH300001", 1))
    with pytest.raises(TooLarge, match="stray value in row 300,00"):
        submitted(edited(sparse, change))


def test_one_long_text_in_very_many_cells_is_refused():
    with pytest.raises(TooLarge, match="text in a sheet"):
        submitted(workbook(["datum"], *[["x" * 30_000] * 100] * 150))


def test_cells_need_not_say_where_they_are():
    content = edited(workbook(["datum", "a", "b"], ["d", 4, 1]), lambda xml: re.sub(r' r="\w+"', "", xml))
    assert submitted(content, analyst="ann").rows.lr.typed[0] == "4"


def test_a_workbooks_numbers_become_whole_numbers_and_truths_where_those_are_meant():
    rows = submitted(workbook([*HEADINGS.split(","), "repeat", "blind"], ["d", "ann", "a", "b", 2, 1, 1])).rows
    assert (repr(rows.repeat[0]), repr(rows.blind[0])) == ("1", "True")


@pytest.mark.parametrize(
    ("shown_as", "ratio"),
    [('0" dB"', 10**0.4), ('"1:"0', 1 / 4), ('0.0" million"', 4e6), ('0.0,," million"', 4), ('0" kg"', 4)],
)
def test_a_unit_that_only_the_number_format_writes_counts(shown_as, ratio):
    def finish(book, sheet):
        sheet.write("E2", 4, book.add_format({"num_format": shown_as}))

    rows = submitted(workbook(HEADINGS.split(","), ["d", "ann", "a", "b"], finish=finish)).rows
    assert math.exp(rows.lr.ln[0]) == pytest.approx(ratio)


def test_a_row_that_is_struck_through_is_left_out_and_one_such_cell_is_refused():
    rows = HEADINGS.split(","), ["d", "ann", "a", "b", 4], ["e", "ann", "a", "b", 9]

    def striking(cell, values):
        return lambda book, sheet: sheet.write_row(cell, values, book.add_format({"font_strikeout": True}))

    submission = submitted(workbook(*rows, finish=striking("A3", rows[2])))
    assert submission.rows.datum.tolist() == ["d"]
    assert "“e” (it is struck through)" in submission.readings[0]
    with pytest.raises(Invalid, match="line 3, column lr: This is struck through"):
        submitted(workbook(*rows, finish=striking("E3", [9])))


def test_a_row_whose_formula_sums_up_its_column_is_a_total_under_any_name():
    def finish(book, sheet):
        sheet.write_formula("C4", "=PRODUCT(C2:C3)", None, 8)
        sheet.write_formula("E3", "=PRODUCT(C2:C3)", None, 8)  # a running total, beside evidence

    rows = ["datum", "analyst", "a", "b", "Total"], ["d", "ann", 4, 1], ["e", "ann", 2, 1], ["Kaikki", "", "", 1]
    assert submitted(workbook(*rows, finish=finish)).rows.datum.tolist() == ["d", "e"]
