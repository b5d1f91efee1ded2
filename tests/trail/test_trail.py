import math
from zoneinfo import ZoneInfo

import pytest
from pytest import approx
from sqlalchemy import update

from pipserver.db.tables.ledger import entries
from pipserver.errors import Invalid
from pipserver.fitting.pins import pin
from pipserver.fitting.refitting import refit
from pipserver.imports.past_imports import withdraw_import
from pipserver.inference.panel import Pins
from pipserver.ledger.events import Cause
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Hypothesis
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.groups import dissolve_group, group_data
from pipserver.scenarios.hypotheses import propose_hypothesis, retire_hypothesis, set_priors
from pipserver.scenarios.members import set_member
from pipserver.trail.comparing import compare
from pipserver.trail.finding import Filter, find_period, find_point, read_trail
from tests.support.imported_rows import import_rows
from tests.support.scenarios import Case


def events(case, **wanted):
    return [step.entry.event for step in reversed(case.read(read_trail, Filter(**wanted), 100).steps)]


@pytest.fixture
def busy(case):
    case.rate("ann", 0, 2)
    case.rate("bob", 2, 5)
    import_rows(case, [("d1", "bob", 1, "war", "peace", 3), ("new", "bob", 1, "war", "peace", 4)])
    case.do(group_data, "One source", [1, 2], "Same witness")
    case.do(dissolve_group, "One source", "Two witnesses")
    case.do(exclude, Subject(analyst="ann"), "Conflict of interest")
    case.do(exclude, Subject(analyst="ann"), "Cleared", restore=True)
    case.do(withdraw_import, 1, "Wrong file")
    return case


def test_a_datums_trail_has_whatever_reached_it_along_with_others(busy):
    assert events(busy, datum=0) == ["data_added", "estimate", "excluded", "restored"]
    assert events(busy, datum=1) == ["data_added", "imported", "grouped", "grouped", "withdrawn"]
    assert events(busy, datum=3) == ["imported", "withdrawn"]


def test_an_analysts_trail_has_the_imports_of_their_estimates(busy):
    assert events(busy, analyst="BOB") == ["members", "estimate", "imported", "withdrawn"]
    assert events(busy, analyst="ann") == ["members", "estimate", "excluded", "restored"]


def test_filters_combine(busy):
    assert events(busy, kind="evidence") == ["estimate", "estimate", "imported"]
    assert events(busy, kind="refitting") == ["adopted"]
    assert events(busy, analyst="bob", kind="imported") == ["imported"]
    assert events(busy, datum=1, analyst="bob") == ["imported", "withdrawn"]
    assert events(busy, datum=1, analyst="ann") == []


@pytest.mark.parametrize("wanted", [Filter(), Filter(kind="review"), Filter(datum=1)])
def test_pages_cover_every_entry_once_in_both_directions(busy, wanted):
    def seqs(page):
        return [step.entry.seq for step in page.steps]

    pages = [busy.read(read_trail, wanted, 2)]
    while pages[-1].has_older:
        pages.append(busy.read(read_trail, wanted, 2, before=seqs(pages[-1])[-1]))
    assert [seq for page in pages for seq in seqs(page)] == seqs(busy.read(read_trail, wanted, 100))
    assert [page.has_newer for page in pages] == [False] + [True] * (len(pages) - 1)
    assert [busy.read(read_trail, wanted, 2, after=seqs(page)[0]) for page in pages[1:]] == pages[:-1]


def test_a_date_or_a_minute_takes_in_the_whole_of_itself(case):
    times = ["03-01T10:00:00.000000", "03-02T00:00:00.000000", "03-02T23:59:59.999999", "03-03T00:00:30.000000"]
    with case.db.write() as tx:
        for seq, time in enumerate(times, 1):
            tx.execute(update(entries).where(entries.c.seq == seq).values(time=f"2026-{time}Z"))
    assert events(case, since="2026-03-02", until="2026-03-02") == ["members", "members"]
    points = [
        "2026-03-01",
        "2 March 2026 00:00",
        "2026-03-03 00:00",
        "2026-03-03 00:00:29",
        "2026-03-02 00:30+01:00",
        "3",
    ]
    assert [case.read(find_point, text, "when") for text in points] == [1, 2, 4, 3, 1, 3]
    for text, why in {"2026-02-28": "did not exist", "5": "1 to 4", "soon": "not a date", " ": "Give"}.items():
        with pytest.raises(Invalid, match=why):
            case.read(find_point, text, "when")


