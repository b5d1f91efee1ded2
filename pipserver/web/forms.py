"""How a refused form comes back with its message and with everything that was typed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Response, after_this_request, g, request

from pipserver.errors import Refusal
from pipserver.http.faults import fault_of
from pipserver.http.limits import LARGEST_INTEGER


@contextmanager
def attempt() -> Iterator[None]:
    """A refusal ends the block, and the view goes on to show its page again. The macros in `ui.html` do the rest."""
    try:
        yield
    except Refusal as refusal:
        g.refusal = fault_of(refusal)
        after_this_request(_with_the_refusals_status)


def _with_the_refusals_status(response: Response) -> Response:
    if response.status_code == 200 and "refusal" in g:
        response.status_code = g.refusal.status
    return response


def whole_number(name: str, default: int = 1, *, least: int = 1) -> int:
    """A page number or an id from the query or the form. Anything that the database could not hold is the default."""
    text = request.values.get(name, "")
    return int(text) if re.fullmatch("[0-9]{1,10}", text) and least <= int(text) <= LARGEST_INTEGER else default


def local_url(target: str | None, default: str = "/") -> str:
    """`target` if it is a path on this server. Browsers read `\\` as `/` and skip tabs and line breaks."""
    return target if target and re.fullmatch(r"/(?!/)[^\\\x00-\x1f\x7f]*", target) else default


class Typed:
    """What the macros know of the form being drawn. On a page with several, only the one that was sent is refilled."""

    def enter(self, form: str) -> str:
        g.form = form
        return ""

    @property
    def refused(self) -> bool:
        return "refusal" in g and request.form.get("_form", "") in ("", g.get("form", ""))

    def id(self, name: str, form: str | None = None) -> str:
        return re.sub(r"\s", "_", f"{(g.get('form') if form is None else form) or 'field'}-{name}")

    def value(self, name: str, default: object = "") -> object:
        default = "" if default is None else default
        return request.values.get(name, default) if self.refused else default

    def chosen(self, name: str, value: object, default: bool) -> bool:
        return str(value) in request.values.getlist(name) if self.refused else default

    def error(self, name: str) -> str | None:
        return g.refusal.fields.get(name) if self.refused else None
