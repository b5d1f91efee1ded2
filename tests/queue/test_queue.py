from collections import Counter
from random import Random

import pytest
from sqlalchemy import update

from pipserver.accounts.actors import Actor, Role
from pipserver.db.stamps import now
from pipserver.db.tables.queue import turns
from pipserver.errors import Refusal
from pipserver.estimates.own import look_at_own
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, ticket
from pipserver.ledger.rows import Kind, read_estimates
from pipserver.ledger.scenario import load_as_member
from pipserver.ledger.setup import Hypothesis
from pipserver.queue import backlogs, planning
from pipserver.queue.answering import answer_item, decline
from pipserver.queue.backlogs import Desk
from pipserver.queue.discussion import set_discussion
from pipserver.queue.next_item import next_item, waiting
from pipserver.queue.skips import skip
from pipserver.queue.turns import Gap
from pipserver.scenarios.closing import archive, sign_off
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.hypotheses import propose_hypothesis
from pipserver.scenarios.members import set_member
from tests.support.scenarios import Case

GAP = Gap(10, 20)
ANN, BOB = Actor("ann", Role.ANALYST), Actor("bob", Role.ANALYST)


def upcoming(db, actor=ANN, only=None):
    with db.read() as conn:
        return next_item(conn, actor, GAP, only)


def answer(db, item, actor=ANN, lr="2"):
    scenario, datum, pairs, completing, *_ = item.question
    ratios = [Given(*(scenario.setup.hypotheses[number].name for number in pair), lr) for pair in pairs]
    said = Answer(datum.datum, ratios, Kind.COMPLETION if completing else Kind.FIRST, ticket=ticket(scenario))
    with db.write() as tx:
        return answer_item(tx, actor, load_as_member(tx, actor, scenario.id, lock=True), said)


def work(db, actor=ANN, most=1000):
    """Each item that the queue serves, with the row that its answer became."""
    done = []
    while len(done) < most and (item := upcoming(db, actor)):
        done.append((item, answer(db, item, actor)))
    return done


def numbers(done, kind="first"):
    return sorted(row.datum for _, row in done if row.kind == kind)


def test_one_sitting_of_thirty_brings_blind_repeats_that_progress_does_not_betray(db):
    Case(db, data=30)
    done = work(db)
    assert numbers(done) == list(range(30))
    assert len(numbers(done, "repeat")) == 9
    assert all(row.blind for _, row in done)
    assert [(item.done, item.left) for item, _ in done] == [(n, 39 - n) for n in range(39)]
    first = {row.datum: place for place, (_, row) in enumerate(done) if row.kind == "first"}
    for place, (item, row) in enumerate(done):
        if row.kind == "repeat":
            assert place - first[row.datum] > GAP.items
            assert item.question.pairs[0] == done[first[row.datum]][0].question.pairs[0][::-1]
    assert "repeat" in [row.kind for _, row in done[:20]]


@pytest.mark.sqlite
def test_the_share_of_repeats_settles_once_the_error_is_measured(db):
    Case(db, data=200)
    kinds = [row.kind for _, row in work(db)]
    assert Counter(kinds) == {"first": 200, "repeat": 0.15 * 200 + 10}
    assert kinds[:80].count("repeat") > kinds[-80:].count("repeat")


@pytest.mark.sqlite
def test_a_repeat_of_several_hypotheses_asks_other_pairs(db):
    Case(db, priors=dict.fromkeys("abcd", 1), data=15)
    done = work(db)
    first = {row.datum: item.question.pairs for item, row in done if row.kind == "first"}
    repeats = [(first[row.datum], item.question.pairs) for item, row in done if row.kind == "repeat"]
    assert repeats
    assert all(set(map(frozenset, old)) != set(map(frozenset, new)) for old, new in repeats)


@pytest.mark.sqlite
def test_time_makes_a_gap_too(db):
    Case(db, data=5)
    assert len(work(db)) == 5
    with db.write() as tx:
        tx.execute(update(turns).values(time=now(hours=-21)))
    assert [row.kind for _, row in work(db)] == ["repeat"]


@pytest.mark.sqlite
def test_no_repeat_is_served_of_an_answer_that_was_looked_at(db):
    case = Case(db, data=14)
    for _, row in work(db, most=10):
        case.do(look_at_own, row.datum, actor=ANN)
    assert not numbers(work(db), "repeat")


@pytest.mark.sqlite
def test_by_default_a_sample_and_every_extreme_ratio_get_a_second_rater(db):
    case = Case(db, data=60)
    for datum in range(60):
        case.rate("ann", datum, "1/500" if datum == 40 else 2)
    second = numbers(work(db, BOB))
    assert second[:12] == list(range(12))
    assert 40 in second
    assert 20 <= len(second) <= 24


@pytest.mark.sqlite
def test_the_supervisor_sets_the_raters_and_the_repeats(db):
    case = Case(db, data=20, analysts=("ann", "bob", "cy"))
    case.do(planning.plan_work, 2, 0.0)
    assert [len(work(db, Actor(name, Role.ANALYST))) for name in ("ann", "bob", "cy")] == [20, 20, 0]


