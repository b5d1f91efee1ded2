"""Tables of cases, in and out."""

import csv
import io

import pytest
import xlsxwriter

from pipserver.casefile.comments import ask
from pipserver.errors import Forbidden, Invalid
from pipserver.imports.past_imports import withdraw
from pipserver.indicators.next_steps import next_steps
from pipserver.playbooks.backlog import Triage, list_cases, write_cases
from pipserver.results.attention import ROUTINE_CASES, Matter, survey
from pipserver.scenarios.data import Wording, add_data
from tests.playbooks.clinic import FEVER, RASH, SCAN, Clinic, as_contents
from tests.support.scenarios import SAM, Case
from tests.support.walking import everything_stored

TABLE = "Case,outcome,fever,Rash,Scan\n007,,yes,,shadow\nb,,absent,not done,\nc,Well,present,present,clear\nd,,yes,,\n"


def listed(clinic, actor=SAM, **triage):
    with clinic.db.read() as conn:
        return [case.as_json() for case in list_cases(conn, actor, clinic.playbook, Triage(**triage))]


def test_each_row_becomes_a_case(clinic):
    assert clinic.take(TABLE).headline == "Added 7 findings and 1 outcome to 4 cases, all new."
    assert (clinic.found("007"), clinic.found("b")) == ({"Fever": "present", "Scan": "shadow"}, {"Fever": "absent"})
    assert (clinic.odds("007", "naive"), clinic.case("c").setup.truth) == (pytest.approx(18), 1)
    assert clinic.damage() == []


def test_a_preview_has_a_row_for_each_new_case_and_tells_of_outcomes(clinic):
    rows = clinic.take(TABLE, dry_run=True).new_cases(3)
    assert (len(rows), rows[1], rows[3][:3]) == (4, ("007", "–", "ill", "94.7%", "2"), ("c", "well", "ill"))
    clinic.take(TABLE)
    assert clinic.take("case,outcome\nb,ill\nd,ill").headline == "Added 2 outcomes to 2 cases."


def test_what_r_and_pandas_write_is_understood(db, cast):
    clinic = Clinic.learned(db, "outcome,Grade,Peak\n1.0,1.0,Na\n0.0,2.0,K\n1.0,NaN,NA\nNA,2.0,K")
    playbook = clinic.playbook
    assert playbook.setup.names == ["0", "1"]
    assert [[one.name for one in each.results] for each in playbook.catalogue.indicators] == [["1", "2"], ["K", "Na"]]
    clinic.take("case,outcome,Grade,Peak\na,1.0,2.0,Na\nb,NA,NA,NA")
    assert (clinic.found("a"), clinic.case("a").setup.truth) == ({"Grade": "2", "Peak": "Na"}, 1)
    assert (clinic.found("b"), clinic.case("b").setup.status) == ({}, "open")


def test_a_footnote_does_not_become_a_case_unremarked(clinic):
    [remark] = clinic.take("case,Fever\na,yes\nSource: the ward book,", dry_run=True).remarks
    assert "only a name, and are taken as cases: “Source: the ward book”" in remark


def test_the_list_follows_each_change_and_offers_no_step_that_tells_nothing(db, cast):
    useless = {"name": "Coin", "sensitivity": 0.5, "specificity": 0.5}
    clinic = Clinic(db, as_contents(indicators=[FEVER, useless]))
    clinic.start("a")
    assert [(one["adjusted"]["ill"], one["next"]["indicator"]) for one in listed(clinic)] == [
        (pytest.approx(0.25), "Fever")
    ]
    clinic.record("a", Fever="present")
    assert [(one["adjusted"]["ill"], one["next"]) for one in listed(clinic)] == [(pytest.approx(0.6), None)]


def test_a_misspelt_filter_is_not_taken_for_an_empty_backlog(clinic):
    assert listed(clinic, decision="treat", next="scan") == []
    for slip in ({"decision": "Treet"}, {"next": "Scam"}):
        with pytest.raises(Invalid, match="The playbook has no"):
            listed(clinic, **slip)


def test_a_case_leads_back_to_the_others(clinic, login):
    clinic.take(TABLE)
    assert "/scenarios/2/playbook/cases" in login("sam").get("/scenarios/2/findings").text
    assert login("sam").get("/scenarios/2/playbook/cases").location == "/playbooks/1/cases"


