"""Learning a playbook from past cases, and going on learning from resolved ones."""

import numpy as np
import pytest
from scipy.stats import beta

from pipserver.errors import Invalid
from pipserver.fitting.refitting import refit
from pipserver.imports.playbook_files import learn_from
from pipserver.imports.submission import Upload
from pipserver.ledger.setup import Decision
from pipserver.playbooks.checking import check_indicators
from pipserver.playbooks.learning import relearned
from pipserver.results.scoring import track_record
from pipserver.scenarios.defining import set_stands_alone
from tests.playbooks.clinic import Clinic, as_contents, past_cases
from tests.support.scenarios import SAM

SAME_SIGN = {f"s{number}": "yes" for number in range(4)}


def learned(table, *ignored):
    return learn_from("Clinic", Upload("past.csv", table.encode()), ignored)


def stated(signs, **changes):
    indicators = [{"name": f"s{number}", "sensitivity": 0.8, "specificity": 0.8} for number in range(signs)]
    return as_contents(indicators=indicators, hypotheses=["ill", "well"], **changes)


def test_chances_and_intervals_come_from_the_counts_and_a_blank_is_no_result():
    rows = ["ill,yes"] * 9 + ["ill,no", "ill,", "ill,Not done"] + ["Well,no"] * 4 + [",yes", "never known,yes"]
    contents, notices, _ = learned("\n".join(["Outcome,Fever", *rows]))
    no, yes = contents.catalogue.indicators[0].results
    assert [(one.name, one.prior) for one in contents.setup.hypotheses] == [("ill", 12), ("Well", 4)]
    assert (no.name, yes.chances) == ("no", pytest.approx({0: 9.5 / 11, 1: 0.5 / 5}, rel=1e-3))
    assert yes.intervals[0] == pytest.approx(beta.interval(0.95, 9.5, 1.5), rel=1e-3)
    assert notices == ["Left out 2 cases whose outcome names no hypothesis."]


def test_the_order_of_the_rows_does_not_matter():
    headings, *rows = past_cases(50, copies=2).splitlines()
    assert learned("\n".join([headings, *rows])).contents == learned("\n".join([headings, *rows[::-1]])).contents


def test_copies_of_one_sign_are_found_to_repeat_each_other():
    assert [pair for pair in learned(past_cases(300, copies=2, signs=2)).contents.repeating() if pair[0] > 0.5] == [
        (1, "s2", "s3"),
        (1, "s0", "s1"),
    ]


def test_learned_overlap_counts_from_the_first_findings_without_a_refit(db, cast):
    clinic = Clinic.learned(db, past_cases(600, copies=4, signs=1))
    clinic.start("Bed 4", s0="yes")
    one = clinic.odds("Bed 4")
    assert one == pytest.approx(clinic.odds("Bed 4", "naive"))
    clinic.record("Bed 4", **SAME_SIGN)
    assert clinic.odds("Bed 4", "naive") > 30 * one
    assert one < clinic.odds("Bed 4") < 1.5 * one
    head = clinic.case("Bed 4").head
    refit(db)
    clinic.take("case,s0,s1,s2,s3\nBed 5,yes,yes,yes,yes")
    assert (clinic.case("Bed 4").head, clinic.odds("Bed 5")) == (head, pytest.approx(clinic.odds("Bed 4")))
    assert clinic.damage() == []


def test_independent_signs_count_about_in_full(db, cast):
    clinic = Clinic.learned(db, past_cases(600, signs=4))
    assert clinic.start("Bed 4", **SAME_SIGN).setup.overlap.tau > 0.95


def test_a_case_never_vouches_for_its_own_chances(db, cast):
    """Columns of noise fit the cases that they were counted from, and only held-out cases can tell."""
    noise = np.random.default_rng(1).choice(list("abcd"), (60, 40)).tolist()
    rows = [["outcome", *map(str, range(40))], *([("ill", "well")[at % 2], *row] for at, row in enumerate(noise))]
    clinic = Clinic.learned(db, "\n".join(map(",".join, rows)))
    assert clinic.start("Bed 4", **dict(zip(rows[0][1:], noise[0], strict=True))).setup.overlap.tau < 0.3


def test_resolved_cases_teach_the_overlap_to_their_own_playbook_alone(db, cast):
    clinic, other = Clinic(db, stated(4)), Clinic(db, stated(4, name="Other"))
    clinic.start("Before", **SAME_SIGN)
    clinic.start("Alone", **SAME_SIGN)
    clinic.do("Alone", set_stands_alone, True)
    other.start("Elsewhere", **SAME_SIGN)
    clinic.take(past_cases(200, copies=4, signs=1))
    clinic.start("After", **SAME_SIGN)
    assert 3 < clinic.odds("Before") < 7
    assert clinic.odds("After") == pytest.approx(clinic.odds("Before"))
    assert (clinic.odds("Alone"), clinic.odds("Elsewhere")) == pytest.approx((256, 256))


