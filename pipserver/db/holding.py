"""Lets the caller of a slow use case add to its last transaction, as the API does with its reply.

Such a use case takes `hold`, and wraps that transaction in it, with any lock that must outlast it:

    with hold(db.write()) as tx:
"""

from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Hold(Protocol):
    def __call__(self, manager: AbstractContextManager[T], /) -> AbstractContextManager[T]: ...


def no_longer(manager: AbstractContextManager[T]) -> AbstractContextManager[T]:
    """It ends with its own block."""
    return manager
