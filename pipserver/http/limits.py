"""What no request may hold, whoever sends it."""

from collections.abc import Callable
from tempfile import SpooledTemporaryFile
from typing import Any

from flask import Request, g
from werkzeug.exceptions import ClientDisconnected
from werkzeug.routing import IntegerConverter, Map

from pipserver.errors import Refusal, TooLarge, Unavailable
from pipserver.http.allow import View
from pipserver.http.context import settings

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


def check_address(request: Request) -> None:
    if "\0" in request.path or b"%00" in request.query_string or b"\0" in request.query_string:
        raise Refusal("The address holds the character U+0000. Remove it.")


def receive_body(request: Request, view: Callable[..., Any], *, signed_in: bool) -> None:
    """Takes in the whole body before the view runs, so that one that is too large or breaks off changes nothing."""
    limit = settings.max_upload_mb * MB if signed_in and hasattr(view, "uploads") else LARGEST_BODY
    request.max_content_length = request.max_form_memory_size = limit + 1
    request.max_form_parts = MOST_FIELDS
    stated = request.content_length or 0
    if stated > limit:
        raise _too_large(limit)
    if request.method == "GET":
        return
    g.body = body = SpooledTemporaryFile(LARGEST_BODY)  # noqa: SIM115 (`discard_body` closes it)
    try:
        while body.tell() <= limit and (piece := request.stream.read(_PIECE)):
            body.write(piece)
    except OSError as fault:
        raise Unavailable("The server has no room to take this in just now.") from fault
    if body.tell() > limit:
        raise _too_large(limit)
    if body.tell() < stated:  # some servers pass a short body on as if it were whole
        raise ClientDisconnected
    g.body_size = body.tell()
    body.seek(0)
    request.stream = body


def discard_body(_: BaseException | None) -> None:
    if body := g.pop("body", None):
        body.close()


def _too_large(limit: int) -> TooLarge:
    return TooLarge(f"This is too large to send: the limit here is {limit // MB:,} MB.")
