"""Playbooks by command, API and page."""

import io
import json

import pytest

from tests.playbooks.clinic import DOCUMENT, FEVER, past_cases
from tests.support.pages import faults, seen, words

pytestmark = pytest.mark.sqlite
API = "/api/v1/playbooks"


def file(text, name="table.csv"):
    return io.BytesIO(text.encode()), name


def test_commands_go_from_past_cases_to_a_triaged_backlog(run, tmp_path):
    def ok(*arguments, **options):
        done = run(*arguments, **options)
        assert done.exit_code == 0, done.stderr
        return done.stdout

    assert "Made from 80 past cases" in ok("playbook", "learn", "Clinic", "-", input=past_cases(80))
    ok("import", "-", "--playbook", "clinic", input="case,s0,s1\na,yes,yes\nb,no,")
    ok("playbook", "change", "Clinic", "--decision", "ill", "80%", "Treat", "--remove", "s2")
    assert "Nothing changed" in ok("playbook", "change", "Clinic")
    assert "a: The decision goes from none to “Treat”." in ok("playbook", "move", "Clinic", "--all", "--dry-run")
    assert "Give a reason" in run("playbook", "move", "Clinic", "a").stderr
    assert "to version 2" in ok("playbook", "move", "Clinic", "a", "--reason", "Now with a decision.")
    first, second = json.loads(ok("playbook", "cases", "Clinic", "--json"))
    assert (first["decisions"], first["next"], second["version"]) == (["Treat"], None, 1)
    assert first["adjusted"]["ill"] == pytest.approx(
        json.loads(ok("report", "a", "--json"))[0]["hypotheses"][0]["adjusted"]
    )

    ok("playbook", "export", "Clinic", "-o", tmp_path / "clinic.json")
    ok("playbook", "import", tmp_path / "clinic.json", "--name", "Copy")
    assert ok("playbook", "show", "Copy").splitlines()[1:] == ok("playbook", "show", "Clinic").splitlines()[1:]
    ok("playbook", "delete", "Copy")
    assert ok("playbook", "list").split()[-5:] == ["Clinic", "2", "2", "2", "2"]
    assert "No playbook is called “Copy”" in run("import", "-", "--playbook", "Copy", input="case\nc").stderr


def test_a_case_moves_to_an_installation_that_lacks_its_playbook(run, tmp_path):
    elsewhere = {"PIPSERVER_DATABASE_URL": f"sqlite:///{tmp_path / 'other.db'}"}
    run("playbook", "learn", "Clinic", "-", input=past_cases(200, copies=3))
    run("import", "-", "--playbook", "Clinic", input="case,s0,s1,s2\na,yes,yes,yes")
    run("export", "a", "-o", tmp_path / "a.json")
    assert run("import", tmp_path / "a.json", env=elsewhere).exit_code == 0
    here, there = (json.loads(run("report", "a", "--json", env=env).stdout)[0] for env in (None, elsewhere))
    assert here["overlap"] == there["overlap"] < 0.7
    assert run("verify", env=elsewhere).exit_code == 0


def test_the_api_goes_from_a_document_to_a_moved_case(api):
    sam = api("sam")
    assert sam.post(API, json=DOCUMENT).json["indicators"] == 3
    case = sam.post(f"{API}/1/cases", json={"name": "Bed 4", "analysts": ["ann"]}).json["id"]
    assert api("ann").post(f"/api/v1/scenarios/{case}/findings", json={"findings": {"Fever": "yes"}}).status_code == 200
    assert sam.post("/api/v1/imports?playbook=Clinic", data="case,Fever\nBed 5,no").status_code == 201

    document = sam.get(f"{API}/1/document", buffered=True).json | {"indicators": [FEVER | {"specificity": 0.99}]}
    assert sam.post(f"{API}/1/versions?seen=1", json=document).json["latest"] == 2
    assert sam.post(f"{API}/1/versions?seen=1", json=document).status_code == 409
    assert sam.post(f"{API}/1/indicators", data={"file": file("test,LR+,LR-\nCough,2,0.5")}).json["indicators"] == 2
    assert [one["number"] for one in sam.get(f"{API}/1/versions").json["items"]] == [3, 2, 1]

    path, why = f"/api/v1/scenarios/{case}/playbook", {"reason": "New figures."}
    preview = sam.put(f"{path}?dry_run=true", json=why).json
    assert (preview["entry"], preview["after"][0]["adjusted"]) == (None, pytest.approx(30 / 31))
    assert sam.put(path, json=why).json["after"] == preview["after"]
    assert sam.post(f"{API}/1/cases/move", json=why).json == {"moved": 1, "turned": [], "refused": []}
    [treated] = sam.get(f"{API}/1/cases?decision=Treat").json["items"]
    assert (treated["case"], treated["version"], treated["next"]["indicator"]) == ("Bed 4", 3, "Cough")
    assert sam.get(f"{API}/1/cases/export", buffered=True).text.count("\n") == 3
    assert sam.delete(f"{API}/1").status_code == 409


