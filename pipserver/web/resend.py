"""Holds on to a form that could not be taken (the login had ended, the database was away) and offers it again.

The form travels in the page itself, so the server keeps nothing, and this works with no database.
"""

from typing import Self

import msgspec
from flask import render_template, request

from pipserver.web.forms import local_url


class Kept(msgspec.Struct):
    action: str
    fields: list[tuple[str, str]]
    files: list[str]  # browsers never refill these, so they are asked for again

    @classmethod
    def from_request(cls) -> Self:
        fields = [(name, value) for name, value in request.form.items(multi=True) if name != "csrf_token"]
        files = [name for name, file in request.files.items() if file.filename]
        return cls(here(), fields, files)

    @classmethod
    def unpack(cls, packed: str) -> Self | None:
        try:
            kept = msgspec.json.decode(packed, type=cls)
        except (msgspec.DecodeError, RecursionError):
            return None
        return kept if local_url(kept.action, "") else None

    def pack(self) -> str:
        return msgspec.json.encode(self).decode()

    def offer(self, heading: str, why: str) -> str:
        return render_template("resend.html", kept=self, heading=heading, why=why)


def here() -> str:
    return local_url("/" + request.url.split("/", 3)[3])


def has_password() -> bool:
    """A password is never written into a page, so such a form is not kept."""
    return any("password" in name for name in request.form)
