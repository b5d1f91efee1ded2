import csv
import io
import json
import math

import openpyxl
import pytest

from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.exports import estimates, formats, results
from pipserver.ledger.rows import Kind
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.defining import describe_scenario
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.hypotheses import set_priors
from tests.support.scenarios import Case

TRICKY = [
    "Prior",
    "Total",
    "a_x000D_b",
    "=1+1",
    "'=1+1",
    "+1",
    "-2",
    "@SUM(A1)",
    "007",
    "1/4",
    "TRUE",
    'a "b", c;d',
    "<r><t>x</t></r>",
    "é😀",
]


@pytest.fixture
def export(run, tmp_path):
    def table(name, *options, scenario="Border"):
        result = run("export", scenario, "--output", tmp_path / name, *options)
        assert result.exit_code == 0, result.stderr
        return rows_of(tmp_path / name)

    return table


def rows_of(path):
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    if path.suffix == ".xlsx":
        sheets = [list(sheet.values) for sheet in openpyxl.load_workbook(path)]
        return [dict(zip(headings, row, strict=True)) for headings, *rows in sheets for row in rows]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def eventful(case):
    case.rate("ann", 0, 40)
    case.rate("ann", 0, "4:1", kind=Kind.CORRECTION, reason="A slip")
    case.rate("ann", 0, 5, kind=Kind.REPEAT)
    case.do(exclude, Subject(0, "ann", 2), "Rushed")
    case.rate("bob", 0, 2)
    case.rate("bob", 0, 9, kind=Kind.REVISION, reason="New facts")
    case.rate("ann", 1, 7)
    case.do(exclude, Subject(1), "Forged")
    case.do(set_known, 0, [Given("war", "peace", "1/4")])
    return case


def test_the_estimates_table_holds_what_is_in_force(eventful, export):
    assert [(r["datum"], r["analyst"], r["repeat"], r["lr"], r["true_lr"], r["blind"]) for r in export("e.csv")] == [
        ("d0", "ann", "1", "4.0", "", "yes"),
        ("d0", "bob", "2", "9.0", "", "no"),
        ("d0", "", "", "", "0.25", ""),
        ("d2", "", "", "", "", ""),
    ]


@pytest.mark.sqlite
def test_the_history_holds_every_ratio_as_typed_and_cannot_be_imported_by_mistake(eventful, export, run, tmp_path):
    assert [(r["typed"], r["kind"], r["standing"]) for r in export("h.csv", "--table", "history")] == [
        ("40", "first", "corrected"),
        ("4:1", "correction", "counted"),
        ("5", "repeat", "excluded"),
        ("2", "first", "replaced"),
        ("9", "revision", "counted"),
        ("1/4", "known", "counted"),
        ("7", "first", "excluded"),
    ]
    assert "no column lr" in run("import", tmp_path / "h.csv", "--scenario", "Copy").stderr


@pytest.mark.sqlite
@pytest.mark.parametrize("name", ["e.csv", "e.tsv", "e.xlsx", "e.json"])
def test_importing_an_export_where_it_came_from_changes_nothing(eventful, run, tmp_path, name):
    eventful.rate("ann", 2, "1/3")
    before = eventful.now.head_hash
    run("export", "Border", "--output", tmp_path / name)
    assert "Nothing changed" in run("import", tmp_path / name).stdout
    assert eventful.now.head_hash == before


@pytest.mark.parametrize("format", ["csv", "xlsx", "json"])
def test_the_data_table_and_the_trail_end_at_the_posteriors(db, export, monkeypatch, format):
    monkeypatch.setattr(results, "_PAGE", 2)
    case = Case(db, priors={"a": 1, "b": 2, "c": 3}, data=5)
    for datum in range(4):
        case.rate("ann", datum, 4, 0.5)
    case.do(group_data, "One fact", [0, 1], "Same source")
    case.do(exclude, Subject(2), "Forged")
    data, trail = (export(f"{table}.{format}", "--table", table) for table in ("data", "trail"))
    assert [row["standing"] for row in data] == ["counted", "counted", "excluded", "counted", "waiting"]
    assert float(data[0]["estimated_ln_lr[a]"]) == pytest.approx(math.log(4))
    assert float(data[1]["naive[a]"]) == pytest.approx(4 / 8)
    for last in (data[-1], trail[-1]):
        for which in ("naive", "adjusted"):
            assert [float(last[f"{which}[{name}]"]) for name in "abc"] == pytest.approx(case.probabilities(which))
    assert [int(row["entry"]) for row in trail] == list(range(1, case.now.head + 1))
    assert (trail[-1]["datum"], trail[-1]["reason"], trail[-1]["hash"]) == ("d2", "Forged", case.now.head_hash)


