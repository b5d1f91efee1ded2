"""Permission rules. Every view carries one, as `view.rule`; a view without one is never run.

Roles are checked before the view. Membership of a scenario is checked by the use case, inside its transaction.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any, TypeVar

from pipserver.accounts.actors import Actor
from pipserver.errors import Forbidden

View = TypeVar("View", bound=Callable[..., Any])


class Rule(Enum):
    PUBLIC = "Anyone."
    SIGNED_IN = "Anyone with an account."
    SUPERVISOR = "Supervisors and admins."
    ADMIN = "Admins."
    MEMBER = "Members of the scenario, and admins."
    SCENARIO_SUPERVISOR = "Supervisors of the scenario, and admins."

    def __call__(self, view: View) -> View:
        vars(view)["rule"] = self
        return view

    def check_role(self, actor: Actor) -> None:
        if self is Rule.SUPERVISOR:
            actor.must_be_supervisor()
        elif self is Rule.ADMIN:
            actor.must_be_admin()


public = Rule.PUBLIC
signed_in = Rule.SIGNED_IN
supervisor = Rule.SUPERVISOR
admin = Rule.ADMIN
member = Rule.MEMBER
scenario_supervisor = Rule.SCENARIO_SUPERVISOR


def rule_of(view: Callable[..., Any]) -> Rule:
    if not hasattr(view, "rule"):
        raise Forbidden("This address has no permission rule, so nobody may use it.")
    return view.rule
