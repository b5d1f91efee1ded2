"""Withdrawing an import leaves what there would have been without it."""

import json
import math
from contextlib import closing
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.db.migrating import open_database
from pipserver.errors import Conflict
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.imports import past_imports
from pipserver.imports.past_imports import preview_withdrawal, withdraw
from pipserver.ledger.rows import Kind, read_data, read_estimates
from pipserver.ledger.scenario import find
from pipserver.ledger.verification.verifying import verify
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.hypotheses import set_priors
from tests.imports.test_moving import exported
from tests.support.importing import import_text, table
from tests.support.scenarios import SAM, Case

sqlite = pytest.mark.sqlite
_names = count()


def bring(case, *rows, extra="", **options):
    return import_text(case.db, table(*rows, extra=extra), scenario=case.now.name, actor=SAM, **options).id


def document(case, priors, **more):
    hypotheses = [{"name": name, "prior": prior} for name, prior in priors.items()]
    text = json.dumps({"name": case.now.name, "hypotheses": hypotheses, **more})
    return import_text(case.db, text, name="a.json", actor=SAM, amend=True).id


def imported(db, text):
    """The scenario Fire, as a Case, and the id of the import that went into it."""
    case = Case(db)
    batch_id = import_text(db, text, scenario="Fire", actor=SAM).id
    with db.read() as conn:
        case.id = find(conn, "Fire").id
    return case, batch_id


def standing(case):
    """The names of the data that are not withdrawn, and each sitting as it stands."""
    setup, data = case.now.setup, case.read(read_data)
    rows = not_withdrawn(setup, case.read(read_estimates))
    sittings = {(data[row.datum].name, row.analyst, row.repeat): (set(row.unpacked()), row.note) for row in rows}
    return {row.name for row in data.values() if not setup.is_withdrawn(row.datum)}, sittings


def test_rows_that_a_later_import_also_brought_stay_until_that_goes_too(case):
    draft = bring(case, "Smoke,ann,war,peace,4", "Another case,ann,war,peace,50", "Unrated,,,,")
    final = bring(case, "Smoke,ann,war,peace,4", "Door,bob,war,peace,2", "Unrated,,,,")
    withdraw(case.db, SAM, draft, "A draft")
    assert (case.odds("naive"), standing(case)[0] - {"d0", "d1", "d2"}) == (approx(8), {"Smoke", "Door", "Unrated"})
    withdraw(case.db, SAM, final, "Wrong too")
    assert (standing(case), case.findings()) == (({"d0", "d1", "d2"}, {}), [])


@sqlite
def test_a_draft_with_a_row_taken_out_is_recorded_once_and_outlasts_the_draft(case):
    rows = "Smoke,ann,war,peace,4", "Another case,ann,war,peace,50"
    draft = bring(case, *rows)
    assert [bool(bring(case, *again)) for again in (rows, rows[:1], rows[:1])] == [False, True, False]
    withdraw(case.db, SAM, draft, "A draft")
    assert (case.odds("naive"), case.findings()) == (approx(4), [])


@sqlite
def test_a_scenario_that_a_mended_file_only_repeats_outlasts_the_draft(case):
    def with_other(*data):
        rows = ["Smoke,ann,war,peace,4,Border", *(f"{datum},ann,war,peace,2,Other" for datum in data)]
        return import_text(case.db, table(*rows, extra="scenario"), actor=SAM).id

    draft = with_other("a")
    assert with_other("a") is None
    final, _ = with_other("a", "b"), with_other("a", "b", "c")
    assert case.now.setup.imports == 2  # the third file would add nothing to what the second has vouched for
    withdraw(case.db, SAM, draft, "A draft")
    assert (case.odds("naive"), case.findings()) == (approx(4), [])
    withdraw(case.db, SAM, final, "Wrong too")
    assert case.odds("naive") == approx(1)


@sqlite
def test_a_scenario_with_rows_that_outlasted_their_import_moves_whole(case, new_database):
    draft = bring(case, "Smoke,ann,war,peace,4", "Another case,ann,war,peace,50")
    bring(case, "Smoke,ann,war,peace,4", "Door,bob,war,peace,2")
    withdraw(case.db, SAM, draft, "A draft")
    with closing(open_database(new_database())) as elsewhere:
        moved = import_text(elsewhere, exported(case), name="moved.json").outcomes[0].after
        assert moved.posterior().naive == approx(case.now.posterior().naive)
        withdraw(elsewhere, OPERATOR, 2, "Wrong too")
        with elsewhere.read() as conn:
            assert (find(conn, "Border").totals.counted, verify(conn).findings) == (0, [])


files = st.dictionaries(
    st.tuples(st.sampled_from(["d0", "x"]), st.sampled_from(["1", "2"]), st.sampled_from("ab")),
    st.sampled_from(["2", "3"]),
    min_size=1,
    max_size=4,
)


@sqlite
@settings(derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(files, st.sampled_from(["", "Why", "Other"])), min_size=2, max_size=4), st.randoms())
def test_after_any_withdrawals_the_scenario_is_as_if_only_the_other_files_had_come(db, files, random):
    def with_files(numbers):
        case = Case(db, f"S{next(_names)}", priors=dict.fromkeys("abc", 1), data=1)
        ids = {}
        for number in numbers:
            ratios, note = files[number]
            rows = [f"{datum},ann,{one},c,{lr},{repeat},{note}" for (datum, repeat, one), lr in ratios.items()]
            ids[number] = bring(case, *rows, f"only in {number},,,,,,", extra="repeat,note", amend=True)
        return case, ids

    case, ids = with_files(range(len(files)))
    for number in random.sample(sorted(ids), 2):
        withdraw(db, SAM, ids.pop(number), "Wrong file")
        without, _ = with_files(ids)
        assert standing(case) == standing(without)
        assert case.probabilities("naive") == approx(without.probabilities("naive"))


