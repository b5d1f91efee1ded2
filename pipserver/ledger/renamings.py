"""Reading estimate rows after people were renamed or merged. The stored rows never change, so their hashes hold.

Rows here begin as an EstimateRow does, up to `blind`, and each datum's are in order of entry.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from pipserver.ledger.setup import MemberRole, Renaming, Setup, estimate_key
from pipserver.notation.names import name_key

Sitting = tuple[int, str | None, int]  # its datum, analyst and repeat
_DATUM, _BATCH, _ENTRY, _ANALYST, _REPEAT, _KIND, _BLIND = range(7)
_LOWEST_FIRST = ("reader", "analyst", "supervisor")


class _Joined(NamedTuple):
    """A sitting on a datum that was estimated under both names."""

    repeat: int  # its number among them all
    follows_the_other_name: bool


class Step(NamedTuple):
    """What one renaming does to a scenario's sittings."""

    renaming: Renaming
    joined: dict[Sitting, _Joined]

    def sitting(self, before: Sitting) -> Sitting:
        datum, analyst, repeat = before
        joined = self.joined.get(before)
        return (
            datum,
            self.renaming.new if analyst == self.renaming.old else analyst,
            joined.repeat if joined else repeat,
        )

    def row(self, row: Any) -> Any:
        if not _is_reached(self.renaming, row):
            return row
        kind, blind, before = row[_KIND], row[_BLIND], sitting_of(row)
        if before in self.joined and self.joined[before].follows_the_other_name:
            # Nothing kept the earlier answer from them, and it is often one estimate imported twice.
            # As a blind repeat it would make their error look smaller than it is.
            kind, blind = "repeat" if kind == "first" else kind, 0
        _, analyst, repeat = self.sitting(before)
        return (*row[:_ANALYST], analyst, repeat, kind, blind, *row[_BLIND + 1 :])


def renamed(setup: Setup, rows: list[Any], renamings: Sequence[Renaming] | None = None) -> list[Any]:
    """Stored rows as they count under the setup's renamings. Or, with `renamings`, rows that lack only those."""
    for renaming in setup.renamings if renamings is None else renamings:
        rows = list(map(_step(setup, renaming, rows).row, rows))
    return rows


def steps_of(setup: Setup, stored: list[Any]) -> Iterator[Step]:
    """For following a sitting that an old entry cites."""
    for renaming in setup.renamings:
        yield (step := _step(setup, renaming, stored))
        stored = list(map(step.row, stored))


def with_renaming_due(setup: Setup, old: str, new: str, head: int) -> Setup:
    """The person is a member under the new name at once. Their estimates wait for `taken_up`, so no figure moves."""
    members: dict[str, MemberRole] = {name: role for name, role in setup.members.items() if name != old}
    if old in setup.members:
        members[new] = max(setup.members[old], members.get(new, "reader"), key=_LOWEST_FIRST.index)
    return setup.but(members=members, renamings_due=[*setup.renamings_due, Renaming(old, new, head, setup.imports)])


def taken_up(setup: Setup, rows: Sequence[Any], head: int = 2**31) -> tuple[Setup, Sequence[Any]]:
    """The setup and all its rows, once the renamings that are due are in force up to entry `head`."""
    for due in setup.renamings_due:
        step = _step(setup, replace(due, head=head, imports=setup.imports), rows)
        setup = _with_exclusion_settled(setup, due, rows)
        setup = setup.but(
            renamings=[*setup.renamings, step.renaming],
            renamings_due=[],
            excluded_estimates=_rekeyed(setup.excluded_estimates, step),
            confirmed_estimates=_rekeyed(setup.confirmed_estimates, step),
        )
        rows = list(map(step.row, rows))
    return setup, rows


def describe(renamings: Sequence[Renaming]) -> str:
    return " ".join(f"Counted “{renaming.old}” as “{renaming.new}” from here on." for renaming in renamings)


