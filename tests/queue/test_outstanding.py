"""Home, Work, Sign-off and the queue count from one rule, and nothing waits for nobody unnoticed."""

from html import unescape
from random import Random

import pytest

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.users import set_active, set_role
from pipserver.errors import Invalid, Refusal
from pipserver.estimates.saving import ticket
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Hypothesis
from pipserver.queue import planning
from pipserver.queue.answering import decline
from pipserver.queue.discussion import set_discussion
from pipserver.queue.outstanding import outstanding
from pipserver.queue.skips import skip
from pipserver.queue.staff import unsupervised
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.hypotheses import propose_hypothesis
from pipserver.scenarios.members import set_member
from tests.queue.test_queue import ANN, BOB, answer, numbers, upcoming, work
from tests.support.scenarios import SAM, Case

ADA = Actor("ada", Role.ADMIN)
THREE = dict.fromkeys(("war", "peace", "truce"), 1)


def activate(db, name, active):
    with db.write() as tx:
        set_active(tx, ADA, name, active)


def text(client, url):
    return " ".join(unescape(client.get(url, follow_redirects=True).text).split())


def said_everywhere(client, case, sentence):
    return [
        sentence in text(client, url) for url in ("/", f"/scenarios/{case.id}/work", f"/scenarios/{case.id}/sign-off")
    ]


def cannot_judge(case, actor, datum):
    case.do(decline, datum, ticket(case.now), "Not my field", actor=actor)


def test_a_deactivated_analyst_holds_no_place_and_is_given_none(db, case, login):
    case.do(planning.plan_work, 1, 0.0)
    case.do(planning.assign, "bob", 3)
    sam = login("sam")
    assert (upcoming(db), "Waiting for bob (3)." in text(sam, "/")) == (None, True)
    activate(db, "bob", False)
    assert "Waiting for ann (3) and sam (3)." in text(sam, "/")
    with pytest.raises(Invalid, match="deactivated"):
        case.do(planning.assign, "bob", ["d0"])
    assert len(work(db, most=1)) == 1
    activate(db, "bob", True)
    assert upcoming(db) is None
    activate(db, "bob", False)
    assert case.do(planning.assign, "ann", 5) == 2


@pytest.mark.parametrize("leave", [(set_active, False), (set_role, Role.ANALYST)])
def test_admins_are_told_of_a_scenario_without_a_working_supervisor(db, case, login, leave):
    ada, (change, value) = login("ada"), leave
    assert "No supervisor" not in text(ada, "/")
    with db.write() as tx:
        change(tx, ADA, "sam", value)
        assert unsupervised(tx, "sam") == [(case.id, "Border")]
    assert "No supervisor" in text(ada, "/")
    case.do(set_member, "otto", "supervisor", actor=ADA)
    assert "No supervisor" not in text(ada, "/")


@pytest.mark.sqlite
def test_the_second_rater_of_the_usual_plan_is_outstanding(case, login):
    for datum in range(3):
        case.rate("ann", datum, 2)
    assert all(said_everywhere(login("sam"), case, "3 data await another analyst's estimate."))
    work(case.db, BOB)
    assert not any(said_everywhere(login("sam"), case, "await"))


@pytest.mark.sqlite
def test_spare_ratings_on_one_datum_make_up_for_no_other(db, login):
    case = Case(db, data=2, analysts=("ann", "bob", "cy"))
    case.do(planning.plan_work, 2, 0.0)
    for name, datum in [("ann", 0), ("bob", 0), ("cy", 0), ("ann", 1)]:
        case.rate(name, datum, 2)
    assert all(said_everywhere(login("sam"), case, "1 datum awaits another analyst's estimate."))
    assert case.read(outstanding).waits_for(1) == ["bob", "cy", "sam"]


@pytest.mark.sqlite
def test_a_lone_rater_is_enough_unless_the_supervisor_wants_more(db):
    case = Case(db, data=1, analysts=())
    work(db, SAM)
    assert (case.read(outstanding).sentences, case.read(outstanding).stuck) == ([], [])
    case.do(planning.plan_work, 2, None)
    assert case.read(outstanding).stuck == [0]


@pytest.mark.sqlite
def test_a_datum_that_everyone_declined_goes_to_the_supervisor_who_can_ask_again(db, case, login):
    sam = login("sam")
    for actor in (ANN, BOB, SAM):
        cannot_judge(case, actor, 1)
    assert all(said_everywhere(sam, case, "No member is left to ask about 1 datum."))
    sam.post(f"/scenarios/{case.id}/work", data={"_form": "ask_again", "analyst": "bob", "datum": 1})
    assert not any(said_everywhere(sam, case, "No member is left"))
    assert upcoming(db, BOB).question.datum.name == "d1"


@pytest.mark.parametrize(
    "leave",
    [
        lambda case: activate(case.db, "ann", False),
        lambda case: case.do(set_member, "ann", None),
        lambda case: cannot_judge(case, ANN, 0),
    ],
    ids=["deactivated", "removed", "declined"],
)
def test_an_incomplete_estimate_waits_for_its_author_or_else_for_the_supervisor(db, login, leave):
    case, sam = Case(db, priors=THREE, data=1), login("sam")
    case.do(planning.plan_work, 1, 0.0)
    case.rate("ann", 0, 2), case.rate("bob", 0, 2, 3)
    assert all(said_everywhere(sam, case, "1 answer leaves out a hypothesis."))
    assert (case.read(outstanding).waits_for(0), case.read(outstanding).stuck) == (["ann"], [])
    leave(case)
    assert all(
        said_everywhere(
            sam, case, "Answers by ann (1) leave out a hypothesis, so they do not count, and are in no queue."
        )
    )
    case.do(exclude, Subject(0, "ann", 1), "She has left")
    assert case.read(outstanding).sentences == []


