import io
import json
import math
import zipfile
from datetime import date, time

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pipserver.errors import Invalid, Refusal, TooLarge
from pipserver.exports.escaping import escape, unescape
from pipserver.imports import limits
from pipserver.imports.planning.similar import similar
from pipserver.imports.reading import read
from pipserver.imports.reading.guessing import Known
from pipserver.imports.reading.pasted import read_pasted_data
from pipserver.imports.submission import Options, Upload
from pipserver.notation.ratios import parse_ratio
from tests.support.importing import HEADINGS, table

seeded = settings(derandomize=True, database=None, deadline=None)


def submitted(content, name="upload", known=None, **options):
    content = content.encode() if isinstance(content, str) else content
    submission = read(
        [Upload(name, content)], Options.from_words(**{"scenario": "S"} | options), Known(lambda name: known)
    )
    submission.messages.refuse_if_failed()
    return submission


def ratios(content, **options):
    rows = submitted(content, **options).rows
    return [
        (rows.hypothesis[at], rows.versus[at], approx(math.exp(rows.lr.ln[at]))) for at in rows.lr.filled.nonzero()[0]
    ]


def workbook(*rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def column_of(*texts):
    return table(*(f'd{n},ann,a,b,"{text}"' for n, text in enumerate(texts)))


@pytest.mark.parametrize(
    ("texts", "options", "last"),
    [
        (["2,5", "1,250"], {}, 1.25),
        (["2,5", "1.250"], {}, 1250),
        (["2.5", "1,250"], {}, 1250),
        (["1.250"], {}, 1.25),
        (["1,250"], {"decimal": "comma"}, 1.25),
        (["1,250"], {"decimal": "point"}, 1250),
    ],
)
def test_the_file_or_the_option_settles_the_decimal_mark(texts, options, last):
    assert ratios(column_of(*texts), **options)[-1] == ("a", "b", last)


def with_semicolons(*texts):
    return "\n".join([HEADINGS.replace(",", ";"), *(f"d{n};ann;a;b;{text}" for n, text in enumerate(texts))])


@pytest.mark.parametrize("text", ["1.200", "1.200:1", "1/1.200"])
def test_between_semicolons_a_point_may_group_thousands_so_it_is_not_guessed(text):
    with pytest.raises(Invalid, match=r"line 3, column lr: “1.200” could mean 1200 or 1.2000.*--decimal"):
        submitted(with_semicolons("4", text))


@pytest.mark.parametrize(
    ("other", "options", "last"),
    [("0.25", {}, 1.2), ("2,5", {}, 1200), ("1.000.000", {}, 1200), ("4", {"decimal": "point"}, 1.2)],
)
def test_between_semicolons_another_number_or_the_option_settles_a_point(other, options, last):
    assert ratios(with_semicolons(other, "1.200"), **options)[-1] == ("a", "b", last)


@pytest.mark.parametrize("mark", ["NA", "n/a", "-"])
def test_a_mark_for_a_missing_value_means_not_assessed(mark):
    assert submitted(column_of(mark, "4")).rows.lr.filled.tolist() == [False, True]


@pytest.mark.parametrize("unit", ["ln_lr", "log10_lr", "db"])
def test_a_refused_log_is_quoted_as_the_file_has_it(unit):
    with pytest.raises(Invalid, match=rf"column {unit}: “-999.5” .*missing value"):
        submitted(column_of("-999.5").replace(",lr", f",{unit}"))


def test_a_number_read_as_thousands_is_pointed_out():
    assert submitted(column_of("2.5", "1,250")).messages.notices[0].startswith("Read “1,250” as 1250")


@pytest.mark.parametrize("name", ["d≥3", "d€", "dş", "d→😀"])
def test_valid_utf_8_is_never_taken_for_another_encoding(name):
    assert submitted(table(f"{name},ann,a,b,4")).rows.datum[0] == name


def test_a_file_with_both_decimal_marks_settles_nothing():
    with pytest.raises(Invalid, match=r"line 4, column lr: .*could mean"):
        submitted(column_of("2,5", "2.5", "1,250"))


@settings(seeded, max_examples=300)
@given(
    st.lists(st.sampled_from(["1", "0", "25", "125", ",", ".", "-", "e", "+", ":", " "]), min_size=1, max_size=5),
    st.sampled_from([("lr", "{}"), ("ln_lr", "ln {}"), ("log10_lr", "log10 {}"), ("db", "{} dB")]),
    st.sampled_from([("point", "."), ("comma", ",")]),
)
def test_a_column_reads_as_the_one_parser_does_and_its_text_reads_back(pieces, unit, decimal):
    text = "".join(pieces).strip()
    try:
        lr = submitted(column_of(text).replace(",lr", f",{unit[0]}"), decimal=decimal[0]).rows.lr
    except Invalid as refusal:
        if "date or time" not in str(refusal):
            with pytest.raises(ValueError):
                parse_ratio(unit[1].format(text), decimal=decimal[1])
    else:
        if text not in ("", ".", "-"):
            assert lr.ln[0] == parse_ratio(unit[1].format(text), decimal=decimal[1]) == parse_ratio(lr.typed[0])


@seeded
@given(st.text("'=+-@a1\t"))
def test_escaped_text_starts_no_formula_and_comes_back_unchanged(text):
    assert not escape(text).startswith(("=", "+", "-", "@", "\t"))
    assert unescape(escape(text)) == text


@settings(seeded, max_examples=300)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(data):
    document = {
        "name": "S",
        "hypotheses": [{"name": "a", "prior": 1}, "b"],
        "data": ["d"],
        "estimates": [{"datum": "d"}],
    }
    samples = [table("d,ann,a,b,4,2026-01-01", extra="time"), "datum,analyst,a,b\nd,ann,4,1", json.dumps(document)]
    content = bytearray(data.draw(st.sampled_from(samples)).encode())
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        content[start : start + data.draw(st.integers(0, 6))] = data.draw(
            st.sampled_from([b"", b",", b'"', b"\n", b"\0", b"\xff", b"[]", b"null", b"\\ud800", b"1"])
        )
    try:
        rows = submitted(bytes(content)).rows
    except Refusal as refusal:
        assert str(refusal).encode()
    else:
        assert rows.datum.filled.all()


def test_a_blank_ratio_is_not_assessed():
    rows = submitted(column_of("", " ", "4")).rows
    assert (rows.datum.tolist(), rows.lr.filled.tolist()) == (["d0", "d1", "d2"], [False, False, True])


def test_errors_come_all_at_once_in_the_order_of_the_file_up_to_a_cap():
    with pytest.raises(Invalid) as refusal:
        submitted(table("d,ann,a,a,4", ",ann,a,b,4", *(f"d{n},ann,a,b,0" for n in range(200))))
    places = list(refusal.value.fields)
    assert places[:3] == ["line 2, column versus", "line 3, column datum", "line 4, column lr"]
    assert (len(places), refusal.value.fields["further errors"]) == (51, "At least 152 more are not listed.")


def test_line_numbers_hold_across_a_long_file_with_line_breaks_in_cells():
    with pytest.raises(Invalid, match=r"^line 5002, column lr"):
        submitted(table(*(f'd{n},ann,a,b,4,"x\r\ny"' for n in range(2500)), "e,ann,a,b,0,", extra="note"))


def test_with_several_files_errors_name_the_file():
    uploads = [Upload("a.csv", column_of("0").encode()), Upload("b.json", b"{")]
    with pytest.raises(Invalid, match=r"(?s)a\.csv, line 2, column lr.*b\.json, line 1"):
        read(uploads, Options("S")).messages.refuse_if_failed()


def test_extra_columns_are_named_as_ignored():
    assert submitted(table("d,ann,a,b,4,3", extra="Stars")).messages.notices == ["Ignored columns: “Stars”."]


def test_two_ratio_columns_must_agree():
    assert ratios(table("d,ann,a,b,4,1.39", "e,ann,a,b,,0", extra="ln_lr")) == [("a", "b", 4), ("a", "b", 1)]
    with pytest.raises(Invalid, match="disagrees"):
        submitted(table("d,ann,a,b,4,-1.39", extra="ln_lr"))


def test_a_grid_compares_each_cell_with_the_last_one_filled_in():
    grid = "datum,a,b,c,comment\nd,80%,1/10,0.2,fine\ne,3,2,,\nf,4,,,\n"
    assert ratios(grid, analyst="ann") == [("a", "c", 4), ("b", "c", 0.5), ("a", "b", 1.5)]
    submission = submitted(grid, analyst="ann")
    rows = submission.rows
    assert [parse_ratio(text) for text in rows.lr.typed.tolist()[:3]] == rows.lr.ln[:3].tolist()
    assert rows.datum[3] == "f" and "one number makes no ratio: 1 row, from line 4" in submission.messages.notices[0]


def test_a_grid_takes_pairs_and_tells_a_known_scenarios_hypotheses_from_other_numbers():
    assert ratios("datum,a vs c,b versus c\nd,4,1/2", analyst="ann") == [("a", "c", 4), ("b", "c", 0.5)]
    assert ratios("datum,page,A,b\nd,17,4,1", analyst="ann", known=["a", "b"]) == [("A", "b", 4)]


def test_in_a_list_of_data_the_time_is_the_datums():
    rows = submitted("Evidence,time,page\nRadar echo,2026-07-01 12:00,4", zone="Europe/Berlin").rows
    assert (rows.datum[0], rows.datum_time[0][:16]) == ("Radar echo", "2026-07-01T10:00")


def test_a_formula_that_was_never_calculated_is_not_taken_for_a_blank():
    with pytest.raises(Invalid, match=r"line 2, column lr: .*no saved result"):
        submitted(workbook(HEADINGS.split(","), ["d", "ann", "a", "b", "=1/4"]))


def test_a_grid_column_that_became_times_is_refused_and_a_column_of_dates_is_ignored():
    rows = [["datum", "analyst", "a", "b", "c", "Filed"], ["d", "ann", 2, 1, time(4, 1), date(2026, 3, 1)]]
    with pytest.raises(Invalid, match=r"line 2, column c: .*4:1") as refusal:
        submitted(workbook(*rows))
    assert "Filed" not in str(refusal.value)


def test_a_json_key_given_twice_is_refused():
    with pytest.raises(Invalid, match="“lr” twice"):
        submitted('[{"datum": 7, "analyst": "ann", "hypothesis": "a", "versus": "b", "lr": 4, "lr": 5}]')


def test_json_may_be_a_list_of_rows():
    assert ratios('[{"datum": 7, "analyst": "ann", "hypothesis": "a", "versus": "b", "lr": "1/4"}]') == [
        ("a", "b", 0.25)
    ]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"hypotheses": ["a"]}, "at least two"),
        ({"hypotheses": [{"name": "a", "prior": 1}, "b"]}, "every hypothesis, or for none"),
        ({"hypotheses": ["a", "b"], "estimats": []}, "Did you mean estimates"),
        ({"hypotheses": ["a", "b"], "data": [{"name": ["x"]}]}, "datum 1, column datum: Give one value"),
    ],
)
def test_a_faulty_document_is_refused_by_key(document, message):
    with pytest.raises(Invalid, match=message):
        submitted(json.dumps({"name": "S", **document}))


