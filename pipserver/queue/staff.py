"""Which of a scenario's members can still work. Accounts change outside the trail, so this is always read afresh."""

from sqlalchemy import ColumnElement, Connection, exists, select

from pipserver.accounts.actors import Role
from pipserver.db.bulk import fetch
from pipserver.db.raw import RawStatement
from pipserver.db.tables.accounts import users
from pipserver.db.tables.ledger import members, scenarios
from pipserver.ledger.setup import Setup

_DEACTIVATED = RawStatement(select(users.c.name).where(~users.c.active))

_A_SUPERVISOR = members.c.scenario_id == scenarios.c.id, members.c.role == "supervisor"
_WHO_CAN_WORK = users.c.name == members.c.name, users.c.active, users.c.role != Role.ANALYST.value

# A scenario that never had a supervisor, such as one imported by command, is the admins' by design.
LOST_ITS_SUPERVISORS: ColumnElement[bool] = (
    scenarios.c.visible
    & (scenarios.c.status == "open")
    & ~scenarios.c.archived
    & exists().where(*_A_SUPERVISOR)
    & ~exists().where(*_A_SUPERVISOR, *_WHO_CAN_WORK)
)


def deactivated_people(conn: Connection) -> frozenset[str]:
    return frozenset(name for (name,) in _DEACTIVATED.rows(conn, {}))


def takes_work(setup: Setup, name: str, deactivated: frozenset[str] = frozenset()) -> bool:
    """Whether this person has a queue in this scenario."""
    is_in_team = setup.members.get(name) in ("analyst", "supervisor")
    welcome = is_in_team and name not in setup.excluded_analysts and name not in deactivated
    return welcome and setup.status == "open" and not setup.archived


def unsupervised(conn: Connection, name: str) -> list[tuple[int, str]]:
    """The id and name of each open scenario that this person supervised, and that nobody can supervise now."""
    theirs = exists().where(*_A_SUPERVISOR, members.c.name == name)
    query = select(scenarios.c.id, scenarios.c.name).where(theirs, LOST_ITS_SUPERVISORS).order_by(scenarios.c.id)
    return fetch(conn, query)
