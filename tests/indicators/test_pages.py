import json
import re

import pytest

from pipserver.indicators.changing import prepare_indicator, prepare_indicators
from pipserver.indicators.stating import as_stated
from pipserver.queue.assignments import standing
from pipserver.queue.outstanding import outstanding
from pipserver.scenarios.closing import sign_off
from tests.support.indicators import FEVER, RASH, SCAN, Patient
from tests.support.pages import faults, seen, words

EDIT = "/scenarios/1/indicators/edit"
TABLE = {"name": "X-ray", "stated_as": "table", "result.0": "clear", "result.1": "shadow", "result.2": ""}
CHANCES = {"chance.0.0": "20%", "chance.0.1": "90%", "chance.1.0": "80%", "chance.1.1": "10%"}


@pytest.fixture
def sam(patient, login):
    return login("sam")


def test_the_form_reads_only_the_figures_of_the_way_that_was_chosen(patient, sam):
    assert sam.post(EDIT, data=TABLE | CHANCES | {"sensitivity": "left over"}).status_code == 302
    patient.find(**{"X-ray": "shadow"})
    assert patient.odds("adjusted") == pytest.approx(8 / 3)


@pytest.mark.parametrize(
    ("typed", "field"),
    [({"chance.1.1": "0"}, "chance.1.1"), ({"chance.0.0": "30%"}, "chance.1.0"), ({"result.1": ""}, "result.1")],
)
def test_a_fault_is_shown_at_its_cell(sam, typed, field):
    assert list(faults(sam.post(EDIT, data=TABLE | CHANCES | typed))) == [field]


def test_more_rows_keeps_what_was_typed_and_stores_nothing(patient, sam):
    head, reply = patient.now.head, sam.post(EDIT, data=TABLE | CHANCES | {"preview": "rows"})
    assert 'name="result.5"' in reply.text and 'value="80%"' in reply.text
    assert patient.now.head == head


def test_a_form_left_open_does_not_undo_a_colleagues_change(patient, sam):
    address = f"{EDIT}?indicator=Fever"
    form = seen(sam.get(address)) | {"name": "Fever", "stated_as": "sensitivity", "specificity": "0.8"}
    patient.change(prepare_indicators, [FEVER._replace(specificity="0.7")])
    sam.post(address, data=form | {"sensitivity": "0.95"})
    assert as_stated(patient.now.setup, patient.catalogue.indicators[0])[1:3] == ("0.95", "0.7")


def test_a_pasted_table_is_read_back_before_it_is_stored(patient, sam):
    pasted = {"table": "Sign\tLR+\tLR−\nCough\t2\t0.5\nRash\t3\t0.3"}
    shown = words(sam.post("/scenarios/1/indicators/table", data=pasted | {"preview": ""}))
    assert "present favours “ill” by 2 to 1" in shown and "will be replaced: Rash" in shown
    assert len(patient.catalogue.indicators) == 3
    sam.post("/scenarios/1/indicators/table", data=pasted)
    assert [one.name for one in patient.catalogue.indicators] == ["Fever", "Rash", "Scan", "Cough"]

    refused = faults(sam.post("/scenarios/1/indicators/table", data={"table": "Sign\tLR+\tLR−\nCough\t2\t0"}))
    assert refused["table"].startswith("Line 2, column LR−: “0” would rule")


def test_an_analyst_ticks_findings_but_sees_no_figure_and_no_ranking(patient, login, api):
    ann = login("ann")
    reply = ann.post("/scenarios/1/findings", data={"indicator": "Fever", "result": "present"}, follow_redirects=True)
    assert patient.results == {"Fever": "present"}
    assert not any(telling in words(reply) for telling in ("%", "4.5", "favours", "Best next"))
    assert "60.0%" in words(login("sam").get("/scenarios/1/findings"))

    recorded = api("ann").post("/api/v1/scenarios/1/findings", json={"findings": {"Fever": None, "Scan": "clear"}})
    assert recorded.json == {"changed": True, "findings": {"Scan": "clear"}}
    assert [one["result"] for one in api("ann").get("/api/v1/scenarios/1/findings").json["items"]] == [
        None,
        None,
        "clear",
    ]
    for route in ("next", "indicators"):
        assert ann.get(f"/scenarios/1/{route}").status_code == 403
        assert api("ann").get(f"/api/v1/scenarios/1/{route}").status_code == 403


