"""Reads JSON without losing what was written, and refuses what could not be stored."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import islice
from typing import Any, NoReturn, Self

from flask import Request
from marshmallow import Schema, ValidationError, fields, missing, validate
from webargs.flaskparser import FlaskParser
from werkzeug.exceptions import UnsupportedMediaType

from pipserver.errors import Invalid, Refusal
from pipserver.http.faults import MOST_ERRORS
from pipserver.http.limits import LARGEST_INTEGER

DEEPEST = 20
Place = tuple[Any, ...]  # the keys and indexes that lead to a value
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
        _check_fields(schema, document, ())
        return document

    def parse(self, *args: Any, **options: Any) -> Any:
        loaded = super().parse(*args, **options)
        for path, value in _leaves(loaded, int):
            if abs(value) > LARGEST_INTEGER:
                raise Invalid({_dotted(path): f"The limit is {LARGEST_INTEGER:,}."})
        return loaded

    def handle_error(self, error: ValidationError, *_: Any, **__: Any) -> NoReturn:
        # A path runs from the location (json, query) to the message's place in its list.
        raise _invalid((path[1:-1], message) for path, message in _leaves(error.messages, str))


def _check_collections(field: fields.Field[Any], value: Any, path: Place) -> None:
    """Refuses a list that is too long, or long and full of errors, before marshmallow describes every item."""
    if isinstance(field, fields.Nested):
        _check_fields(field.schema, value, path)
    elif isinstance(field, fields.List) and isinstance(value, list):
        _check_length(field, value, path)
        _check_items(field.inner, enumerate(value), len(value), path)
    elif isinstance(field, fields.Dict) and isinstance(value, dict) and field.value_field:
        _check_length(field, value, path)
        _check_items(field.value_field, value.items(), len(value), path)


def _check_fields(schema: Schema, value: Any, path: Place) -> None:
    if isinstance(value, dict):
        for name, field in schema.load_fields.items():
            key = field.data_key or name
            if isinstance(value.get(key), (list, dict)):
                _check_collections(field, value[key], (*path, key))


def _check_length(field: fields.Field[Any], value: Sized, path: Place) -> None:
    for rule in field.validators:
        if isinstance(rule, validate.Length) and rule.max is not None and len(value) > rule.max:
            raise Invalid({_dotted(path): f"The limit is {rule.max:,} items, and this has {len(value):,}."})


def _check_items(field: fields.Field[Any], items: Iterable[tuple[Any, Any]], count: int, path: Place) -> None:
    errors: list[tuple[Place, str]] = []
    for key, item in items:
        _check_collections(field, item, (*path, key))
        if count > MOST_ERRORS:
            try:
                field.deserialize(item)
            except ValidationError as error:
                errors += [((*path, key, *inner[:-1]), message) for inner, message in _leaves(error.messages, str)]
        if len(errors) > MOST_ERRORS:
            raise _invalid(errors)


def _invalid(errors: Iterable[tuple[Place, str]]) -> Invalid:
    """With one error more than is shown, so that the answer can say that there are others."""
    return Invalid({_dotted(path): message for path, message in islice(errors, MOST_ERRORS + 1)})


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    if _UNSTORABLE.search("".join(found)):
        raise ValueError("a key holds U+0000 or half a surrogate pair")
    return found


def _leaves(document: Any, kind: type, path: Place = ()) -> Iterator[tuple[Place, Any]]:
    """The values of one kind in nested lists and objects, each with its path."""
    if not document or not isinstance(document, (dict, list)):
        return
    if len(path) >= DEEPEST:
        raise _too_deep()
    for key, item in document.items() if isinstance(document, dict) else enumerate(document):
        if isinstance(item, kind):
            yield (*path, key), item
        elif isinstance(item, (dict, list)):
            yield from _leaves(item, kind, (*path, key))


def _dotted(path: Place) -> str:
    return ".".join(str(part) for part in path if part != "_schema") or "body"


def _too_deep() -> Refusal:
    return Refusal(f"The body is nested more than {DEEPEST} deep.")
