"""Reads JSON without losing what was written, and refuses what could not be stored."""

import json
import re
from collections.abc import Mapping
from typing import Any, NoReturn, Self

from flask import Request
from marshmallow import Schema, ValidationError, fields, missing
from webargs.flaskparser import FlaskParser
from werkzeug.exceptions import UnsupportedMediaType

from pipserver.errors import Invalid, Refusal
from pipserver.http.limits import LARGEST_INTEGER

DEEPEST = 20
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Written(float):
    """A JSON number that remembers its text: as a float, 1e-400 is 0."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __int__(self) -> int:
        if not self.is_integer():
            raise ValueError("An integer field must not round.")
        return super().__int__()


class NumberText(fields.Field[str]):
    """A number or a text, loaded as the text that was sent, for the parsers in `notation`."""

    def __init__(self, *, metadata: Mapping[str, Any] | None = None, **options: Any) -> None:
        super().__init__(metadata={"anyOf": [{"type": "number"}, {"type": "string"}], **(metadata or {})}, **options)

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> str:
        if isinstance(value, Written):
            return value.text
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValidationError("Give a number, or a text such as “4:1”.")
        return str(value)


class Parser(FlaskParser):
    def load_json(self, req: Request, schema: Schema) -> Any:
        body = req.get_data()
        if not body:
            return missing
        if not req.is_json:
            raise UnsupportedMediaType("Send JSON, with the header Content-Type: application/json.")
        try:
            document = json.loads(body, parse_float=Written, parse_constant=Written, object_pairs_hook=_object)
        except RecursionError:
            raise _too_deep() from None
        except ValueError as fault:
            raise Refusal(f"The body is not valid JSON: {fault}") from None
        for path, value in _leaves(document, str):
            if found := _UNSTORABLE.search(value):
                raise Invalid({_dotted(path): f"Remove the character U+{ord(found[0]):04X}."})
        return document

    def parse(self, *args: Any, **options: Any) -> Any:
        loaded = super().parse(*args, **options)
        for path, value in _leaves(loaded, int):
            if abs(value) > LARGEST_INTEGER:
                raise Invalid({_dotted(path): f"The limit is {LARGEST_INTEGER:,}."})
        return loaded

    def handle_error(self, error: ValidationError, *_: Any, **__: Any) -> NoReturn:
        # A path runs from the location (json, query) to the message's place in its list.
        raise Invalid({_dotted(path[1:-1]): message for path, message in _leaves(error.messages, str)})


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    if _UNSTORABLE.search("".join(found)):
        raise ValueError("a key holds U+0000 or half a surrogate pair")
    return found


def _leaves(document: Any, kind: type) -> list[tuple[tuple[Any, ...], Any]]:
    """The values of one kind, each with its path."""
    found: list[tuple[tuple[Any, ...], Any]] = [((), document)]
    for path, value in found:  # it grows as it is walked
        if isinstance(value, (dict, list)) and value:
            if len(path) >= DEEPEST:
                raise _too_deep()
            found += [
                ((*path, key), item) for key, item in (value.items() if isinstance(value, dict) else enumerate(value))
            ]
    return [leaf for leaf in found if isinstance(leaf[1], kind)]


def _dotted(path: tuple[Any, ...]) -> str:
    return ".".join(str(part) for part in path if part != "_schema") or "body"


def _too_deep() -> Refusal:
    return Refusal(f"The body is nested more than {DEEPEST} deep.")
