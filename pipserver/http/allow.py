"""Permission rules. Every view carries one, as `view.rule`; a view without one is never run.

Roles are checked before the view. Membership of a scenario is checked by the use case, inside its transaction.
A change by a supervisor is checked here as well, before its input is read, so that anyone else learns nothing from it.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any, TypeVar

from flask import request
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Forbidden
from pipserver.http.context import db
from pipserver.ledger.scenario import Scenario, load_as_member, load_as_reader, load_as_supervisor

View = TypeVar("View", bound=Callable[..., Any])


class Rule(Enum):
    PUBLIC = "Anyone."
    SIGNED_IN = "Anyone with an account."
    SUPERVISOR = "Supervisors and admins."
    ADMIN = "Admins."
    MEMBER = "Analysts and supervisors of the scenario, and admins."
    READER = "Readers and supervisors of the scenario, and admins."
    SCENARIO_SUPERVISOR = "Supervisors of the scenario, and admins."

    def __call__(self, view: View) -> View:
        vars(view)["rule"] = self
        return view

    def check(self, actor: Actor) -> None:
        if self is Rule.SUPERVISOR:
            actor.must_be_supervisor()
        elif self is Rule.ADMIN:
            actor.must_be_admin()
        elif self is Rule.SCENARIO_SUPERVISOR and request.method != "GET":
            with db.read() as conn:
                load_as_supervisor(conn, actor, (request.view_args or {})["scenario_id"])

    def load(self, conn: Connection, actor: Actor, scenario_id: int) -> Scenario:
        """The scenario, if this rule lets the actor into it."""
        if self is Rule.MEMBER:
            return load_as_member(conn, actor, scenario_id)
        if self is Rule.READER:
            return load_as_reader(conn, actor, scenario_id)
        return load_as_supervisor(conn, actor, scenario_id)


public = Rule.PUBLIC
signed_in = Rule.SIGNED_IN
supervisor = Rule.SUPERVISOR
admin = Rule.ADMIN
member = Rule.MEMBER
reader = Rule.READER
scenario_supervisor = Rule.SCENARIO_SUPERVISOR


def rule_of(view: Callable[..., Any]) -> Rule:
    if not hasattr(view, "rule"):
        raise Forbidden("This address has no permission rule, so nobody may use it.")
    return view.rule