def test_an_imported_case_counts_as_one_that_was_ticked(db, cast):
    indicators = [FEVER | {"group": "Skin"}, RASH | {"group": "Skin"}, SCAN | {"source": "Lab"}]
    clinic = Clinic(db, as_contents(indicators=indicators, sources=[{"name": "Lab", "reliability": 0.7}]))
    ticked = clinic.start("a", Fever="present", Rash="present", Scan="shadow")
    clinic.take("case,Scan,Fever,Rash\nb,shadow,present,present\nc,,present,")
    assert clinic.odds("b") == pytest.approx(clinic.odds("a"))
    assert clinic.case("b").interval()[0] == pytest.approx(ticked.interval()[0])
    clinic.record("c", Rash="present", Scan="shadow")
    assert clinic.odds("c") == pytest.approx(clinic.odds("a"))
    assert clinic.damage() == []


def test_importing_again_doubles_nothing(clinic, db):
    clinic.take(TABLE)
    before = everything_stored(db)
    assert clinic.take(TABLE).remarks == ["Already stored, and skipped: 4 cases."]
    assert everything_stored(db) == before


def test_a_later_table_adds_findings_and_outcomes_under_each_cases_own_version(clinic):
    clinic.take(TABLE)
    clinic.revise(indicators=[FEVER, RASH | {"lr_positive": 10}, SCAN])
    clinic.take("case,outcome,Fever,Rash\nd,ill,yes,present\ne,,yes,present")
    assert (clinic.odds("d", "naive"), clinic.odds("e", "naive")) == pytest.approx((1.5 * 3.4, 15))
    assert (clinic.case("d").setup.status, clinic.damage()) == ("resolved", [])


def test_a_contradiction_needs_amend_and_a_blank_contradicts_nothing(clinic):
    clinic.take(TABLE)
    changed = "case,Fever,Scan\n007,absent,\nd,not done,"
    with pytest.raises(Invalid, match=r"line 2.*stored as “present”.*--amend"):
        clinic.take(changed)
    clinic.take(changed, amend=True)
    assert (clinic.found("007"), clinic.found("d")) == ({"Fever": "absent", "Scan": "shadow"}, {})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("case,Fever\na,yes\nb,maybe", "line 3, column Fever: “maybe” is not a result"),
        ("case,outcome\na,ill\nb,dead", "line 3, column outcome: “dead” is not a hypothesis"),
        ("case,Fever\na,yes\n,no", "line 3, column case: Give this case a name"),
        ("case,Fever\na,yes\na,yes", "line 3, column case: “a” is also on line 2"),
        ("case,Fever\na,yes\nb,yes,no", "line 3: This line has 3 cells"),
        ("case,Feaver,Rash\na,yes,no", "line 1, column Feaver: .* Did you mean “Fever”"),
        ("case,outcomes,Rash\na,ill,no", "Did you mean “outcome”"),
        ("case,Weight\na,70", "No column is an indicator"),
        ("case,Fever\na,yes\nBorder,no", "line 3: The name “Border” is taken by a scenario that is no case"),
        ("patient,Fever\na,yes", "No column called case"),
        ("case,Fever\n", "no cases"),
    ],
)
def test_one_fault_stores_nothing_and_is_named_by_its_place(clinic, db, table, message):
    Case(db)
    before = everything_stored(db)
    with pytest.raises(Invalid, match=message):
        clinic.take(table)
    assert everything_stored(db) == before


def test_other_columns_are_ignored_with_a_word(clinic):
    summary = clinic.take("Ward list\n\ncase;Ward;Feaver;Rash\na;2,5;x;yes", column=["Feaver=ignore"])
    assert summary.remarks == ["Ignored columns that are no indicator of the playbook: “Ward”."]
    assert clinic.found("a") == {"Rash": "present"}


def test_a_workbook_is_read_as_its_reader_sees_it(clinic):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([["case", "Fever", "Rash"], [17, True, 0], [18, False, 1]]):
            sheet.write_row(line, 0, row)
        sheet.set_row(2, options={"hidden": True})
    assert clinic.take(file.getvalue()).remarks == ["Left out 1 row, hidden or merged as a title."]
    assert (clinic.found("17"), clinic.case("18")) == ({"Fever": "present", "Rash": "absent"}, None)