def test_a_period_takes_in_both_its_days_on_the_readers_own_clock(case):
    # In Berlin, 29 March 2026 has 23 hours: from 23:00 to 22:00 UTC.
    times = ["03-28T22:59:00", "03-28T23:00:00", "03-29T21:59:00", "03-29T22:00:00"]
    with case.db.write() as tx:
        for seq, time in enumerate(times, 1):
            tx.execute(update(entries).where(entries.c.seq == seq).values(time=f"2026-{time}.000000Z"))
    berlin = ZoneInfo("Europe/Berlin")
    assert case.read(find_period, "2026-03-29", "2026-03-29") == (2, 4)
    assert case.read(find_period, "2026-03-29", "2026-03-29", berlin) == (1, 3)
    assert case.read(find_period, "2026-03-29 Europe/Berlin", "2026-03-29 Europe/Berlin") == (1, 3)
    assert case.read(find_period, "2026-03-30", "2026-03-28", berlin) == (0, 4)
    assert events(case, since="2026-03-29", until="2026-03-29", zone=berlin) == ["members", "members"]


def test_the_trail_is_filtered_by_who_made_a_change(busy):
    assert events(busy, actor="ANN") == ["estimate"]
    assert events(busy, actor="sam", analyst="ann") == ["members", "excluded", "restored"]
    assert events(busy, actor="ann", datum=0) == ["estimate"]


def test_a_former_member_can_still_be_chosen(busy, login):
    busy.do(set_member, "bob", None)
    assert login("sam").get(f"/scenarios/{busy.id}/trail").text.count('<option value="bob"') == 2


def test_a_correction_and_a_revision_show_what_they_replaced(case, login, api):
    case.rate("ann", 0, 40)
    case.rate("ann", 0, 4, kind=Kind.CORRECTION, reason="Slip")
    corrected = case.now.head
    case.rate("ann", 0, 5, kind=Kind.REPEAT)
    case.rate("ann", 0, 9, kind=Kind.REVISION, reason="News")
    trail = f"/scenarios/{case.id}/trail"
    for path in (trail, f"{trail}/{corrected}"):
        assert "<del>40 times likelier" in login("sam").get(path).text
    [datum] = api("sam").get(f"/api/v1{trail}/{case.now.head}/data").json["items"]
    assert [row["ratios"][0]["typed"] for row in datum["replaced"]] == ["4", "5"]


def test_a_comparison_gives_each_cause_its_own_movement(case):
    case.rate("ann", 0, 4)
    case.rate("ann", 1, 3)
    unfitted = case.odds("adjusted")
    refit(case.db, assumed=0.3)
    refitting = math.log(case.odds("adjusted") / unfitted)
    case.do(set_priors, {0: 5}, "New intelligence")
    war, peace = case.read(compare, 0, case.now.head).movements
    assert abs(refitting) > 0.01
    assert war.causes[Cause.EVIDENCE] == approx((math.log(12), math.log(unfitted)))
    assert war.causes[Cause.REFITTING] == approx((0, refitting))
    assert war.causes[Cause.REVIEW] == approx((math.log(5), math.log(5)))
    assert peace.shift.moved == approx(-math.log(case.odds("adjusted")))


def test_a_comparison_says_what_changed(case):
    case.rate("ann", 0, 4)
    first = case.now.head
    case.do(exclude, Subject(0), "Forged")
    case.do(pin, Pins(sigma_l2=0.5), "To be careful")
    case.do(set_priors, {0: 3}, "New intelligence")
    assert set(case.read(compare, case.now.head, first).differences) >= {
        ("Datum “d0”", "counted", "excluded: Forged"),
        ("Pinned parameters", "–", "σ_L² = 0.5"),
        ("Prior of “war”", "50.0%", "75.0%"),
    }


