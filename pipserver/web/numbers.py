"""Numbers typed into a form."""

from collections.abc import Callable

from flask import request

from pipserver.errors import Invalid


def parsed(name: str, parse: Callable[[str], float]) -> float:
    try:
        return parse(request.values.get(name, ""))
    except ValueError as fault:
        raise Invalid({name: str(fault)}) from None
