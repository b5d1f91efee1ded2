import math

import pytest
from sqlalchemy import update

from pipserver.accounts.actors import Actor, Role
from pipserver.db.tables.indicators import catalogues
from pipserver.errors import Conflict, Forbidden, Invalid
from pipserver.indicators.changing import prepare_indicator, prepare_indicators, prepare_removal
from pipserver.indicators.findings import prepare_findings
from pipserver.indicators.stating import Stated
from pipserver.ledger.history import read_entries
from pipserver.ledger.rows import read_data
from pipserver.ledger.setup import Hypothesis
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.hypotheses import propose_hypothesis, retire_hypothesis
from pipserver.scenarios.starting import pattern_of
from tests.support.indicators import FEVER, RASH, SCAN, Patient

ANN = Actor("ann", Role.ANALYST)
WITH_FAKING = SCAN._replace(
    results={
        name: {**cells, "faking": chance}
        for (name, cells), chance in zip(SCAN.results.items(), ("0.5", "0.3", "0.2"), strict=True)
    }
)


def last_entry(patient):
    return patient.read(read_entries)[-1].summary


def standing_data(patient):
    return [row.name for n, row in patient.read(read_data).items() if not patient.now.setup.is_withdrawn(n)]


@pytest.mark.parametrize(
    ("results", "ratio"),
    [
        ({"Fever": "present"}, 4.5),
        ({"fever": "No"}, 1 / 8),
        ({"Fever": "not done"}, 1),
        ({"Fever": "present", "Rash": "absent", "Scan": "shadow"}, 4.5 * 0.32 * 12),
    ],
)
def test_findings_count_as_given_in_both_posteriors(patient, results, ratio):
    patient.find(**results)
    patient.refit()
    assert [patient.odds("naive"), patient.odds("adjusted")] == pytest.approx([ratio / 3] * 2)
    assert not patient.findings()


def test_a_stated_interval_becomes_the_range(patient):
    low, high = patient.find(Fever="present").interval()
    assert low[0] == pytest.approx(high[0])
    assert patient.find(Rash="present").totals.spread == pytest.approx((math.log(2) / 3.92) ** 2)


def test_intervals_of_chances_give_the_interval_that_a_paper_would(db):
    """Simel's formula for 90 of 100 and 20 of 100: the variance of ln LR+ is 0.1/90 + 0.8/20."""
    patient = Patient(db, FEVER._replace(sensitivity="0.9 (0.8412–0.9588)", specificity="0.8 (0.7216–0.8784)"))
    assert patient.find(Fever="present").totals.spread == pytest.approx(0.1 / 90 + 0.8 / 20, rel=1e-4)


def test_a_correction_leaves_only_the_new_result(patient):
    for result, ratio in [("present", 4.5), ("absent", 1 / 8), ("present", 4.5)]:
        patient.find(Fever=result)
        assert standing_data(patient) == [f"Fever: {result}"]
        assert patient.odds("adjusted") == pytest.approx(ratio / 3)
    assert patient.now.setup.size == 2
    assert not patient.findings()


def test_a_finding_that_is_taken_back_leaves_nothing_even_if_it_was_rated(patient):
    patient.find(Fever="present")
    patient.rate("ann", 0, 6)
    patient.find(Fever="")
    assert (patient.results, standing_data(patient)) == ({}, [])
    assert [patient.odds("naive"), patient.odds("adjusted")] == pytest.approx([1 / 3] * 2)
    assert "Fever" in [step.name for step in patient.next().steps]


def test_the_trail_says_what_was_found_and_what_that_is_worth(patient):
    patient.find(Fever="absent")
    patient.find(Fever="present")
    told = "Corrected “Fever” from “absent” to “present”. That is 4.5 times likelier if “ill” than if “well”."
    assert last_entry(patient) == told


def test_a_scenario_that_is_modelled_on_another_gets_none_of_its_findings(patient):
    patient.find(Fever="present")
    assert patient.do(pattern_of).data == {}


def test_recording_the_same_result_again_adds_no_entry(patient):
    assert patient.find(Fever="present").head == patient.find(Fever="yes").head


