"""Long lists are shown a page at a time. `ui.pages(page, total)` draws the links to the other pages."""

from typing import Any, NamedTuple, Self, TypeVar

from pipserver.web.forms import whole_number

Items = TypeVar("Items", bound=Any)

ROWS = 50  # of a table
CARDS = 20  # items that take several lines each


class Page(NamedTuple):
    number: int  # from 1
    size: int
    parameter: str  # its name in the query

    @classmethod
    def requested(cls, size: int = ROWS, parameter: str = "page") -> Self:
        """The page that the address asks for. A second list on one screen needs a `parameter` of its own."""
        return cls(whole_number(parameter), size, parameter)

    @property
    def start(self) -> int:
        """How many items come before this page."""
        return (self.number - 1) * self.size

    @property
    def stop(self) -> int:
        return self.number * self.size

    def of(self, items: Items) -> Items:
        """This page's part of a list or an array."""
        return items[self.start : self.stop]