def bomb(xml):
    content = io.BytesIO(workbook(["datum"], ["d"]))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", xml)
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "name", "limit"),
    [
        (lambda: "datum\n" + "d\n" * 2001, "a.csv", "2,000 rows"),
        (lambda: "datum" + ",x" * 200, "a.csv", "200 columns"),
        (lambda: workbook(["datum", *[None] * 300, "x"]), "a.xlsx", "200 columns"),
        (lambda: "datum\n" + "," * 2**22, "a.csv", "characters on a line"),
        (lambda: "[" * 3000 + "]" * 3000, "a.json", "nesting"),
        (lambda: "[" * 20 + "]" * 20, "a.json", "nesting"),
        (lambda: "a." * 5000 + "a = 1", "a.toml", "nesting"),
        (lambda: bomb(bytes(2**24)), "a.xlsx", "unpacked"),
        (lambda: bomb("<row>" + "<c/>" * 400_000), "a.xlsx", "cells in a row"),
        (lambda: workbook(["datum"], *[[]] * 3000, ["d"]), "a.xlsx", "2,000 rows"),
    ],
)
def test_past_a_limit_the_refusal_states_it(monkeypatch, make, name, limit):
    monkeypatch.setattr(limits, "ROWS", 2000)
    with pytest.raises(TooLarge, match=limit):
        submitted(make(), name)


