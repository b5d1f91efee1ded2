"""Reports of one underlying fact, grouped so that they count once."""

from collections.abc import Collection

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid, NotFound
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.notation.names import clean_name, clean_reason, name_key

LARGEST_GROUP = 1000


def groups_of(setup: Setup) -> dict[str, list[int]]:
    """Each group's data, by its label."""
    found: dict[str, list[int]] = {}
    for number, label in sorted(setup.groups.items()):
        found.setdefault(label, []).append(number)
    return found


def grouping(conn: Connection, scenario: Scenario, label: str, data: Collection[int]) -> tuple[Setup, dict[int, str]]:
    """The setup with these data in the group, and the names of all that it would then hold."""
    groups, label = scenario.setup.groups, clean_name(label, "label")
    label = next((taken for taken in groups.values() if name_key(taken) == name_key(label)), label)
    numbers = sorted({number for number in groups if groups[number] == label}.union(data))
    if not 2 <= len(numbers) <= LARGEST_GROUP:
        raise Invalid({"data": f"A group takes from 2 to {LARGEST_GROUP:,} data."})
    members = {number: read_datum(conn, scenario, number).name for number in numbers}
    for number, name in members.items():
        if groups.get(number, label) != label:
            raise Invalid({"data": f"“{name}” is already in the group “{groups[number]}”."})
        if twice := members.keys() & scenario.setup.given.get(number, []):
            advice = "so it already counts only for what it adds"
            raise Invalid({"data": f"“{name}” is judged given “{members[min(twice)]}”, {advice}."})
    return scenario.setup.but(groups=groups | dict.fromkeys(numbers, label)), members


def group_data(
    tx: Connection, actor: Actor, scenario_id: int, label: str, data: Collection[int], reason: str
) -> Scenario:
    """Adds the data to the group with this label, or starts it."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup, members = grouping(tx, scenario, label, data)
    if setup == scenario.setup:
        return scenario
    listed = ", ".join(f"“{name}”" for name in members.values())
    summary = f"Grouped {listed} to count once, as “{setup.groups[min(members)]}”."
    act = Act(actor, Event.GROUPED, summary, clean_reason(reason))
    return record(tx, scenario, act, setup, touches=members)


def dissolving(setup: Setup, label: str) -> tuple[Setup, list[int]]:
    """The setup without the group, and the data that it held."""
    if not (members := groups_of(setup).get(label)):
        raise NotFound("This scenario has no such group.")
    return setup.but(groups={number: other for number, other in setup.groups.items() if other != label}), members


def dissolve_group(tx: Connection, actor: Actor, scenario_id: int, label: str, reason: str) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup, members = dissolving(scenario.setup, label)
    act = Act(actor, Event.GROUPED, f"Dissolved the group “{label}”: its data count separately.", clean_reason(reason))
    return record(tx, scenario, act, setup, touches=members)


def leaving(setup: Setup, datum: int) -> tuple[Setup, list[int]]:
    """The setup with this datum out of its group, and the data that the group held. One datum is no group."""
    if datum not in setup.groups:
        raise NotFound("This datum is in no group.")
    members = groups_of(setup)[setup.groups[datum]]
    freed = members if len(members) == 2 else [datum]
    return setup.but(groups={number: label for number, label in setup.groups.items() if number not in freed}), members


def leave_group(tx: Connection, actor: Actor, scenario_id: int, datum: int, reason: str) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    name = read_datum(tx, scenario, datum).name
    setup, members = leaving(scenario.setup, datum)
    summary = f"Took “{name}” out of the group “{scenario.setup.groups[datum]}”: it counts separately."
    act = Act(actor, Event.GROUPED, summary, clean_reason(reason), datum)
    return record(tx, scenario, act, setup, touches=members)
