"""Whatever went wrong, in the one shape that error pages and the API both show."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from flask import request
from werkzeug.exceptions import ClientDisconnected, HTTPException

from pipserver.errors import Invalid, Refusal

MOST_ERRORS = 100

_PLAINLY = {
    404: "There is nothing at this address.",
    405: "This address does not take that kind of request.",
    413: "This is too large to send.",
    500: "Something went wrong on the server, and it has been logged.",
}


class Fault(NamedTuple):
    status: int
    message: str
    fields: Mapping[str, str]
    headers: dict[str, str]


def fault_of(error: Refusal | HTTPException) -> Fault:
    if isinstance(error, Invalid) and len(error.fields) > MOST_ERRORS:  # or a short request could get a huge answer
        first = dict(islice(error.fields.items(), MOST_ERRORS))
        error = Invalid(first | {"body": f"Only the first {MOST_ERRORS} errors are shown."})
    if isinstance(error, Refusal):
        fields = error.fields if isinstance(error, Invalid) else {}
        return Fault(error.status, str(error), fields, {"Retry-After": "2"} if error.status == 503 else {})
    if isinstance(error, ClientDisconnected):
        return Fault(400, "The request broke off before its end, so nothing was changed. Send it again.", {}, {})
    status = error.code or 500
    headers = {name: value for name, value in error.get_headers(request.environ) if name != "Content-Type"}
    return Fault(status, _PLAINLY.get(status) or str(error.description), {}, headers)
