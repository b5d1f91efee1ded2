"""Reports of one underlying fact, grouped so that they count once."""

from collections.abc import Collection

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid, NotFound
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import Scenario, supervised
from pipserver.notation.names import clean_name, clean_reason, name_key
from pipserver.trail.events import Event

LARGEST_GROUP = 1000


def group_data(
    tx: Connection, actor: Actor, scenario_id: int, label: str, data: Collection[int], reason: str
) -> Scenario:
    """Adds the data to the group with this label, or starts it."""
    scenario = supervised(tx, actor, scenario_id, lock=True)
    groups, label = scenario.setup.groups, clean_name(label, "label")
    label = next((taken for taken in groups.values() if name_key(taken) == name_key(label)), label)
    members = {number for number in groups if groups[number] == label}.union(data)
    if not 2 <= len(members) <= LARGEST_GROUP:
        raise Invalid({"data": f"A group takes from 2 to {LARGEST_GROUP:,} data."})
    names = {number: read_datum(tx, scenario, number).name for number in sorted(members)}
    for number in members:
        if groups.get(number, label) != label:
            raise Invalid({"data": f"“{names[number]}” is already in the group “{groups[number]}”."})
    if members <= groups.keys():
        return scenario
    listed = ", ".join(f"“{name}”" for name in names.values())
    act = Act(actor, Event.GROUPED, f"Grouped {listed} to count once, as “{label}”.", clean_reason(reason))
    return record(tx, scenario, act, scenario.setup.but(groups=groups | dict.fromkeys(names, label)), touches=members)


def dissolve_group(tx: Connection, actor: Actor, scenario_id: int, label: str, reason: str) -> Scenario:
    scenario = supervised(tx, actor, scenario_id, lock=True)
    groups = scenario.setup.groups
    rest = {number: other for number, other in groups.items() if other != label}
    if rest == groups:
        raise NotFound("This scenario has no such group.")
    act = Act(actor, Event.GROUPED, f"Dissolved the group “{label}”: its data count separately.", clean_reason(reason))
    return record(tx, scenario, act, scenario.setup.but(groups=rest), touches=groups.keys() - rest.keys())
