"""The reader's own time zone, in which every page shows times and reads those that are typed."""

from datetime import UTC, tzinfo

from flask import request

from pipserver.notation.display import moment
from pipserver.notation.times import parse_zone

COOKIE = "pipserver-zone"  # shell.js sets it, from the sign-in page on


def reader_zone() -> tzinfo:
    """UTC where the browser has not said, or names a zone that this server does not know."""
    try:
        return parse_zone(request.cookies.get(COOKIE, "UTC"))
    except ValueError:
        return UTC


def local_time(stamp: str, seconds: bool = False) -> str:
    return moment(stamp, seconds, reader_zone())