@pytest.mark.parametrize(
    "content", [b"", b"PK\x03\x04 broken", b"\xd0\xcf\x11\xe0", b"\x89PNG\r\n\x1a\n\x81\x8d", b"a,b\n1,2"]
)
def test_what_is_no_table_is_refused_with_advice(content):
    with pytest.raises(Invalid, match=r"empty|[Ss]ave it as|needs a column datum"):
        submitted(content)


def test_names_a_slip_apart_are_similar_but_numbered_ones_are_not():
    new = ["Anne", "Zoe", "d-01", "Witness B", "d2", "not windy"]
    assert list(similar(new, ["Ann", "Zoë", "d1", "Witness A", "windy"])) == [
        ("Ann", "Anne"),
        ("Zoë", "Zoe"),
        ("d1", "d-01"),
    ]


def test_a_known_ratios_interval_may_share_its_cell_or_have_columns():
    text = (
        "datum,hypothesis,versus,true_lr,true_lr_low,true_lr_high\nd,a,b,3.4 (2.4–4.8),,\ne,a,b,3.4,2.4,4.8\nf,a,b,2,,"
    )
    rows = submitted(text).rows
    assert [ratio.typed.tolist() for ratio in (rows.true_lr, rows.true_lr_low, rows.true_lr_high)] == [
        ["3.4", "3.4", "2"],
        ["2.4", "2.4", ""],
        ["4.8", "4.8", ""],
    ]
    with pytest.raises(Invalid, match=r"(?s)line 3.*must hold the ratio.*line 4.*both of its ends"):
        submitted(text.replace("3.4,2.4", "2,2.4").replace("2,,", "2,1,"))


