from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from pipserver.casefile.due import remind, set_due
from pipserver.db import stamps
from pipserver.errors import Invalid
from pipserver.notation.times import parse_deadline
from pipserver.notifications.notices import Topic
from pipserver.queue.next_item import next_item
from pipserver.queue.planning import assign
from pipserver.queue.turns import Gap
from pipserver.results.attention import Matter, survey
from pipserver.scenarios.closing import sign_off
from tests.support.case_file import ANN
from tests.support.notices import told
from tests.support.scenarios import SAM, Case


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


@pytest.fixture
def wait(monkeypatch):
    """Moves the server's clock to so many days from now."""

    def until(days):
        class Later(datetime):
            @classmethod
            def now(cls, tz=None):
                return in_days(days)

        monkeypatch.setattr(stamps, "datetime", Later)

    return until


def asked(db):
    with db.read() as conn:
        question = next_item(conn, ANN, Gap(10, 20)).question
    return question.scenario.name, question.datum.name


def late(db):
    with db.read() as conn:
        return " ".join(concern.sentence for concern in survey(conn, SAM)[Matter.LATE])


def test_a_date_alone_allows_that_whole_day_where_it_was_typed():
    assert parse_deadline("2030-04-03", zone=ZoneInfo("Asia/Tokyo")) == datetime(2030, 4, 3, 14, 59, 59, 999999, UTC)
    assert parse_deadline("2030-04-03T14:59:59.999999Z") == datetime(2030, 4, 3, 14, 59, 59, 999999, UTC)


def test_the_queue_serves_what_is_due_soonest_across_scenarios_and_assignments(db):
    undated, dated, assigned = (
        Case(db, name, data=size) for name, size in (("Undated", 1), ("Dated", 1), ("Assigned", 9))
    )
    undated.do(assign, "ann", ["d0"])
    dated.do(set_due, in_days(3))
    for datum, days in (("d2", 4), ("d7", 2), ("d4", 1)):
        assigned.do(assign, "ann", [datum], in_days(days))
    cases, served = {"Undated": undated, "Dated": dated, "Assigned": assigned}, []
    for _ in range(5):
        served.append(asked(db))
        cases[served[-1][0]].rate("ann", int(served[-1][1][1:]), 2)
    assert served == [("Assigned", "d4"), ("Assigned", "d7"), ("Dated", "d0"), ("Assigned", "d2"), ("Undated", "d0")]


def test_assigning_again_moves_the_date(case):
    case.do(assign, "ann", ["d0"], in_days(2))
    case.do(assign, "ann", ["d1"], in_days(3))
    assert asked(case.db)[1] == "d0"
    case.do(assign, "ann", ["d0"], in_days(4))
    assert asked(case.db)[1] == "d1"


def test_a_date_that_has_passed_is_refused(case):
    for change in ((set_due,), (assign, "ann", ["d0"])):
        with pytest.raises(Invalid, match="has passed"):
            case.do(*change, in_days(-1))


def test_work_shows_as_late_when_its_date_passes_though_nothing_else_changed(case, wait):
    case.do(assign, "ann", ["d0", "d1"], in_days(2))
    case.do(set_due, in_days(4))
    assert late(case.db) == ""
    wait(3)
    assert late(case.db).startswith("ann is late with 2 assignments")
    case.rate("ann", 0, 2), case.rate("ann", 1, 2)
    assert late(case.db) == ""
    wait(5)
    assert late(case.db).startswith("It was due by")
    case.do(sign_off)
    assert (late(case.db), case.findings()) == ("", [])


def test_an_assignment_is_recalled_once_a_day_ahead_and_once_when_late(case, wait):
    due = in_days(3)
    case.do(assign, "ann", ["d0", "d1"], due)
    case.do(assign, "bob", ["d2"], due)
    case.rate("bob", 2, 4)
    counts = []
    for days in (1, 2.5, 2.6, 3.5, 9):
        wait(days)
        remind(case.db)
        counts.append([len(told(case.db, name, Topic.DUE)) for name in ("ann", "bob", "sam")])
    assert counts == [[0, 0, 0], [1, 0, 0], [1, 0, 0], [2, 0, 1], [2, 0, 1]]
    assert told(case.db, "sam", Topic.DUE)[0].startswith("ann is late with 2 data in “Border”")


def test_a_scenarios_date_is_recalled_to_its_supervisors_and_to_whoever_still_has_work(case, wait):
    case.do(set_due, in_days(3))
    for datum in range(3):
        case.rate("bob", datum, 2)
    for days in (2.5, 2.6, 4, 5):
        wait(days)
        remind(case.db)
    # Both analysts also heard when the date was set.
    assert [len(told(case.db, name, Topic.DUE)) for name in ("ann", "bob", "sam")] == [3, 1, 2]


@pytest.mark.sqlite
def test_pages_read_a_date_in_the_readers_zone_and_say_when_it_is_late(case, login, api, wait):
    sam, address = login("sam"), f"/scenarios/{case.id}/work"
    sam.set_cookie("pipserver-zone", "Asia/Tokyo")
    day = f"{in_days(3):%Y-%m-%d}"
    sam.post(address, data={"_form": "due", "due": day})
    assert case.now.setup.due == f"{day}T14:59:59.999999Z"
    head = case.now.head
    assert f'value="{day} 23:59"' in sam.get(address).text
    sam.post(address, data={"_form": "due", "due": f"{day} 23:59"})
    assert case.now.head == head
    assert "Due <time" in login("ann").get("/work").text
    wait(5)
    assert "Late: due" in login("ann").get("/work").text and "Late: due" in login("sam").get(address).text


@pytest.mark.sqlite
def test_the_api_sets_and_shows_due_dates(case, api):
    base, sam, day = f"/api/v1/scenarios/{case.id}", api("sam"), f"{in_days(3):%Y-%m-%d}"
    assert list(sam.put(f"{base}/due", json={"due": "soonish"}).json["errors"]) == ["due"]
    sam.post(f"{base}/assignments", json={"analyst": "ann", "count": 1, "due": day})
    end = f"{day}T23:59:59.999999Z"
    assert sam.get(f"{base}/assignments").json["items"][0]["due"] == end
    assert api("ann").get("/api/v1/queue").json["items"][0]["due"] == end
    assert sam.put(f"{base}/due", json={"due": day}).json == {"due": end}
    assert sam.put(f"{base}/due", json={"due": None}).json == {"due": None}
