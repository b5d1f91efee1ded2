import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipserver.notation.ratios import (
    AmbiguousNumber,
    as_typed,
    decimal_marks,
    parse_number,
    parse_probability,
    parse_ratio,
    split_interval,
)

seeded = settings(derandomize=True, database=None, deadline=None)
ratios = st.floats(1e-100, 1e100)
pieces = [
    "1",
    "0",
    "25",
    "000",
    "125",
    ",",
    ".",
    " ",
    "\t",
    ":",
    "/",
    "e",
    "-",
    "−",
    "ln ",
    "log10 ",
    " dB",
    "１",
    "x",
    " million",
]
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
        ("log2 3", 8),
        ("1000 dB", 1e100),
        ("1e-100", 1e-100),
        *[(text, 4) for text in ("4x", "4 ×", "x4", "4 times", "four times as likely", "4-fold")],
        ("4 times less likely", 0.25),
        *[
            (text, 2e6)
            for text in ("2 million", "two million to one", "2 x 10^6", "2×10⁶", "2*10**6", "2 million times")
        ],
        *[(text, 1e-3) for text in ("10⁻³", "10^-3", "1 to a thousand")],
        ("1,5 billion", 1.5e9),
        ("three hundred thousand", 3e5),
        ("7 quadrillion", 7e15),
    ],
)
def test_usual_spellings_are_read(text, ratio):
    assert parse_ratio(text) == pytest.approx(math.log(ratio))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *[(text, "rule a hypothesis out") for text in ("0", "0.0", "1:0", "0/3")],
        *[(text, "out of range") for text in ("1e999", "1e-400", "1.1e100", "1e60:1e-60", "1001 dB", "10^999")],
        *[
            (text, "not a number")
            for text in ("nan", "#DIV/0!", "1_000", "1:2:3", "1 2", "2²", "a", "x", "1½", ".", "1,00,0")
        ],
        ("", "blank"),
        ("inf", "infinite"),
        ("-1.47", "If it is a log"),
        ("-1:-2", "negative"),
        ("log 3", "which base"),
        ("ln -999.5", "missing value"),
        ("80%", "probability"),
        ("1 in 20", "probability"),
        (">1 billion", "bound"),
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
        assert abs(ln) < 230.26
        assert parse_ratio(stored) == ln
        assert stored.isprintable()


@pytest.mark.parametrize("text", ["0.05", "5%", "1/20", "1 in 20", "one in twenty", "5 of 100", "2 out of 40", "0,05"])
def test_a_probability_may_be_a_share(text):
    assert parse_probability(text) == pytest.approx(0.05)


@pytest.mark.parametrize("text", ["80", "120%", "3 in 2", "-0.1", "1/0", "0/0"])
def test_a_probability_lies_between_0_and_1(text):
    with pytest.raises(ValueError, match="between 0 and 1"):
        parse_probability(text)


@pytest.mark.parametrize(
    "text", ["3.4 (2.4–4.8)", "3.4(2.4-4.8)", "3.4 [2.4, 4.8]", "3.4 (2.4,4.8)", "3.4 (95% CI: 2.4 to 4.8)"]
)
def test_a_ratio_may_carry_its_interval(text):
    assert split_interval(text) == ("3.4", "2.4", "4.8")


def test_an_interval_keeps_exponents_and_decimal_commas_whole_and_is_of_95_percent():
    assert split_interval("1e-3 (1e-4-1e-2)") == ("1e-3", "1e-4", "1e-2")
    assert split_interval("3,4 (2,4; 4,8)") == ("3,4", "2,4", "4,8")
    assert split_interval("10^(-3)") == ("10^(-3)", "", "")
    with pytest.raises(ValueError, match="90% interval"):
        split_interval("3.4 (90% CI 2.4–4.8)")


@pytest.mark.parametrize("decimal", [None, ".", ","])
@pytest.mark.parametrize(
    ("text", "value"),
    [("3·4", 3.4), ("0·32", 0.32), ("3·400", 3.4), ("3·10", 3.1), ("3·10^8", 3e8), ("3·10⁸", 3e8), ("3·4·10⁸", 3.4e8)],
)
def test_a_raised_point_is_a_decimal_point_unless_a_power_of_ten_follows(text, value, decimal):
    assert math.exp(parse_ratio(text, decimal=decimal)) == pytest.approx(value)
    assert math.exp(parse_ratio(as_typed(text, decimal=decimal))) == pytest.approx(value)


@pytest.mark.parametrize("text", ["3·4 (2·4–4·8)", "3·4 [2·4,4·8]"])
def test_an_interval_may_have_raised_points(text):
    assert [parse_number(part) for part in split_interval(text)] == [3.4, 2.4, 4.8]


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_ratio, "1.1-6.3"), (parse_ratio, "2·4 – 4·8"), (parse_number, "70-90"), (parse_probability, "70%–90%")],
)
def test_a_range_is_refused_as_one(parse, text):
    with pytest.raises(ValueError, match="is a range, not a value"):
        parse(text)
