"""A skipped item goes to the back of the analyst's queue, for a day at most."""

from sqlalchemy import Connection, bindparam, delete, select

from pipserver.accounts.actors import Actor
from pipserver.db.raw import RawStatement
from pipserver.db.stamps import now
from pipserver.db.tables.queue import skips
from pipserver.db.upserting import upsert
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import load_as_member

MOST_SKIPPED = 500

_LATELY = RawStatement(
    select(skips.c.scenario_id, skips.c.datum, skips.c.time)
    .where(skips.c.name == bindparam("name"), skips.c.time > bindparam("since"))
    .order_by(skips.c.time.desc())
    .limit(MOST_SKIPPED)
)
_FORGET = RawStatement(
    delete(skips).where(
        skips.c.name == bindparam("name"),
        skips.c.scenario_id == bindparam("scenario"),
        skips.c.datum == bindparam("datum"),
    )
)


def skip(tx: Connection, actor: Actor, scenario_id: int, datum: int) -> None:
    read_datum(tx, load_as_member(tx, actor, scenario_id), datum)
    tx.execute(delete(skips).where(skips.c.name == actor.name, skips.c.time <= now(days=-1)))
    upsert(tx, skips, [{"name": actor.name, "scenario_id": scenario_id, "datum": datum, "time": now()}])


def unskip(tx: Connection, name: str, scenario_id: int, datum: int) -> None:
    """The item has been dealt with."""
    _FORGET.rows(tx, {"name": name, "scenario": scenario_id, "datum": datum})


def skipped(conn: Connection, name: str) -> dict[tuple[int, int], str]:
    """When each scenario's datum was skipped, the oldest first."""
    rows = _LATELY.rows(conn, {"name": name, "since": now(days=-1)})
    return {(scenario_id, datum): time for scenario_id, datum, time in reversed(rows)}
