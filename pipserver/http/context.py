"""The current request's person, database and settings."""

from typing import Any, TypeVar, cast

from flask import current_app, g, request
from werkzeug.local import LocalProxy

from pipserver.accounts.actors import Actor
from pipserver.config import Settings
from pipserver.db.database import Database

T = TypeVar("T")

actor = cast(Actor, LocalProxy(lambda: g.get("actor")))  # false when nobody is signed in
db = cast(Database, LocalProxy(lambda: current_app.extensions["db"]))
settings = cast(Settings, LocalProxy(lambda: current_app.extensions["settings"]))


def real(proxy: T) -> T:
    """The object behind one of these names, for a thread or a stream that outlives the request."""
    return cast(Any, proxy)._get_current_object()


def site_url() -> str:
    return settings.address if settings.public_url else request.host_url.rstrip("/")


def visitor() -> str:
    """The network address that the request came from."""
    return request.remote_addr or "an unknown address"
