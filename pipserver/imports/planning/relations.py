"""How a file says that data bear on each other: their groups, their sources, and which is judged given which."""

from collections import Counter, defaultdict

import numpy as np
from sqlalchemy import Connection

from pipserver.errors import Forbidden, Invalid
from pipserver.imports.columns import Indices, group
from pipserver.imports.messages import listed, nearest, quoted
from pipserver.imports.planning.definitions import within
from pipserver.imports.planning.targets import TO_AMEND, Target
from pipserver.imports.submission import Document, Submission
from pipserver.ledger.rows import DatumRow, read_wordings
from pipserver.ledger.setup import MOST_SOURCES, Source
from pipserver.notation.display import count
from pipserver.notation.names import name_key, source_key
from pipserver.scenarios.relating import check_given, check_group_size, check_relations, label_meant, with_given
from pipserver.scenarios.sources import describe_reliability

_MOST_NAMED = 8


class Relations:
    """Gathers what the files say of one target, and then puts it into the target's setup."""

    def __init__(self, conn: Connection, target: Target, amend: bool) -> None:
        self.conn, self.target, self.amend = conn, target, amend
        stored = [] if target.is_new else read_wordings(conn, target.before)
        wordings = [*stored, *map(DatumRow._make, target.data)]
        self.numbers = {row.key: row.datum for row in wordings}
        self.names = {row.datum: row.name for row in wordings}
        self.sources: dict[str, Source] = {}  # by the key of the name
        self.groups: dict[int, str] = {}
        self.given: dict[int, set[int]] = defaultdict(set)

    def add_source(self, name: str, reliability: float | str, description: str = "") -> None:
        setup = self.target.setup
        number = setup.find_source(name)
        stored = None if number is None else setup.sources[number]
        earlier = self.sources.get(source_key(name))
        old = earlier or stored or Source(name)
        grade, chance = (
            (reliability, setup.grade_scale[reliability]) if isinstance(reliability, str) else ("", reliability)
        )
        if abs(chance - old.reliability) < 1e-12:
            grade, chance = old.grade or grade, old.reliability
        elif earlier:
            raise Invalid(
                {"": f"{quoted(name)} is also given a reliability of {describe_reliability(old)}. A source has one."}
            )
        elif stored and stored.reliability < 1 and not self.amend:
            raise Invalid(
                {"": f"{quoted(name)} is stored with a reliability of {describe_reliability(old)}. {TO_AMEND}"}
            )
        if stored and stored.description and description not in ("", stored.description) and not self.amend:
            raise Invalid({"": f"{quoted(name)} is stored with another description. {TO_AMEND}"})
        self.sources[source_key(name)] = Source(old.name, chance, grade, description or old.description)
        if len(self.sources) > MOST_SOURCES:
            raise Invalid({"": f"A scenario can have {MOST_SOURCES:,} sources."})

    def add_group(self, label: str, data: list[str]) -> None:
        stored = self.target.setup.groups
        label = label_meant(label, [*stored.values(), *self.groups.values()])
        numbers = set(map(self._number, data))
        for number in numbers:
            if (other := self.groups.get(number, label)) != label:
                raise Invalid({"": f"{quoted(self.names[number])} is also in {quoted(other)}. A datum has one group."})
            if (other := stored.get(number, label)) != label and not self.amend:
                raise Invalid({"": f"{quoted(self.names[number])} is stored in the group {quoted(other)}. {TO_AMEND}"})
        self.groups |= dict.fromkeys(numbers, label)
        check_group_size(list((stored | self.groups).values()).count(label), "")

    def add_given(self, datum: int, name: str) -> None:
        known, stored = self._number(name), self.target.setup.given.get(datum)
        check_given(datum, self.given[datum] | {known}, "")
        if stored and known not in stored and not self.amend:
            raise Invalid(
                {"": f"This datum is stored as judged given {listed(map(self.names.get, stored))}. {TO_AMEND}"}
            )
        self.given[datum].add(known)

    def apply(self) -> None:
        target, old = self.target, self.target.setup
        target.stated.update(field for field in ("sources", "groups", "given") if getattr(self, field))
        if self.given:
            target.stated.add("given_unconfirmed")
        self._apply_sources()
        self._apply_groups()
        self._apply_given()
        check_relations(target.setup, self.names.__getitem__, "given")
        if target.setup != old and not target.supervised:
            raise Forbidden(f"Only a supervisor of {quoted(old.name)} can set a column reliability or given.")

    def _apply_sources(self) -> None:
        setup, sources, changed = self.target.setup, dict(self.target.setup.sources), []
        for source in self.sources.values():
            number = setup.find_source(source.name)
            if number is None or sources[number] != source:
                sources[len(sources) if number is None else number] = source
                changed.append(f"{quoted(source.name)} to {describe_reliability(source)}")
        if len(sources) > MOST_SOURCES:
            raise Invalid({"reliability": f"A scenario can have {MOST_SOURCES:,} sources."})
        if changed:
            more = f", and {len(changed) - _MOST_NAMED:,} more" if changed[_MOST_NAMED:] else ""
            self.target.judgments.append(f"Set the reliability of {', '.join(changed[:_MOST_NAMED])}{more}.")
            self.target.setup = setup.but(sources=sources)

    def _apply_groups(self) -> None:
        stored = self.target.setup.groups
        if changed := {label: None for number, label in self.groups.items() if stored.get(number) != label}:
            groups = stored | self.groups
            sizes = Counter(groups.values())  # a group that an amendment leaves with one datum is no group
            groups = {number: label for number, label in groups.items() if sizes[label] > 1}
            self.target.judgments.append(f"Grouped data to count once, as {listed(changed)}.")
            self.target.setup = self.target.setup.but(groups=groups)

    def _apply_given(self) -> None:
        setup = self.target.setup
        changed = {datum: sorted(known) for datum, known in self.given.items() if known - {*setup.given.get(datum, ())}}
        if changed:
            self.target.judgments.append(f"Set {count(len(changed), 'datum', 'data')} to be judged given others.")
            self.target.setup = with_given(self.conn, self.target.before, setup, changed)

    def _number(self, name: str) -> int:
        number = self.numbers.get(name_key(name))
        if number is None or self.target.setup.is_withdrawn(number):
            near = nearest(name, self.names.values(), at_least=80) if number is None else None
            raise Invalid(
                {"": f"No datum is called {quoted(name)}." + (f" Did you mean {quoted(near)}?" if near else "")}
            )
        return number


