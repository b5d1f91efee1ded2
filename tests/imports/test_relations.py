"""Intervals, groups, sources, givens and outcomes from files, and what amending may change."""

import json
import math

import pytest
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.errors import Forbidden, Invalid
from pipserver.estimates.known import known_row
from pipserver.estimates.ratios import intervals_of
from pipserver.imports.importing import import_files
from pipserver.imports.past_imports import withdraw
from pipserver.imports.planning import Outdated
from pipserver.imports.submission import Options, Upload
from pipserver.ledger.rows import Kind, read_data, read_estimates
from pipserver.ledger.terms import read_evidence
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.given import doubts_about_given, set_given
from pipserver.scenarios.hypotheses import reword_hypothesis
from tests.support.importing import import_text, table
from tests.support.scenarios import SAM, Case

pytestmark = pytest.mark.sqlite


def bring(case, *rows, extra="", **options):
    return import_text(case.db, table(*rows, extra=extra), **{"scenario": "Border", "actor": SAM} | options)


def document(case, amend=False, **keys):
    text = json.dumps({"name": "Border", "hypotheses": ["war", "peace"], **keys})
    return import_text(case.db, text, name="a.json", actor=SAM, amend=amend)


def test_an_interval_fills_a_blank_and_changes_only_with_amend(case):
    def known(cell, pair="war,peace", **options):
        return bring(case, f"d0,,{pair},,{cell}", extra="true_lr", **options)

    known("4")
    known("4 (2–8)")
    assert case.read(read_evidence).panel.known_variance == approx([(math.log(4) / 3.92) ** 2, 0, 0])
    assert not known("4").changed and not known("0.25 (0.125–0.5)", "peace,war").changed
    with pytest.raises(Invalid, match=r"contradicts .*95% interval 2 to 8"):
        known("4 (3–5)")
    known("5", amend=True)
    assert (intervals_of(case.read(known_row, 0)), case.findings()) == ([None], [])
    with pytest.raises(Invalid, match="one interval"):
        bring(case, "d1,ann,war,peace,3,4 (2–8)", "d1,bob,war,peace,3,4 (3–5)", extra="true_lr")


def test_a_group_from_a_document_counts_once(case):
    bring(case, "d0,ann,war,peace,200", "d1,ann,war,peace,2.5")
    groups = [{"label": "One stain", "data": ["D0", "d1"]}]
    document(case, groups=groups)
    assert (case.odds("naive"), document(case, groups=groups).changed, case.findings()) == (approx(200), False, [])
    with pytest.raises(Invalid, match=r"groups, item 1: No datum is called “d9”"):
        document(case, groups=[{"label": "Other", "data": ["d2", "d9"]}])
    with pytest.raises(Invalid, match=r"stored in the group “One stain”.*--amend"):
        document(case, groups=[{"label": "Other", "data": ["d1", "d2"]}])
    document(case, groups=[{"label": "Other", "data": ["d1", "d2"]}], amend=True)
    assert case.now.setup.groups == {1: "Other", 2: "Other"}


def test_a_source_has_one_reliability_which_discounts_all_its_reports_together(case):
    rows = [f"r{n},ann,war,peace,3,Defector,0.8" for n in range(10)]
    bring(case, *rows, extra="source,reliability")
    assert case.odds("naive") == approx(4.99966, abs=1e-5)
    assert not bring(case, *rows, extra="source,reliability").changed
    with pytest.raises(Invalid, match=r"line 3, column reliability: .*also given"):
        bring(case, "x,ann,war,peace,3,Spy,0.8", "y,ann,war,peace,3,spy,0.9", extra="source,reliability")
    with pytest.raises(Invalid, match=r"80%.*--amend"):
        document(case, sources=[{"name": "defector", "reliability": "B"}])
    document(case, sources=[{"name": "defector", "reliability": "B"}], amend=True)
    assert (case.odds("naive"), case.now.setup.sources[0].grade, case.findings()) == (approx(10, abs=0.01), "B", [])


def test_a_datum_is_judged_given_another_but_not_in_a_circle_nor_on_an_analysts_word(case):
    bring(case, "d1,ann,war,peace,3,d0", extra="given")
    assert case.now.setup.given == {1: [0]}
    with pytest.raises(Invalid, match="each be judged given another"):
        bring(case, "d0,ann,war,peace,3,d1", extra="given")
    with pytest.raises(Invalid, match="also have it in its group"):
        document(case, groups=[{"label": "Both", "data": ["d0", "d1"]}])
    case.rate("ann", 2, 5)
    bring(case, "d2,ann,war,peace,5,d1", extra="given")
    assert list(case.read(doubts_about_given)) == [2]
    bob = Actor("bob", Role.ANALYST)
    assert bring(case, "d1,bob,war,peace,3,d0", extra="given", actor=bob).changed
    with pytest.raises(Forbidden):
        bring(case, "d2,bob,war,peace,3,d0", extra="given", actor=bob, amend=True)


def test_a_file_that_changes_a_rated_datums_givens_lists_it_as_the_form_does(db, case):
    by_form = Case(db, "By form")
    for each in (case, by_form):
        each.rate("ann", 1, 5)
    by_form.do(set_given, 1, [0])
    by_form.do(set_given, 2, [0])
    bring(case, "d1,bob,war,peace,3,d0", "d2,bob,war,peace,3,d0", extra="given")
    assert case.read(doubts_about_given) == by_form.read(doubts_about_given) != {}
    case.do(set_given, 1, [0])
    assert (case.read(doubts_about_given), case.findings()) == ({}, [])


