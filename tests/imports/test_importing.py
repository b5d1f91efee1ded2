import json
import math
from io import BytesIO

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.imports.past_imports import list_imports, withdraw
from pipserver.ledger.rows import Kind, read_data
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.hypotheses import retire_hypothesis
from pipserver.scenarios.members import set_member
from tests.support.importing import estimates_in, import_text, table
from tests.support.scenarios import SAM, Case

ANN = Actor("ann", Role.ANALYST)
OTTO = Actor("otto", Role.SUPERVISOR)
sqlite = pytest.mark.sqlite


def bring(case, *rows, extra="", **options):
    return import_text(case.db, table(*rows, extra=extra), **{"scenario": case.now.name, "actor": SAM} | options)


def history(case):
    return [(row.repeat, row.kind, row.typed) for _, _, row in estimates_in(case.db)]


@pytest.fixture
def three(db):
    return Case(db, priors={"a": 1, "b": 1, "c": 1})


def test_an_import_adds_data_estimates_and_members_and_verifies(case):
    summary = bring(case, "d0,Ann,war,peace,4", "D0,cy,peace,war,1/9", "new,cy,war,peace,2", "later,,,,")
    assert summary.headline == "Added 2 data, 3 estimates and 1 member to “Border”."
    assert (summary.people, case.now.setup.members["cy"]) == (["cy"], "analyst")
    assert (case.odds("naive"), case.findings()) == (approx(6 * 2), [])
    assert not case.refit()


def test_thousands_of_rows_are_stored_as_given(case):
    bring(case, *(f"n{n},{'ann' if n < 1500 else 'bob'},war,peace,{n + 1}:1000" for n in range(2100)))
    assert [(datum, row.typed) for _, datum, row in estimates_in(case.db)] == [
        (f"n{n}", f"{n + 1}:1000") for n in range(2100)
    ]
    assert case.findings() == []


def test_a_dry_run_stores_nothing_and_foretells_the_posteriors(case):
    case.rate("ann", 0, 2)
    before = case.now
    [foretold] = bring(case, "d1,bob,war,peace,4", dry_run=True).outcomes
    assert case.now.head == before.head
    bring(case, "d1,bob,war,peace,4")
    war = foretold.moves[0]
    assert (war.naive_before, war.naive) == approx((math.log(2), math.log(8)))
    assert war.adjusted == approx(math.log(case.odds("adjusted")))


@sqlite
def test_one_bad_row_stores_nothing_and_errors_of_both_stages_come_together(case):
    with pytest.raises(Invalid, match=r"line 3, column versus: .*mean “peace”.*\nline 4, column lr"):
        bring(case, "d0,cy,war,peace,4", "d1,cy,war,peice,4", "d2,cy,war,peace,0")
    assert history(case) == []


@sqlite
def test_a_contradiction_is_refused_or_with_amend_becomes_a_correction(case):
    bring(case, "d0,ann,war,peace,4")
    with pytest.raises(Invalid, match=r"line 2, column lr: .*4 times likelier.*--amend"):
        bring(case, "d0,ann,war,peace,9")
    bring(case, "d0,ann,war,peace,9", amend=True)
    assert not bring(case, "d0,ann,war,peace,9", amend=True).changed
    assert not bring(case, "d0,ann,war,peace,4").changed
    assert (history(case), case.odds("naive")) == ([(1, "first", "4"), (1, "correction", "9")], approx(9))
    bring(case, "d0,ann,war,peace,4", amend=True)
    assert (case.odds("naive"), case.findings()) == (approx(4), [])


@sqlite
def test_amending_one_ratio_keeps_the_others_and_implied_ratios_are_no_news(three):
    bring(three, "d0,ann,a,c,4", "d0,ann,b,c,2")
    assert not bring(three, "d0,ann,a,b,2").changed
    with pytest.raises(Invalid, match="contradicts"):
        bring(three, "d0,ann,a,b,3")
    bring(three, "d0,ann,b,c,5", amend=True)
    assert three.probabilities("naive") == approx([0.4, 0.5, 0.1])


