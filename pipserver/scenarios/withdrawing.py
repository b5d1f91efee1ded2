"""Taking back all that one import brought to a scenario."""

import json
from typing import Any

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.tables.ledger import data, entries, estimates
from pipserver.errors import NotFound
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import bounds, read_estimates, visible
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup, estimate_key, ranges
from pipserver.ledger.withdrawals import not_withdrawn, shows_a_sitting
from pipserver.notation.names import clean_reason


def withdraw_import(tx: Connection, actor: Actor, scenario_id: int, batch: int, reason: str) -> Scenario:
    """Its estimates stop counting. So do its data, unless somebody else has spoken of them since."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup, reason = scenario.setup, clean_reason(reason)
    if not 1 <= batch <= setup.imports:
        raise NotFound("This scenario has no such import.")
    if batch in setup.withdrawn_imports:
        return scenario
    withdrawn = setup.withdrawn_imports | {batch: reason}
    orphans = set(range(setup.size))
    for table, stands in ((data, data.c.batch.not_in(withdrawn)), (estimates, shows_a_sitting(withdrawn))):
        standing = select(table.c.datum).distinct().where(visible(table), stands)
        orphans.difference_update(tx.scalars(standing, bounds(scenario)))
    setup = setup.but(
        withdrawn_imports=withdrawn,
        withdrawn_at=setup.withdrawn_at | {batch: (scenario.head, setup.imports)},
        withdrawn_data=ranges(sorted(orphans)),
    )
    setup = _without_spent_rulings(tx, scenario._replace(setup=setup))
    seq, _, details = import_entry(tx, scenario_id, batch)
    summary = f"Withdrew the import of {json.loads(details)['source']} at entry {seq}."
    return record(tx, scenario, Act(actor, Event.WITHDRAWN, summary, reason), setup, touches="all")


def _without_spent_rulings(conn: Connection, scenario: Scenario) -> Setup:
    """The next estimate takes a withdrawn one's number, and must not take its exclusion or confirmation too."""
    setup = scenario.setup
    ruled = {int(key.partition("/")[0]) for key in (*setup.excluded_estimates, *setup.confirmed_estimates)}
    rows = not_withdrawn(setup, read_estimates(conn, scenario, ruled))
    standing = {estimate_key(row.datum, row.analyst, row.repeat) for row in rows if row.analyst}
    return setup.but(
        excluded_estimates={key: why for key, why in setup.excluded_estimates.items() if key in standing},
        confirmed_estimates={key: why for key, why in setup.confirmed_estimates.items() if key in standing},
    )


def import_entry(conn: Connection, scenario_id: int, batch: int) -> Any:
    """The number, sentence and details of the entry for a scenario's nth import."""
    query = select(*entries.c["seq", "summary", "details"]).order_by(entries.c.seq).offset(batch - 1).limit(1)
    return conn.execute(
        query.where(entries.c.scenario_id == scenario_id, entries.c.event == Event.IMPORTED.value)
    ).one()