def test_a_datum_that_already_says_so_is_not_counted_twice(patient):
    patient.do(add_data, [Wording("Fever: present")])
    patient.rate("ann", 0, 6)
    patient.find(Fever="present")
    assert standing_data(patient) == ["Fever: present"]
    assert patient.odds("adjusted") == pytest.approx(4.5 / 3)


def test_one_bad_result_stores_none(patient):
    with pytest.raises(Invalid) as refusal:
        patient.find(Fever="present", Scan="blurred", Cough="present")
    assert list(refusal.value.fields) == ["findings.Scan", "findings.Cough"]
    assert patient.results == {}


def test_an_analyst_may_record_a_finding_but_not_change_an_indicator(patient):
    patient.find(ANN, Fever="present")
    assert patient.results == {"Fever": "present"}
    with pytest.raises(Forbidden):
        patient.change(prepare_indicators, [FEVER], actor=ANN)


def test_a_colleagues_finding_is_not_replaced_unawares(patient):
    patient.find(ANN, Fever="present")
    with pytest.raises(Conflict, match="Someone set “Fever” to “present”"):
        patient.change(prepare_findings, {"Fever": "absent"}, seen={"Fever": ""})


def test_findings_in_a_group_count_once_until_one_is_taken_back(db):
    patient = Patient(db, FEVER._replace(group="Heat"), RASH._replace(group="heat"))
    patient.find(Fever="present")
    assert patient.find(Rash="present").setup.groups == {0: "Heat", 1: "Heat"}
    assert patient.odds("adjusted") == pytest.approx(4.5 / 3)
    assert patient.find(Fever="").setup.groups == {}
    assert patient.odds("adjusted") == pytest.approx(3.4 / 3)


def test_a_finding_follows_its_indicator_and_that_takes_a_reason(patient):
    patient.find(Fever="present", Rash="present")
    hotter = FEVER._replace(name="High fever", specificity="0.9")
    with pytest.raises(Invalid, match="Give a reason"):
        patient.change(prepare_indicator, hotter, replacing="Fever")
    patient.change(prepare_indicator, hotter, "A newer study", replacing="Fever")
    assert "For “High fever”: specificity from 0.8 to 0.9. That gives new ratios to 1 finding." in last_entry(patient)
    assert standing_data(patient) == ["High fever: present", "Rash: present"]
    assert patient.odds("adjusted") == pytest.approx(9 * 3.4 / 3)

    patient.change(prepare_removal, "High fever", "Unreliable")
    assert patient.results == {"Rash": "present"}
    assert patient.odds("adjusted") == pytest.approx(3.4 / 3)
    assert not patient.findings()


def test_a_new_indicator_cannot_take_the_name_of_another(patient):
    with pytest.raises(Invalid, match="already an indicator"):
        patient.change(prepare_indicator, FEVER)
    with pytest.raises(Invalid, match="already an indicator"):
        patient.change(prepare_indicator, FEVER, replacing="Rash")


def test_a_new_hypothesis_waits_for_the_chances_of_the_findings(patient):
    patient.find(Scan="shadow")
    patient.do(propose_hypothesis, Hypothesis("faking", 1), "A thought")
    assert patient.now.setup.names == ["ill", "well"]
    patient.change(prepare_indicators, [WITH_FAKING], "Added faking")
    assert patient.probabilities("adjusted") == pytest.approx([0.6 / 0.95, 0.15 / 0.95, 0.2 / 0.95])

    assert patient.next().notes == ["2 indicators lack the chances for a hypothesis, and cannot be ranked."]
    with pytest.raises(Invalid, match="“Fever” has no chances for “faking”"):
        patient.find(Fever="present")


def test_findings_outlast_any_retired_hypothesis(db):
    other = Stated("Other scan", results=WITH_FAKING.results)
    patient = Patient(db, WITH_FAKING, other, priors={"ill": 1, "well": 3, "faking": 1})
    patient.find(Scan="shadow")
    patient.do(retire_hypothesis, 2, "Ruled out")
    patient.find(**{"Other scan": "unclear"})
    assert patient.odds("adjusted") == pytest.approx(12 * 1.2 / 3)


def test_verify_notices_a_changed_indicator(patient):
    with patient.db.write() as tx:
        tx.execute(update(catalogues).values(indicators=patient.catalogue.text.replace("0.9", "0.5")))
    assert [found.problem for found in patient.findings()] == ["The indicators that it cites were changed or deleted."]
