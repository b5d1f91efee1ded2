"""A round opens where people disagree most, and each of them confirms or revises."""

from itertools import combinations
from math import log
from random import Random
from statistics import mean, variance

import pytest
from sqlalchemy import update

from pipserver.db.tables.accounts import users
from pipserver.errors import Conflict
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.ledger.rows import Kind
from pipserver.queue.discussion import confirm, most_disputed, positions, rounds, set_discussion
from pipserver.queue.outstanding import outstanding
from pipserver.results.attention import Matter, concerns
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.members import set_member
from tests.support.importing import import_text
from tests.support.pages import faults, words
from tests.support.scenarios import Case


@pytest.fixture
def disputed(case, cast):
    """They agree on d0, and differ most on d2."""
    for datum, (anns, bobs) in enumerate([(3, 3), (2, 4), (9, 0.5)]):
        case.rate("ann", datum, anns)
        case.rate("bob", datum, bobs)
    return case


def stances(case):
    return {(one.datum, one.analyst): one.stance for one in case.read(positions)}


def test_data_are_ranked_by_the_variance_between_raters_over_all_pairs_of_hypotheses(db):
    case = Case(db, priors=dict.fromkeys("abc", 1), data=8, analysts=("ann", "bob", "cy"))
    dice, expected = Random(4), {}
    for datum in range(8):
        views = []
        for name in dice.sample(["ann", "bob", "cy"], dice.choice([2, 3])):
            sittings = [[dice.randint(1, 30), dice.randint(1, 30), 1] for _ in range(dice.choice([1, 2]))]
            for lrs, kind in zip(sittings, [Kind.FIRST, Kind.REPEAT], strict=False):
                case.rate(name, datum, *lrs, kind=kind)
            views.append([mean(map(log, column)) for column in zip(*sittings, strict=True)])
        expected[datum] = sum(variance(view[i] - view[j] for view in views) for i, j in combinations(range(3), 2))
    assert case.read(most_disputed, 6) == sorted(expected, key=expected.get, reverse=True)[:6]


def test_agreed_excluded_and_known_data_are_not_on_the_agenda(disputed):
    assert disputed.read(most_disputed, 5) == [2, 1]
    disputed.do(exclude, Subject(2), "Forged")
    assert disputed.read(most_disputed, 5) == [1]
    disputed.do(set_known, 1, [Given("war", "peace", "3")])
    assert disputed.read(most_disputed, 5) == []


def test_a_round_waits_for_each_analyst_to_confirm_or_revise(disputed, login):
    case, url = disputed, f"/scenarios/{disputed.id}/rounds"
    sam, ann, bob = login("sam"), login("ann"), login("bob")
    sam.post(f"{url}/opening", data={"most": "1"})
    assert "1 answer to confirm or revise" in words(ann.get("/work"))
    assert case.read(outstanding).waits_for(2)[-2:] == ["ann", "bob"]

    ann.post(f"{url}/thread", data={"datum": "2", "text": "The photograph is dated."})
    assert "The photograph is dated." in bob.get(url).text
    before = case.now.posterior()
    ann.post(f"{url}/confirmations/2")
    assert case.now.posterior() == before
    assert "Not everyone" in faults(sam.post(f"{url}/ending", data={"_form": "end"}))["anyway"]
    assert "bob (1)" in case.read(outstanding).whom

    case.rate("bob", 2, 6, kind=Kind.REVISION, reason="The date")
    assert stances(case) == {(2, "ann"): "confirmed", (2, "bob"): "revised"}
    assert Matter.ROUND in [one.matter for one in case.read(concerns)]
    ended = sam.post(f"{url}/ending", follow_redirects=True)
    assert "Of 2 answers: 1 confirmed, 1 revised." in words(ended)
    assert "The photograph" not in bob.get(url).text
    assert not case.findings()


def test_silence_is_recorded_as_silence_and_each_round_asks_afresh(disputed, cast):
    disputed.do(set_discussion, True)
    disputed.do(confirm, 2, actor=cast.ann)
    with pytest.raises(Conflict, match="No open round is asking"):
        disputed.do(confirm, 0, actor=cast.ann)
    disputed.do(set_discussion, False)
    assert disputed.read(rounds)[0].ending.summary.endswith("1 confirmed, 0 revised. No word from bob (2), ann (1).")
    disputed.do(set_discussion, True)
    assert set(stances(disputed).values()) == {"silent"}


def test_leaving_during_a_round_does_not_make_anyone_blind_again(case):
    case.do(set_discussion, True)
    case.do(set_member, "bob", None)
    case.do(set_discussion, False)
    case.do(set_member, "bob", "analyst")
    assert not case.rate("bob", 0, 2).blind


def test_a_round_follows_a_scenario_that_changes_meanwhile(db, disputed, cast, api):
    disputed.do(set_discussion, True)
    disputed.do(exclude, Subject(1), "Forged")
    disputed.rate("sam", 2, 5)
    import_text(db, "scenario,datum,analyst,hypothesis,versus,lr,repeat\nBorder,d2,ann,war,peace,4,2", actor=cast.ann)
    with db.write() as tx:
        tx.execute(update(users).where(users.c.name == "bob").values(active=False))
    assert api("ann").get(f"/api/v1/scenarios/{disputed.id}/round").json["positions"] == [
        {"datum": 2, "analyst": "ann", "stance": "revised", "awaited": False},
        {"datum": 2, "analyst": "bob", "stance": "silent", "awaited": False},
    ]
