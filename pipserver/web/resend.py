"""Holds on to a form that could not be taken (the login had ended, the database was away) and offers it again.

The form travels in the page itself, so the server keeps nothing, and this works with no database. It is offered only to
the person who filled it in. On its way through the sign-in page it is encrypted, since a colleague may sit down there.
"""

from base64 import urlsafe_b64encode
from contextlib import suppress
from typing import Self

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from flask import g, render_template, request

from pipserver.accounts.credentials import owner_of
from pipserver.errors import Unavailable
from pipserver.http import db
from pipserver.web import cookies
from pipserver.web.forms import local_url

_KEPT_SECONDS = 7 * 24 * 3600


class Kept(msgspec.Struct):
    action: str
    fields: list[tuple[str, str]]
    files: list[str]  # browsers never refill these, so they are asked for again
    author: str  # their mark; empty if the form was drawn for a visitor
    just_sent: bool = True  # by this browser, which therefore holds it anyway

    @classmethod
    def from_request(cls) -> Self:
        fields = [(name, value) for name, value in request.form.items(multi=True) if name != "csrf_token"]
        files = [name for name, file in request.files.items() if file.filename]
        return cls(here(), fields, files, _author())

    @classmethod
    def unpack(cls, packed: str) -> Self | None:
        try:
            return msgspec.json.decode(_cipher().decrypt(packed.encode(errors="replace"), _KEPT_SECONDS), type=cls)
        except InvalidToken:
            return None

    def pack(self) -> str:
        return _cipher().encrypt(msgspec.json.encode(msgspec.structs.replace(self, just_sent=False))).decode()

    def offer(self, heading: str, why: str) -> str:
        may_have_it = self.author in ("", cookies.present_mark()) if g.get("actor") else self.just_sent
        if not may_have_it:
            return render_template("sign_in.html", kept=self.pack(), someone_elses=bool(g.get("actor")))
        token = cookies.csrf_token(self.author)
        return render_template("resend.html", kept=self, token=token, heading=heading, why=why)


def here() -> str:
    return local_url("/" + request.url.split("/", 3)[3])


def has_password() -> bool:
    """A password is never written into a page, so such a form is not kept."""
    return any("password" in name for name in request.form)


def _author() -> str:
    """The mark in the form's token, or else that of the person whose login this browser held."""
    if mark := cookies.sent_token()[1]:
        return mark
    with suppress(Unavailable), db.read() as conn:
        return cookies.mark_of(owner_of(conn, cookies.browser_secret()))
    return ""


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(bytes.fromhex(cookies.signed("key", "for kept forms"))))
