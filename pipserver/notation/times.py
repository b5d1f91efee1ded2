"""Dates and times as people and spreadsheets write them.

A date without a time is kept as midnight in UTC, whatever the writer's zone, and is shown as that date to everyone.
"""

import re
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

_EXAMPLE = "Write it as 2026-04-03 or 2026-04-03 14:30."
_LONGEST = 80
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d{1,2})( ?[/.-] ?| )(\d{1,2})\2(\d{4}|\d{2})(?![\d:])")
_YEAR_FIRST = re.compile(r"^(\d{4}) ?[年년.] ?(\d{1,2}) ?[月월.] ?(\d{1,2})[日일.]?")
_DOTTED_TIME = re.compile(r"(?<=[ T–—-])(\d{1,2})[.h](\d\d)(?:\.(\d\d))?(?![\d.:/])")
_SPAN = re.compile(r"(?P<before>[ T])(?P<start>\d{1,2}:\d\d)(?P<dash> ?[-–—] ?| to )(?P<end>\d{1,2}:\d\d)(?![\d:])")
_WEST_OF_UTC = re.compile(r"(?:0\d|1[0-2]):00|0[239]:30")
# `10-11` or `14,30` after a date, which the parsers would take for an offset or a part of a second.
_UNCLEAR_TIME = re.compile(r"\d{2} \d{1,2}[-,]\d{1,2}$")
_ZONE_AT_END = re.compile(r" ?\[?([A-Za-z]{4,}(?:/[A-Za-z_-]{3,}){1,2})\]?$")
_OFFSET = re.compile(r"(?i)(?:UTC|GMT)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?")
# Abbreviations with one meaning. Others, like CST and IST, name several zones.
_OFFSETS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


class AmbiguousDate(ValueError):
    """`03/04/2026` is in April to some and in March to others."""


class Period(NamedTuple):
    start: datetime
    end: datetime  # the first instant after it


class _Written(NamedTuple):
    moment: datetime  # in its own zone
    precision: timedelta  # a day for a date alone


def parse_time(text: str, *, day_first: bool | None = None, zone: tzinfo = UTC) -> datetime:
    """The moment in UTC. `zone` is for a time that names none, `day_first` for a date that could be read two ways."""
    written = _read(text, day_first, zone)
    if written.precision.days:
        return written.moment.replace(tzinfo=UTC)
    moment = _in_utc(written.moment, text)
    if is_date(moment) and written.moment.utcoffset():
        return moment + timedelta.resolution  # 20:00 in New York must not pass for the next day's date
    return moment


def parse_period(text: str, *, day_first: bool | None = None, zone: tzinfo = UTC) -> Period:
    """The whole day, minute or second that `text` names, in UTC. This is what a filter means by it."""
    moment, precision = _read(text, day_first, zone)
    return Period(_in_utc(moment, text), _in_utc(moment, text, later=precision))


def parse_deadline(text: str, *, zone: tzinfo = UTC) -> datetime:
    """The last moment of the day or minute that `text` names: work that is due on Friday is on time all Friday."""
    return parse_period(text, zone=zone).end - timedelta.resolution


def is_date(moment: datetime) -> bool:
    """Whether it was given without a time."""
    return moment.astimezone(UTC).time() == time()


def shows_day_first(text: str) -> bool | None:
    """What `text` proves about the order of day and month: `25/03/2026` has the day first; `03/04/2026` is silent."""
    if not (date := _DAY_AND_MONTH.search(text)):
        return None
    first, second = int(date[1]), int(date[3])
    if (first > 12) != (second > 12):
        return first > 12
    return True if "." in date[2] else None  # hardly anybody puts the month first between dots


def parse_zone(name: str) -> tzinfo:
    """A zone by its name, its city or its offset: `Europe/Berlin`, `new york`, `CEST` or `UTC+2`."""
    name = name.strip().replace("−", "-")
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    if key := _zone_keys().get(name.lower().replace(" ", "_")):
        return ZoneInfo(key)
    if name.upper() in _OFFSETS:
        return timezone(timedelta(hours=_OFFSETS[name.upper()]), name.upper())
    raise ValueError(f"“{name}” is not a time zone. Give a name such as UTC or Europe/Berlin.")


@cache
def _zone_keys() -> dict[str, str]:
    keys = sorted(available_timezones())
    cities = {key.rpartition("/")[2].lower(): key for key in keys if key.startswith(_CONTINENTS)}
    return cities | {key.lower(): key for key in keys}


_CONTINENTS = ("Africa/", "America/", "Asia/", "Atlantic/", "Australia/", "Europe/", "Indian/", "Pacific/")


