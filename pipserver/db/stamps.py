"""Times are stored as UTC text of one width: it sorts, and it hashes the same on every database."""

from datetime import UTC, datetime, timedelta


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def now(**later: float) -> str:
    """The present, or with `hours=-1` and the like, a time beside it."""
    return stamp(datetime.now(UTC) + timedelta(**later))
