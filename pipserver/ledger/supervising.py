"""Who answers for a scenario. Accounts change outside the trail, so this is always read afresh."""

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Role
from pipserver.db.tables.accounts import users
from pipserver.ledger.setup import Setup

_ACTIVE = select(users.c.name).where(users.c.active).order_by(users.c.key)


def working_supervisors(conn: Connection, setup: Setup) -> list[str]:
    """Those of its supervisors whose accounts still let them supervise."""
    named = [name for name, role in setup.members.items() if role == "supervisor"]
    return list(conn.scalars(_ACTIVE.where(users.c.name.in_(named), users.c.role != Role.ANALYST.value)))


def supervisors(conn: Connection, setup: Setup) -> list[str]:
    """Its working supervisors, or failing them the admins."""
    return working_supervisors(conn, setup) or list(conn.scalars(_ACTIVE.where(users.c.role == Role.ADMIN.value)))
