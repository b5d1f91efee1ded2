"""Judging a datum given others: P(datum | the others, hypothesis). Its ratio then multiplies with theirs exactly."""

from collections.abc import Callable, Collection
from functools import cache

from sqlalchemy import Connection, func, select

from pipserver.accounts.actors import Actor
from pipserver.db.tables.ledger import entries
from pipserver.ledger.events import Event
from pipserver.ledger.history import outline_at
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import DatumRow, read_data, read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.lists import quoted_list
from pipserver.notation.names import clean_text
from pipserver.scenarios.relating import check_given, check_relations, with_given


def set_given(
    tx: Connection, actor: Actor, scenario_id: int, datum: int, given: Collection[int], reason: str = ""
) -> Scenario:
    """Has the datum judged given these others, or with none, by itself.

    Naming the same ones again confirms them, which takes the datum off the list of `doubts_about_given`.
    """
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup, given = scenario.setup, sorted(set(given))
    check_given(datum, given, "given")

    def name_of(number: int) -> str:
        return read_datum(tx, scenario, number).name

    name, how = name_of(datum), f"given {quoted_list(map(name_of, given))}" if given else "without other data"
    changed = with_given(tx, scenario, setup, {datum: given})
    check_relations(changed, name_of, "given")
    if given != setup.given.get(datum, []):
        summary = f"Asked for “{name}” to be judged {how}."
    elif datum in doubts_about_given(tx, scenario):
        summary = f"Confirmed that the ratios of “{name}” hold {how}."
        changed = changed.but(given_unconfirmed=[number for number in setup.given_unconfirmed if number != datum])
    else:
        return scenario
    return record(tx, scenario, Act(actor, Event.GIVEN, summary, clean_text(reason, "reason"), datum), changed)


def doubts_about_given(conn: Connection, scenario: Scenario) -> dict[int, str]:
    """The counted data whose ratios may no longer fit what they are judged given, each with a sentence on why."""
    setup = scenario.setup
    if not setup.given and not setup.given_unconfirmed:
        return {}
    rows = read_data(conn, scenario, {number for given in setup.given.values() for number in given})
    excluded_at = _exclusion_entries(conn, scenario) if setup.excluded_data.keys() & rows else {}
    imports_by = cache(lambda entry: outline_at(conn, scenario, entry).setup.imports)
    doubts = {}
    for datum in sorted(setup.given.keys() | setup.given_unconfirmed):
        if datum in setup.excluded_data or setup.is_withdrawn(datum):
            continue
        if datum in setup.given_unconfirmed:
            doubts[datum] = "It was rated before what it is judged given was last changed."
            continue
        checked = setup.given_checked.get(datum, scenario.head)
        for number in setup.given[datum]:
            if setup.is_withdrawn(number):
                change = "has been withdrawn"
            elif number in setup.excluded_data and excluded_at.get(number, 0) > checked:
                change = "has been excluded"
            elif _reworded_since(rows[number], checked, imports_by):
                change = "has been reworded"
            else:
                continue
            doubts[datum] = f"It is judged given “{rows[number].name}”, which {change}."
    return doubts


def _reworded_since(row: DatumRow, entry: int, imports_by: Callable[[int], int]) -> bool:
    if row.batch:  # an import's rows carry its number in place of an entry's
        return row.batch > imports_by(entry)
    return row.entry > entry


def _exclusion_entries(conn: Connection, scenario: Scenario) -> dict[int, int]:
    """The last entry that excluded each datum."""
    latest = (
        select(entries.c.datum, func.max(entries.c.seq))
        .where(entries.c.scenario_id == scenario.id, entries.c.seq <= scenario.head)
        .where(entries.c.event == Event.EXCLUDED.value, entries.c.analyst.is_(None))
        .group_by(entries.c.datum)
    )
    return dict(conn.execute(latest).all())
