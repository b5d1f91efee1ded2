"""HTTP for the client: the token, retries that change nothing twice, and refusals as exceptions."""

import time
import uuid
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import requests

from pipserver.errors import Conflict, Forbidden, Invalid, NotFound, Refusal, TooLarge, Unavailable

API = "/api/v1"
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60  # seconds

_PASSING = (429, 502, 503, 504)
_LOST = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
_REFUSALS = {401: Forbidden, 403: Forbidden, 404: NotFound, 409: Conflict, 413: TooLarge}


class Connection:
    def __init__(self, url: str, token: str, timeout: float, retries: int) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise Invalid({"url": "Give the server's address, such as https://pip.example.org."})
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Invalid({"token": "Give an API token, from your account page or `pipserver token create NAME`."})
        self.url, self.timeout, self.retries = url.rstrip("/").removesuffix(API), timeout, retries
        self.session = requests.Session()

        def with_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        self.session.auth = with_token  # as a plain header, it would give way to a login in ~/.netrc

    def send(self, method: str, path: str, key: str | None = None, **request: Any) -> requests.Response:
        """Every try of a writing call carries the same key, so the server acts once and repeats its reply."""
        headers = {} if method == "GET" else {"Idempotency-Key": key or str(uuid.uuid4())}
        address = f"{self.url}{API}/{path.removeprefix(API).lstrip('/')}"
        for tries in count():
            pause = FIRST_PAUSE * 2**tries
            try:
                # A redirect would turn a POST into a GET, whose success would be taken for the POST's.
                reply = self.session.request(
                    method, address, headers=headers, timeout=self.timeout, allow_redirects=False, **request
                )
            except requests.exceptions.SSLError as fault:
                raise Refusal(f"No secure connection to {self.url} could be made: {fault}") from fault
            except _LOST as fault:
                cause: Exception = fault
                problem = f"{self.url} does not answer ({type(fault).__name__})."
            else:
                if reply.status_code < 300:
                    return reply
                cause = _refusal(reply)
                if reply.status_code not in _PASSING:
                    raise cause
                problem, asked = str(cause), reply.headers.get("Retry-After", "")
                pause = int(asked) if asked.isdecimal() else pause
            if tries >= self.retries:
                break
            time.sleep(min(pause, LONGEST_PAUSE))
        if headers:
            problem += f" The change may have been stored. Its idempotency key was {headers['Idempotency-Key']}."
        raise Unavailable(problem) from cause


def json_of(reply: requests.Response) -> Any:
    """None for a reply that is meant to be empty."""
    try:
        return None if reply.status_code == 204 else reply.json()
    except ValueError:
        raise Refusal(f"{reply.url} did not answer in JSON. Is that a pipserver's address?") from None


def _refusal(reply: requests.Response) -> Refusal:
    if reply.is_redirect:
        return Refusal(f"The server points to {reply.headers['Location']}. Give the client the server's own address.")
    try:
        message, fields = (reply.json()[key] for key in ("message", "errors"))
    except (ValueError, KeyError, TypeError):  # a proxy's page, or another program's
        message, fields = f"{reply.url} answered {reply.status_code} {reply.reason}.", {}
    refusal = Invalid(fields) if fields else _REFUSALS.get(reply.status_code, Refusal)(message)
    refusal.status = reply.status_code
    return refusal