def test_an_assigned_datum_comes_first_and_is_kept_from_others(db):
    case = Case(db, data=6)
    case.do(planning.plan_work, 1, 0.0)
    assert case.do(planning.assign, "Bob", ["d4", "d5"]) == 2
    assert upcoming(db, BOB).question.datum.datum in (4, 5)
    assert numbers(work(db)) == [0, 1, 2, 3]
    assert case.do(planning.take_back, "bob", 5) == 1
    assert (numbers(work(db)), numbers(work(db, BOB))) == ([5], [4])
    assert not case.findings()


def test_repeats_are_asked_for_where_error_matters_most_and_wait_for_the_gap(db):
    case = Case(db, data=3)
    case.do(planning.plan_work, 1, 0.0)
    for datum, lr in enumerate([1.1, 30, 2]):
        case.rate("ann", datum, lr)
    assert case.do(planning.ask_for_repeats, 1) == 1
    assert upcoming(db) is None
    case.do(add_data, [Wording(f"later {n}") for n in range(15)])
    done = work(db)
    assert numbers(done, "repeat") == [1]
    assert [row.kind for _, row in done].index("repeat") >= GAP.items


def test_a_skipped_item_goes_to_the_back(db, case):
    datum = upcoming(db).question.datum.datum
    case.do(skip, datum, actor=ANN)
    *_, (item, row) = done = work(db)
    assert (len(done), row.datum, item.skipped) == (3, datum, True)


def test_a_datum_that_cannot_be_judged_leaves_only_that_queue(db, case):
    put = ticket(case.now)
    case.do(decline, 1, put, "Not my field", actor=ANN)
    head = case.now.head
    case.do(decline, 1, put, "Not my field", actor=ANN)
    assert case.now.head == head
    assert (numbers(work(db)), numbers(work(db, BOB))) == ([0, 2], [0, 1, 2])
    assert not case.findings()


def test_the_queue_asks_for_a_proposed_hypothesis_until_it_counts(db, case):
    work(db), work(db, BOB)
    case.do(propose_hypothesis, Hypothesis("truce"), "New")
    done = work(db)
    assert numbers(done, "completion") == [0, 1, 2]
    assert all([pair[0] for pair in item.question.pairs] == [2] for item, _ in done)
    assert case.now.setup.names == ["war", "peace", "truce"]
    assert case.now.totals.ratings == 6  # bob's go on counting meanwhile
    assert numbers(work(db, BOB), "completion") == [0, 1, 2]
    assert case.now.totals.ratings == 6


@pytest.mark.parametrize("few", [0, backlogs.FEW_SCENARIOS])
@pytest.mark.sqlite
def test_one_queue_leads_through_every_open_scenario(db, monkeypatch, few):
    monkeypatch.setattr(backlogs, "FEW_SCENARIOS", few)
    one, two, signed, archived, left = (Case(db, name, data=2) for name in "abcde")
    with db.read() as conn:
        assert waiting(conn, ANN, GAP)[1] == 10
    signed.do(sign_off), archived.do(archive), left.do(set_member, "ann", None)
    late = Case(db, "f", data=1)
    assert [item.question.scenario.id for item, _ in work(db)] == [one.id, one.id, two.id, two.id, late.id]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.sqlite
def test_a_backlog_that_catches_up_equals_one_made_afresh(db, seed):
    dice, case, desk = Random(seed), Case(db, data=20), Desk("ann")

    def datum():
        return dice.randrange(case.now.setup.size)

    def rate():
        lrs = dice.choices([2, 3, 500], k=dice.choice([1, 9]))
        case.rate(dice.choice(["ann", "bob"]), datum(), *lrs, kind=dice.choice([Kind.FIRST, Kind.FIRST, Kind.REPEAT]))

    steps = [
        *[rate] * 8,
        case.refit,
        lambda: case.do(add_data, [Wording(str(dice.random()))]),
        lambda: case.do(planning.assign, dice.choice(["ann", "bob"]), dice.choice([1, 2, ["d3"]])),
        lambda: case.do(planning.ask_for_repeats, dice.choice([1, 2])),
        lambda: case.do(planning.take_back, "bob"),
        lambda: case.do(planning.plan_work, dice.choice([None, 1, 2]), None),
        lambda: case.do(decline, datum(), ticket(case.now), "No", actor=dice.choice([ANN, BOB])),
        lambda: case.do(propose_hypothesis, Hypothesis("truce"), "New"),
    ]
    for _ in range(100):
        try:
            dice.choice(steps)()
        except Refusal:
            continue
        assert case.read(desk.backlog)[1:] == case.read(Desk("ann").backlog)[1:]


def test_a_discussion_makes_later_estimates_revisions_even_after_it_ends(db, case):
    case.rate("ann", 0, 4), case.rate("ann", 1, 4)
    case.do(set_discussion, True)
    case.rate("ann", 0, 2, kind=Kind.REPEAT), case.rate("bob", 0, 2)
    case.do(set_discussion, False)
    case.do(add_data, [Wording("later")])
    case.rate("ann", 1, 2, kind=Kind.REPEAT), case.rate("ann", "later", 2)
    assert [(row.datum, row.kind, row.blind) for row in case.read(read_estimates)] == [
        (0, "first", 1),
        (0, "revision", 0),
        (0, "first", 0),
        (1, "first", 1),
        (1, "revision", 0),
        (3, "first", 1),
    ]
