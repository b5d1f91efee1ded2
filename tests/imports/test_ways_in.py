import io
import json
import re
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from pytest import approx

from pipserver.accounts.credentials import Credential
from pipserver.scenarios.data import Wording, add_data
from tests.support.browser import assert_accessible
from tests.support.clients import credential
from tests.support.importing import estimates_in, table
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite

ROOT = Path(__file__).parents[2]


def document(priors, estimates, **model):
    hypotheses = [{"name": name, "prior": prior} for name, prior in priors.items()]
    rows = [dict(zip(["datum", "analyst", "hypothesis", "versus", "lr"], row, strict=True)) for row in estimates]
    return json.dumps({"name": "Case", "hypotheses": hypotheses, "model": model, "estimates": rows})


SIXTY = {"war": 1, "peace": 5}, [(f"d{n}", "ann", "war", "peace", "ln 0.103") for n in range(60)]
PINS = {"sigma_h2": 0.5, "sigma_l2": 0.1}


@pytest.mark.parametrize(
    ("text", "naive", "adjusted"),
    [
        (document(*SIXTY, mu=0.103, sigma_h2=0.0253, sigma_l2=0.01), 96.60, 77.91),
        (document(*SIXTY, sigma_h2=0.0253, sigma_l2=0.01), 96.60, 16.77),
        (document(dict.fromkeys("ABC", 1), [("d", "ann", "A", "C", 4), ("d", "ann", "B", "C", 0.5)], **PINS), 8, 5.657),
        (document(dict.fromkeys("AB", 1), [("d", "ann", "A", "B", 4), ("d", "bob", "A", "B", 9)], **PINS), 6, 5.098),
    ],
    ids=["paper", "mu free", "three hypotheses", "two analysts"],
)
def test_the_worked_cases_pass_through_import_and_report(run, text, naive, adjusted):
    assert run("import", "-", input=text).exit_code == 0
    first, second, *_ = json.loads(run("report", "--json").stdout)[0]["hypotheses"]
    assert [first[which] / second[which] for which in ("naive", "adjusted")] == approx([naive, adjusted], rel=3e-4)


def test_the_commands_list_and_withdraw_an_import(run, case):
    arguments = "import", "-", "--scenario", "Border"
    assert "nothing was stored" in run(*arguments, "--dry-run", input=table("d0,ann,war,peace,4")).stdout
    told = json.loads(run(*arguments, "--json", input=table("d0,ann,war,peace,4")).stdout)
    assert told["scenarios"][0]["hypotheses"][0]["naive"] == approx(0.8)
    assert run("withdraw", told["id"], "--reason", "Wrong").exit_code == 0
    assert re.search(r"standard input into “Border”.*\(withdrawn\)", run("imports").stdout)
    assert case.odds("naive") == approx(1)


def test_the_api_imports_lists_and_withdraws(api, case):
    sam, text = api("sam"), table("d0,ann,war,peace,4")
    assert sam.post("/api/v1/imports?scenario=Border&dry_run=true", data=text).status_code == 200
    assert sam.post("/api/v1/imports?scenario=Border&dry-run=true", data=text).status_code == 422
    parts = {"file": (io.BytesIO(text.encode()), "a.csv"), "dry_run": "true"}
    assert sam.post("/api/v1/imports?scenario=Border", data=parts).status_code == 422
    assert estimates_in(case.db) == []

    reply = sam.post("/api/v1/imports?scenario=Border", data={"file": (io.BytesIO(text.encode()), "a.csv")})
    assert (reply.status_code, reply.json["counts"]["estimates"]) == (201, 1)
    assert [one["source"] for one in sam.get("/api/v1/imports").json["items"]] == ["a.csv"]
    address = f"/api/v1/imports/{reply.json['id']}"
    assert (api("otto").get(address).status_code, api("ann").get(address).status_code) == (404, 403)
    assert sam.post(f"{address}/withdrawal", json={"reason": "Wrong"}).json["withdrawn"]
    assert case.odds("naive") == approx(1)


def filled_in(content, *rows):
    book, saved = openpyxl.load_workbook(io.BytesIO(content)), io.BytesIO()
    for number, cells in enumerate(rows, 2):
        for column, cell in enumerate(cells, 4):
            book["Estimates"].cell(number, column, cell)
    book.save(saved)
    return saved.getvalue()


