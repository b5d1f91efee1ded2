"""Gives a person another name everywhere at once. To merge two people is to give one the other's name."""

from dataclasses import replace as with_analysts
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, exists, select

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import new_name
from pipserver.accounts.users import User, find_user, get_user
from pipserver.db.bulk import fetch
from pipserver.db.database import Database
from pipserver.db.holding import Hold, no_longer
from pipserver.db.tables.ledger import entries, estimates, members, scenarios
from pipserver.errors import Invalid
from pipserver.fitting.refitting import JOB
from pipserver.inference.fit.fitting import METHOD
from pipserver.ledger.events import Event
from pipserver.ledger.fits import Fit, team_of
from pipserver.ledger.history import read_entries
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.recording import caught_up, commit_all, is_overtaken
from pipserver.ledger.renamings import describe, taken_up, with_renaming_due
from pipserver.ledger.rows import read_numbers
from pipserver.ledger.scenario import Scenario, load, load_all
from pipserver.ledger.setup import Setup, to_json
from pipserver.notation.display import count
from pipserver.notation.names import clean_name, clean_reason, clean_text
from pipserver.people.belongings import account_to_keep, carry_over


class Plan(NamedTuple):
    """What a renaming or a merge would do."""

    actor: Actor
    old: User
    new: str
    other: User | None  # who has that name already
    reason: str
    prepared: list[Prepared]  # for each scenario that cites the old name
    moved: list[Prepared]  # those whose figures it moves

    @property
    def account(self) -> User:
        """The one that lasts, with its role and its way of signing in."""
        return account_to_keep(self.actor, self.old, self.other)

    @property
    def sentences(self) -> list[str]:
        old, new, account = f"“{self.old.name}”", f"“{self.new}”", self.account
        closed = sum(one.before.setup.status != "open" for one in self.prepared)
        told = []
        if still_open := len(self.prepared) - closed:
            told.append(f"In {count(still_open, 'open scenario')}, {old} counts as {new}.")
        if moved := len(self.moved):
            told.append(f"That moves the figures of {count(moved, 'scenario')}.")
        if closed:
            told.append(f"In {count(closed, 'signed or resolved scenario')}, the figures and names stay.")
        if self.other:
            ended = self.old if account.id == self.other.id else self.other
            told.append(f"The account of “{account.name}” lasts: {account.role}, {account.status}.")
            if ended.has_login:
                told.append(f"The sign-in and the tokens of “{ended.name}” end.")
        if account.has_password and account.name != self.new:
            told.append(f"They sign in as {new}, with the same password.")
        return [*told, f"Files that name {old} are read as {new}."]


def rename_person(
    db: Database, actor: Actor, who: int | str, name: str, reason: str = "", hold: Hold = no_longer
) -> Plan:
    with hold(db.exclusive(JOB)):  # no import is under way, so none can bring the old name back
        with db.read() as conn:
            old = get_user(conn, actor, who)
            if (other := find_user(conn, clean_name(name))) and other.id != old.id:
                raise Invalid({"name": f"“{other.name}” is already known here. If they are one person, merge them."})
            if (name := new_name(conn, name, instead_of=old.name)) == old.name:
                raise Invalid({"name": "That is their name already."})
            plan = _planned(conn, Plan(actor, old, name, None, clean_text(reason, "reason"), [], []))
        return _carry_out(db, plan, hold)


def plan_merge(conn: Connection, actor: Actor, who: int | str, into: str, reason: str = "") -> Plan:
    """Writes nothing, so it is also the preview."""
    old, other = get_user(conn, actor, who), find_user(conn, into := clean_name(into, "into"))
    if other is None:
        raise Invalid({"into": f"Nobody is called “{into}”."})
    if other.id == old.id:
        raise Invalid({"into": "Name the other person."})
    account_to_keep(actor, old, other)
    return _planned(conn, Plan(actor, old, other.name, other, reason, [], []))


def merge_people(db: Database, actor: Actor, who: int | str, into: str, reason: str, hold: Hold = no_longer) -> Plan:
    """It cannot be undone."""
    actor.must_be_admin()
    reason = clean_reason(reason)
    with hold(db.exclusive(JOB)):
        with db.read() as conn:
            plan = plan_merge(conn, actor, who, into, reason)
        return _carry_out(db, plan, hold)