@pytest.mark.sqlite
def test_every_sitting_is_asked_for_a_proposed_hypothesis(db):
    case = Case(db, data=1)
    case.rate("ann", 0, 16), case.rate("ann", 0, 1, kind=Kind.REPEAT)
    case.do(propose_hypothesis, Hypothesis("truce"), "New")
    assert [(row.kind, row.repeat) for _, row in work(db)] == [("completion", 2), ("completion", 1)]
    assert (case.odds("naive"), case.read(outstanding).incomplete) == (pytest.approx(4), {})


@pytest.mark.sqlite
def test_an_estimate_that_still_counts_is_not_stuck_when_its_author_has_left(db):
    case = Case(db, data=1)
    case.rate("ann", 0, 16), case.rate("bob", 0, 1)
    case.do(propose_hypothesis, Hypothesis("truce"), "New")
    activate(db, "ann", False)
    assert (case.read(outstanding).stuck, case.read(outstanding).waits_for(0)) == ([], ["bob", "sam"])
    work(db, BOB)
    assert (len(case.now.setup.names), case.odds("naive")) == (3, pytest.approx(4))
    assert (case.read(outstanding).stuck, case.read(outstanding).sentences) == ([], [])


@pytest.mark.sqlite
def test_assigned_work_in_a_newer_scenario_is_named_and_comes_first(db, case, login):
    work(db, most=1)
    newer = Case(db, "Harbour")
    newer.do(planning.assign, "ann", ["d1", "d2"])
    assert "2 assigned to you" in text(login("ann"), "/work")
    assert [item.question.scenario.name for item, _ in work(db, most=2)] == ["Harbour", "Harbour"]


def until_a_repeat(db):
    answered = set()
    while (item := upcoming(db)).question.datum.datum not in answered:
        answered.add(answer(db, item).datum)
    return item.question.datum.datum


@pytest.mark.sqlite
def test_a_skipped_repeat_comes_back(db):
    case = Case(db, data=30)
    datum = until_a_repeat(db)
    case.do(skip, datum, actor=ANN)
    *_, (item, row) = work(db)
    assert (item.skipped, row.datum, row.kind, row.blind) == (True, datum, "repeat", 1)


@pytest.mark.sqlite
def test_a_declined_repeat_says_that_the_first_answer_stands_and_hides_no_later_work(db, login):
    case = Case(db, data=30)
    datum = until_a_repeat(db)
    sent = {"_form": "decline", "_ticket": ticket(case.now), "reason": "Seen it"}
    reply = login("ann").post(f"/scenarios/{case.id}/work/{datum}", data=sent, follow_redirects=True)
    assert "your earlier answer stands" in reply.text
    shown = text(login("sam"), f"/scenarios/{case.id}/work").partition("Requests and refusals")[2]
    assert ("Their earlier answer stands." in shown, "Could not judge" in shown) == (True, False)
    case.do(propose_hypothesis, Hypothesis("truce"), "New")
    assert datum in numbers(work(db), "completion")


@pytest.mark.sqlite
def test_the_reason_for_a_round_reaches_the_analysts_and_the_round_can_end_after_sign_off(case, login):
    ann, sam, url = login("ann"), login("sam"), f"/scenarios/{case.id}/rounds"
    case.do(set_discussion, True, "We differ on the convoy")
    assert all("We differ on the convoy" in text(ann, page) for page in ("/work", "/work/next"))
    case.do(sign_off)
    assert "End the round" in text(sam, url)
    sam.post(f"{url}/ending")
    assert (case.now.setup.discussion, case.findings()) == (False, [])
    with pytest.raises(Refusal, match="signed off"):
        case.do(set_discussion, True)


@pytest.mark.sqlite
@pytest.mark.parametrize("seed", range(3))
def test_whatever_is_outstanding_is_in_a_queue_or_stuck(db, cast, seed):
    dice, case = Random(seed), Case(db, priors=THREE, data=8)

    def someone():
        return dice.choice([ANN, BOB])

    steps = [
        *[lambda: case.rate(someone().name, dice.randrange(8), *[2, 3, 4][: dice.choice([1, 3])])] * 3,
        lambda: cannot_judge(case, dice.choice([ANN, BOB, SAM]), dice.randrange(8)),
        lambda: case.do(planning.assign, someone().name, 2),
        lambda: case.do(planning.plan_work, dice.choice([None, 1, 2]), 0.0),
        lambda: case.do(propose_hypothesis, Hypothesis("coup"), "New"),
        lambda: activate(db, "bob", dice.random() < 0.5),
    ]
    for _ in range(40):
        try:
            dice.choice(steps)()
        except Refusal:
            continue
        now = case.read(outstanding)
        assert bool(now.sentences) == bool(now.waiting or now.stuck)
        assert now.waiting.keys() == {actor.name for actor in (ANN, BOB, SAM) if upcoming(db, actor)}