def test_a_reliability_is_a_share_or_a_grade_and_a_datum_without_a_source_is_its_own():
    rows = submitted("datum,source,reliability,given\nd,Spy,80%,\ne,,B2,d\nf,,,").rows
    assert (rows.source.tolist(), rows.reliability.tolist()) == (["Spy", "e", ""], [0.8, "B", ""])
    assert rows.given.tolist() == ["", "d", ""]


def test_a_document_may_give_its_outcome_groups_and_sources():
    more = {"outcome": "a", "stands_alone": True, "groups": [{"label": "Stain", "data": ["d", 7]}]}
    more["sources"] = [{"name": "Spy", "reliability": 0.8}]
    [document] = submitted(json.dumps({"name": "S", "hypotheses": ["a", "b"], **more})).documents
    assert (document.outcome, document.stands_alone, document.groups[0]["data"]) == ("a", True, ["d", "7"])
    assert document.sources[0]["reliability"] == 0.8


def test_pasted_cells_keep_their_line_breaks_and_quotes_and_lose_their_headings():
    cells = 'Smoke\t"Thick,\nand ""black"""\tWatchman\t2026-04-03\n\nDoor\n'
    for text in (cells, "\nSighting\tDescription\tSource\tTime\n" + cells):
        smoke, door = read_pasted_data(text).data
        assert (smoke[1:4], smoke.time.day) == (("Smoke", 'Thick,\nand "black"', "Watchman"), 3)
        assert (door.name, door.line - smoke.line) == ("Door", 3)


def test_a_pasted_cell_that_only_begins_with_a_quote_is_text():
    data = read_pasted_data('"Quoted" echo\n"Unclosed\tNote').data
    assert [(datum.line, datum.name) for datum in data] == [(1, '"Quoted" echo'), (2, '"Unclosed')]
