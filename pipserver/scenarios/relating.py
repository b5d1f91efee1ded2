"""The rules on groups and givens. The forms, the API and imports all apply them from here."""

from collections.abc import Callable, Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from sqlalchemy import Connection

from pipserver.errors import Invalid
from pipserver.ledger.rows import read_estimates
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.lists import quoted_list
from pipserver.notation.names import appearance

MOST_GIVEN = 20  # more than anyone can hold in mind
LARGEST_GROUP = 1000
_MOST_NAMED = 8  # of the data in a circle


def label_meant(label: str, taken: Iterable[str]) -> str:
    """The group that already has this label, or one that looks the same; or else the label itself."""
    return next((other for other in dict.fromkeys(taken) if appearance(other) == appearance(label)), label)


def check_group_size(size: int, field: str) -> None:
    if not 2 <= size <= LARGEST_GROUP:
        raise Invalid({field: f"A group takes from 2 to {LARGEST_GROUP:,} data."})


def check_given(datum: int, given: Collection[int], field: str) -> None:
    if datum in given:
        raise Invalid({field: "A datum cannot be judged given itself."})
    if len(given) > MOST_GIVEN:
        raise Invalid({field: f"A datum can be judged given {MOST_GIVEN} others at most."})


def check_relations(setup: Setup, name_of: Callable[[int], str], field: str) -> None:
    """Refuses givens that run in a circle, and overlap that would be allowed for twice."""
    try:
        TopologicalSorter(setup.given).prepare()
    except CycleError as cycle:
        circle = sorted(set(cycle.args[1]))
        names = quoted_list(map(name_of, circle[:_MOST_NAMED])) + (", among others," if circle[_MOST_NAMED:] else "")
        raise Invalid({field: f"{names} would each be judged given another of them. One must come first."}) from None
    for datum in sorted(setup.given.keys() & setup.groups.keys()):
        for other in setup.given[datum]:
            if setup.groups.get(other) == setup.groups[datum]:
                both = f"“{name_of(datum)}” cannot be judged given “{name_of(other)}” and also have it in its group"
                raise Invalid({field: f"{both}. Judged so, it counts only for what it adds. Choose one of the two."})


def with_given(conn: Connection, before: Scenario, setup: Setup, changed: Mapping[int, list[int]]) -> Setup:
    """`setup` with these data judged given others, or with none, by themselves, from the entry after `before`.

    Ratios that are stored were judged otherwise, so their data wait for a supervisor to confirm them.
    """
    stored = read_estimates(conn, before, [datum for datum in changed if datum < before.setup.size])
    rated = {row.datum for row in not_withdrawn(setup, stored)}
    return setup.but(
        given={datum: others for datum, others in {**setup.given, **changed}.items() if others},
        given_checked=setup.given_checked | dict.fromkeys(changed, before.head + 1),
        given_unconfirmed=sorted(set(setup.given_unconfirmed).difference(changed) | rated),
    )
