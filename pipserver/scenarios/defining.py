"""Listing scenarios, creating one, and saying what it is about."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import begin, name_must_be_free, record
from pipserver.ledger.scenario import Scenario, find, joined_by, load_all, load_as_supervisor, read_by, supervised_by
from pipserver.ledger.setup import Hypothesis, MemberRole, Setup
from pipserver.notation.names import clean_name, clean_text, name_key, without_invisibles
from pipserver.scenarios.hypotheses import clean_hypotheses, describe_priors


def founders(actor: Actor) -> dict[str, MemberRole]:
    """Whoever creates a scenario supervises it."""
    return {} if actor == OPERATOR else {actor.name: "supervisor"}


def list_scenarios(
    conn: Connection, actor: Actor, offset: int, limit: int, name: str | None = None, **equal: str | bool
) -> tuple[list[Scenario], int]:
    """One page of those that the actor may open, and how many there are. `equal` takes `status` and `archived`."""
    conditions = [scenarios.c[column] == value for column, value in equal.items()]
    if name is not None:
        conditions.append(scenarios.c.key == name_key(name))
    if actor.role is not Role.ADMIN:
        conditions.append(joined_by(actor) | read_by(actor))
    total = conn.scalars(select(func.count()).where(scenarios.c.visible, *conditions)).one()
    return load_all(conn, *conditions, limit=limit, offset=offset), total


def latest_supervised(conn: Connection, actor: Actor, most: int) -> list[Scenario]:
    """The newest first."""
    return load_all(conn, supervised_by(actor), order=scenarios.c.id.desc(), limit=most)


def create_scenario(
    tx: Connection, actor: Actor, name: str, hypotheses: Sequence[Hypothesis], description: str = ""
) -> Scenario:
    actor.must_be_supervisor()
    latest = latest_supervised(tx, actor, 1)
    setup = Setup(
        name=_clean_name(tx, name),
        description=clean_text(description, "description"),
        hypotheses=clean_hypotheses(hypotheses),
        members=founders(actor),
        grades=latest[0].setup.grades if latest else {},  # so that a team sets its scale once
    )
    return begin(
        tx, Act(actor, Event.CREATED, f"Created “{setup.name}” with priors of {describe_priors(setup)}."), setup
    )


def describe_scenario(tx: Connection, actor: Actor, scenario_id: int, name: str, description: str) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    old = scenario.setup
    new = old.but(name=_clean_name(tx, name, scenario.id), description=clean_text(description, "description"))
    if new == old:
        return scenario
    if name_key(new.name) != name_key(old.name):
        new = new.but(former_names=list(dict.fromkeys([*old.former_names, old.name])))
    summary = f"Renamed “{old.name}” to “{new.name}”." if new.name != old.name else "Changed the description."
    with name_must_be_free():
        return record(tx, scenario, Act(actor, Event.DESCRIBED, summary), new)


def set_stands_alone(tx: Connection, actor: Actor, scenario_id: int, stands_alone: bool, reason: str = "") -> Scenario:
    """A scenario that stands alone learns from no other, and teaches none. The refit that follows brings that about."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if stands_alone == scenario.setup.stands_alone:
        return scenario
    if stands_alone:
        summary = "Made the scenario stand alone: it learns from no other, and teaches none."
    else:
        summary = "Let the scenario learn from related ones again, and teach them."
    act = Act(actor, Event.STANDS_ALONE, summary, clean_text(reason, "reason"))
    return record(tx, scenario, act, scenario.setup.but(stands_alone=stands_alone))


def _clean_name(conn: Connection, name: str, own_id: int | None = None) -> str:
    """The database keeps names apart, but not those that differ only by a character that cannot be seen."""
    name = clean_name(name)
    seen = without_invisibles(name)
    if seen != name and (twin := find(conn, seen)) and twin.id != own_id:
        raise Invalid({"name": "Another scenario has a name that looks the same. Choose a different one."})
    return name
