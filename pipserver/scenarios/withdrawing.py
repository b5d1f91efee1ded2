"""Taking back all that one import brought to a scenario."""

import json
from typing import Any

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.tables.ledger import data, entries, estimates
from pipserver.errors import NotFound
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import bounds, visible
from pipserver.ledger.scenario import Scenario, supervised
from pipserver.ledger.setup import ranges
from pipserver.notation.names import clean_reason
from pipserver.trail.events import Event


def withdraw_import(tx: Connection, actor: Actor, scenario_id: int, batch: int, reason: str) -> Scenario:
    """Its estimates stop counting. So do its data, unless somebody else has spoken of them since."""
    scenario = supervised(tx, actor, scenario_id, lock=True)
    setup, reason = scenario.setup, clean_reason(reason)
    if not 1 <= batch <= setup.imports:
        raise NotFound("This scenario has no such import.")
    if batch in setup.withdrawn_imports:
        return scenario
    withdrawn = setup.withdrawn_imports | {batch: reason}
    orphans = set(range(setup.size))
    for table in (data, estimates):
        standing = select(table.c.datum).distinct().where(visible(table), table.c.batch.not_in(withdrawn))
        orphans.difference_update(tx.scalars(standing, bounds(scenario)))
    setup = setup.but(withdrawn_imports=withdrawn, withdrawn_data=ranges(sorted(orphans)))
    seq, _, details = import_entry(tx, scenario_id, batch)
    summary = f"Withdrew the import of {json.loads(details)['source']} at entry {seq}."
    return record(tx, scenario, Act(actor, Event.WITHDRAWN, summary, reason), setup, touches="all")


def import_entry(conn: Connection, scenario_id: int, batch: int) -> Any:
    """The number, sentence and details of the entry for a scenario's nth import."""
    query = select(*entries.c["seq", "summary", "details"]).order_by(entries.c.seq).offset(batch - 1).limit(1)
    return conn.execute(
        query.where(entries.c.scenario_id == scenario_id, entries.c.event == Event.IMPORTED.value)
    ).one()