@pytest.fixture
def changeable(db):
    """Its hypotheses come and go."""
    case = Case(db, priors={"a": 1, "b": 1, "c": 2})
    case.rate("ann", 0, 4, 2)
    case.do(reword_datum, 0, Wording("<b>d0</b>", "Seen twice"), "Clearer")
    case.do(retire_hypothesis, 0, "Ruled out")
    case.rate("ann", 0, 3, kind=Kind.CORRECTION, reason="<i>Slip</i>")
    case.do(propose_hypothesis, Hypothesis("d"), "Another idea")
    case.do(exclude, Subject(0), "Forged")
    case.do(retire_hypothesis, 1, "Ruled out")
    case.refit()
    return case


@pytest.mark.sqlite
def test_every_entry_and_comparison_can_be_shown_whatever_became_of_the_hypotheses(changeable, login, api):
    sam, script, address = login("sam"), api("sam"), f"/scenarios/{changeable.id}"
    for seq in range(1, changeable.now.head + 1):
        for path in (f"/trail/{seq}", f"/trail/compare?from={seq}", f"/trail/compare?to={seq}&for=0", "/trail"):
            reply = sam.get(address + path)
            assert reply.status_code == 200
            assert "<b>d0" not in reply.text and "<i>Slip" not in reply.text
        for path in (f"/trail/{seq}", f"/trail/{seq}/data"):
            assert script.get(f"/api/v1{address}{path}").status_code == 200
        for one in script.get(f"/api/v1{address}/comparison?to={seq}").json["ln_odds"]:
            if one["adjusted_by_cause"]:
                assert sum(one["adjusted_by_cause"].values()) == approx(one["adjusted_after"] - one["adjusted_before"])


def test_an_import_is_seen_datum_by_datum(case, api, login):
    case.rate("ann", 0, 8)
    import_rows(case, [(name, "bob", 1, "war", "peace", 2) for name in ("d0", "e", "f", "g", "h")])
    address = f"/scenarios/{case.id}/trail/{case.now.head - 1}"
    pages = [api("sam").get(f"/api/v1{address}/data?limit=2&offset={offset}").json for offset in (0, 2, 4)]
    items = [item for page in pages for item in page["items"]]
    assert [item["datum"] for item in items] == ["d0", "e", "f", "g", "h"]
    assert [math.exp(item["ln_odds"][0]["naive_before"]) for item in items] == approx([8, 4, 8, 16, 32])
    assert [math.exp(item["ln_odds"][0]["naive_after"]) for item in items] == approx([4, 8, 16, 32, 64])
    assert [row["analyst"] for row in items[0]["estimates"]] == ["bob"]
    assert "32:1 →</span> 64:1" in login("sam").get(address).text


def test_the_api_pages_back_through_a_filtered_trail(case, api):
    for datum, lr in enumerate((2, 3, 4)):
        case.rate("ann", datum, lr)
    script, path, found = api("sam"), f"/api/v1/scenarios/{case.id}/trail?kind=evidence&limit=2", []
    while path:
        page = script.get(path).json
        path, found = page["next"], found + page["items"]
    assert [math.exp(item["ln_odds"][0]["naive_after"]) for item in found] == approx([24, 6, 2])
    assert script.get(f"/api/v1/scenarios/{case.id}/trail/at?time={found[1]['time']}").json == found[1]


@pytest.mark.sqlite
def test_a_time_opens_the_past_and_a_bad_filter_is_named(case, login):
    case.rate("ann", 0, 2)
    then, sam, trail = case.now, login("sam"), f"/scenarios/{case.id}/trail"
    case.rate("ann", 1, 3)
    assert sam.get(f"{trail}/past?when={then.changed}").location == f"/scenarios/{case.id}?at={then.head}"
    for query, why in {"?name=d9": "No datum", "?since=soon": "not a date", "/compare?to=99": "1 to 6"}.items():
        reply = sam.get(trail + query)
        assert (reply.status_code, why in reply.text) == (422, True)
    assert [sam.get(f"{trail}/{seq}").status_code for seq in (0, 7)] == [404, 404]