def test_the_api_learns_and_checks(api):
    sam = api("sam")
    assert sam.post(f"{API}/learned?name=Clinic&ignore=s2", data=past_cases(50)).json["indicators"] == 2
    assert sam.post(f"{API}/1/versions/learned", data=past_cases(90)).json["indicators"] == 3
    sam.post("/api/v1/imports?playbook=Clinic", data=past_cases(30, seed=1))
    assert [(one["cases"], one["unlike"]) for one in sam.get(f"{API}/1/check").json] == [(30, False)] * 3


def test_a_fault_in_an_uploaded_table_is_shown_with_its_place(login):
    reply = login("sam").post(
        "/playbooks/learned", data={"_form": "learn", "name": "Clinic", "file": file("case,outcome\na,ill\na,well")}
    )
    assert faults(reply)["file"].startswith("line 3, column case:")


def test_a_form_that_was_left_open_does_not_undo_a_colleagues_version(clinic, login):
    sam, form = login("sam"), {"decisions.0.hypothesis": "well", "decisions.0.odds": "99%", "decisions.0.action": "Go"}
    drawn = seen(sam.get("/playbooks/1/decisions"))
    clinic.revise(decisions=[])
    refused = sam.post("/playbooks/1/decisions", data=form | drawn)
    assert (refused.status_code, "Dropped the decision “Treat”" in words(refused)) == (409, True)
    sam.post("/playbooks/1/decisions", data=form | seen(refused))
    assert [(one.hypothesis, one.odds) for one in clinic.playbook.setup.decisions] == [(1, 99)]


def test_a_renamed_hypothesis_keeps_its_chances_and_its_prior(clinic, login):
    rows = {
        "hypotheses.0.name": "flu",
        "hypotheses.0.prior": "25%",
        "hypotheses.1.name": "well",
        "hypotheses.1.prior": "75%",
    }
    login("sam").post("/playbooks/1/hypotheses", data=rows)
    assert clinic.start("Bed 4", Fever="present").setup.names == ["flu", "well"]
    assert clinic.odds("Bed 4") == pytest.approx(1.5)


def test_an_indicator_is_changed_and_removed_by_form(clinic, login):
    sam, form = login("sam"), {"name": "Heat", "stated_as": "sensitivity", "sensitivity": "60%", "specificity": "1"}
    assert list(faults(sam.post("/playbooks/1/indicator?indicator=Fever", data=form))) == ["specificity"]
    sam.post("/playbooks/1/indicator?indicator=Fever", data=form | {"specificity": "90%"})
    sam.post("/playbooks/1/indicator?indicator=Rash", data={"remove": "yes"})
    assert [one.name for one in clinic.playbook.catalogue.indicators] == ["Heat", "Scan"]


def test_the_preview_of_a_move_tells_what_changes_and_stores_nothing(clinic, login):
    clinic.start("Bed 4", Fever="present")
    clinic.revise(indicators=[FEVER | {"specificity": 0.99}])
    text = words(login("sam").post("/scenarios/1/playbook", data={"_form": "move", "version": 2, "preview": ""}))
    assert "Changed the indicator “Fever”." in text
    assert "60.0% → 96.8%" in text
    assert clinic.case("Bed 4").setup.playbook.version == 1
