from datetime import UTC, datetime

import pytest

from pipserver.notation.times import AmbiguousDate, parse_time, parse_zone


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-25T14:30:00Z",
        "2026-03-25 14:30",
        "2026-03-25T16:30+02:00",
        "2026/03/25 14:30",
        "25/03/2026 14:30",
        "3/25/26 2:30 PM",
        "25.03.2026 15:30 CET",
        "25 March 2026 16:30 UTC+2",
        "Wed, 25 Mar 2026 14:30:00 GMT",
        "March 25th, 2026 at 2:30pm",
    ],
)
def test_usual_spellings_give_the_same_moment(text):
    moment = parse_time(text)
    assert moment == datetime(2026, 3, 25, 14, 30, tzinfo=UTC)
    assert moment.tzinfo is UTC


def test_day_and_month_are_never_guessed():
    with pytest.raises(AmbiguousDate, match="2026-04-03 or 2026-03-04"):
        parse_time("03/04/2026")
    assert parse_time("03/04/2026", day_first=True).month == 4
    assert parse_time("03/04/2026", day_first=False).month == 3
    assert parse_time("2026/03/04", day_first=True).month == 3
    assert parse_time("03.04.2026").month == 4
    assert parse_time("04/04/2026").month == 4


def test_the_zone_applies_only_to_a_time_that_names_none():
    berlin = parse_zone("Europe/Berlin")
    assert parse_time("2026-07-01 12:00", zone=berlin).hour == 10
    assert parse_time("2026-07-01 12:00Z", zone=berlin).hour == 12


@pytest.mark.parametrize(
    "text", ["", "soon", "14:30", "March 2026", "45000", "2026-02-30", "1 May 2026 9:00 IST", "0001-01-01T00:00+05:00"]
)
def test_what_is_not_a_whole_date_is_refused(text):
    with pytest.raises(ValueError, match=r"Write it as|Give an offset"):
        parse_time(text)
