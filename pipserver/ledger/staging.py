"""Writing an import's rows ahead of its last commit, in transactions short enough for analysts to save between."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, repeat
from operator import add
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, select, tuple_, update

from pipserver.db import bulk
from pipserver.db.database import Database
from pipserver.db.tables.files import files
from pipserver.db.tables.ledger import data, entries, estimates, members, scenarios, terms
from pipserver.ledger.fits import Fit, keep
from pipserver.ledger.indicators import Catalogue, keep_catalogues
from pipserver.ledger.posting import Rows, running_columns, setup_columns
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.recording import commit_all, entered_rows, name_must_be_free, posted_rows
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import read_setup

_TURN = 10_000  # small rows in one transaction: about a twentieth of a second
_WEIGHT = {terms: 20, entries: 5, scenarios: 10, files: 300}


@contextmanager
def write_turn(db: Database) -> Iterator[Connection]:
    """One transaction of a long job, which lets others write before its next."""
    with db.write() as tx:
        yield tx
    time.sleep(0.003)  # long enough for a waiting writer to notice


def chunks(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def stage(db: Database, each: Sequence[Prepared], progress: Callable[[int, int], None]) -> list[Prepared]:
    """Writes ahead all that can be: a new scenario whole, and an existing one's data and estimates.

    Returns the same, with ids, for `commit_staged`. The caller holds the lock that imports hold.
    """
    new_ids = iter(stage_scenarios(db, [one.after for one in each if not one.before.id]))
    for chunk in chunks([one.before.id for one in each if one.before.id], _TURN // _WEIGHT[scenarios]):
        with write_turn(db) as tx:  # marked, so that a crash can be cleared up
            tx.execute(update(scenarios).where(scenarios.c.id.in_(chunk)).values(staging=True))
    staged, rows = [], []
    for one in each:
        if one.before.id:
            staged.append(one._replace(staged=True))
            rows += [(one.before.id, own) for own in entered_rows(one)]
        else:
            staged.append(Prepared.nothing(one.after._replace(id=next(new_ids))))
            rows += [(staged[-1].after.id, own) for own in (*entered_rows(one), *posted_rows(one))]
    stage_rows(db, rows, progress)
    stage_fits(db, (change.fit for one in each for change in one.changes if change.fit))
    stage_catalogues(db, (change.catalogue for one in each for change in one.changes))
    return staged


def commit_staged(tx: Connection, staged: Sequence[Prepared]) -> list[Scenario]:
    """Commits what is left, and makes all that was staged visible."""
    stored = commit_all(tx, staged)
    with name_must_be_free():
        tx.execute(update(scenarios).where(scenarios.c.staging).values(visible=True, staging=False))
    return [one.after for one in stored]


def stage_scenarios(db: Database, new: Sequence[Scenario]) -> list[int]:
    """Stores them unseen, and returns their ids."""
    unseen = select(scenarios.c.id).where(scenarios.c.staging, ~scenarios.c.visible).order_by(scenarios.c.id)
    for chunk in chunks(new, _TURN // _WEIGHT[scenarios]):
        rows = [running_columns(s) | setup_columns(s.setup) | {"visible": False, "staging": True} for s in chunk]
        with write_turn(db) as tx:
            tx.execute(insert(scenarios), rows)
    with db.read() as conn:
        return list(conn.scalars(unseen))


def stage_rows(db: Database, owned: Sequence[tuple[int, Rows]], progress: Callable[[int, int], None]) -> None:
    """Each of `owned` is a scenario's id and some of its rows."""
    by_table: dict[tuple[Table, Sequence[str]], list[Iterator[tuple[Any, ...]]]] = defaultdict(list)
    for scenario_id, rows in owned:
        by_table[rows.table, rows.fields].append(map(add, rows.rows, repeat((scenario_id,))))
    done, total = 0, sum(len(rows.rows) for _, rows in owned)
    for (table, fields), each in by_table.items():
        stream = chain.from_iterable(each)
        while chunk := list(islice(stream, _TURN // _WEIGHT.get(table, 1))):
            with write_turn(db) as tx:
                bulk.insert(tx, table, (*fields, "scenario_id"), chunk)
            done += len(chunk)
            progress(done, total)


def stage_fits(db: Database, fits: Iterable[Fit]) -> None:
    """They need no clearing up: nothing reaches a fit until an entry cites it."""
    for chunk in chunks(list({fit.digest: fit for fit in fits}.values()), 200):
        with write_turn(db) as tx:
            keep(tx, *chunk)


def stage_catalogues(db: Database, catalogues: Iterable[Catalogue | None]) -> None:
    """Like fits, they need no clearing up."""
    for chunk in chunks(list(set(filter(None, catalogues))), 200):
        with write_turn(db) as tx:
            keep_catalogues(tx, chunk)


def discard_staged(db: Database) -> None:
    """Clears away what an unfinished import left. The caller holds the lock that imports hold."""
    with db.read() as conn:
        marked = bulk.fetch(conn, select(*scenarios.c["id", "visible", "setup"]).where(scenarios.c.staging))
    if not marked:
        return
    unseen = select(scenarios.c.id).where(scenarios.c.staging, ~scenarios.c.visible)
    for table in (data, estimates, entries, terms, members, files):
        _delete(db, table, table.c.scenario_id.in_(unseen))
    _delete(db, scenarios, scenarios.c.id.in_(unseen))
    for scenario_id, visible, setup in marked:
        for table in (data, estimates) if visible else ():
            _delete(db, table, (table.c.scenario_id == scenario_id) & (table.c.batch > read_setup(setup).imports))
    with db.write() as tx:
        tx.execute(update(scenarios).where(scenarios.c.staging).values(staging=False))


def _delete(db: Database, table: Table, condition: Any) -> None:
    size = _TURN // _WEIGHT.get(table, 1)
    some = delete(table).where(tuple_(*table.primary_key).in_(select(*table.primary_key).where(condition).limit(size)))
    deleted = size
    while deleted == size:
        with write_turn(db) as tx:
            deleted = tx.execute(some).rowcount
