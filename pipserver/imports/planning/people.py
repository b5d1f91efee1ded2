"""Who the rows say made each estimate, and who joins which scenario."""

from functools import cached_property
from operator import itemgetter

import numpy as np

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import clean_person
from pipserver.errors import Forbidden, Invalid
from pipserver.imports.columns import Column, Indices, Mask, group
from pipserver.imports.messages import quoted
from pipserver.imports.planning.targets import Target
from pipserver.imports.submission import Submission
from pipserver.ledger.rows import EstimateRow
from pipserver.notation.names import appearance, name_key, without_invisibles

_ANALYST = itemgetter(EstimateRow._fields.index("analyst"))


class People:
    """Those who have an account, and those whom the import adds."""

    def __init__(self, spellings: dict[str, str]) -> None:
        self.spellings = spellings  # by the key of the name
        self.new: list[str] = []

    def stored_name(self, name: str) -> str:
        """How this person's name is spelt, or will be. Refuses a new one that only looks like somebody else's."""
        if name_key(name) not in self.spellings:
            name = clean_person(without_invisibles(name))
        if name_key(name) not in self.spellings:
            if (twin := self._by_appearance.setdefault(appearance(name), name)) != name:
                raise Invalid({"name": f"This looks just like {quoted(twin)}, but is spelt with other letters."})
            self.spellings[name_key(name)] = name
            self.new.append(name)
        return self.spellings[name_key(name)]

    @cached_property
    def _by_appearance(self) -> dict[str, str]:
        return {appearance(name): name for name in self.spellings.values()}


def match_analysts(submission: Submission, people: People) -> Column:
    """Each row's analyst, spelt as stored."""
    analysts = submission.rows.analyst
    names = [""] * len(analysts.values)
    for row in group(analysts.codes)[1].tolist():
        try:
            names[analysts.codes[row]] = analysts[row] and people.stored_name(analysts[row])
        except Invalid as reserved:
            submission.error(row, "analyst", reserved.fields["name"])
            names[analysts.codes[row]] = analysts[row]
    return analysts.recoded(names)


def check_own_work(submission: Submission, actor: Actor, analysts: Column, own_only: Mask) -> None:
    """An analyst imports as themselves, and never says what is true."""
    for row in np.flatnonzero(own_only & analysts.filled & ~analysts.holds(actor.name))[:1].tolist():
        other = quoted(submission.rows.analyst[row])
        raise Forbidden(f"{submission.cite(row)}: You can import only your own estimates, and this row is {other}'s.")
    for row in np.flatnonzero(own_only & submission.rows.true_lr.filled)[:1].tolist():
        raise Forbidden(f"{submission.cite(row)}: Only a supervisor can give a known ratio. Delete the column true_lr.")


def named_in(targets: list[Target], places: Indices, analysts: Column) -> list[list[str]]:
    """For each target, the analysts that its rows name."""
    named: list[list[str]] = [[] for _ in targets]
    first = group(places, analysts.codes)[1]
    for place, name in zip(places[first].tolist(), analysts.take(first).tolist(), strict=True):
        named[place] += [name] if name else []
    return named


def admit(target: Target, names: list[str]) -> None:
    """Someone who was removed stays out, unless the import brings something new of theirs."""
    members = target.setup.members
    removed = target.stored_analysts and target.stored_analysts - members.keys() - set(map(_ANALYST, target.estimates))
    if joining := dict.fromkeys(name for name in names if name not in members and name not in removed):
        target.setup = target.setup.but(members=members | dict.fromkeys(joining, "analyst"))
        target.tally["members"] = len(joining)