def test_only_a_cases_supervisor_can_import_into_it_or_list_it(clinic, cast):
    clinic.take(TABLE, analyst="ann")
    assert clinic.case("b").setup.members == {"ann": "analyst", "sam": "supervisor"}
    with pytest.raises(Invalid, match="that you do not supervise"):
        clinic.take(TABLE, cast.otto)
    with pytest.raises(Forbidden):
        clinic.take(TABLE, cast.ann)
    assert (listed(clinic, cast.otto), len(listed(clinic, cast.ada))) == ([], 3)


def test_a_withdrawn_table_can_be_imported_again_mended(clinic, db):
    withdraw(db, SAM, clinic.take(TABLE).id, "The wrong file.")
    assert (clinic.found("c"), clinic.odds("c"), clinic.case("c").setup.status) == ({}, pytest.approx(1 / 3), "open")
    clinic.take(TABLE.replace("007,,yes", "007,,no"))
    assert (clinic.odds("007", "naive"), clinic.case("c").setup.truth) == (pytest.approx(0.125 * 12 / 3), 1)
    assert clinic.damage() == []


def test_cases_are_triaged_by_posterior_decision_and_next_step(clinic, db):
    clinic.take(TABLE)

    def names(**triage):
        return [case["case"] for case in listed(clinic, **triage)]

    assert (names(), names(hypothesis="well"), names(order="doubt")[0]) == (["007", "d", "b"], ["b", "d", "007"], "d")
    assert (names(decision="treat"), names(decision="none"), names(status="resolved")) == (["007"], ["d", "b"], ["c"])
    assert (names(next="Rash"), names(next="none", status="all")) == (["007"], ["c"])
    with db.read() as conn:
        for case in listed(clinic):
            best = next_steps(conn, clinic.case(case["case"])).steps[0]
            assert tuple(case["next"].values()) == (best.name, best.bits, best.chance_of_change)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_exported_list_imports_as_nothing_new(clinic, db, format):
    clinic.take(TABLE.replace("\nb,", "\n=b,"))
    with db.read() as conn:
        cases = list_cases(conn, SAM, clinic.playbook, Triage("all"))
        write_cases(clinic.playbook, cases, format, file := io.BytesIO())
    assert clinic.take(file.getvalue()).remarks == ["Already stored, and skipped: 4 cases."]
    if format == "csv":
        first, *_, last = csv.DictReader(io.StringIO(file.getvalue().decode()))
        assert (first["[decision]"], first["[next step]"], last["case"]) == ("Treat", "Rash", "'=b")
        assert float(first["[P(ill)]"]) == pytest.approx(18 / 19, rel=0.01)


def test_a_case_without_estimates_is_not_asked_to_measure_its_analysts(clinic, db):
    clinic.take(TABLE)
    with db.read() as conn:
        found = survey(conn, SAM)
    assert ([concern.scenario for concern in found[Matter.CROSSED]], found[Matter.ASSUMED]) == (["007"], [])


def test_a_question_in_an_old_case_still_reaches_the_home_page(clinic, db, cast):
    clinic.take("case\n" + "".join(f"Bed {number}\n" for number in range(ROUTINE_CASES + 1)), analyst="ann")
    with db.write() as tx:
        ask(tx, cast.ann, clinic.case("Bed 0").id, None, "Which arm?")
    with db.read() as conn:
        assert [concern.scenario for concern in survey(conn, SAM)[Matter.QUESTION]] == ["Bed 0"]
    assert clinic.damage() == []


def test_an_analyst_finds_a_cases_findings_and_any_other_work_in_it(clinic, login):
    clinic.take(TABLE, analyst="ann")
    assert "/scenarios/1/findings" in login("ann").get("/work").text
    clinic.do("b", add_data, [Wording("A rumour")])
    assert "A rumour" in login("ann").get("/work/next", follow_redirects=True).text


def test_the_home_page_follows_the_newest_cases_and_any_that_has_other_work(clinic, login):
    clinic.take("case\n" + "".join(f"Bed-{number}-\n" for number in range(ROUTINE_CASES + 2)))
    clinic.do("Bed-0-", add_data, [Wording("A rumour")])
    home, found = (login("sam").get(path).text for path in ("/", "/?search=Bed-1-"))
    assert ["Bed-0-" in home, "Bed-1-" in home, "Bed-2-" in home, "Bed-1-</a>" in found] == [True, False, True, True]