def name_in_force(setup: Setup, stored: str) -> str:
    """The name under which rows that were stored with this one are read."""
    for renaming in setup.renamings:
        stored = renaming.new if stored == renaming.old else stored
    return stored


def cited_as(setup: Setup, typed: str, present: str) -> str:
    """The name that a scenario's rows are read under. One that is closed keeps a person's former name."""
    return next((due.old for due in setup.renamings_due if name_key(due.old) == name_key(typed)), present)


def names_of(setup: Setup, name: str) -> list[str]:
    """Those under which one analyst's rows are stored. Rows that are read by them are then to be `renamed`."""
    cited = (one.old for one in (*setup.renamings, *setup.renamings_due))
    former = [old for old in cited if name in (name_in_force(setup, old), setup.present_name(old))]
    return [name, *former]


def sitting_of(row: Any) -> Sitting:
    return row[_DATUM], row[_ANALYST], row[_REPEAT]


def _is_reached(renaming: Renaming, row: Any) -> bool:
    """Later rows were made with the renaming in force, and are numbered to follow the joined ones."""
    is_theirs = row[_ANALYST] in (renaming.old, renaming.new)
    return is_theirs and row[_ENTRY] <= renaming.head and row[_BATCH] <= renaming.imports


def _step(setup: Setup, renaming: Renaming, rows: Sequence[Any]) -> Step:
    theirs = [row for row in rows if _is_reached(renaming, row)]
    under_old = {row[_DATUM] for row in theirs if row[_ANALYST] == renaming.old}
    under_both = under_old.intersection(row[_DATUM] for row in theirs if row[_ANALYST] == renaming.new)
    gone = {batch for batch in setup.withdrawn_imports if setup.withdrawn_at.get(batch, (0, 0))[0] < renaming.head}

    # Sittings that had been withdrawn by then come last, so that those which stood are numbered from 1.
    in_order: dict[int, dict[Sitting, None]] = defaultdict(dict)
    shared = (row for row in theirs if row[_DATUM] in under_both)
    for row in sorted(shared, key=lambda row: row[_BATCH] in gone or row[_KIND] == "completion"):
        in_order[row[_DATUM]].setdefault(sitting_of(row))

    joined = {}
    for sittings in in_order.values():
        # The two names take turns as their rows did, and each keeps the order of its own sittings.
        turns = [name for _, name, _ in sittings]
        own = {name: iter(sorted(one for one in sittings if one[1] == name)) for name in set(turns)}
        for place, name in enumerate(turns):
            joined[next(own[name])] = _Joined(place + 1, any(earlier != name for earlier in turns[:place]))
    return Step(renaming, joined)


def _with_exclusion_settled(setup: Setup, renaming: Renaming, rows: Sequence[Any]) -> Setup:
    """Just the same estimates stay excluded. If the person has others that count, those are excluded one by one."""
    names = renaming.old, renaming.new
    reasons = {name: setup.excluded_analysts[name] for name in names if name in setup.excluded_analysts}
    if not reasons:
        return setup
    others = {name: why for name, why in setup.excluded_analysts.items() if name not in names}
    if all(row[_ANALYST] in reasons for row in rows if row[_ANALYST] in names):
        return setup.but(excluded_analysts=others | {renaming.new: " ".join(dict.fromkeys(reasons.values()))})
    each = {
        estimate_key(row[_DATUM], row[_ANALYST], row[_REPEAT]): reasons[row[_ANALYST]]
        for row in rows
        if row[_ANALYST] in reasons and row[_BATCH] not in setup.withdrawn_imports
    }
    return setup.but(excluded_analysts=others, excluded_estimates=each | setup.excluded_estimates)


def _rekeyed(rulings: dict[str, str], step: Step) -> dict[str, str]:
    found = {}
    for key, reason in rulings.items():
        datum, repeat, analyst = key.split("/", 2)
        number, name, sitting = step.sitting((int(datum), analyst, int(repeat)))
        found[estimate_key(number, str(name), sitting)] = reason
    return found