@sqlite
def test_a_blank_leaves_an_estimate_incomplete_until_a_later_file_fills_it(three):
    summary = bring(three, "d0,ann,a,c,4", "d0,ann,b,c,")
    assert "1 incomplete estimate" in summary.notices[0]
    assert three.probabilities("naive") == approx([1 / 3] * 3)
    bring(three, "d0,ann,a,c,4", "d0,ann,b,c,5")
    assert (history(three)[-1], three.probabilities("naive")) == ((1, "completion", "4\t5"), approx([0.4, 0.5, 0.1]))


@sqlite
def test_times_tell_repeats_apart_in_one_file_and_across_files(case):
    rows = ["d0,ann,war,peace,9,2026-01-02", "d0,ann,war,peace,4,2026-01-01"]
    bring(case, *rows, extra="time")
    bring(case, "d0,ann,war,peace,4,2026-01-03", rows[0], extra="time")
    assert sorted(history(case)) == [(1, "first", "4"), (2, "repeat", "9"), (3, "repeat", "4")]


@sqlite
def test_a_workbooks_repeat_numbers_are_stored_as_whole_numbers(case):
    workbook, content = Workbook(), BytesIO()
    workbook.active.append(["datum", "analyst", "hypothesis", "versus", "lr", "repeat"])
    for repeat in (1, 2):
        workbook.active.append(["d0", "ann", "war", "peace", 4, repeat])
    workbook.save(content)
    import_text(case.db, content.getvalue(), name="a.xlsx", scenario="Border")
    assert (len(history(case)), case.findings()) == (2, [])


@sqlite
def test_adding_a_time_column_to_a_stored_file_adds_no_repeats(case):
    bring(case, "d0,ann,war,peace,4")
    assert not bring(case, "d0,ann,war,peace,4,2026-01-01", extra="time").changed


@sqlite
def test_ratios_typed_seconds_apart_are_one_estimate(three):
    rows = ["a,c,4,2026-01-01 9:00:00", "b,c,2,2026-01-01 9:00:07", "a,c,3,2026-01-08 9:00", "b,c,1,2026-01-08 9:01"]
    bring(three, *(f"d0,ann,{row}" for row in rows), extra="time")
    assert history(three) == [(1, "first", "4\t2"), (2, "repeat", "3\t1")]


@sqlite
def test_a_table_with_its_history_gives_the_same_history(case):
    case.rate("ann", 0, 4)
    case.rate("ann", 0, 5, kind=Kind.REPEAT)
    for lr in (6, 4, 6):
        case.rate("ann", 0, lr, kind=Kind.CORRECTION, repeat=1, reason="Slip")
    case.rate("ann", 0, 2, kind=Kind.REVISION, reason="News")
    original = [row[3:13] for _, _, row in estimates_in(case.db)]
    lines = [
        f"d0,ann,war,peace,{r.typed},{r.repeat},{r.kind},{r.blind},{r.reason},{r.time}"
        for *_, r in estimates_in(case.db)
    ]
    assert not bring(case, *lines, extra="repeat,kind,blind,reason,time", amend=True).changed
    bring(case, *reversed(lines), extra="repeat,kind,blind,reason,time", scenario="Copy")
    copied = [row[3:13] for scenario, _, row in estimates_in(case.db) if scenario.name == "Copy"]
    assert (sorted(copied, key=lambda row: row[-1]), case.findings()) == (original, [])


row_parts = st.tuples(
    st.sampled_from(["d0", "d1"]),
    st.sampled_from(["a,c", "b,c", "c,b", "a,b"]),
    st.sampled_from(["2", "3", ""]),
    st.sampled_from(["", "", "1", "2"]),
    st.sampled_from(["", "2026-01-01", "2026-01-02", "2026-01-03"]),
    st.sampled_from(["", "", "", "", "repeat", "correction", "revision"]),
)


