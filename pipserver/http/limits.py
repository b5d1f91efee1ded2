"""What no request may hold, whoever sends it."""

from collections.abc import Callable
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any

from flask import g, request
from werkzeug.exceptions import ClientDisconnected
from werkzeug.routing import IntegerConverter, Map

from pipserver.errors import Refusal, TooLarge, Unavailable
from pipserver.http.allow import View
from pipserver.http.context import real, settings

MB = 2**20
LARGEST_BODY = 2 * MB
_PIECE = 2**16
MOST_FIELDS = 10_000
LARGEST_INTEGER = 2**31 - 1  # what an INTEGER column holds on PostgreSQL


class StorableInteger(IntegerConverter):
    """`<int:…>` in a route matches only numbers that the database can look for."""

    regex = "[0-9]{1,10}"

    def __init__(self, map: Map, min: int | None = None, max: int = LARGEST_INTEGER) -> None:
        super().__init__(map, min=min, max=max)


def uploads(view: View) -> View:
    """Lets signed-in people send this view up to `max_upload_mb`."""
    vars(view)["uploads"] = True
    return view


def largest_body(view: Callable[..., Any]) -> int:
    return settings.max_upload_mb * MB if g.actor and hasattr(view, "uploads") else LARGEST_BODY


def check_address() -> None:
    if "\0" in request.path or b"%00" in request.query_string or b"\0" in request.query_string:
        raise Refusal("The address holds the character U+0000. Remove it.")


def receive_body(limit: int) -> None:
    """Takes in the whole body before the view runs, so that one that is too large or breaks off changes nothing."""
    asked = real(request)
    asked.max_content_length = asked.max_form_memory_size = limit + 1
    asked.max_form_parts = MOST_FIELDS
    stated = asked.content_length or 0
    if stated > limit:
        raise _too_large(limit)
    if asked.method == "GET":
        return
    g.body = body = SpooledTemporaryFile(LARGEST_BODY)  # noqa: SIM115 (`discard_body` closes it)
    size = 0
    try:
        while size <= limit and (piece := asked.stream.read(_PIECE)):
            size += body.write(piece)
    except OSError as fault:
        raise Unavailable("The server has no room to take this in just now.") from fault
    if size > limit:
        raise _too_large(limit)
    if size < stated:  # some servers pass a short body on as if it were whole
        raise ClientDisconnected
    body.seek(0)
    asked.stream, g.body_size = body, size


def check_fields() -> None:
    """Werkzeug counts the parts of a form that has files, but not the fields of one without."""
    if g.body_size > 2 * MOST_FIELDS and request.mimetype == "application/x-www-form-urlencoded":
        fields = 1 + sum(piece.count(b"&") for piece in iter(partial(g.body.read, _PIECE), b""))
        g.body.seek(0)
        if fields > MOST_FIELDS:
            raise TooLarge(f"This form has too many fields: the limit is {MOST_FIELDS:,}.")


def discard_body(_: BaseException | None) -> None:
    if body := g.pop("body", None):
        body.close()


def _too_large(limit: int) -> TooLarge:
    return TooLarge(f"This is too large to send: the limit here is {limit // MB:,} MB.")
