"""Whoever is acting: a person, the command line, or the server itself."""

from enum import StrEnum
from typing import NamedTuple

from pipserver.errors import Forbidden


class Role(StrEnum):
    ANALYST = "analyst"
    SUPERVISOR = "supervisor"
    ADMIN = "admin"


class Actor(NamedTuple):
    name: str
    role: Role

    def must_be_supervisor(self) -> None:
        if self.role is Role.ANALYST:
            raise Forbidden("Only a supervisor can do this.")

    def must_be_admin(self) -> None:
        if self.role is not Role.ADMIN:
            raise Forbidden("Only an admin can do this.")


# Whoever can run a command can read the database too, so the command line has every right.
OPERATOR = Actor("(command line)", Role.ADMIN)
SERVER = Actor("(server)", Role.ADMIN)
