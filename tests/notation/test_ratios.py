import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipserver.notation.ratios import AmbiguousNumber, as_typed, decimal_marks, parse_number, parse_ratio

seeded = settings(derandomize=True, database=None, deadline=None)
ratios = st.floats(1e-30, 1e30)
pieces = ["1", "0", "25", "000", "125", ",", ".", " ", "\t", ":", "/", "e", "-", "−", "ln ", "log10 ", " dB", "１"]
nearly_ratios = st.lists(st.sampled_from(pieces), max_size=7).map("".join)


@pytest.mark.parametrize(
    ("text", "ratio"),
    [
        *[(text, 4) for text in ("4", " 4 ", "+4", "4.", "4:1", "8 : 2", "4 to 1", "４", "4,0")],
        *[(text, 0.25) for text in ("1/4", "1:4", ".25", "0,25", "0,250", "¼", "2.5E−1")],
        *[(text, 1e6) for text in ("1,000,000", "1.000.000", "1 000 000", "1\u202f000\u202f000", "1'000'000")],
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1.234", 1.234),
        ("0.99000E+0002", 99),
        ("6 dB", 10**0.6),
        ("−10dB", 0.1),
        ("ln -1.47", math.exp(-1.47)),
        ("log10 0,5", 10**0.5),
        ("300 dB", 1e30),
        ("1e-30", 1e-30),
    ],
)
def test_usual_spellings_are_read(text, ratio):
    assert parse_ratio(text) == pytest.approx(math.log(ratio))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *[(text, "rule a hypothesis out") for text in ("0", "0.0", "1:0", "0/3")],
        *[(text, "out of range") for text in ("1e999", "1e-400", "1.1e30", "1e20:1e-20", "301 dB")],
        *[(text, "not a number") for text in ("nan", "#DIV/0!", "1_000", "1:2:3", "1 2", "10²", "1½", ".", "1,00,0")],
        ("", "blank"),
        ("inf", "infinite"),
        ("-1.47", "If it is a log"),
        ("-1:-2", "negative"),
        ("log 3", "which base"),
        ("ln -999.5", "missing value"),
        ("80%", "probability"),
        ("1" * 500, "limit"),
    ],
)
def test_an_unusable_ratio_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_ratio(text)


def test_a_comma_before_three_digits_is_ambiguous_until_settled():
    with pytest.raises(AmbiguousNumber) as refusal:
        parse_ratio("1:2,500")
    assert refusal.value.readings == ("1:2500", "1:2.500")
    assert parse_ratio("2,500", decimal=".") == math.log(2500)
    assert parse_ratio("2,500", decimal=",") == math.log(2.5)
    assert parse_ratio("2.500", decimal=",") == math.log(2500)


def test_only_unambiguous_numbers_show_a_decimal_mark():
    assert decimal_marks("2,5") == decimal_marks("1.000.000") == {","}
    assert decimal_marks("0.125:1") == {"."}
    assert decimal_marks("1,000") == decimal_marks("1.000") == decimal_marks("4") == set()


def test_a_number_may_be_negative_or_a_percentage():
    assert parse_number("−0,5") == -0.5
    assert parse_number("40 %") == 0.4


@seeded
@given(ratios)
def test_every_ratio_in_range_is_read_exactly(ratio):
    assert parse_ratio(repr(ratio)) == math.log(ratio)
    assert parse_ratio(repr(ratio).replace(".", ","), decimal=",") == math.log(ratio)
    assert parse_ratio(f"ln {math.log(ratio)!r}") == math.log(ratio)


@seeded
@given(st.floats(1e-15, 1e15), st.floats(1e-15, 1e15))
def test_swapping_the_sides_negates_the_log(above, below):
    assert parse_ratio(f"{above}:{below}") == -parse_ratio(f"{below}/{above}")


@settings(seeded, max_examples=600)
@given(nearly_ratios | st.text(max_size=12), st.sampled_from([None, ".", ","]))
def test_any_text_is_refused_or_stored_so_that_it_reads_back(text, decimal):
    ln = None
    with contextlib.suppress(ValueError):
        ln = parse_ratio(text, decimal=decimal)
    if ln is not None:
        stored = as_typed(text, decimal=decimal)
        assert abs(ln) < 69.08
        assert parse_ratio(stored) == ln
        assert stored.isprintable()
