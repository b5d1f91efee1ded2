"""An import makes no repeat, blind estimate or movement by evidence that did not happen."""

import json
import math

import pytest
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.errors import Invalid
from pipserver.estimates.sightings import saw_as_supervisor
from pipserver.imports import storing as batches
from pipserver.ledger.events import Event
from pipserver.ledger.history import posterior_after, read_entries
from pipserver.ledger.rows import Kind, read_estimates
from pipserver.queue.discussion import set_discussion
from pipserver.scenarios.defining import describe_scenario
from tests.support.importing import import_text, table
from tests.support.scenarios import SAM, Case

pytestmark = pytest.mark.sqlite
ANN = Actor("ann", Role.ANALYST)


def bring(case, *rows, extra="", **options):
    return import_text(case.db, table(*rows, extra=extra), **{"scenario": "Border", "actor": SAM} | options)


def timed(case, time, lrs=(2, 3, 4), **options):
    return bring(case, *(f"d{n},ann,war,peace,{lr},{time}" for n, lr in enumerate(lrs)), extra="time", **options)


def kinds(case):
    return [(row.kind, row.blind) for row in case.read(read_estimates)]


def document(case, war, peace, **more):
    hypotheses = [{"name": "war", "prior": war}, {"name": "peace", "prior": peace}]
    return import_text(
        case.db, json.dumps({"name": "Border", "hypotheses": hypotheses, **more}), name="a.json", amend=True
    )


@pytest.mark.parametrize("again", ["2026-04-03 10:20", "2026-04-03 10:21"])
def test_the_same_ratios_under_a_minute_off_are_the_stored_estimate(case, again):
    timed(case, "2026-04-03 10:20:47")
    assert not timed(case, again).changed


@pytest.mark.parametrize(
    ("zone", "dates"), [("UTC", "day-first"), ("Asia/Kathmandu", "day-first"), ("Europe/Berlin", "month-first")]
)
def test_a_file_read_again_in_another_zone_or_date_order_is_refused(case, zone, dates):
    timed(case, "03/04/2026 00:20:17", zone="Europe/Berlin", dates="day-first")
    with pytest.raises(Invalid, match=r"line 2, column time: 3 estimates .*--zone.*--dates.*column repeat"):
        timed(case, "03/04/2026 00:20", zone=zone, dates=dates)


@pytest.mark.parametrize(
    ("again", "lrs", "doubted"),
    [
        ("2026-04-04 10:20", (2, 3, 4, 5), False),
        ("2026-04-03 12:27", (2, 3, 4, 5), False),
        ("2026-04-03 12:20", (2, 3), False),
        ("2026-04-03 12:20", (2, 3, 4, 6), True),
    ],
)
def test_a_real_repeat_may_have_the_same_ratios(case, again, lrs, doubted):
    timed(case, "2026-04-03 10:20", (2, 3, 4, 5))
    summary = timed(case, again, lrs)
    assert (summary.counts["repeats"], any("time zone" in one for one in summary.notices)) == (len(lrs), doubted)


def test_an_analysts_second_sitting_is_not_blind_whatever_it_is_called(case):
    bring(case, "d0,ann,war,peace,4,1,first", "d0,ann,war,peace,4,2,first", extra="repeat,kind", actor=ANN)
    assert [blind for _, blind in kinds(case)] == [1, 0]


def test_a_supervisors_own_rows_are_blind_only_until_they_have_seen_the_numbers(case):
    bring(case, "d0,sam,war,peace,4,1", "d0,sam,war,peace,5,2", extra="repeat")
    saw_as_supervisor(case.db, SAM, case.id)
    bring(case, "d1,sam,war,peace,4,yes", "d2,ann,war,peace,4,", extra="blind")
    assert [blind for _, blind in kinds(case)] == [1, 1, 0, 1]


@pytest.mark.parametrize("ended", [False, True])
@pytest.mark.parametrize(
    ("column", "cell"),
    [("repeat", "2"), ("kind", "repeat"), ("kind,time", "repeat,2099-01-01"), ("time", "2099-01-01")],
)
def test_a_repeat_imported_in_or_after_a_discussion_is_a_revision(case, ended, column, cell):
    case.rate("ann", 0, "1/4")
    case.do(set_discussion, True)
    case.do(set_discussion, not ended)
    row = f"d0,ann,war,peace,4,{cell}"
    assert bring(case, row, extra=column).counts["repeats"] == 0
    assert (kinds(case), case.odds("naive")) == ([("first", 1), ("revision", 0)], approx(4))
    assert not bring(case, row, extra=column).changed