def _read(text: str, day_first: bool | None, zone: tzinfo) -> _Written:
    text = plain = " ".join(text.split())
    if len(text) > _LONGEST:
        raise ValueError(f"This is too long for a date. {_EXAMPLE}")
    if "/" in plain and (named := _ZONE_AT_END.search(plain)):
        plain, zone = plain[: named.start()], parse_zone(named[1])
    plain = _SPAN.sub(_start_of_span, _DOTTED_TIME.sub(_with_colons, plain))
    if _UNCLEAR_TIME.search(plain):
        raise ValueError(f"“{text}” has no clear time of day. {_EXAMPLE}")
    try:
        moment = datetime.fromisoformat(plain)
        has_time = len(plain) > len("2026-04-03")
    except ValueError:
        moment, has_time = _spelt_out(plain, text, day_first)

    if not has_time:
        precision = timedelta(days=1)
    elif moment.microsecond:
        precision = timedelta.resolution
    else:
        precision = timedelta(seconds=1 if re.search(r"\d:\d\d:\d", plain) else 60)
    return _Written(moment if moment.tzinfo else moment.replace(tzinfo=zone), precision)


def _with_colons(dotted: re.Match[str]) -> str:
    """`14.30` as `14:30`, unless it could be the date, as in `Fri 03.04.26`."""
    follows_a_date = any(character.isdigit() for character in dotted.string[: dotted.start()])
    is_the_date = dotted[3] and ":" in dotted.string[: dotted.start()]
    return ":".join(filter(None, dotted.groups())) if follows_a_date and not is_the_date else dotted[0]


def _start_of_span(span: re.Match[str]) -> str:
    """`14:30-15:00` counts from its start. But in `14:30-05:00` the second part is a zone's offset."""
    start, end = span["start"].zfill(5), span["end"].zfill(5)
    if span["dash"] not in ("-", " -") or not _WEST_OF_UTC.fullmatch(span["end"]):
        return span["before"] + span["start"]
    over_midnight = (int(end[:2]) - int(start[:2])) % 24 <= 3
    if (end > start > "00:00" or over_midnight) and span["before"] != "T" and span["dash"] == "-":
        raise ValueError(
            f"“{span[0].strip()}” could be a span of time or an offset from UTC. Write {start} or {start} UTC-{end}."
        )
    return span[0]


def _spelt_out(plain: str, text: str, day_first: bool | None) -> tuple[datetime, bool]:
    """The moment, and whether it has a time of day."""
    plain = _YEAR_FIRST.sub(r"\1-\2-\3 ", plain)
    date = _DAY_AND_MONTH.search(plain)
    if date and (day_first is None or max(int(date[1]), int(date[3])) > 12):
        day_first = shows_day_first(plain)
    plain = _DAY_AND_MONTH.sub(r"\1/\3/\4", plain, count=1)
    # dateutil reads UTC+2 as POSIX does, two hours behind; people mean ahead.
    plain = re.sub(r"(?i)\b(?:UTC|GMT) ?(?=[+-]\d)", "", plain.replace("−", "-"))
    try:
        # It also fills in whatever is missing, so two different defaults show whether anything was.
        moment, other = (
            parser.parse(plain, _PAST_YEARS, default=default, dayfirst=bool(date and day_first), tzinfos=_named_zone)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))
        )
    except LookupError as unknown:
        raise ValueError(f"“{text}” has the unclear zone {unknown.args[0]}. Give an offset such as +02:00.") from None
    except (ValueError, ArithmeticError):
        raise ValueError(f"“{text}” is not a date. {_EXAMPLE}") from None
    if moment.date() != other.date():
        raise ValueError(f"“{text}” lacks a day, month or year. {_EXAMPLE}")
    years = re.findall(r"(?<![\d.:])(?:19|20)\d\d(?!\d)", plain)
    if years and str(moment.year) not in years:  # dateutil reads `3-5 April 2026` as 20:26 on a day in 2003
        raise ValueError(f"“{text}” is not one date. {_EXAMPLE}")
    if date and day_first is None and moment.day != moment.month:
        swapped = moment.replace(day=moment.month, month=moment.day)
        raise AmbiguousDate(f"“{text}” could mean {swapped:%Y-%m-%d} or {moment:%Y-%m-%d}. Write it one of those ways.")
    return moment, moment.hour == other.hour


class _PastYears(parser.parserinfo):
    """Evidence lies in the past, so a year of two digits is next year at the latest: 75 is 1975."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        latest = datetime.now(UTC).year + 1
        return year if century_specified or year >= 100 else latest - (latest - year) % 100


_PAST_YEARS = _PastYears()


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    return timezone(timedelta(hours=_OFFSETS[name])) if name else None


def _in_utc(moment: datetime, text: str, later: timedelta = timedelta()) -> datetime:
    try:
        return (moment + later).astimezone(UTC)
    except (OverflowError, ValueError):
        raise ValueError(f"“{text}” is out of range. {_EXAMPLE}") from None
