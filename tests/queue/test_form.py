import math

import pytest
from sqlalchemy import update

from pipserver.db.stamps import now
from pipserver.db.tables.ledger import estimates
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import read_estimates
from pipserver.ledger.scenario import load
from pipserver.ledger.setup import Hypothesis, Source
from pipserver.queue.discussion import set_discussion
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.given import set_given
from pipserver.scenarios.hypotheses import propose_hypothesis, retire_hypothesis, reword_hypothesis
from tests.support.forms import opened
from tests.support.scenarios import SAM, Case

pytestmark = pytest.mark.sqlite

THREE = {"war": 1, "peace": 1, "truce": 1}


@pytest.fixture
def form(login, case):
    return opened(login("ann"))


def stored(case):
    return case.read(read_estimates)


def left_against_right(case, form):
    naive = case.now.posterior().naive
    [(left, right)] = form.pairs
    return math.exp(naive[left] - naive[right])


@pytest.mark.parametrize(
    ("typed", "ratio"),
    [
        ({"_side_1": "left", "times_1": "4"}, 4),
        ({"_side_1": "right", "times_1": "4:1"}, 1 / 4),
        ({"_side_1": "left", "times_1": "1/4"}, 1 / 4),
        ({"_side_1": "left", "times_1": "2,5"}, 2.5),
        ({"_side_1": "right", "times_1": "6 dB"}, 10**-0.6),
        ({"_side_1": "right", "words_1": "10"}, 1 / 10),
        ({"left_chance_1": "80%", "right_chance_1": "0,2"}, 4),
        ({"times_1": "1"}, 1),
    ],
)
def test_an_answer_is_read_back_before_it_is_saved(case, form, typed, ratio):
    read_back = form.send(**typed, note="Because")
    assert "likel" in read_back.reply.text.split('id="says-1"')[1][:80]
    assert not stored(case)
    read_back.send()
    assert left_against_right(case, form) == pytest.approx(ratio)
    assert stored(case)[0].note == "Because"


def test_an_answer_changed_after_its_read_back_is_read_back_again(case, form):
    again = form.filled(4, 1).send(times_1="5")
    assert "5 times likelier" in again.reply.text
    assert not stored(case)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"times_1": "4"}, "Choose whether"),
        ({"_side_1": "left"}, "Say how many times"),
        ({"_side_1": "left", "times_1": "1,000"}, "could mean 1000 or 1.000"),
        ({"_side_1": "left", "times_1": "0"}, "rule a hypothesis out"),
        ({"_side_1": "left", "times_1": "1e101"}, "out of range"),
        ({"_side_1": "left", "times_1": "4", "left_chance_1": "0.5"}, "one way only"),
        ({"left_chance_1": "80", "right_chance_1": "20"}, "not between 0 and 1"),
        ({"_side_1": "right", "left_chance_1": "80%", "right_chance_1": "20%"}, "favour the other"),
    ],
)
def test_a_refused_answer_keeps_what_was_typed(case, form, typed, message):
    refused = form.send(**typed, note="Line one\nline <two>")
    assert (refused.reply.status_code, message in refused.reply.text) == (422, True)
    assert refused.fields.items() >= (typed | {"note": "Line one\nline <two>"}).items()
    assert not stored(case)


def test_an_extreme_ratio_must_be_confirmed(case, form):
    asked = form.filled(100, 1)
    assert asked.send().reply.status_code == 422
    assert not stored(case)
    asked.send(_sure=asked.fields["_read"])
    assert case.odds("naive") == pytest.approx(100)


def test_the_other_pairs_are_implied_and_can_be_extreme(login, db):
    Case(db, priors=THREE)
    form = opened(login("ann"))
    [common] = set.intersection(*map(set, form.pairs))
    others = iter([400, 1])
    read_back = form.filled(*(20 if number == common else next(others) for number in range(3)))
    assert "<li>400 times likelier" in read_back.reply.text
    assert "Tick the box" in read_back.send().reply.text


def test_a_form_sent_twice_or_from_two_tabs_makes_one_estimate(case, form):
    first, other_tab = form.filled(4, 1), opened(form.client).filled(4, 1)
    assert [page.send().reply.status_code for page in (first, first, other_tab)] == [200] * 3
    assert [row.kind for row in stored(case)] == ["first"]
    assert "1 done" in opened(form.client).reply.text


def test_a_stale_form_with_another_answer_is_offered_as_a_correction_and_never_becomes_a_repeat(case, form):
    other_tab = opened(form.client)
    form.answer(4, 1)
    stale = other_tab.answer(9, 1)
    assert (stale.reply.status_code, len(stored(case))) == (409, 1)
    stale.send(reason="The other tab was a slip")
    assert [row.kind for row in stored(case)] == ["first", "correction"]
    assert case.odds("naive") == pytest.approx(9)


def test_a_hypothesis_added_meanwhile_keeps_the_answer_and_asks_for_the_rest(case, form):
    filled = form.filled(4, 1)
    case.do(propose_hypothesis, Hypothesis("truce"), "New")
    changed = filled.send()
    assert (changed.reply.status_code, "hypotheses were changed" in changed.reply.text) == (409, True)
    assert (changed.fields["times_1"], changed.fields["times_2"]) == (filled.fields["times_1"], "")
    changed.answer(4, 1, 5)
    assert case.probabilities("naive") == pytest.approx([0.4, 0.1, 0.5])


