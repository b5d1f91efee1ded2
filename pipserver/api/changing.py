"""Making a change that can move the posteriors, or on a dry run only showing its effect."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection

from pipserver.api import actor, db, transaction
from pipserver.api.effects import effect
from pipserver.challenge.previews import after_its_refit
from pipserver.http.heavy_views import heavy, large_installation
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.recording import Overtaken, commit_all, is_overtaken
from pipserver.ledger.scenario import load, load_as_supervisor

Plan = Callable[[Connection], Prepared]

# Marks a view that may fit the related scenarios again, as every preview does.
may_refit = heavy("Working out the figures", when=large_installation)


def change(query: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """The reply of a route that takes `dry_run`."""
    if not query["dry_run"]:
        stored = store(plan)
        return effect(stored.before, stored.after)
    with db.read() as conn:
        prepared = plan(conn)
        return effect(prepared.before, after_its_refit(conn, prepared)) | {"entry": None}


def store(plan: Plan) -> Prepared:
    """Prepares the change without the lock, and stores it in this call's transaction."""
    for _ in range(2):  # a slow change may well be overtaken once, and preparing it under the lock is the last resort
        with db.read() as conn:
            prepared = plan(conn)
        with db.read() as conn:
            if not is_overtaken(conn, prepared, load(conn, prepared.before.id)):
                break
    tx = transaction()
    try:
        return commit_all(tx, [prepared])[0]
    except Overtaken:
        load_as_supervisor(tx, actor, prepared.before.id, lock=True)
        return commit_all(tx, [plan(tx)])[0]