@sqlite
def test_an_analysts_correction_and_completion_of_a_row_that_stays_stay_with_it(db):
    case = Case(db, priors=dict.fromkeys("abc", 1))
    rows = "d0,ann,a,c,4", "d1,ann,a,c,2", "d1,ann,b,c,1"
    draft = bring(case, *rows)
    bring(case, *rows, "new,,,,")
    case.do(save_estimate, Answer(0, [Given("b", "c", "2")], Kind.COMPLETION), actor=Actor("ann", Role.ANALYST))
    case.rate("ann", 1, 6, 1, kind=Kind.CORRECTION, reason="Slip")
    withdraw(db, SAM, draft, "A draft")
    assert (case.odds("naive"), case.findings()) == (approx(12), [])


@pytest.mark.parametrize("draft", ["arson,accident,4\nDoor,anne,arsen,accident,2", "arsen,accident,4"])
def test_the_mended_file_counts_once_the_misspelt_one_is_withdrawn(db, draft):
    case, batch_id = imported(db, table(f"Smoke,ann,{draft}"))
    withdraw(db, SAM, batch_id, "Misspelt")
    bring(case, "Smoke,ann,arson,accident,4", "Door,ann,arson,accident,2")
    setup = case.now.setup
    assert dict(zip(setup.names, case.probabilities("naive"), strict=True)) == approx(
        {"arson": 8 / 9, "accident": 1 / 9}
    )
    assert (set(setup.members), case.findings()) == ({"sam", "ann"}, [])


@sqlite
def test_a_hypothesis_that_only_the_withdrawn_import_named_retires(db):
    case, draft = imported(db, table("Smoke,ann,arson,accident,4", "Door,ann,arsen,accident,2"))
    bring(case, "Smoke,ann,arson,accident,4", "Door,ann,arson,accident,2")
    withdraw(db, SAM, draft, "Misspelt")
    assert (case.now.setup.names, case.odds("naive"), case.findings()) == (["arson", "accident"], approx(8), [])


@sqlite
def test_settings_go_back_unless_a_person_or_a_later_file_has_set_them(case):
    extras = {"model": {"sigma_l2": 0}, "groups": [{"label": "One", "data": ["d0", "d1"]}], "stands_alone": True}
    before = case.now.setup
    first = document(case, {"war": 3, "peace": 1}, **extras)
    second = document(case, {"war": 5, "peace": 1})
    withdraw(case.db, SAM, first, "Wrong")
    setup = case.now.setup
    assert (case.odds("naive"), setup.pins, setup.groups, setup.stands_alone) == (approx(5), before.pins, {}, False)
    withdraw(case.db, SAM, second, "Wrong")
    assert case.odds("naive") == approx(1)
    third = document(case, {"war": 3, "peace": 1})
    case.do(set_priors, {0: 7}, "My own view")
    withdraw(case.db, SAM, third, "Wrong")
    assert (case.odds("naive"), case.findings()) == (approx(7), [])


@sqlite
def test_an_imported_outcome_goes_with_its_import_and_a_signature_does_not(case):
    withdraw(case.db, SAM, document(case, {"war": 1, "peace": 1}, outcome="war"), "Wrong case")
    assert (case.now.setup.status, case.findings()) == ("open", [])
    batch_id = bring(case, "d0,ann,war,peace,4")
    case.do(sign_off)
    with pytest.raises(Conflict, match="signed off"):
        withdraw(case.db, SAM, batch_id, "Too late")


def test_an_estimate_saved_during_a_withdrawal_keeps_its_datum(case, monkeypatch):
    batch_id, write_turn = bring(case, "new,ann,war,peace,50", "other,ann,war,peace,7"), past_imports.write_turn
    monkeypatch.setattr(past_imports, "write_turn", lambda db: case.rate("bob", "new", 3) and write_turn(db))
    withdraw(case.db, SAM, batch_id, "Wrong file")
    assert (case.odds("naive"), case.now.setup.withdrawn_data, case.findings()) == (approx(3), [(4, 5)], [])


@sqlite
def test_the_preview_stores_nothing_and_comes_true(case, login):
    draft = bring(case, "Smoke,ann,war,peace,4", "Another case,cy,war,peace,50")
    bring(case, "Smoke,ann,war,peace,4", "Door,bob,war,peace,2")
    head, sam = case.now.head, login("sam")
    with case.db.read() as conn:
        [foretold] = preview_withdrawal(conn, SAM, draft)
    page = sam.get(f"/imports/{draft}/withdrawal").text
    for words in ("1 estimate stops counting", "1 estimate stays", "“cy” is no longer a member", "88.9%"):
        assert words in page
    assert case.now.head == head
    assert sam.post(f"/imports/{draft}", data={"reason": ""}).status_code == 422
    assert sam.post(f"/imports/{draft}", data={"reason": "A draft"}).status_code in (302, 303)
    case.refit()
    war = foretold.moves[0]
    assert (war.naive, war.adjusted) == approx(
        [math.log(case.odds(which)) for which in ("naive", "adjusted")], abs=0.05
    )
