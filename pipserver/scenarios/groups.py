"""Reports of one underlying fact, grouped so that they count once."""

from collections.abc import Collection

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid, NotFound
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.notation.lists import quoted_list
from pipserver.notation.names import clean_name, clean_reason
from pipserver.scenarios.changing import at_once
from pipserver.scenarios.relating import check_group_size, check_relations, label_meant


def groups_of(setup: Setup) -> dict[str, list[int]]:
    """Each group's data, by its label."""
    found: dict[str, list[int]] = {}
    for number, label in sorted(setup.groups.items()):
        found.setdefault(label, []).append(number)
    return found


def prepare_group(
    conn: Connection, actor: Actor, scenario_id: int, label: str, data: Collection[int], reason: str
) -> Prepared:
    """Adds the data to the group with this label, or starts it."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    setup, members = _grouped(conn, scenario, label, data)
    if setup == scenario.setup:
        return Prepared.nothing(scenario)
    summary = f"Grouped {quoted_list(members.values())} to count once, as “{setup.groups[min(members)]}”."
    return prepare(conn, scenario, Change(Act(actor, Event.GROUPED, summary, clean_reason(reason)), setup))


def _grouped(conn: Connection, scenario: Scenario, label: str, data: Collection[int]) -> tuple[Setup, dict[int, str]]:
    """The setup with these data in the group, and the names of all that it would then hold."""
    groups = scenario.setup.groups
    label = label_meant(clean_name(label, "label"), groups.values())
    numbers = sorted({number for number in groups if groups[number] == label}.union(data))
    check_group_size(len(numbers), "data")
    members = {number: read_datum(conn, scenario, number).name for number in numbers}
    for number, name in members.items():
        if groups.get(number, label) != label:
            raise Invalid({"data": f"“{name}” is already in the group “{groups[number]}”."})
    setup = scenario.setup.but(groups=groups | dict.fromkeys(numbers, label))
    check_relations(setup, lambda number: read_datum(conn, scenario, number).name, "data")
    return setup, members


def prepare_dissolution(conn: Connection, actor: Actor, scenario_id: int, label: str, reason: str) -> Prepared:
    scenario = load_as_supervisor(conn, actor, scenario_id)
    if not (members := groups_of(scenario.setup).get(label)):
        raise NotFound("This scenario has no such group.")
    act = Act(actor, Event.GROUPED, f"Dissolved the group “{label}”: its data count separately.", clean_reason(reason))
    return prepare(conn, scenario, Change(act, _ungrouped(scenario.setup, members)))


def prepare_departure(conn: Connection, actor: Actor, scenario_id: int, datum: int, reason: str) -> Prepared:
    """Takes one datum out of its group. If only one would be left, the group ends."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    setup, name = scenario.setup, read_datum(conn, scenario, datum).name
    if (label := setup.groups.get(datum)) is None:
        raise NotFound("This datum is in no group.")
    members = groups_of(setup)[label]
    summary = f"Took “{name}” out of the group “{label}”: it counts separately."
    act = Act(actor, Event.GROUPED, summary, clean_reason(reason), datum)
    return prepare(conn, scenario, Change(act, _ungrouped(setup, members if len(members) == 2 else [datum])))


def _ungrouped(setup: Setup, data: Collection[int]) -> Setup:
    return setup.but(groups={number: setup.groups[number] for number in sorted(setup.groups.keys() - data)})


group_data = at_once(prepare_group)
dissolve_group = at_once(prepare_dissolution)
