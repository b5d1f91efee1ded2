"""Importing a history gives what saving it would."""

from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.errors import Conflict, Invalid
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.rows import Kind, read_estimates
from pipserver.queue.discussion import set_discussion
from tests.support.importing import import_text, table
from tests.support.scenarios import SAM, Case

pytestmark = pytest.mark.sqlite
_names = count()

PAIRS = [("a", "b"), ("b", "c"), ("a", "c"), ("d", "a"), ("c", "d")]  # so that three ratios may still miss a hypothesis
answers = st.fixed_dictionaries(
    {
        "datum": st.sampled_from([0, 0, 1]),
        "analyst": st.sampled_from(["ann", "ann", "bob"]),
        "ratios": st.dictionaries(st.sampled_from(PAIRS), st.sampled_from(["2", "1/3", "40"]), min_size=1, max_size=4),
        "kind": st.sampled_from([Kind.REPEAT, Kind.CORRECTION, Kind.REVISION, Kind.COMPLETION]),
        "sitting": st.integers(0, 2),
        "blind": st.sampled_from([True, True, False]),
        "note": st.sampled_from(["", "Because"]),
        "ends_a_file": st.booleans(),
    }
)


def save(case, one):
    """The kind that was asked for and the stored row, or None if saving refuses it."""
    sittings = {row.repeat for row in case.read(read_estimates, [one["datum"]]) if row.analyst == one["analyst"]}
    kind = one["kind"] if sittings else Kind.FIRST
    amended = one["sitting"] % len(sittings) + 1 if kind in (Kind.CORRECTION, Kind.COMPLETION) else None
    ratios = [Given(*pair, lr) for pair, lr in one["ratios"].items()]
    answer = Answer(one["datum"], ratios, kind, amended, one["note"], "A reason", one["blind"])
    try:
        return kind, case.do(save_estimate, answer, actor=Actor(one["analyst"], Role.ANALYST))
    except (Conflict, Invalid):
        return None


def stored(case):
    rows = case.read(read_estimates)
    standing = gather([Part(case.now.setup, rows)]).standing
    return sorted(
        (
            row.datum,
            row.analyst,
            row.repeat,
            row.time,
            row.kind,
            row.blind,
            row.unpacked(),
            row.note,
            row.reason,
            stands,
        )
        for row, stands in zip(rows, standing.tolist(), strict=True)
    )


@settings(derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.lists(answers, min_size=1, max_size=8), st.integers(0, 12))
def test_importing_any_history_gives_what_saving_it_would(db, monkeypatch, history, discussion_from):
    clock = (f"2026-01-01T{hour:02}:00:00.000000Z" for hour in count())
    monkeypatch.setattr("pipserver.estimates.saving.now", lambda: next(clock))
    # What a colleague has seen of their own answers is known only to the server that showed them.
    monkeypatch.setattr("pipserver.estimates.saving.saw_own_answer", lambda *_: None)
    saved, imported = (Case(db, f"S{next(_names)}", priors=dict.fromkeys("abcd", 1), data=2) for _ in range(2))
    lines, summaries = [], []

    def end_the_file():
        if lines:
            text = table(*lines, extra="repeat,kind,blind,note,reason,time")
            summaries.append(import_text(db, text, scenario=imported.now.name, actor=SAM))
            lines.clear()

    for place, one in enumerate(history):
        if place == discussion_from:
            end_the_file()
            for case in (saved, imported):
                case.do(set_discussion, True)
        if outcome := save(saved, one):
            kind, row = outcome
            rest = f"{row.repeat},{kind},{'' if one['blind'] else 'no'},{one['note']},A reason,{row.time}"
            lines += [f"d{row.datum},{row.analyst},{a},{b},{lr},{rest}" for (a, b), lr in one["ratios"].items()]
        if one["ends_a_file"]:
            end_the_file()
    end_the_file()

    assert stored(imported) == stored(saved)
    assert imported.probabilities("naive") == approx(saved.probabilities("naive"))
    if len(summaries) == 1:
        assert summaries[0].counts["incomplete"] == [row[-1] for row in stored(saved)].count(Standing.INCOMPLETE)


def test_the_summary_names_an_estimate_whose_ratios_are_enough_but_miss_a_hypothesis(db):
    rows = "d1,ann,A,B,2", "d1,ann,B,C,2", "d1,ann,A,C,4", "d2,ann,A,D,1", "d2,ann,A,B,1", "d2,ann,A,C,1"
    summary = import_text(db, table(*rows), scenario="S")
    assert summary.counts["incomplete"] == 1
    assert any("ann on “d1” has none that links “D”" in notice for notice in summary.notices)
