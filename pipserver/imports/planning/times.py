"""How the time of one estimate can differ between two imports of it."""

from contextlib import suppress
from datetime import datetime, timedelta

_MINUTE, _QUARTER, _DAY = timedelta(minutes=1), timedelta(minutes=15), timedelta(days=1)


def same_moment(one: str | None, other: str | None) -> bool:
    """A spreadsheet drops the seconds, or rounds them."""
    if not (one and other):
        return one == other
    return abs(datetime.fromisoformat(one) - datetime.fromisoformat(other)) < _MINUTE


def looks_misread(one: str | None, other: str | None) -> bool:
    """Whether these could be one time read in two zones, or with its day and month swapped."""
    if not (one and other):
        return False
    first, second = datetime.fromisoformat(one), datetime.fromisoformat(other)
    readings = [first]
    for shift in (-_DAY, 0 * _DAY, _DAY):  # the date as written may be a day from the date in UTC
        with suppress(ValueError, OverflowError):
            written = first + shift
            readings.append(written.replace(month=written.day, day=written.month) - shift)
    gaps = (abs(second - reading) + _MINUTE for reading in readings)
    return any(gap < _DAY and gap % _QUARTER < 2 * _MINUTE for gap in gaps)  # zones are whole quarter hours apart