def plan_relations(
    conn: Connection, submission: Submission, by_key: dict[str, Target], places: Indices, data: Indices, amend: bool
) -> None:
    """`places` and `data` are each row's target and datum."""
    rows, targets, found = submission.rows, list(by_key.values()), dict[int, Relations]()

    def relations(target: Target) -> Relations:
        if id(target) not in found:
            found[id(target)] = Relations(conn, target, amend)
        return found[id(target)]

    for document in submission.documents:
        if document.sources or document.groups:
            _add_document(submission, relations(by_key[name_key(document.name)]), document)
    for column, subject in (("reliability", rows.source.codes), ("given", data)):
        cells = getattr(rows, column)
        filled = np.flatnonzero(cells.filled)
        for row in filled[group(places[filled], subject[filled], cells.codes[filled])[1]].tolist():
            try:
                if column == "given":
                    relations(targets[places[row]]).add_given(int(data[row]), cells[row])
                else:
                    relations(targets[places[row]]).add_source(rows.source[row], cells[row])
            except Invalid as invalid:
                submission.error(row, column, invalid.fields[""])
    if not submission.messages.failed:
        for each in found.values():
            each.apply()


def _add_document(submission: Submission, relations: Relations, document: Document) -> None:
    for key, add in (("sources", relations.add_source), ("groups", relations.add_group)):
        for place, item in enumerate(getattr(document, key)):
            try:
                add(**item)
            except Invalid as invalid:
                submission.messages.error(within(document, f"{key}.{place}"), None, "", invalid.fields[""])
