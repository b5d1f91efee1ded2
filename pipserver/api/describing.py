"""Fields of a reply, each with its description for the API's documentation."""

from collections.abc import Callable
from typing import Any, TypeVar

Field = TypeVar("Field")


def told(kind: Callable[..., Field], description: str, *inner: Any, **options: Any) -> Field:
    """A field that every reply has."""
    return kind(*inner, required=True, metadata={"description": description}, **options)
