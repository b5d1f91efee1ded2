"""Long lists come a page at a time, all in one shape."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlencode

from flask import request
from marshmallow import Schema, fields, validate

from pipserver.api.describing import required

Items = TypeVar("Items", bound=Any)


class Paging(Schema):
    """Subclass it to add filters."""

    limit = fields.Integer(load_default=100, validate=validate.Range(1, 1000))
    offset = fields.Integer(load_default=0, validate=validate.Range(0))


@cache
def page_of(item: type[Schema]) -> type[Schema]:
    return Schema.from_dict(
        {
            "items": fields.List(fields.Nested(item), required=True),
            "total": fields.Integer(required=True),
            "next": required(fields.String, "The next page's path.", allow_none=True),
        },
        name=f"{item.__name__.removesuffix('Schema')}Page",
    )


def on_page(items: Items, paging: Mapping[str, Any]) -> Items:
    """This page's part of a list or an array."""
    return items[paging["offset"] : paging["offset"] + paging["limit"]]


def paged(items: Iterable[Any], total: int, paging: Mapping[str, Any]) -> dict[str, Any]:
    """`items` are this page's alone."""
    offset = paging["offset"] + paging["limit"]
    query = urlencode({**request.args.to_dict(flat=False), "offset": offset}, doseq=True)
    return {"items": list(items), "total": total, "next": f"{request.path}?{query}" if offset < total else None}
