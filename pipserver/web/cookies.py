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


def form_token(key: Any, secret: str) -> str:
    return hmac.new(key.encode(), b"form " + secret.encode(), "sha256").hexdigest()


def csrf_token() -> str:
    if not browser_secret():
        set_browser_secret()
    return form_token(current_app.secret_key, browser_secret())


def has_csrf_token() -> bool:
    sent = request.headers.get("X-CSRF-Token") or request.form.get("csrf_token", "")
    return hmac.compare_digest(sent.encode(), csrf_token().encode())


def from_another_site() -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] not in (request.host, urlsplit(site_url()).netloc)


class Notices(SecureCookieSessionInterface):
    """Flask's signed cookie carries flashed notices and nothing else."""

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
