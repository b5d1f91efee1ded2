"""What no request may hold, whoever sends it."""

import io
from collections.abc import Callable
from typing import Any

from flask import Request
from werkzeug.routing import IntegerConverter, Map

from pipserver.errors import Refusal, TooLarge
from pipserver.http.allow import View
from pipserver.http.context import settings

MB = 2**20
LARGEST_BODY = 2 * MB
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


def whole_body(request: Request) -> bytes:
    """The view can still read it in any way."""
    body = request.get_data()
    request.stream = io.BytesIO(body)
    return body


def check_size(request: Request, view: Callable[..., Any], *, signed_in: bool) -> None:
    limit = settings.max_upload_mb * MB if signed_in and hasattr(view, "uploads") else LARGEST_BODY
    request.max_content_length = request.max_form_memory_size = limit + 1
    request.max_form_parts = MOST_FIELDS
    size = request.content_length
    if not size and request.method != "GET":
        size = len(whole_body(request))  # Werkzeug would cut a chunked body short at the limit, and say nothing
    if (size or 0) > limit:
        raise TooLarge(f"This is too large to send: the limit here is {limit // MB:,} MB.")