def test_the_workbook_lists_what_is_waiting_and_comes_back_as_estimates(db, api):
    case = Case(db, priors={"source": 1, "=time (now)": 1}, data=2)
    case.do(add_data, [Wording("=1+1", "@home")])
    case.rate("ann", 0, 2)
    case.rate("bob", 1, 77)
    address = f"/api/v1/scenarios/{case.id}/template"
    assert api("ann").get(f"{address}?analyst=bob").status_code == 403
    content = api("ann").get(address).data
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(content))["Estimates"]["A2:E4"] for cell in row]
    assert [(cell.value, cell.data_type) for cell in cells if cell.value] == [
        ("d1", "s"),
        ("=1+1", "s"),
        ("@home", "s"),
    ]

    reply = api("ann").post("/api/v1/imports", data=filled_in(content, [], ["1/4", 1, "Because"]))
    assert (reply.status_code, reply.json["scenarios"][0]["hypotheses"], reply.json["notices"]) == (201, [], [])
    assert (case.odds("naive"), estimates_in(db)[-1][2].note) == (approx(2 * 77 / 4), "Because")


def test_the_template_command_overwrites_nothing(run, case, tmp_path):
    arguments = "template", "Border", "--analyst", "ann", "--output", tmp_path / "ann.xlsx"
    assert [run(*arguments).exit_code, run(*arguments).exit_code] == [0, 1]
    assert openpyxl.load_workbook(tmp_path / "ann.xlsx")["Estimates"]["A2"].value == "d0"


def test_a_supervisor_mends_previews_imports_and_withdraws(page, sign_in, case):
    sign_in(page, "sam").goto("/imports?scenario=Border")
    assert_accessible(page)
    text = table('<b>x</b>,ann,war,peace,"1,500"')
    page.get_by_label("Files").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": text.encode()})
    page.get_by_role("button", name="Preview").click()
    assert "line 2, column lr" in page.get_by_role("alert").inner_text()
    page.get_by_label("Decimal mark").select_option("comma")
    page.get_by_role("button", name="Preview again").click()
    assert "60.0%" in page.get_by_role("region", name="Posteriors").inner_text()
    assert_accessible(page)
    assert estimates_in(case.db) == []
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="See or withdraw").click()
    assert case.odds("naive") == approx(1.5)
    page.get_by_role("link", name="See what would change").click()
    page.get_by_label("Reason").fill("Wrong file")
    page.get_by_role("button", name="Withdraw").click()
    page.get_by_text("no longer count").wait_for()
    assert_accessible(page)
    assert case.odds("naive") == approx(1)


def test_an_analyst_works_offline_and_sees_no_posterior(page, sign_in, case):
    sign_in(page, "ann").goto(f"/scenarios/{case.id}/offline")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    content = filled_in(download.value.path().read_bytes(), ["80%", "20%"])
    page.get_by_label("Filled-in workbook").set_input_files({"name": "a.xlsx", "mimeType": "", "buffer": content})
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import").click()
    page.get_by_text("Added 1 estimate").wait_for()
    assert "%" not in page.inner_text("main")
    assert case.odds("naive") == approx(4)


def test_the_script_imports_a_folder_and_goes_on_past_a_bad_file(db, cast, live_server, tmp_path):
    folder = tmp_path / "cases"
    folder.mkdir()
    (folder / "a-table.csv").write_text("scenario,datum,analyst,hypothesis,versus,lr\nCase,d,ann,war,peace,4")
    (folder / "bad.csv").write_text("scenario,datum,analyst,hypothesis,versus,lr\nCase,e,ann,war,peace,0")
    (folder / "scenario.json").write_text(document({"war": 1, "peace": 5}, []))
    command = [sys.executable, ROOT / "scripts" / "import_folder.py", live_server, folder]
    environment = {"PIPSERVER_TOKEN": credential(db, Credential.TOKEN, "sam"), "PYTHONUTF8": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert (result.returncode, "line 2, column lr" in result.stderr) == (1, True)
    [(scenario, datum, _)] = estimates_in(db)
    assert (datum, scenario.setup.hypotheses[1].prior) == ("d", 5)
