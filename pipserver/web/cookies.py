"""The browser's one secret, and the token that ties each form to it.

A visitor's secret is only random. Signing in replaces it with one that the database knows.
"""

import hmac
import secrets
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, after_this_request, current_app, g, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface

from pipserver.http.context import site_url

COOKIE = "pipserver"


def _name() -> str:
    # Browsers let no other host, and no plain HTTP page, set a cookie with this prefix.
    return f"__Host-{COOKIE}" if request.is_secure else COOKIE


def browser_secret() -> str:
    return g.get("browser_secret") or request.cookies.get(_name(), "")


def set_browser_secret(secret: str | None = None) -> None:
    g.browser_secret = secret = secret or secrets.token_urlsafe(32)

    @after_this_request
    def send(response: Response) -> Response:
        response.set_cookie(_name(), secret, httponly=True, secure=request.is_secure, samesite="Lax")
        return response


def signed(purpose: str, text: str) -> str:
    """A value that only this installation can work out."""
    return _signature(current_app.secret_key, f"{purpose} {text}")


def form_token(key: Any, secret: str) -> str:
    return _signature(key, f"form {secret}")


def _signature(key: Any, text: str) -> str:
    return hmac.new(key.encode(), text.encode(errors="replace"), "sha256").hexdigest()


def mark_of(name: str | None) -> str:
    """Stands for a person in a page, without naming them."""
    return signed("person", name)[:24] if name else ""


def present_mark() -> str:
    return mark_of(g.actor.name) if g.get("actor") else ""


def csrf_token(author: str | None = None) -> str:
    """It ends in the mark of the person for whom the form was drawn, which outlasts their login."""
    if not browser_secret():
        set_browser_secret()
    return f"{form_token(current_app.secret_key, browser_secret())}.{present_mark() if author is None else author}"


def sent_token() -> tuple[str, str]:
    """The token that came with this request, and the mark at its end."""
    token, _, author = (request.headers.get("X-CSRF-Token") or request.form.get("csrf_token", "")).partition(".")
    return token, author


def has_csrf_token() -> bool:
    token, author = sent_token()
    someone_elses = author and present_mark() and author != present_mark()
    return not someone_elses and hmac.compare_digest(f"{token}.".encode(), csrf_token("").encode())


def secret_of_form() -> str:
    """For a link, a token or codes that this form makes. Reloading the answer gives the same, so it makes no more.

    The form holds `parts.once()`, which differs each time that it is drawn. Only this login can work the secret out.
    """
    once = request.form.get("once") or secrets.token_urlsafe()
    fields = [(name, value) for name, value in request.form.items(multi=True) if "password" not in name]
    return signed("secret", ascii([browser_secret(), once, request.path, fields]))


def from_another_site() -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] not in (request.host, urlsplit(site_url()).netloc)


class Notices(SecureCookieSessionInterface):
    """Flask's signed cookie carries flashed notices, and what must outlast a visit to the sign-in provider."""

    def get_cookie_name(self, app: Flask) -> str:
        return f"{_name()}-notices"

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure

    def get_cookie_samesite(self, app: Flask) -> str:
        return "Lax"

    def open_session(self, app: Flask, request: Any) -> SecureCookieSession | None:
        # Most requests carry none, and setting up the signer costs as much as a query.
        if "-notices=" not in request.environ.get("HTTP_COOKIE", ""):
            return self.session_class()
        return super().open_session(app, request)
