"""The JSON API under /api/v1. Each module with a `blueprint` serves one task, and is found by `middleware.install`."""

from pipserver.api.arguments import NumberText
from pipserver.api.blueprints import Blueprint
from pipserver.api.paging import Paging, on_page, page_of, paged
from pipserver.api.writing import transaction, until_reply
from pipserver.http import actor, allow, db, heavy, progress, real, settings, uploads

__all__ = [
    "Blueprint",
    "NumberText",
    "Paging",
    "actor",
    "allow",
    "db",
    "heavy",
    "on_page",
    "page_of",
    "paged",
    "progress",
    "real",
    "settings",
    "transaction",
    "until_reply",
    "uploads",
]