def test_what_an_analyst_sees_does_not_depend_on_the_indicators_figures(patient, login, api):
    patient.find(Fever="present")
    ann, script = login("ann"), api("ann")

    def shown():
        page = re.sub(r'name="_seen" value="\d+"', "", ann.get("/scenarios/1/findings").text)  # the trail's length
        return page, script.get("/api/v1/scenarios/1/findings").json

    before = shown()
    patient.change(prepare_indicators, [FEVER._replace(specificity="0.99"), RASH._replace(lr_positive="90")], "Newer")
    assert shown() == before


def test_nobody_is_asked_to_judge_a_finding(patient):
    patient.find(Fever="present")
    assert [backlog.waiting for backlog in patient.read(outstanding).backlogs.values()] == [0, 0, 0]


def test_a_signed_scenario_takes_no_findings_and_ranks_nothing(patient, sam):
    patient.find(Fever="present")
    patient.do(sign_off, "Agreed")
    assert sam.post("/scenarios/1/findings", data={"indicator": "Rash", "result": "present"}).status_code == 409
    assert "signed off, so nothing more can be collected" in words(sam.get("/scenarios/1/next"))


def test_one_click_asks_a_second_rater(db, login):
    patient = Patient(db, FEVER, data=1)
    patient.rate("ann", 0, 24)
    sam = login("sam")
    assert "Ask bob" in words(sam.get("/scenarios/1/next"))
    reply = sam.post("/scenarios/1/next", data={"analyst": "bob", "datum": "0"}, follow_redirects=True)
    assert "Waiting for bob" in words(reply)
    assert [(one.name, one.datum) for one in patient.read(standing)] == [("bob", 0)]


def test_the_api_takes_back_the_indicators_that_it_lists(patient, api):
    sam, address = api("sam"), "/api/v1/scenarios/1/indicators"
    listed = sam.get(address).json["items"]
    assert listed[0] == {"name": "Fever", "sensitivity": 0.9, "specificity": 0.8}
    assert sam.post(address, json={"indicators": listed}).json["entry"] is None

    refused = sam.post(address, json={"indicators": [listed[0] | {"specificity": 1}]})
    assert (refused.status_code, "indicators.0.specificity" in refused.text) == (422, True)
    sam.post(f"{address}/remove", json={"name": "Fever"})
    assert [one.name for one in patient.catalogue.indicators] == [RASH.name, SCAN.name]


def test_the_command_and_the_api_give_the_same_ranking(patient, api, run):
    patient.find(Fever="present")
    steps = json.loads(run("next", "Bed 4", "--json").stdout)
    assert steps == api("sam").get("/api/v1/scenarios/1/next").json["items"]
    assert [(step["indicator"], step["chance_of_change"]) for step in steps] == [
        ("Scan", pytest.approx(0.38)),
        ("Rash", 0),
    ]
    shadow = steps[0]["results"][2]
    assert (shadow["adjusted"]["ill"], shadow["meets"]) == (pytest.approx(18 / 19), ["Treat"])
    assert "94.7% if shadow" in run("next", "Bed 4").stdout


def test_a_finding_is_held_back_if_its_indicator_was_reworded_meanwhile(patient, login):
    ann, url = login("ann"), "/scenarios/1/findings"
    opened = seen(ann.get(url))
    patient.change(prepare_indicator, FEVER._replace(description="Over 39 °C"), "Stricter", replacing="Fever")
    ann.post(url, data={"indicator": "Rash", "result": "absent"} | opened)
    refused = ann.post(url, data={"indicator": "Fever", "result": "present"} | opened)
    assert (refused.status_code, patient.results) == (409, {"Rash": "absent"}) and "Over 39 °C" in refused.text
    ann.post(url, data={"indicator": "Fever", "result": "present"} | seen(refused))
    assert patient.results["Fever"] == "present"