def test_an_imported_outcome_does_not_move_its_own_case(db, cast):
    clinic = Clinic.learned(db, past_cases(20, copies=4, signs=1))
    odds = [
        clinic.take(f"case,outcome,s0,s1,s2\nBed 4,{outcome},yes,yes,yes", dry_run=True).outcomes[0].moves[0].adjusted
        for outcome in ("ill", "well", "")
    ]
    assert odds == pytest.approx([odds[2]] * 3)


def test_cases_that_it_was_learned_from_do_not_count_twice(db, cast):
    past, more = past_cases(100, copies=2), past_cases(30, copies=2, seed=1, prefix="new")
    clinic = Clinic.learned(db, past)
    clinic.revise(**clinic.playbook.contents.as_document() | {"description": "Its own file, edited."})
    summary = clinic.take(past + more[more.index("\n") :])
    assert summary.notices[0].startswith("100 cases here were among those")
    assert clinic.take("case,s0\nNext,yes").outcomes[0].after.setup.overlap.cases == 130
    with db.read() as conn:
        assert {one.cases for one in check_indicators(conn, SAM, clinic.playbook)} == {30}
        assert track_record(conn, SAM)[1:3] == (30, 100)


def test_other_cases_that_are_numbered_alike_all_count(db, cast):
    past, others = past_cases(40), past_cases(40, seed=1)
    assert len(set(past.splitlines()) & set(others.splitlines())) > 2
    assert not any(one.after.setup.past_case for one in Clinic.learned(db, past).take(others).outcomes)


def test_resolved_cases_do_not_count_twice_once_it_is_learned_from_them(db, cast):
    clinic, table = Clinic(db, stated(4)), past_cases(60, copies=4, signs=1).replace("yes", "present")
    clinic.take(table := table.replace("no", "absent"))
    clinic.revise(**learned(table).contents.as_document())
    clinic.start("Next", s0="present", s1="present")
    clinic.take("case,s0,s1\nLast,present,present")
    refit(db)
    assert [clinic.case(name).setup.overlap.cases for name in ("Next", "Last")] == [60, 60]


def test_learning_again_keeps_what_past_cases_cannot_tell():
    fever = {"name": "S0", "sensitivity": 0.5, "specificity": 0.6, "cost": 7}
    new = relearned(as_contents(hypotheses=["well", "ill"], indicators=[fever]), learned(past_cases(50)).contents)
    assert (new.setup.names, new.setup.decisions) == (["ill", "well"], [Decision(0, 9, "Treat")])
    assert [one.cost for one in new.catalogue.indicators] == [7, None, None]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("case,Fever\na,yes", "No column called outcome"),
        ("outcome,Fever\nill,yes\nill,no", "has 1 different outcome"),
        ("outcome,Fever\nill,yes\nwell,yes", "nothing can be learned"),
        ("outcome,Fever,fever\nill,yes,no", "line 1, column Fever: Two columns"),
        ("case,outcome,Fever\na,ill,yes\nA,well,no", "line 3, column case: “A” is also on line 2"),
        (
            "outcome,Age\n" + "".join(f"{'ab'[age % 2]},{age}\n" for age in range(60)),
            "column Age: This has 60 different",
        ),
    ],
)
def test_a_table_that_cannot_teach_is_refused_with_its_cause(table, message):
    with pytest.raises(Invalid, match=message):
        learned(table)


def test_a_slip_in_one_case_is_asked_about():
    notices = learned("outcome,Fever\nill,yes\nill,yes\nwell,no\nwell,no\nwell.,yess").notices
    assert [notice.split(". ")[1] for notice in notices] == ["Is it a slip for “well”?", "Is it a slip for “yes”?"]


def test_a_column_can_be_left_out():
    assert [one.name for one in learned(past_cases(20), "S1").contents.catalogue.indicators] == ["s0", "s2"]


def test_only_an_indicator_that_is_unlike_its_figures_is_marked(db, cast):
    right, wrong = {"sensitivity": 0.8, "specificity": 0.8}, {"sensitivity": 0.97, "specificity": 0.8}
    vague = wrong | {"sensitivity": "0.97 (0.5 to 0.99)"}
    clinic = Clinic(
        db, as_contents(indicators=[one | {"name": f"s{n}"} for n, one in enumerate((right, wrong, vague))])
    )
    clinic.take(past_cases(200))
    with db.read() as conn:
        found = check_indicators(conn, SAM, clinic.playbook)
        assert check_indicators(conn, cast.otto, clinic.playbook) == []
    assert {one.indicator: one.unlike for one in found} == {"s0": False, "s1": True, "s2": False}
    assert (found[0].cases, found[0].furthest[:3]) == (200, ("absent", "ill", 0.03))
