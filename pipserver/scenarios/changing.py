"""A change that can move the posteriors is written once, as a function that prepares it.

Pages and the API preview what that function returns, or store it without holding the lock while it is worked out.
"""

from collections.abc import Callable
from typing import Concatenate, ParamSpec

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.recording import commit
from pipserver.ledger.scenario import Scenario, load_as_supervisor

Details = ParamSpec("Details")


def at_once(
    prepare_change: Callable[Concatenate[Connection, Actor, int, Details], Prepared],
) -> Callable[Concatenate[Connection, Actor, int, Details], Scenario]:
    """The same use case in one step, for a caller that already has a write transaction."""

    def change(
        tx: Connection, actor: Actor, scenario_id: int, /, *args: Details.args, **kwargs: Details.kwargs
    ) -> Scenario:
        load_as_supervisor(tx, actor, scenario_id, lock=True)
        return commit(tx, prepare_change(tx, actor, scenario_id, *args, **kwargs))

    return change
