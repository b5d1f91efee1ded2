"""Which hosts and proxies to believe, and the headers that protect every answer."""

import ipaddress
import socket
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Response, request

from pipserver.config import Settings
from pipserver.errors import Refusal

# Where the server can tell, the WSGI environment holds here a function that gives an event: the sender has hung up.
WATCH_SENDER = "pipserver.watch_sender"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def protect(response: Response) -> Response:
    """A view that sets one of these headers itself keeps its own, but only static files may enter a shared cache."""
    if request.endpoint != "static" and "private" not in response.headers.get("Cache-Control", "private"):
        del response.headers["Cache-Control"]  # as `send_file` sets it
    present = {name for name, _ in response.headers}
    response.headers.extend([header for header in _HEADERS.items() if header[0] not in present])
    if request.is_secure:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    return response


def host_check(settings: Settings) -> Callable[[str], None]:
    """Refuses names that are not ours, which stops DNS rebinding and forged links. A bare address is always ours."""
    names = {"localhost", socket.gethostname(), settings.host, urlsplit(settings.address).hostname or ""}
    names = {name.lower() for name in (*names, *settings.allowed_hosts)}

    @lru_cache(maxsize=64)
    def check(host: str) -> None:
        name = _without_port(host).lower()
        if name not in names and _address(name) is None:
            raise Refusal("This server does not answer to that host name. Add it to the setting allowed_hosts.")

    return check


def behind_proxies(application: WSGIApplication, settings: Settings) -> WSGIApplication:
    """Takes the visitor's address and scheme from forwarded headers, as far back as trusted proxies wrote them."""
    proxies = [ipaddress.ip_network(proxy) for proxy in settings.trusted_proxies]
    always_secure = settings.address.startswith("https:")

    def trusted(text: str) -> bool:
        address = _address(text)
        return address is not None and any(address in proxy for proxy in proxies)

    def forwarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if trusted(environ.get("REMOTE_ADDR", "")):
            if environ.get("HTTP_X_FORWARDED_PROTO", "").rpartition(",")[2].strip() == "https":
                environ["wsgi.url_scheme"] = "https"
            hops = environ.get("HTTP_X_FORWARDED_FOR", "").split(",")
            while hops and trusted(environ["REMOTE_ADDR"]) and (hop := _address(_without_port(hops.pop().strip()))):
                environ["REMOTE_ADDR"] = str(hop)
        if always_secure:
            environ["wsgi.url_scheme"] = "https"
        return application(environ, start_response)

    return forwarded if proxies or always_secure else application


def _without_port(text: str) -> str:
    """Takes `name:80`, `192.0.2.1:80` and `[::1]:80`. A bare IPv6 address has several colons, and no port."""
    if text.startswith("["):
        return text[1:].partition("]")[0]
    return text.partition(":")[0] if text.count(":") == 1 else text


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
