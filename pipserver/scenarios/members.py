"""Who works on a scenario, and who may read its results."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.people import find_person
from pipserver.accounts.users import HAS_LOGIN
from pipserver.db.tables.accounts import users
from pipserver.errors import Conflict, Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import MemberRole
from pipserver.ledger.supervising import working_supervisors
from pipserver.notation.names import clean_name

ROLES_IN_WORDS: dict[MemberRole, str] = {"analyst": "an analyst", "supervisor": "a supervisor", "reader": "a reader"}


class Person(NamedTuple):
    name: str
    role: MemberRole | None  # in this scenario
    may_supervise: bool
    active: bool
    has_login: bool


def people_for(conn: Connection, scenario: Scenario) -> list[Person]:
    """The members, and everyone who could become one."""
    members = scenario.setup.members
    everyone = select(users.c.name, users.c.role, users.c.active, HAS_LOGIN)
    return [
        Person(name, members.get(name), role != Role.ANALYST, active, has_login)
        for name, role, active, has_login in conn.execute(everyone.order_by(users.c.key))
        if active or name in members
    ]


def set_member(tx: Connection, actor: Actor, scenario_id: int, name: str, role: MemberRole | None) -> Scenario:
    """A role of None removes them. Their estimates still count until they are excluded."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    name = clean_name(name)
    if not (person := find_person(tx, name)):
        raise Invalid({"name": f"Nobody is called “{name}”. Invite them first."})
    if role == "supervisor" and person.role is Role.ANALYST:
        raise Invalid({"role": f"{person.name} has an analyst's account. An admin can make it a supervisor's."})
    if role == scenario.setup.members.get(person.name):
        return scenario
    if person.name == actor.name and role != "supervisor" and actor.role is not Role.ADMIN:
        raise Conflict("You would lock yourself out. Ask another supervisor of this scenario, or an admin.")
    if role and not tx.scalar(select(users.c.active).where(users.c.name == person.name)):
        raise Invalid({"name": f"{person.name}'s account is deactivated. An admin can activate it again."})
    if working_supervisors(tx, scenario.setup) == [person.name]:
        raise Conflict(f"{person.name} is the only supervisor who can work here. Name another supervisor first.")
    members = {other: held for other, held in scenario.setup.members.items() if other != person.name}
    if role:
        members[person.name] = role
        summary = f"Made {person.name} {ROLES_IN_WORDS[role]} of this scenario."
    else:
        summary = f"Removed {person.name} from this scenario."
    act = Act(actor, Event.MEMBERS, summary, analyst=person.name)
    return record(tx, scenario, act, scenario.setup.but(members=members))