@sqlite
@settings(derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(files=st.lists(st.tuples(st.lists(row_parts, min_size=1, max_size=4), st.booleans()), min_size=1, max_size=3))
@example(files=[([("d0", "a,c", "2", "", "", kind) for kind in ("", "correction", "repeat")], False)])
@example(
    files=[
        ([("d0", "a,b", "3", "", "", "")], False),
        ([("d0", "a,c", "3", "", "2026-01-01", ""), ("d0", "a,b", "3", "", "2026-01-01", "repeat")], False),
    ]
)
def test_a_second_import_of_any_file_changes_nothing(db, files):
    with db.read() as conn:
        name = f"S{list_imports(conn, Actor('', Role.ADMIN), 0)[1]}"
    import_text(db, json.dumps({"name": name, "hypotheses": ["a", "b", "c"]}), name="s.json")
    for rows, amend in files:
        text = table(*(",".join([datum, "ann", *rest]) for datum, *rest in rows), extra="repeat,time,kind")
        try:
            import_text(db, text, scenario=name, amend=amend)
        except Invalid:
            continue
        assert not import_text(db, text, scenario=name, amend=amend).changed


@sqlite
def test_a_known_ratio_counts_as_exact_and_has_one_value(case):
    bring(case, "d0,ann,war,peace,9,2", "d0,bob,peace,war,1/7,1/2", "d1,,war,peace,,3", extra="true_lr")
    assert case.odds("adjusted") == approx(6)
    assert not bring(case, "d1,,war,peace,,3", extra="true_lr").changed
    with pytest.raises(Invalid, match=r"line 3, column true_lr: .*disagrees"):
        bring(case, "d2,ann,war,peace,9,2", "d2,bob,war,peace,7,3", extra="true_lr")
    with pytest.raises(Invalid, match="contradicts the stored known ratio"):
        bring(case, "d1,,war,peace,,5", extra="true_lr")
    bring(case, "d1,,war,peace,,5", extra="true_lr", amend=True)
    assert (case.odds("adjusted"), case.findings()) == (approx(10), [])


@sqlite
def test_a_list_of_data_fills_blanks_and_rewords_only_with_amend(case):
    import_text(case.db, "datum,description\nd0,Old\n007,New", scenario="border")
    with pytest.raises(Invalid, match=r"line 2, column description: .*“Old”"):
        import_text(case.db, "datum,description\nd0,Other", scenario="Border")
    import_text(case.db, "datum,description\nd0,Other", scenario="Border", amend=True)
    data = [(row.name, row.description) for row in case.read(read_data).values()]
    assert (data, case.findings()) == ([("d0", "Other"), ("d1", ""), ("d2", ""), ("007", "New")], [])
    with pytest.raises(Invalid, match="No scenario is called “Bordr”"):
        import_text(case.db, "datum\nd0", scenario="Bordr")


@sqlite
def test_an_old_file_changes_nothing_after_a_renaming_a_removal_a_retirement_and_a_sign_off(three):
    rows = "d0,ann,a,c,4", "d0,ann,b,c,2"
    bring(three, *rows)
    three.do(reword_datum, 0, Wording("Radar"), "Clearer")
    three.do(set_member, "ann", None)
    three.do(retire_hypothesis, 1, "Ruled out")
    with pytest.raises(Invalid, match="“b” has been retired"):
        bring(three, "d1,ann,b,c,2")
    three.do(sign_off)
    assert not bring(three, *rows).changed
    with pytest.raises(Conflict, match="signed off"):
        bring(three, "d1,ann,a,c,4")


@sqlite
def test_a_refused_pin_is_cited_by_its_place_in_the_document(db):
    document = {"name": "S", "hypotheses": ["a", "b"], "model": {"sigma_l2": -1}}
    with pytest.raises(Invalid, match=r"^model, sigma_l2: Give a variance"):
        import_text(db, json.dumps(document), name="a.json")


@sqlite
def test_the_pooled_repeat_variance_counts_only_analysts_who_repeated(db, run):
    import_text(db, table("d,ann,a,b,2,1", "d,ann,a,b,4,2", "d,bob,a,b,3,1", extra="repeat"), scenario="S")
    assert "Pooled repeat variance: 0.24, over 1 analyst." in run("analysts").stdout


@sqlite
def test_a_document_changes_priors_and_pins_only_with_amend(case):
    def document(war, **more):
        hypotheses = [{"name": "Peace", "prior": 5}, {"name": "war", "prior": war}]
        return json.dumps({"name": "Border", "hypotheses": hypotheses, **more})

    assert not import_text(case.db, document(5), name="a.json").changed
    changed = document(1, model={"sigma_l2": 0}, decisions=[{"hypothesis": "war", "odds": "80:1", "action": "Alert"}])
    with pytest.raises(Invalid, match=r"hypotheses: .*50.0%.*--amend.*\nmodel: "):
        import_text(case.db, changed, name="a.json")
    import_text(case.db, changed, name="a.json", amend=True)
    setup = case.now.setup
    assert (case.odds("naive"), setup.pins.sigma_l2, setup.decisions[0].odds) == (approx(0.2), 0, 80)
    assert not import_text(case.db, changed, name="a.json").changed
    assert case.findings() == []


@sqlite
def test_similar_names_stay_separate_and_are_pointed_out(case):
    summary = bring(case, "Radar echo,anne,war,peace,4", "Radar ecko,ann,war,peace,4")
    assert case.odds("naive") == approx(16)
    assert "“Radar echo” and “Radar ecko”" in summary.notices[0] and "“ann” and “anne”" in summary.notices[1]


@sqlite
def test_a_name_that_only_looks_like_an_analysts_makes_no_second_person(case):
    assert bring(case, "d0,ann\u200b,war,peace,4").people == []
    with pytest.raises(Invalid, match="looks just like “ann”"):
        bring(case, "d1,\u0430nn,war,peace,4")


@sqlite
def test_a_supervisor_imports_only_into_their_own_or_new_scenarios(case):
    with pytest.raises(Forbidden, match="do not supervise"):
        bring(case, "d0,ann,war,peace,4", actor=OTTO)
    [created] = bring(case, "d0,ann,x,y,4", actor=OTTO, scenario="Otto's").outcomes
    assert created.after.setup.members == {"otto": "supervisor", "ann": "analyst"}


@sqlite
@pytest.mark.parametrize(
    ("row", "options", "refusal"),
    [
        ("d0,bob,war,peace,4,", {}, "only your own"),
        ("d0,,war,peace,4,", {"analyst": "bob"}, "only your own"),
        ("d0,ann,war,peace,4,4", {}, "known ratio"),
        ("new,ann,war,peace,4,", {}, "Only a supervisor can add"),
        ("d0,ann,war,peace,4,", {"scenario": "New"}, "not a member"),
    ],
)
def test_an_analyst_imports_only_their_own_estimates_of_existing_data(case, row, options, refusal):
    with pytest.raises((Forbidden, Invalid), match=refusal):
        bring(case, row, extra="true_lr", actor=ANN, **options)


@sqlite
def test_an_analyst_who_imports_sees_no_numbers_and_makes_no_blind_repeat(case):
    summary = bring(case, "d0,,war,peace,7,1", "d0,,war,peace,7,2", extra="repeat", actor=ANN)
    assert (summary.outcomes[0].moves, [row.blind for *_, row in estimates_in(case.db)]) == ([], [1, 0])
    with pytest.raises(Invalid, match="contradicts") as refusal:
        bring(case, "d0,,war,peace,3", actor=ANN)
    assert "7" not in str(refusal.value)


def test_a_withdrawn_import_stops_counting_everywhere_and_can_be_imported_again(case):
    text = "scenario,datum,analyst,hypothesis,versus,lr\nBorder,new,ann,war,peace,4\nOther,d,ann,x,y,2"
    batch_id = import_text(case.db, text, actor=SAM).id
    with pytest.raises(NotFound):
        withdraw(case.db, OTTO, batch_id, "Not mine")
    withdraw(case.db, SAM, batch_id, "Wrong file")
    with case.db.read() as conn:
        [past], _ = list_imports(conn, SAM, 10)
        assert list_imports(conn, OTTO, 10) == ([], 0)
    assert ([one.withdrawn for one in past.scenarios], case.odds("naive")) == (["Wrong file"] * 2, approx(1))
    assert import_text(case.db, text, actor=SAM).counts["estimates"] == 2
    assert (case.odds("naive"), case.now.setup.size, case.findings()) == (approx(4), 4, [])
