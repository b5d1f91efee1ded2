"""Fields, each with its description for the API's documentation."""

from collections.abc import Callable
from typing import Any, TypeVar

from marshmallow import fields

Field = TypeVar("Field")


def optional(kind: Callable[..., Field], description: str, *inner: Any, **options: Any) -> Field:
    return kind(*inner, metadata={"description": description}, **options)


def required(kind: Callable[..., Field], description: str, *inner: Any, **options: Any) -> Field:
    """A field that is always there."""
    return optional(kind, description, *inner, required=True, **options)


def by_hypothesis(description: str) -> fields.Dict:
    return required(fields.Dict, description, fields.String(), fields.Float())