def test_after_a_discussion_its_members_rows_on_its_data_are_blind_only_if_vouched_for(case):
    case.do(set_discussion, True)
    case.do(set_discussion, False)
    rows = "d0,bob,war,peace,4,,1", "d1,bob,war,peace,4,yes,1", "d1,bob,war,peace,5,yes,2"
    bring(case, *rows, "d2,cy,war,peace,4,,1", "new,bob,war,peace,4,,1", extra="blind,repeat")
    assert kinds(case) == [("first", 0), ("first", 1), ("repeat", 1), ("first", 1), ("first", 1)]


@pytest.mark.parametrize("kind", [Kind.CORRECTION, Kind.REVISION, ""])
def test_an_analyst_gives_a_reason_for_an_imported_correction_or_revision(case, kind):
    case.rate("ann", 0, 4)
    with pytest.raises(Invalid, match=r"line 2, column reason: .*needs a reason"):
        bring(case, f"d0,ann,war,peace,9,{kind}", extra="kind", actor=ANN, amend=not kind)
    bring(case, f"d0,ann,war,peace,9,{kind},Misread", extra="kind,reason", actor=ANN, amend=not kind)
    assert case.odds("naive") == approx(9)


def test_a_document_reads_percentages_as_the_forms_do(case):
    with pytest.raises(Invalid, match=r"hypotheses, item 2, prior: .*with % too"):
        document(case, "40%", 60)
    document(case, "40%", "60%", decisions=[{"hypothesis": "war", "odds": "95%", "action": "Alert"}])
    assert (case.odds("naive"), case.now.setup.decisions[0].odds) == (approx(4 / 6), 19)


def test_imported_priors_and_pins_are_entries_apart_from_the_evidence(case):
    case.rate("ann", 0, 2)
    head = case.now.head
    estimate = {"datum": "d1", "analyst": "ann", "hypothesis": "war", "versus": "peace", "lr": 2}
    document(case, 6, 1, model={"sigma_l2": 1}, estimates=[estimate])
    imported, priors, pinned, _ = entries = case.read(read_entries)[head:]
    assert [entry.event for entry in entries] == [Event.IMPORTED, Event.PRIORS, Event.PINNED, Event.ADOPTED]
    assert [math.exp(posterior_after(entry).naive[0]) for entry in entries] == approx([0.8, 0.96, 0.96, 0.96])
    assert posterior_after(priors).adjusted[0] > posterior_after(pinned).adjusted[0]
    assert "priors" not in imported.summary and "a.json" in priors.reason
    assert (case.findings(), case.refit()) == ([], False)


def test_an_import_of_pins_takes_in_an_estimate_saved_meanwhile(case, monkeypatch):
    stage = batches.stage
    monkeypatch.setattr(batches, "stage", lambda *rows: (stage(*rows), case.rate("bob", 2, 5))[0])
    document(case, 3, 1, model={"sigma_l2": 1})
    *_, imported, _, pinned, _ = map(posterior_after, case.read(read_entries))
    assert (imported.adjusted[0], imported.naive[0]) == approx([math.log(5 / 6)] * 2)
    assert 3 / 4 < math.exp(pinned.adjusted[0]) < math.exp(pinned.naive[0]) == approx(15 / 16)
    assert case.findings() == []


def test_a_file_finds_a_renamed_scenario_until_another_takes_the_name(db, case):
    bring(case, "d0,ann,war,peace,4")
    case.do(describe_scenario, "Border 2026", "")
    again = bring(case, "d0,ann,war,peace,4")
    assert not again.changed and "now called “Border 2026”" in again.notices[0]
    with pytest.raises(Invalid, match="are one scenario"):
        import_text(db, "scenario,datum\nBorder,x\nBorder 2026,y")
    assert bring(case, "d0,ann,war,peace,4", actor=Actor("otto", Role.SUPERVISOR), dry_run=True).outcomes[0].created
    successor = Case(db)
    assert bring(case, "d0,ann,war,peace,4").outcomes[0].id == successor.id
