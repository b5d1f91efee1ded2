"""Collects what is wrong with several fields, so that one attempt shows all that needs mending."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pipserver.errors import Invalid


class Faults(dict[str, str]):
    @contextmanager
    def of(self, field: str) -> Iterator[None]:
        """For a parser from `notation`, which does not know the field's name."""
        try:
            yield
        except ValueError as fault:
            self[field] = str(fault)

    @contextmanager
    def under(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except Invalid as invalid:
            self.update({prefix + field: message for field, message in invalid.fields.items()})

    def refuse(self) -> None:
        if self:
            raise Invalid(self)


@contextmanager
def fields_renamed(names: Mapping[str, str]) -> Iterator[None]:
    """For a caller whose fields have other names than the use case gives them."""
    try:
        yield
    except Invalid as invalid:
        raise Invalid({names.get(field, field): message for field, message in invalid.fields.items()}) from None
