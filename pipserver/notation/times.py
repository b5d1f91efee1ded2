"""Dates and times as people and spreadsheets write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

_EXAMPLE = "Write it as 2026-04-03 or 2026-04-03 14:30."
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d{1,2})([/.-])(\d{1,2})\2(?:\d{4}|\d{2})(?!\d)")
# Abbreviations with one meaning. Others, like CST and IST, name several zones.
_OFFSETS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


class AmbiguousDate(ValueError):
    """`03/04/2026` is in April to some and in March to others."""


def parse_time(text: str, *, day_first: bool | None = None, zone: tzinfo = UTC) -> datetime:
    """The moment in UTC. `zone` is for a time that names none, `day_first` for a date that could be read two ways."""
    text = " ".join(text.split())
    if len(text) > 80:
        raise ValueError(f"This is too long for a date. {_EXAMPLE}")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _spelt_out(text, day_first)
    try:
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (OverflowError, ValueError):
        raise ValueError(f"“{text}” is out of range. {_EXAMPLE}") from None
    return moment


def shows_day_first(text: str) -> bool | None:
    """What `text` proves about the order of day and month: `25/03/2026` has the day first; `03/04/2026` is silent."""
    if not (date := _DAY_AND_MONTH.search(text)):
        return None
    first, second = int(date[1]), int(date[3])
    if (first > 12) != (second > 12):
        return first > 12
    return True if date[2] == "." else None  # nobody puts the month first between dots


def parse_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"“{name}” is not a time zone. Give a name such as UTC or Europe/Berlin.") from None


def _spelt_out(text: str, day_first: bool | None) -> datetime:
    date = _DAY_AND_MONTH.search(text)
    shown = shows_day_first(text)
    order = bool(date) and bool(day_first if shown is None else shown)
    # dateutil reads UTC+2 as POSIX does, two hours behind; people mean ahead.
    plain = re.sub(r"(?i)\b(?:UTC|GMT) ?(?=[+-]\d)", "", text.replace("−", "-"))
    try:
        # It also fills in whatever is missing, so two different defaults show whether anything was.
        moment, other = (
            parser.parse(plain, default=default, dayfirst=order, tzinfos=_named_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except LookupError as unknown:
        raise ValueError(f"“{text}” has the unclear zone {unknown.args[0]}. Give an offset such as +02:00.") from None
    except (ValueError, ArithmeticError):
        raise ValueError(f"“{text}” is not a date. {_EXAMPLE}") from None
    if moment.date() != other.date():
        raise ValueError(f"“{text}” lacks a day, month or year. {_EXAMPLE}")
    if date and shown is None and day_first is None and moment.day != moment.month:
        swapped = moment.replace(day=moment.month, month=moment.day)
        raise AmbiguousDate(f"“{text}” could mean {swapped:%Y-%m-%d} or {moment:%Y-%m-%d}. Write it one of those ways.")
    return moment


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    return timezone(timedelta(hours=_OFFSETS[name])) if name else None
