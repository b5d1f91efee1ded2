import pytest

from pipserver.errors import Invalid
from pipserver.indicators.stating import Stated, as_stated, clean_indicator, clean_indicators
from pipserver.ledger.setup import Hypothesis, Setup
from tests.support.indicators import FEVER, RASH, SCAN

TWO = Setup(hypotheses=[Hypothesis("ill"), Hypothesis("well")])
THREE = Setup(hypotheses=[*TWO.hypotheses, Hypothesis("faking")])


def scan_with(**results):
    return SCAN._replace(results={**SCAN.results, **results})


def test_sensitivity_and_specificity_give_the_chances_of_present_and_absent():
    present, absent = clean_indicator(TWO, FEVER._replace(sensitivity="90% (85–94)")).results
    assert (present.name, present.chances, present.intervals) == ("present", {0: 0.9, 1: 0.2}, {0: (0.85, 0.94)})
    assert (absent.name, absent.chances, absent.intervals) == ("absent", {0: 0.1, 1: 0.8}, {0: (0.06, 0.15)})


@pytest.mark.parametrize(("positive", "negative"), [(3.4, 0.32), (0.2, 1.5), (1e9, 0.999), (1, 1)])
def test_two_ratios_give_chances_that_add_up_and_have_those_ratios(positive, negative):
    present, absent = clean_indicator(TWO, Stated("x", lr_positive=str(positive), lr_negative=str(negative))).results
    assert [one.chances[0] / one.chances[1] for one in (present, absent)] == pytest.approx([positive, negative])
    assert [present.chances[n] + absent.chances[n] for n in (0, 1)] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    "stated",
    [
        FEVER._replace(specificity="98% (95% CI 95 to 100)", source="Nurse", group="Heat", description="Over 38°"),
        RASH._replace(lr_negative="1/3 (1e-5–0.5)", repeats={"Fever": "0.4"}),
        scan_with(clear={"ill": "1 in 10 (0–0.3)", "well": "70%"}),
    ],
)
def test_an_indicator_that_is_stated_again_as_it_reads_is_the_same(stated):
    indicator = clean_indicator(TWO, stated)
    assert clean_indicator(TWO, as_stated(TWO, indicator)) == indicator


@pytest.mark.parametrize(
    ("stated", "field", "words"),
    [
        (FEVER._replace(sensitivity="100%"), "sensitivity", "rule a hypothesis out for good"),
        (FEVER._replace(specificity="0"), "specificity", "rule a hypothesis out for good"),
        (FEVER._replace(specificity="80"), "specificity", "not between 0 and 1"),
        (FEVER._replace(specificity=""), "specificity", "blank"),
        (FEVER._replace(sensitivity="0.9 (0.5–0.8)"), "sensitivity", "must hold"),
        (FEVER._replace(lr_positive="4"), "lr_positive", "Give one of these"),
        (FEVER._replace(cost="-1"), "cost", "zero or more"),
        (Stated("x"), "sensitivity", "Give one of these"),
        (RASH._replace(lr_negative="2"), "lr_negative", "could not add up"),
        (RASH._replace(lr_negative="0"), "lr_negative", "rule a hypothesis out for good"),
        (scan_with(clear={"ill": "0", "well": "0.7"}), "results.clear.ill", "rule a hypothesis out for good"),
        (scan_with(clear={"ill": "0.1", "well": "0.6"}), "results.shadow.well", "“well” is true add up to 0.9,"),
        (scan_with(clear={"ill": "0.1"}), "results.clear.well", "Give the chance of “clear” if “well”"),
        (scan_with(clear={"ill": "0.1", "wel": "0.7"}), "results.clear.wel", "not a hypothesis"),
        (scan_with(Clear=SCAN.results["clear"]), "results.Clear", "given twice"),
        (scan_with(**{"Not done": SCAN.results["clear"]}), "results.Not done", "no evidence"),
    ],
)
def test_a_fault_names_its_cell(stated, field, words):
    with pytest.raises(Invalid) as refusal:
        clean_indicator(TWO, stated)
    assert list(refusal.value.fields) == [field]
    assert words in refusal.value.fields[field]


def test_chances_may_miss_one_by_rounding():
    thirds = {result: {"ill": "33%", "well": cells["well"]} for result, cells in SCAN.results.items()}
    assert clean_indicator(TWO, SCAN._replace(results=thirds)).results[0].chances[0] == 0.33


def test_the_short_forms_are_for_two_hypotheses():
    with pytest.raises(Invalid, match="With 3, give a table"):
        clean_indicator(THREE, FEVER)


def test_two_indicators_cannot_share_a_name():
    with pytest.raises(Invalid, match=r"indicators\.1\.name: There is already"):
        clean_indicators(TWO, [FEVER, RASH._replace(name="FEVER")])
