"""Charts say what their figures say, at any size, and keep users' text as text."""

import math
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from pipserver.charts.axes import Scale, number_axis, odds_axis, probability_axis
from pipserver.charts.drawing import NARROW, WIDE, render
from pipserver.charts.lettering import width_of, wrap
from pipserver.charts.over_time import Threshold, outline, over_time_chart
from pipserver.charts.standing import standing_chart
from pipserver.charts.waterfall import Step, waterfall_chart
from pipserver.results.result import Odds
from tests.support.charts import gallery

LOG_ODDS = st.floats(-1e5, 1e5)


def parsed(chart, width=WIDE):
    return ElementTree.fromstring(render(chart, width))


def spoken(chart):
    return [spot.get("aria-label") for spot in parsed(chart).findall("*[@class='spot']")]


def labels(axis):
    return [tick.label for tick in axis.ticks]


@pytest.mark.parametrize(("hypotheses", "size"), [(2, 0), (2, 3), (12, 300), (12, 20_000)])
def test_every_chart_has_a_title_and_stays_small_at_any_size(hypotheses, size):
    for chart in gallery([f"Cause {n}" for n in range(hypotheses)], size).values():
        for width in (WIDE, NARROW):
            assert parsed(chart, width).get("aria-label") == chart.title
            assert "nan" not in render(chart, width) and len(render(chart, width)) < 400_000


def test_markup_and_control_characters_in_names_stay_text():
    for chart in gallery(['<b x="1">&\x00\x1b', "]]></svg>'"], 3).values():
        tags = {element.tag.partition("}")[2] for element in parsed(chart).iter()}
        assert tags <= {"svg", "style", "g", "a", "text", "rect", "path", "polyline", "polygon"}
    waterfall = waterfall_chart("A", 0, [Step("<i>", 1, '/x?a="b"&c')], 1)
    assert parsed(waterfall).find("{*}a").get("href") == '/x?a="b"&c'


def test_a_bar_its_range_and_its_marks_stand_at_their_probabilities():
    ln = math.log
    chart = standing_chart([Odds(0, "Arson", ln(1 / 3), ln(9), ln(3), 0, ln(4))])
    marks = parsed(chart).findall("{*}g")[1]
    whole, bar = marks.findall("{*}rect")

    def share(x):
        return (float(x) - float(whole.get("x"))) / float(whole.get("width"))

    naive, prior = (share(path.get("d")[1:].split()[0]) for path in marks.findall("{*}path")[-2:])
    low, high = (share(line.get("points").split(",")[0]) for line in marks.findall("{*}polyline")[-2:])
    adjusted = float(bar.get("width")) / float(whole.get("width"))
    assert (prior, low, adjusted, high, naive) == approx((0.25, 0.5, 0.75, 0.8, 0.9), abs=0.001)
    assert spoken(chart) == [
        "Arson: Adjusted 75.0%, or odds of 3:1; 95% range 50.0% to 80.0%; Naive 90.0%; Prior 25.0%"
    ]


def test_a_waterfall_adds_up_from_the_prior_to_the_posterior():
    steps = [Step("Petrol can", math.log(9)), Step("Alibi", -math.log(3))]
    assert spoken(waterfall_chart("Arson", 0, steps, math.log(12), rest="40 other data")) == [
        "Prior: 50.0%, or odds of 1:1",
        "Petrol can: Odds × 9; From 50.0% to 90.0%",
        "Alibi: Odds ÷ 3; From 90.0% to 75.0%",
        "40 other data: Odds × 4; From 75.0% to 92.3%",
        "Posterior: 92.3%, or odds of 12:1",
    ]
    assert len(spoken(waterfall_chart("Arson", 0, steps, math.log(3)))) == 4


def test_the_course_names_every_hypothesis_and_threshold():
    chart = over_time_chart(
        ["A", "B"], [0, 1], [[0, 0], [-math.log(4), math.log(4)]], [Threshold(1, math.log(99), "Go")]
    )
    assert spoken(chart) == ["Before any data: 50.0% A; 50.0% B", "After 1 datum: 80.0% B; 20.0% A"]
    assert {"A", "B", "99% on B: Go"} <= set(parsed(chart).itertext())
    assert {"1. B", "2. A"} <= set(parsed(chart, NARROW).itertext())


def test_a_single_peak_among_100_000_data_is_drawn():
    values = np.zeros(100_001)
    values[54_321] = 7
    x, y = Scale(number_axis("", 0, 100_000), 0, 500), Scale(number_axis("", 0, 10), 0, 10)
    points = outline(x, y, np.arange(100_001.0), values)
    assert len(points) < 250 and max(points, key=lambda point: point[1]) == approx((271.605, 7))


@given(LOG_ODDS, LOG_ODDS)
def test_an_odds_axis_spans_its_values_with_a_few_ticks(one, other):
    axis = odds_axis("", [one, other])
    assert axis.low < min(one, other) and max(one, other) < axis.high
    assert len(axis.ticks) <= 25 and all(axis.low - 1e-3 <= tick.value <= axis.high + 1e-3 for tick in axis.ticks)


def test_ticks_are_round():
    assert labels(odds_axis("", [-2.3, 4.7])) == ["1:10", "1:1", "10:1", "100:1"]
    assert labels(number_axis("", 0, 3, whole=True)) == ["0", "1", "2", "3"]
    assert labels(number_axis("", 0, 0.3)) == ["0", "0.05", "0.1", "0.15", "0.2", "0.25", "0.3"]


def test_a_probability_axis_says_where_it_cuts_a_line_off():
    axis = probability_axis("", [-1, 500], limit=6)
    assert labels(axis) == ["10%", "50%", "90%", "99%", "≥ 99.9%"]
    assert axis.ticks[3].value == approx(math.log(99))


@given(st.text(max_size=200), st.integers(40, 400))
def test_wrapped_text_fits_its_room(text, room):
    lines = wrap(text, room, 3)
    assert len(lines) <= 3 and all(width_of(line) <= room + 1e-6 for line in lines)


def test_a_notebook_shows_a_chart_without_the_server():
    code = (
        "import sys; from pipserver.charts.waterfall import waterfall_chart;"
        "assert waterfall_chart('A', 0, [], 1)._repr_svg_().startswith('<svg');"
        "assert not {'flask', 'sqlalchemy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