def test_withdrawing_givens_lists_only_what_was_judged_beside_them(db, case):
    case.rate("ann", 1, 5)
    summary = bring(case, "d1,bob,war,peace,3,d0", "d2,bob,war,peace,3,d0", extra="given")
    case.rate("ann", 2, 5)
    withdraw(db, SAM, summary.id, "The wrong file.")
    assert (case.now.setup.given, list(case.read(doubts_about_given)), case.findings()) == ({}, [2], [])


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])
def test_dates_that_the_first_release_kept_as_midnight_in_a_zone_still_match(case, zone):
    def sittings(form, last=2, **options):
        dates = form.format("2026-03-08"), form.format("2026-03-09")
        rows = f"d0,ann,war,peace,4,{dates[0]},{dates[0]}", f"d0,ann,war,peace,{last},{dates[1]},{dates[0]}"
        return bring(case, *rows, extra="time,datum_time", zone=zone, **options)

    sittings("{} 00:00")
    assert not sittings("{}").changed
    with pytest.raises(Invalid, match="contradicts ann's stored estimate 2"):
        sittings("{}", last=3)
    assert sittings("{}", last=3, amend=True).counts["corrections"] == 1
    assert bring(case, "d0,ann,war,peace,4,2026-03-10", extra="time", zone=zone).counts["repeats"] == 1


def test_a_time_that_the_first_release_kept_as_midnight_in_utc_still_matches(case):
    bring(case, "d0,ann,war,peace,4,2026-04-04 00:00,2026-04-04 00:00", extra="time,datum_time")
    again = bring(case, "d0,ann,war,peace,4,2026-04-03 20:00,2026-04-03 20:00", extra="time,datum_time", zone="EDT")
    assert not again.changed


@pytest.mark.parametrize(("outcome", "truth", "unscored"), [("Peace", 1, None), ("Never known", None, "never known")])
def test_a_scenario_may_arrive_resolved_and_standing_alone(db, outcome, truth, unscored):
    text = json.dumps({"name": "Old", "hypotheses": ["war", "peace"], "outcome": outcome, "stands_alone": True})
    setup = import_text(db, text, name="a.json").outcomes[0].after.setup
    assert (setup.status, setup.truth, setup.unscored, setup.stands_alone) == ("resolved", truth, unscored, True)
    assert not import_text(db, text, name="a.json").changed


def test_amending_one_line_leaves_what_people_have_corrected_since(db):
    case = Case(db, priors=dict.fromkeys("abc", 1))
    bring(case, "d0,ann,a,c,4,Old", "d0,ann,b,c,2,", "d1,bob,a,c,3,", "d1,bob,b,c,1,", extra="description")
    case.rate("ann", 0, 40, 2, kind=Kind.CORRECTION, reason="Slip")
    case.do(reword_datum, 0, Wording("d0", "New"), "Clearer")
    rows = "d0,ann,a,c,4,Old", "d0,ann,b,c,5,", "d1,bob,a,c,3,", "d1,bob,b,c,1,"
    summary = bring(case, *rows, extra="description", amend=True)
    assert [one.sentence for one in summary.replacements] == [
        "ann's estimate 1 of “d0” was 2 times likelier if “b” than if “c”, "
        "and becomes 5 times likelier if “b” than if “c”."
    ]
    assert any("stay as corrected: line 2" in notice for notice in summary.notices)
    assert (case.odds("naive"), case.read(read_data)[0].description) == (approx(24), "New")


def test_an_imported_revision_names_what_it_replaces_though_not_to_its_analyst(case):
    case.rate("ann", 0, 7)
    row = "d0,ann,war,peace,3,revision,News"
    for actor, shown in ((SAM, True), (Actor("ann", Role.ANALYST), False)):
        summary = bring(case, row, extra="kind,reason", actor=actor, dry_run=True)
        assert (len(summary.replacements), "7 times" in json.dumps(summary.as_json())) == (1, shown)


def test_a_correction_of_what_a_revision_replaced_is_refused(case):
    case.rate("ann", 0, 7)
    case.rate("ann", 0, 2, kind=Kind.REVISION, reason="News")
    with pytest.raises(Invalid, match="revision has replaced"):
        bring(case, "d0,ann,war,peace,3,1", extra="repeat", amend=True)


def test_a_note_fills_a_blank_and_replaces_another_only_with_amend(case):
    def noted(note, **options):
        return bring(case, f"d0,ann,war,peace,4,{note}", extra="note", **options)

    noted("")
    assert noted("First thought").counts["notes"] == 1
    with pytest.raises(Invalid, match=r"column note: .*--amend"):
        noted("Second thought")
    assert "“First thought”, and becomes" in noted("Second thought", amend=True).replacements[0].sentence
    assert not noted("Second thought").changed and not noted("").changed
    last = case.read(read_estimates)[-1]
    assert (last.note, last.blind, case.odds("naive"), case.findings()) == ("Second thought", 1, approx(4), [])


def test_a_file_finds_a_reworded_hypothesis(case):
    case.do(reword_hypothesis, 0, "invasion", "", "Clearer")
    assert "now called “invasion”" in bring(case, "d0,ann,war,peace,4").notices[0]
    assert case.odds("naive") == approx(4)


def test_an_import_is_refused_once_its_preview_no_longer_holds(case):
    def run(**options):
        upload = Upload("a.csv", table("d0,ann,war,peace,4").encode())
        return import_files(case.db, SAM, [upload], Options("Border", amend=True), **options)

    previewed = run(dry_run=True).fingerprint
    case.rate("bob", 1, 2)
    assert run(dry_run=True).fingerprint == previewed
    case.rate("ann", 0, 9)
    with pytest.raises(Outdated):
        run(expected=previewed)
    assert run(expected=run(dry_run=True).fingerprint).changed
