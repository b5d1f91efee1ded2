"""Starting a scenario from an example or from another one. Estimates never come along: each case is judged afresh."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Decision, Setup
from pipserver.notation.display import count
from pipserver.scenarios.data import MOST_AT_ONCE, Wording, add_data, typed_wording
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.members import people_for, set_member


class Pattern(NamedTuple):
    """What a new scenario can be modelled on."""

    setup: Setup
    data: dict[int, Wording] | None  # by number. None where there are too many to copy


class Parts(NamedTuple):
    """What to take from a pattern, beside its hypotheses."""

    data: bool = False  # with their groups, what they are judged given, and their sources
    decisions: bool = False
    members: bool = False


@cache
def examples() -> dict[str, Pattern]:
    """Invented cases to try, by a short key."""
    found = {}
    for key, document in tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8")).items():
        data = [Wording(**datum) for datum in document.pop("data")]
        found[key] = Pattern(msgspec.convert(document, Setup), dict(enumerate(data)))
    return found


def pattern_of(conn: Connection, actor: Actor, scenario_id: int) -> Pattern:
    """A scenario that the actor supervises, without its findings, and the data that no longer count in it."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    setup = scenario.setup
    if setup.size > MOST_AT_ONCE:
        return Pattern(setup, None)
    left_out = {finding.datum for finding in setup.findings.values()}.union(setup.excluded_data)
    data = {
        number: typed_wording(row.name, row.description, row.source, row.time or "")
        for number, row in read_data(conn, scenario).items()
        if number not in left_out and not setup.is_withdrawn(number)
    }
    return Pattern(setup, data)


def fill_from(tx: Connection, actor: Actor, scenario_id: int, pattern: Pattern, parts: Parts) -> Scenario:
    """Gives a scenario that was just created these parts of the pattern, each as an entry in its trail."""
    if parts.data:
        _copy_data(tx, actor, scenario_id, pattern)
    if parts.decisions:
        _copy_decisions(tx, actor, scenario_id, pattern.setup)
    if parts.members:
        _copy_members(tx, actor, scenario_id, pattern.setup)
    return load_as_supervisor(tx, actor, scenario_id)


def _copy_data(tx: Connection, actor: Actor, scenario_id: int, pattern: Pattern) -> None:
    if pattern.data is None:
        raise Invalid({"parts": f"Up to {MOST_AT_ONCE:,} data can be copied. Export these, and import the file."})
    if not pattern.data:
        return
    add_data(tx, actor, scenario_id, list(pattern.data.values()))

    old, new_number = pattern.setup, {number: place for place, number in enumerate(pattern.data)}
    groups = {new_number[number]: label for number, label in old.groups.items() if number in new_number}
    labels = list(groups.values())
    groups = {number: label for number, label in groups.items() if labels.count(label) > 1}
    given = {
        new_number[number]: kept
        for number, others in old.given.items()
        if number in new_number and (kept := [new_number[other] for other in others if other in new_number])
    }
    why = f"As in “{old.name}”."

    def change(event: Event, summary: str, **fields: object) -> None:
        scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
        record(tx, scenario, Act(actor, event, summary, why), scenario.setup.but(**fields))

    if groups:
        change(Event.GROUPED, f"Copied {count(len(set(groups.values())), 'group')}.", groups=groups)
    if old.sources or old.grades:
        change(Event.SOURCE, f"Copied {count(len(old.sources), 'source')}.", sources=old.sources, grades=old.grades)
    if given:
        checked = dict.fromkeys(given, load_as_supervisor(tx, actor, scenario_id).head + 1)
        summary = f"Asked for {count(len(given), 'datum', 'data')} to be judged given others."
        change(Event.GIVEN, summary, given=given, given_checked=checked)


def _copy_decisions(tx: Connection, actor: Actor, scenario_id: int, old: Setup) -> None:
    """Only those on a hypothesis that the new scenario has by the same name."""
    setup = load_as_supervisor(tx, actor, scenario_id).setup
    decisions = []
    for decision in old.decisions:
        if (number := setup.find_hypothesis(old.hypotheses[decision.hypothesis].name)) is not None:
            decisions.append(Decision(number, decision.odds, decision.action))
    set_decisions(tx, actor, scenario_id, decisions)


def _copy_members(tx: Connection, actor: Actor, scenario_id: int, old: Setup) -> None:
    """Only those who can still work, in a role that their account still allows."""
    for person in people_for(tx, load_as_supervisor(tx, actor, scenario_id)):
        if person.name in old.members and person.role is None:
            role = old.members[person.name]
            if role == "supervisor" and not person.may_supervise:
                role = "analyst"
            set_member(tx, actor, scenario_id, person.name, role)
