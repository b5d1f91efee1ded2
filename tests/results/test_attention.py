import pytest

from pipserver.accounts.actors import Actor, Role
from pipserver.errors import Conflict
from pipserver.fitting.pins import pin
from pipserver.inference.panel import Pins
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Decision, Hypothesis
from pipserver.queue.planning import plan_work
from pipserver.results.attention import Matter, concerns, survey
from pipserver.results.suspects import confirm_estimate
from pipserver.scenarios.closing import archive, sign_off
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.defining import create_scenario
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.given import set_given
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.hypotheses import propose_hypothesis, retire_hypothesis
from pipserver.web.paging import CARDS
from tests.support.imported_rows import import_rows
from tests.support.pages import words
from tests.support.scenarios import SAM, Case


def raised(case, actor=SAM):
    with case.db.read() as conn:
        return {matter.value: own[0].sentence for matter, own in survey(conn, actor).items() if own}


def rated(case, *lrs, odds, sigma_l2=0):
    case.do(pin, Pins(sigma_h2=1, sigma_l2=sigma_l2), "For the test")
    case.do(plan_work, 1, None)
    case.do(set_decisions, [Decision(0, odds, "Act")])
    for datum, lr in enumerate(lrs):
        case.rate("ann", datum, lr)
    return case


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("lrs", "odds", "sigma_l2", "matters"),
    [
        ((2, 2, 2), 100, 0, []),
        ((4, 4, 4), 10, 0, ["crossed"]),
        ((2, 2, 9), 10, 0, ["hangs", "crossed"]),
        ((4, 4, 0.25), 10, 0, ["hangs"]),
        ((4, 4, 4), 10, 1, ["opposite"]),
        ((0.1, 0.1, 0.1), 0.5, 0, ["crossed"]),
    ],
)
def test_a_decision_is_raised_when_crossed_reversed_or_hanging_on_one_datum(case, lrs, odds, sigma_l2, matters):
    assert list(raised(rated(case, *lrs, odds=odds, sigma_l2=sigma_l2))) == matters


def test_a_group_is_one_datum_for_a_decision_to_hang_on(case):
    rated(case, 20, 20, 1, odds=10).do(group_data, "The leak", [0, 1], "One source")
    assert raised(case)["hangs"].startswith("The threshold for “Act” may hang on “The leak”.")


def test_assumed_error_is_raised_until_repeats_have_measured_it(case):
    case.do(plan_work, 1, None)
    for datum in range(3):
        case.rate("ann", datum, 2)
    case.refit()
    assert list(raised(case)) == ["assumed"]
    for datum in [0, 1, 2] * 2:
        case.rate("ann", datum, 2 + datum, kind=Kind.REPEAT)
    case.refit()
    assert raised(case) == {}


def test_outstanding_work_leaves_out_what_is_excluded(case):
    case.do(plan_work, 1, None)
    case.rate("ann", 0, 2)
    case.do(exclude, Subject(1), "Forged")
    case.do(propose_hypothesis, Hypothesis("truce"), "Another idea")
    assert raised(case)["outstanding"] == (
        "1 datum awaits a first estimate. 1 datum lacks the ratios for a proposed hypothesis. "
        "1 answer leaves out a hypothesis. Waiting for ann (2), bob (2) and sam (2)."
    )


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("change", "told"),
    [
        ((exclude, Subject(0), "Forged"), "excluded"),
        ((reword_datum, 0, Wording("d0", "Not so"), "Misread"), "reworded"),
    ],
)
def test_a_datum_is_raised_when_what_it_is_judged_given_changes(case, change, told):
    case.do(set_given, 1, [0])
    assert "given" not in raised(case)
    case.do(*change)
    assert raised(case)["given"] == f"Check “d1”. It is judged given “d0”, which has been {told}."
    case.do(set_given, 1, [0])
    assert "given" not in raised(case)


