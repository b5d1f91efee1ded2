import random
import string

import pytest

from pipserver.ledger.rows import DatumRow
from pipserver.scenarios.duplicates import near_duplicates


def found(*wordings):
    cells = [(wording, "") if isinstance(wording, str) else wording for wording in wordings]
    rows = [DatumRow(number, 0, 1, name, name, description) for number, (name, description) in enumerate(cells)]
    return sorted(suggestion.data for suggestion in near_duplicates(rows))


@pytest.mark.parametrize(
    "wordings",
    [
        ("Radar echo", "radar-echo"),
        ("Troops massing at the border", "At the border, troops are massing"),
        ("Troops massing at the border", "Troops masing at the border (second report)"),
        ("40 tanks seen near the bridge", "Tanks seen near the bridge"),
        (("R-101", "A tanker was parked by the outfall."), ("R-207", "Tanker parked by the outfall")),
    ],
)
def test_reports_worded_alike_are_suggested(wordings):
    assert found("Nine hot days beforehand", *wordings) == [(1, 2)]


@pytest.mark.parametrize(
    "wordings",
    [
        (),
        ("d1", "d2"),
        ("1", "2", "007"),
        ("item a", "item b"),
        ("Report", "Report 2"),
        ("Draw 1: a red ball from the urn", "Draw 2: a red ball from the urn"),
        ("Blood sample 1 on day 2", "Blood sample 2 on day 1"),
        ("Dead fish found at dawn", "Oxygen very low at the footbridge"),
        [(f"d{n}", "One red ball was drawn") for n in range(30)],
    ],
)
def test_a_series_or_a_template_is_not(wordings):
    assert found(*wordings) == []


def test_three_reports_of_one_fact_are_one_suggestion():
    assert found("Smoke over the depot", "d1", "Over the depot, smoke", "Smoke seen over the depot") == [(0, 2, 3)]


def test_duplicates_are_found_among_too_many_data_to_compare_in_pairs():
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(2000)]
    texts = [rng.sample(vocabulary, 8) for _ in range(10_000)]
    copies = [[*rng.sample(words, 7), rng.choice(vocabulary)] for words in texts[:100]]
    pairs = found(*map(" ".join, texts + copies))
    assert len(pairs) >= 95 and set(pairs) <= {(n, 10_000 + n) for n in range(100)}
