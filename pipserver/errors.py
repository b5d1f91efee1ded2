"""The ways a request can be refused. Each message is written for the person who will read it."""

from collections.abc import Mapping


class Refusal(Exception):
    """Nothing was stored. Pages, the API and commands each show `str(refusal)` in their own way."""

    status = 400


class Invalid(Refusal):
    """Bad input, as a message for each field at fault."""

    status = 422

    def __init__(self, fields: Mapping[str, str]) -> None:
        super().__init__("\n".join(f"{field}: {message}" for field, message in fields.items()))
        self.fields = dict(fields)


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The request is well formed, but not possible as things stand."""

    status = 409


class TooLarge(Refusal):
    status = 413


class Unavailable(Refusal):
    """A passing fault: the same request may succeed later."""

    status = 503