def _moves(prepared: Prepared) -> bool:
    before, after = prepared.before, prepared.after
    return before.setup.active != after.setup.active or not np.allclose(before.totals.both, after.totals.both)


def _planned(conn: Connection, plan: Plan) -> Plan:
    prepared = [_prepare(conn, plan, scenario) for scenario in load_all(conn, _cites(plan.old.name))]
    return plan._replace(prepared=prepared, moved=list(filter(_moves, prepared)))


def _carry_out(db: Database, plan: Plan, hold: Hold) -> Plan:
    """One transaction. Only the scenarios that have changed since the plan are worked on inside it."""
    planned = {one.before.id: one for one in plan.prepared}
    citing = select(scenarios.c.id, scenarios.c.head).where(scenarios.c.visible, _cites(plan.old.name))
    with hold(db.write()) as tx:
        heads = dict(fetch(tx, citing.order_by(scenarios.c.id).with_for_update(key_share=True, of=scenarios)))
        changed = {
            number: _brought_up_to_date(tx, plan, load(tx, number), planned.get(number))
            for number, head in heads.items()
            if number not in planned or planned[number].before.head != head
        }
        prepared = [changed.get(number) or planned[number] for number in heads]
        moved = [one for one in plan.moved if one.before.id not in changed] + list(filter(_moves, changed.values()))
        old, other = get_user(tx, plan.actor, plan.old.id), plan.other and get_user(tx, plan.actor, plan.other.id)
        carry_over(tx, plan.actor, old, plan.new, other, [one.before for one in prepared])
        return plan._replace(old=old, other=other, prepared=commit_all(tx, prepared), moved=moved)


def _brought_up_to_date(tx: Connection, plan: Plan, present: Scenario, planned: Prepared | None) -> Prepared:
    """Colleagues' saves are taken in at little cost. After anything else, the whole scenario is worked out again."""
    if planned and not is_overtaken(tx, planned, present):
        names = plan.old.name, plan.new
        since = read_entries(tx, present, entries.c.seq > planned.before.head)
        if not any(entry.actor in names or entry.analyst in names for entry in since):
            return caught_up(tx, planned)
    return _prepare(tx, plan, present)


def _cites(name: str) -> ColumnElement[bool]:
    """For the scenarios in which they are a member, have estimated, have acted, or were given this name."""
    is_member = exists().where(members.c.scenario_id == scenarios.c.id, members.c.name == name)
    estimated = exists().where(estimates.c.scenario_id == scenarios.c.id, estimates.c.analyst == name)
    acted = exists().where(entries.c.scenario_id == scenarios.c.id, entries.c.actor == name)
    was_renamed = scenarios.c.setup.contains(f'"new":{to_json(name)}', autoescape=True)
    return is_member | estimated | acted | was_renamed


def _prepare(conn: Connection, plan: Plan, scenario: Scenario) -> Prepared:
    old, new = plan.old.name, plan.new
    setup = with_renaming_due(scenario.setup, old, new, scenario.head)
    actor = plan.actor._replace(name=new) if plan.actor.name == old else plan.actor
    if setup.status != "open":
        summary = f"Noted that “{old}” is now “{new}”. The figures stay as they were closed, under the old name."
        return prepare(conn, scenario, Change(Act(actor, Event.RENAMED, summary, plan.reason, analyst=new), setup))
    act = Act(actor, Event.RENAMED, describe(setup.renamings_due), plan.reason, analyst=new)
    setup, fit = _with_fit_renamed(conn, taken_up(setup, read_numbers(conn, scenario), scenario.head)[0], old, new)
    return prepare(conn, scenario, Change(act, setup, touches="all", fit=fit))


def _with_fit_renamed(conn: Connection, setup: Setup, old: str, new: str) -> tuple[Setup, Fit | None]:
    """What was measured of them follows the name, so that a mere renaming moves no figure. A merge is refitted soon."""
    if not (setup.fit and setup.follows(METHOD)) or old not in (team := team_of(conn, setup)).analysts:
        return setup, None
    analysts = {new: team.analysts[old]} | {name: one for name, one in team.analysts.items() if name != old}
    fit = Fit.of_people(with_analysts(team, analysts=analysts), analysts)
    return setup.but(fit=replace(setup.fit, team=fit.digest)), fit
