"""Numbers for readers. They come in as logs, so no strength of evidence overflows or rounds to certainty."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from pipserver.notation.times import is_date

_LN10 = math.log(10)
_SUPERSCRIPT = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def figure(value: float) -> str:
    """Three significant digits, with a real minus sign."""
    rounded = float(f"{value:.3g}") if abs(value) > 1e-12 else 0.0  # below that it is rounding, not a figure
    return (f"{rounded:,.0f}" if abs(rounded) >= 1000 else f"{rounded:g}").replace("-", "−")


def times(ln: float) -> str:
    """The size of a ratio, whichever way it points: `4`, `1,250`, `2.5 million`, `3.1 × 10⁴⁵`."""
    power, rest = divmod(abs(ln) / _LN10, 1)
    mantissa = round(10**rest, 2)
    if mantissa == 10:
        power, mantissa = power + 1, 1
    if power < 6:
        return figure(mantissa * 10**power)
    if power < 12:
        return f"{figure(mantissa * 10 ** (power % 3))} {'million' if power < 9 else 'billion'}"
    return f"{mantissa:g} × 10{f'{power:.0f}'.translate(_SUPERSCRIPT)}"


def odds(ln: float) -> str:
    """`77.9:1`, `1:5`, `2 million to 1`."""
    size = times(ln)
    return (" to " if " " in size else ":").join((size, "1") if ln >= 0 else ("1", size))


def percent(log_odds: float) -> str:
    """A probability, given as log odds. It never reads 0% or 100%."""
    if abs(log_odds) > 13.82:  # just past a million to one
        return "over 99.9999%" if log_odds > 0 else "under 0.0001%"
    smaller = 100 / (1 + math.exp(abs(log_odds)))
    digits = min(4, max(1, 1 - math.floor(math.log10(smaller * 1.005))))
    return f"{100 - smaller if log_odds > 0 else smaller:.{digits}f}%"


def short_percent(log_odds: float) -> str:
    """A probability that someone chose, such as a threshold: `90%` and `99.9%`, without idle zeros."""
    return percent(log_odds).removesuffix("%").rstrip("0").rstrip(".") + "%"


def percent_and_odds(log_odds: float) -> str:
    """`90% (9:1)`. Beyond a million to one a percentage is only "under" or "over" some figure, so it is left out."""
    chance = short_percent(log_odds)
    return f"{chance} ({odds(log_odds)})" if chance[0].isdigit() else odds(log_odds)


def likelier(ln: float, hypothesis: str, versus: str) -> str:
    """A likelihood ratio read back in words."""
    if times(ln) == "1":
        return f"as likely if {hypothesis} as if {versus}"
    if ln < 0:
        hypothesis, versus = versus, hypothesis
    return f"{times(ln)} times likelier if {hypothesis} than if {versus}"


def count(number: int, one: str, many: str = "") -> str:
    """`1 datum`, `5,400 data`, `2 analysts`."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def file_size(size: int) -> str:
    """`812 bytes`, `34 KB` or `2.5 MB`."""
    if size < 2**10:
        return count(size, "byte")
    return f"{size / 2**10:,.0f} KB" if size < 2**20 else f"{size / 2**20:,.1f} MB"


def moment(stamp: str, seconds: bool = False, zone: tzinfo = UTC) -> str:
    """A stored time, always with its zone: `2026-04-03 14:30 CEST`. A date without a time is the same everywhere."""
    local = datetime.fromisoformat(stamp)
    if is_date(local):
        return stamp[:10]
    with suppress(OverflowError):  # within hours of the year 1 or 9999
        local = local.astimezone(zone)
    clock = local.replace(tzinfo=None).isoformat(" ", "seconds" if seconds else "minutes")
    name = local.tzname() or ""
    return f"{clock} {'UTC' + name if name.startswith(('+', '-')) else name}"


def columns(rows: Sequence[Sequence[str]], words: int = 1) -> str:
    """A table for a terminal: the first `words` columns to the left, and figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = ([*map(str.ljust, row[:words], widths), *map(str.rjust, row[words:], widths[words:])] for row in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in padded)
