"""What an import's trail entry keeps of it besides its rows, so that any import can later be withdrawn cleanly.

An import stores no row for what is there already. Should the import that first brought it be withdrawn, this is how
the server knows that a later file said it too.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from pipserver.db.tables.ledger import entries
from pipserver.ledger.events import Event
from pipserver.ledger.renamings import Sitting
from pipserver.ledger.setup import Setup, plain, ranges

# The fields of a setup that an import can set, with what a sentence calls each.
SETTINGS = {
    "hypotheses": "the priors and the hypotheses' descriptions",
    "description": "the description",
    "members": "the members",
    "pins": "the pinned parameters",
    "decisions": "the decisions",
    "stands_alone": "whether it stands alone",
    "groups": "the groups",
    "sources": "the reliability of sources",
    "given": "which data are judged given others",
    "given_unconfirmed": "which data are judged given others",
    "truth": "the outcome",
    "unscored": "the outcome",
}

Spans = list[tuple[int, int]]  # of data numbers, each from its start to just before its stop


class Identical(Struct):
    """Sittings that the file gave just as they stood."""

    analyst: str | None
    repeat: int
    data: Spans

    def sittings(self) -> list[Sitting]:
        return [(datum, self.analyst, self.repeat) for start, stop in self.data for datum in range(start, stop)]


class Statement(Struct, omit_defaults=True):
    """What the file itself said of a stored sitting, before that was merged with what stood."""

    datum: int
    analyst: str | None
    repeat: int
    ratios: bytes
    typed: str
    intervals: bytes | None = None
    kind: str = ""  # if the file called it a correction or a completion
    note: str = ""

    @property
    def sitting(self) -> Sitting:
        return self.datum, self.analyst, self.repeat


class Setting(Struct):
    before: Any
    after: Any


class Footprint(Struct, omit_defaults=True):
    """Part of the details of an import's entry. An import made by an earlier release has an empty one."""

    readings: list[str] = []  # how the file was read, such as the scale of a matrix
    amending: bool = False
    named_data: Spans = []  # stored data that the file named
    identical: list[Identical] = []
    statements: list[Statement] = []
    changed: dict[str, Setting] = {}  # by the field of the setup
    # The fields that the file gave, whether or not that changed them. Of a field with parts, as in `findings.fever`.
    stated: list[str] = []

    def spoke_of(self, field: str) -> list[str]:
        """The keys of the parts of a field that the file gave."""
        return [one.removeprefix(f"{field}.") for one in self.stated if one.startswith(f"{field}.")]

    def sittings(self) -> set[Sitting]:
        """All that the file restated."""
        found = {said.sitting for said in self.statements}
        return found.union(*(identical.sittings() for identical in self.identical))

    def rename(self, present: Callable[[Sitting], Sitting]) -> None:
        """Cites each sitting as it is known now that people have been renamed or merged."""
        sittings = [present(sitting) for identical in self.identical for sitting in identical.sittings()]
        self.identical = in_spans(sorted(sittings, key=lambda sitting: sitting[0]))
        for said in self.statements:
            _, said.analyst, said.repeat = present(said.sitting)


class ImportEntry(Struct):
    seq: int
    summary: str
    source: str
    footprint: Footprint


class _Details(Footprint):
    source: str = ""


def in_spans(sittings: list[Sitting]) -> list[Identical]:
    """For sittings in order of datum."""
    data = defaultdict(list)
    for datum, analyst, repeat in sittings:
        data[analyst, repeat].append(datum)
    return [Identical(analyst, repeat, ranges(numbers)) for (analyst, repeat), numbers in data.items()]


def changed_settings(before: Setup, after: Setup) -> dict[str, Setting]:
    pairs = ((field, getattr(before, field), getattr(after, field)) for field in SETTINGS)
    return {field: Setting(plain(old), plain(new)) for field, old, new in pairs if old != new}


def import_entries(
    conn: Connection, scenario_id: int, first: int = 1, most: int | None = None
) -> Iterator[ImportEntry]:
    """The entries of a scenario's imports in their order, from import number `first`."""
    query = select(entries.c.seq, entries.c.summary, entries.c.details).order_by(entries.c.seq)
    query = query.where(entries.c.scenario_id == scenario_id, entries.c.event == Event.IMPORTED.value)
    for seq, summary, text in conn.execute(query.offset(first - 1).limit(most)).all():
        details = msgspec.json.decode(text, type=_Details)
        yield ImportEntry(seq, summary, details.source, details)