@pytest.mark.sqlite
@pytest.mark.parametrize("name", ["e.csv", "e.xlsx"])
def test_text_stays_text_and_comes_back_unchanged(db, export, run, tmp_path, name):
    case = Case(db, priors={"=war": 1, "-peace": 1}, data=0)
    case.do(add_data, [Wording(text, f"{text}\nand more", text) for text in TRICKY])
    for datum, text in enumerate(TRICKY):
        case.rate("ann", datum, 2, note=text)
    rows = export(name)
    if name.endswith("csv"):
        assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))]
    else:
        assert {cell.data_type for row in openpyxl.load_workbook(tmp_path / name).active for cell in row} == {"s", "n"}
    assert run("import", tmp_path / name, "--scenario", "Copy").exit_code == 0
    original, copy = (export("t.json", "--table", "estimates", scenario=scenario) for scenario in ("Border", "Copy"))
    assert [row["datum"] for row in copy] == TRICKY
    assert [row | {"scenario": "Border"} for row in copy] == original


@pytest.mark.sqlite
def test_a_table_too_long_for_a_sheet_goes_on_in_the_next(db, export, run, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "SHEET_ROWS", 3)
    case = Case(db, priors={"a": 1, "b": 1, "c": 1})
    for datum in range(3):
        case.rate("ann", datum, datum + 2, 0.5)
    assert len(export("e.xlsx")) == 6
    assert openpyxl.load_workbook(tmp_path / "e.xlsx").sheetnames == ["Estimates", "Estimates 2"]
    run("import", tmp_path / "e.xlsx", "--scenario", "Copy")
    [copy] = json.loads(run("report", "Copy", "--json").stdout)
    assert [one["naive"] for one in copy["hypotheses"]] == pytest.approx(case.probabilities("naive"))


def test_text_too_long_for_a_cell_says_that_it_was_cut():
    file = io.BytesIO()
    formats.write_workbook(formats.Table(["summary"], iter([[("x" * 40_000,)]])), file, "Trail")
    assert openpyxl.load_workbook(file).active["A2"].value.endswith("CSV and JSON have it all]")


@pytest.mark.sqlite
def test_an_export_that_fails_leaves_the_old_file_as_it_was(case, run, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    (folder := tmp_path / "out").mkdir()
    (folder / "e.csv").write_text("old")
    monkeypatch.setattr(estimates, "ratios_in_force", full_disk)
    result = run("export", "Border", "--output", folder / "e.csv")
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"e.csv": "old"}


@pytest.mark.sqlite
def test_the_command_names_what_is_wrong(case, run, tmp_path):
    assert "An export is .csv" in run("export", "Border", "--output", tmp_path / "e.toml").stderr
    assert "Did you mean “Border”" in run("export", "Bordr", "--output", tmp_path / "e.csv").stderr
    assert "Cannot write" in run("export", "Border", "--output", tmp_path / "absent" / "e.csv").stderr
    assert run("export", "Border", "--output", "-", "--format", "csv").stdout.startswith("scenario,datum,analyst,")


@pytest.mark.sqlite
def test_the_command_and_the_page_say_what_a_table_cannot_carry(case, run, login, tmp_path):
    assert "cannot carry" not in run("export", "Border", "--output", tmp_path / "e.csv").stderr
    case.do(set_priors, {0: 3}, "Base rate")
    case.do(group_data, "One fact", [0, 1], "Same source")
    assert "unequal priors or its 1 group" in run("export", "Border", "--output", tmp_path / "e.csv").stderr
    assert "Its unequal priors, its 1 group" in login("sam").get(f"/scenarios/{case.id}/export").text


@pytest.mark.sqlite
def test_a_download_has_a_safe_name_and_is_for_supervisors(case, login, api):
    case.do(describe_scenario, '../"$(Bördér)"; a.exe', "")
    page, route = f"/scenarios/{case.id}/export/file", f"/api/v1/scenarios/{case.id}/export"
    with login("sam").get(page, query_string={"format": "csv", "table": "trail"}) as reply:
        assert reply.headers["Content-Disposition"] == (
            "attachment; filename=Border-a-exe-trail.csv; filename*=UTF-8''B%C3%B6rd%C3%A9r-a-exe-trail.csv"
        )
        assert reply.data.startswith(b"\xef\xbb\xbfentry,") and reply.content_length == len(reply.data)
        assert reply.headers["Cache-Control"] == "no-store"
    with api("sam").get(route, query_string={"at": 2}) as reply:
        assert (reply.json["name"], len(reply.json["record"]["trail"])) == ("Border", 2)
    assert (login("ann").get(page).status_code, api("ann").get(route).status_code) == (403, 403)
    assert api("otto").get(route).status_code == 404
