"""What a person has outside the ledger, and how it follows them to another name: an account, a queue, an inbox."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, Connection, delete, exists, insert, select, update

from pipserver.accounts.actors import Actor
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.accounts.users import User
from pipserver.db.tables import accounts, imports, notifications, queue
from pipserver.db.tables.accounts import credentials, former_names, users
from pipserver.errors import Conflict
from pipserver.ledger.renamings import taken_up, with_renaming_due
from pipserver.ledger.rows import read_numbers
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.names import name_key
from pipserver.queue.assignments import standing

# Every column that refers to an account is in one of these two lists.
ENDS_WITH_AN_ACCOUNT = [accounts.second_factors.c.user_id, accounts.recovery_codes.c.user_id]
PASSES_TO_THE_OTHER = [
    former_names.c.user_id,
    notifications.inbox.c.user_id,
    notifications.mailboxes.c.user_id,
    notifications.outbox.c.user_id,
]
_BY_NAME = [
    credentials.c.issuer,
    accounts.replies.c.caller,
    imports.mappings.c.name,
    queue.skips.c.name,
    queue.turns.c.name,
]


def account_to_keep(actor: Actor, old: User, other: User | None) -> User:
    """The one that is nearer to being used, or failing that the one whose name is kept."""
    if other is None:
        return old
    kept = max(other, old, key=lambda user: (user.active and user.has_login, user.has_login, user.has_link))
    if actor.name in (old.name, other.name) and actor.name != kept.name:
        raise Conflict("This would end your own account. Merge the other way round, or ask another admin.")
    return kept


def carry_over(
    tx: Connection, actor: Actor, old: User, new: str, other: User | None, cited: Sequence[Scenario]
) -> None:
    """`other` has the name `new` already. The scenarios that `cited` the old name are as they were before."""
    kept = account_to_keep(actor, old, other)
    if other:
        _close(tx, old if kept is other else other, kept)
    _rename(tx, kept, new)
    tx.execute(delete(former_names).where(former_names.c.key == name_key(new)))
    if name_key(old.name) != name_key(new):
        tx.execute(insert(former_names).values(key=name_key(old.name), name=old.name, user_id=kept.id))
    for column in _BY_NAME:
        _hand_over(tx, column, old.name, new)
    _join_sightings(tx, old.name, new)
    _join_assignments(tx, old.name, new, cited)
    log_event(tx, AccountEvent.MERGED if other else AccountEvent.RENAMED, actor.name, new, f"formerly “{old.name}”")


def _close(tx: Connection, closed: User, kept: User) -> None:
    """Its password, logins and tokens end, so that nobody who held them gains the other account's rights."""
    tx.execute(delete(credentials).where(credentials.c.owner == closed.name))
    for column in ENDS_WITH_AN_ACCOUNT:
        tx.execute(delete(column.table).where(column == closed.id))
    tx.execute(delete(queue.turns).where(queue.turns.c.name == closed.name))  # two rhythms of repeats do not add up
    for column in PASSES_TO_THE_OTHER:
        _hand_over(tx, column, closed.id, kept.id)
    tx.execute(delete(users).where(users.c.id == closed.id))


def _rename(tx: Connection, user: User, name: str) -> None:
    """Credentials refer to the name, so they let go of it while it changes."""
    held = tx.scalars(select(credentials.c.id).where(credentials.c.owner == user.name)).all()
    theirs = update(credentials).where(credentials.c.id.in_(held))
    tx.execute(theirs.values(owner=None))
    tx.execute(update(users).where(users.c.id == user.id).values(name=name, key=name_key(name)))
    tx.execute(theirs.values(owner=name))


def _hand_over(tx: Connection, column: Column[Any], old: object, new: object) -> None:
    """Of two rows that would have one key, the old one goes."""
    table, twin = column.table, column.table.alias()
    if column.primary_key:
        same_key = [twin.c[key.name] == (new if key is column else key) for key in table.primary_key]
        tx.execute(delete(table).where(column == old, exists().where(*same_key)))
    tx.execute(update(table).where(column == old).values({column: new}))


def _join_sightings(tx: Connection, old: str, new: str) -> None:
    """Whatever they saw under either name, they have seen. Of two sightings of one thing, the later lasts longer."""
    seen, later = queue.sightings.c, queue.sightings.alias().c
    outlasted = exists().where(
        later.name == old, later.scenario_id == seen.scenario_id, later.what == seen.what, later.time > seen.time
    )
    tx.execute(delete(queue.sightings).where(seen.name == new, outlasted))
    _hand_over(tx, seen.name, old, new)


def _join_assignments(tx: Connection, old: str, new: str, cited: Sequence[Scenario]) -> None:
    """Those that still stand are counted from the joined sittings. One that either name has answered is done."""
    table = queue.assignments
    theirs = table.c.name.in_([old, new])
    having = set(tx.scalars(select(table.c.scenario_id).where(theirs).distinct()))
    for scenario in (scenario for scenario in cited if scenario.id in having):
        waiting = {one.datum: one for one in standing(tx, scenario) if one.name in (old, new)}
        setup = with_renaming_due(scenario.setup, old, new, scenario.head)
        setup, rows = taken_up(setup, read_numbers(tx, scenario, waiting))
        sittings = dict.fromkeys(waiting, 0)
        for datum, _, _, analyst, repeat, *_ in not_withdrawn(setup, list(rows)):
            if analyst == new:
                sittings[datum] = max(sittings[datum], repeat)
        tx.execute(delete(table).where(table.c.scenario_id == scenario.id, theirs))
        for one in waiting.values():
            if one.sittings or not sittings[one.datum]:
                joined = one._replace(name=new, sittings=sittings[one.datum])
                tx.execute(insert(table).values(**joined._asdict(), scenario_id=scenario.id))
