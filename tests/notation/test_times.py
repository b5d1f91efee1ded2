from datetime import UTC, datetime

import pytest

from pipserver.db.stamps import stamp
from pipserver.notation.display import moment
from pipserver.notation.times import AmbiguousDate, parse_period, parse_time, parse_zone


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
        "25. 3. 2026 14.30",
        "25 03 2026, 14h30",
        "2026-03-25 14.30",
        "25 March 2026 2.30 pm",
        "2026-03-25 14:30-15:00",
        "25/03/2026 14.30 – 15.00",
        "2026-03-25 09:30-05:00",
        "2026-03-25 15:30 Europe/Berlin",
        "2026年3月25日 14:30",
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


@pytest.mark.parametrize("text", ["3. 4. 2026", "3 / 4 / 2026", "3 4 2026", "3.4.26"])
def test_the_stated_order_holds_however_a_date_is_spaced(text):
    assert [parse_time(text, day_first=first).month for first in (True, False)] == [4, 3]


def test_a_year_of_two_digits_is_not_far_in_the_future():
    assert [parse_time(text).year for text in ("25/03/75", "25 Mar 68", "25/03/26")] == [1975, 1968, 2026]


def test_what_could_be_a_span_or_an_offset_is_not_guessed():
    with pytest.raises(ValueError, match="span of time or an offset"):
        parse_time("2026-03-25 09:00-10:00")
    assert parse_time("2026-03-25T09:00-10:00").hour == 19


@pytest.mark.parametrize("name", ["Asia/Tokyo", "asia/tokyo", "Tokyo", "JST", "UTC+9", "+09:00"])
def test_a_zone_goes_by_its_name_its_city_or_its_offset(name):
    assert parse_time("2026-07-01 12:00", zone=parse_zone(name)).hour == 3


def test_a_date_without_a_time_stays_that_date_in_every_zone():
    tokyo, york = parse_zone("Tokyo"), parse_zone("New York")
    assert moment(stamp(parse_time("2026-04-03", zone=tokyo)), zone=york) == "2026-04-03"
    midnight_in_utc = stamp(parse_time("2026-04-03 20:00", zone=york))
    assert moment(midnight_in_utc, zone=york) == "2026-04-03 20:00 EDT"


def test_a_period_covers_the_whole_day_or_minute_in_the_readers_zone():
    start, end = parse_period("2026-03-29", zone=parse_zone("Berlin"))  # the clocks go forward
    assert (start, end) == (datetime(2026, 3, 28, 23, tzinfo=UTC), datetime(2026, 3, 29, 22, tzinfo=UTC))
    start, end = parse_period("2026-03-29 14:30")
    assert (end - start).total_seconds() == 60


@pytest.mark.parametrize(
    "text", ["3-5 April 2026", "Apr 3-4, 2026", "2026-04-03 10-11", "2026-04-03 14,30", "2026-04-03 23:30-01:00"]
)
def test_a_span_of_days_or_an_unclear_time_is_not_read_as_another_moment(text):
    with pytest.raises(ValueError, match="Write"):
        parse_time(text)


@pytest.mark.parametrize("span", ["10:15-10:45", "23:30-00:30"])
def test_a_span_whose_end_is_no_zones_offset_counts_from_its_start(span):
    assert f"{parse_time(f'2026-04-03 {span}'):%d %H:%M}" == f"03 {span[:5]}"