@pytest.fixture
def slipped(db):
    """Three analysts agree on twelve data, except that cy gave the first the wrong way round."""
    case = Case(db, data=0, analysts=("ann", "bob", "cy"))
    rows = [
        (f"d{datum}", name, 1, "war", "peace", lr * (1 + (datum + place) % 3 / 10))
        for datum, lr in enumerate([8, 3, 0.2, 2, 0.5, 5] * 2)
        for place, name in enumerate(("ann", "bob", "cy"))
    ]
    rows[2] = ("d0", "cy", 1, "war", "peace", 1 / 8)
    import_rows(case, rows)
    assert raised(case)["inverted"].startswith("1 datum has")
    return case


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "deal_with_it",
    [
        lambda case: case.rate("cy", 0, 8, kind=Kind.CORRECTION, reason="Slip"),
        lambda case: case.rate("cy", 0, 7, kind=Kind.REVISION, reason="Read it again"),
        lambda case: case.do(exclude, Subject(0, "cy", 1), "Slip"),
        lambda case: case.do(exclude, Subject(0), "Unclear"),
        lambda case: case.do(confirm_estimate, 0, "cy", 1, "I asked"),
    ],
    ids=["corrected", "revised", "estimate excluded", "datum excluded", "confirmed"],
)
def test_an_inverted_ratio_is_no_longer_raised_once_dealt_with(slipped, deal_with_it):
    deal_with_it(slipped)
    assert "inverted" not in raised(slipped)
    slipped.refit()
    assert ("inverted" in raised(slipped), slipped.findings()) == (False, [])


@pytest.mark.sqlite
def test_the_overview_names_the_datum_and_its_page_the_analyst(slipped, login):
    sam, address = login("sam"), f"/scenarios/{slipped.id}"
    assert "“d0” has a ratio that may be the wrong way round" in words(sam.get(address))
    slipped.rate("ann", 0, 400, kind=Kind.REPEAT)  # far from the others, but the right way round
    said = words(sam.get(f"{address}/data/0"))
    assert "An estimate by cy looks inverted" in said and "ann An estimate far from the others" in said


def test_confirming_one_estimate_moves_nothing_and_hides_no_later_slip(slipped, api):
    script, address, before = api("sam"), f"/api/v1/scenarios/{slipped.id}", slipped.now.posterior()
    with pytest.raises(Conflict):
        slipped.do(confirm_estimate, 0, "ann", 1, "I asked")
    confirmation = {"datum": "d0", "analyst": "cy", "reason": "I asked"}
    assert script.post(f"{address}/confirmations", json=confirmation).status_code == 204
    assert (slipped.now.posterior(), script.get(f"{address}/inverted").json["total"]) == (before, 0)
    slipped.rate("bob", 6, 1 / 8, kind=Kind.CORRECTION, reason="A slip of the hand")
    [item] = script.get(f"{address}/inverted").json["items"]
    assert (item["datum"], [row["analyst"] for row in item["suspects"]]) == ("d6", ["bob"])


@pytest.mark.parametrize("close", [sign_off, archive])
def test_only_open_scenarios_of_ones_own_are_raised(case, close):
    assert list(raised(case)) == ["outstanding"]
    assert raised(case, Actor("otto", Role.SUPERVISOR)) == {}
    case.do(close)
    assert raised(case) == {}


def test_attention_reaches_beyond_the_first_page_and_search_and_the_archive_find_the_rest(case, login, api):
    rated(case, 4, 4, 4, odds=10)
    with case.db.write() as tx:
        for number in range(CARDS):
            last = create_scenario(tx, SAM, f"<Case> {number} of 100%", [Hypothesis("a"), Hypothesis("b")])
        archive(tx, SAM, last.id)
        create_scenario(tx, SAM, "One more", [Hypothesis("a"), Hypothesis("b")])
    sam = login("sam")

    def listed(query):
        return sam.get(f"/{query}").text.partition("<tbody>")[2]

    assert "above the threshold of 90.9% for “Act”" in sam.get("/").text
    assert ("Border" in listed(""), "Border" in listed("?page=2")) == (False, True)
    assert listed("?search=%25+CASE").count("&lt;Case&gt;") == CARDS - 1
    assert listed("?search=_") == ""
    assert listed("?archive=1").count("<tr>") == 1
    assert sam.get("/attention?matter=crossed").text.count("<li>") == 1
    assert api("sam").get("/api/v1/attention?matter=outstanding&limit=1").json["total"] == CARDS


@pytest.mark.sqlite
def test_a_newcomer_is_welcomed_and_an_analyst_goes_to_their_queue(case, login):
    assert "Create a scenario" in login("otto").get("/").text
    assert login("ann").get("/").location == "/work"


def test_indicators_that_a_new_hypothesis_leaves_without_chances_are_pointed_out(patient):
    def stuck():
        return [one.sentence for one in patient.read(concerns) if one.matter is Matter.STUCK]

    patient.do(propose_hypothesis, Hypothesis("other", 1), "New")
    assert patient.now.setup.names == ["ill", "well", "other"]
    assert [sentence.partition(",")[0] for sentence in stuck()] == ["3 indicators lack chances for a hypothesis"]
    patient.do(retire_hypothesis, 2, "Ruled out")
    assert stuck() == []