def test_a_hypothesis_reworded_meanwhile_is_shown_before_anything_is_saved(case, form):
    filled = form.filled(4, 1)
    case.do(reword_hypothesis, 0, "invasion", "", "Clearer")
    changed = filled.send()
    assert "4 times likelier if “invasion”" in changed.reply.text
    assert not stored(case)
    changed.send()
    assert case.odds("naive") == pytest.approx(4)


@pytest.mark.parametrize("retired", range(3))
def test_ratios_for_a_hypothesis_retired_meanwhile_are_named(login, db, retired):
    case = Case(db, priors=THREE)
    filled = opened(login("ann")).filled(6, 3, 1)
    case.do(retire_hypothesis, retired, "Ruled out")
    changed = filled.send()
    assert "no longer apply" in changed.reply.text
    assert [set(pair) for pair in changed.pairs] == [{0, 1, 2} - {retired}]


def test_a_scenario_signed_meanwhile_keeps_the_answer(case, form):
    filled = form.filled(4, 1)
    case.do(sign_off)
    refused = filled.send()
    assert (refused.reply.status_code, refused.fields["times_1"]) == (409, filled.fields["times_1"])


def test_correction_and_revision_are_separate_and_each_needs_a_reason(login, case):
    ann, url = login("ann"), f"/scenarios/{case.id}/answers/0"
    opened(ann, f"{url}/new").answer(1, 4)
    opened(ann, f"{url}/again").answer(1, 9)
    correction = opened(ann, f"{url}/correct?repeat=1")
    assert correction.fields["times_1"] in ("4", "4/1")
    assert "Give a reason" in correction.answer(4, 1).reply.text
    correction.answer(4, 1, reason="Wrong side")
    assert case.odds("naive") == pytest.approx(2 / 3)
    opened(ann, f"{url}/revise").answer(5, 1, reason="News")
    assert case.odds("naive") == pytest.approx(5)
    assert [(row.kind, row.repeat, row.blind) for row in stored(case)] == [
        ("first", 1, 1),
        ("repeat", 2, 0),
        ("correction", 1, 0),
        ("revision", 3, 0),
    ]


@pytest.mark.parametrize(("hours_ago", "said", "blind"), [(21, {}, 1), (21, {"remembered": "yes"}, 0), (1, {}, 0)])
def test_judging_again_is_blind_only_after_a_gap_and_if_the_analyst_has_forgotten(login, case, hours_ago, said, blind):
    case.rate("ann", 0, 4)
    with case.db.write() as tx:
        tx.execute(update(estimates).values(time=now(hours=-hours_ago)))
    form = opened(login("ann"), f"/scenarios/{case.id}/answers/0/again")
    assert ("too lately" in form.reply.text) == (hours_ago == 1)
    form.answer(4, 1, **said)
    assert [row.blind for row in stored(case)] == [1, blind]


def test_a_form_that_promised_to_average_replaces_nothing_after_a_round_has_opened(login, case):
    case.rate("ann", 0, 4)
    form = opened(login("ann"), f"/scenarios/{case.id}/answers/0/again")
    case.do(set_discussion, True)
    refused = form.answer(9, 1)
    assert (refused.reply.status_code, len(stored(case))) == (409, 1)
    refused.send(reason="Persuaded")
    assert case.odds("naive") == pytest.approx(9)


def test_an_answer_given_meanwhile_is_not_forgotten_when_the_question_is_put_anew(case, form):
    filled = form.filled(4, 1)
    opened(form.client).answer(9, 1)
    case.do(reword_hypothesis, 0, "invasion", "", "Clearer")
    assert "That answer stands" in filled.send().send().reply.text
    assert len(stored(case)) == 1


@pytest.mark.parametrize("path", ["answers/1/new", "answers/matrix?q=d1"])
def test_the_analyst_is_told_what_to_suppose(login, case, path):
    def shown():
        return login("ann").get(f"/scenarios/{case.id}/{path}").text

    assert 'class="suppose"' not in shown()
    case.do(reword_datum, 0, Wording("d0", "Lorries at the bridge"), "Detail")
    case.do(reword_datum, 1, Wording("d1", source="Defector"), "Detail")
    case.do(set_given, 1, [0])
    with case.db.write() as tx:
        scenario = load(tx, case.id, lock=True)
        doubted = scenario.setup.but(sources={0: Source("Defector", 0.6)})
        record(tx, scenario, Act(SAM, Event.SOURCE, "Doubted the defector."), doubted)
    assert "Judge this report as if it were true" in shown()
    assert "Lorries at the bridge" in shown().partition("Take as already known")[2]


def test_practice_teaches_and_stores_nothing(login, case):
    head, problem = case.now.head, opened(login("ann"), "/practice?set=7&step=3")
    assert "The evidence is weaker than that" in problem.answer(9, 1).reply.text
    assert "<h2>Right</h2>" in problem.answer(1, 1).reply.text
    assert case.now.head == head
