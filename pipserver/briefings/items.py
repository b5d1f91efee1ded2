"""The data in a briefing, each with its source and the analysts' reasons, cut to fit one page between them."""

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection

from pipserver.inference.briefing.selection import Selection
from pipserver.inference.panel import Ints
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.rows import DatumRow, read_data, read_estimates
from pipserver.ledger.scenario import Scenario
from pipserver.notation.display import likelier
from pipserver.notation.excerpts import shorten
from pipserver.results.facts import Fact, Facts, name_facts

# Characters of description, source and reasons that one printed page has room for.
_ROOM = 2300
_MEMBERS_READ = 10


class Rationale(Struct, frozen=True):
    analyst: str | None  # None for the note on a known ratio
    note: str


class Item(Struct, frozen=True):
    datum: str  # its name, its group's label or its source's name
    numbers: list[int]
    ln_lr: float  # L″, of the leader to its rival
    reading: str
    description: str
    source: str
    reasons: list[Rationale]
    note: str = ""  # how a group or a doubted source counts. Copies that were issued by version 0.1.0 lack it


def describe_items(conn: Connection, scenario: Scenario, facts: Facts, chosen: Selection, shown: Ints) -> list[Item]:
    named = name_facts(conn, scenario, facts, shown)
    numbers = sorted(number for fact in named for number in fact.numbers[:_MEMBERS_READ])
    if not numbers:
        return []
    data, rows = read_data(conn, scenario, numbers), read_estimates(conn, scenario, numbers)
    evidence = gather([Part(scenario.setup, rows, numbers)])
    said = evidence.y[:, chosen.leader] - evidence.y[:, chosen.rival]
    noted = [place for place in np.flatnonzero(evidence.standing == Standing.COUNTED) if rows[place].note]
    leader, rival = (f"“{scenario.setup.names[place]}”" for place in (chosen.leader, chosen.rival))
    room = _ROOM // max(len(shown), 4)

    items = []
    for fact, ln_lr in zip(named, chosen.evidence[shown].tolist(), strict=True):
        members = [data[number] for number in fact.numbers[:_MEMBERS_READ]]
        description = shorten(_description(fact, members), room // 2)
        source = shorten("; ".join(dict.fromkeys(member.source for member in members if member.source)), room // 4)
        if fact.kind == "source" or members[0].source == fact.name:
            source = ""  # it is the item's name
        # Those who came closest to the pooled ratio speak for it.
        closest = sorted((abs(said[place] - ln_lr), place) for place in noted if rows[place].datum in fact.numbers)
        notes: dict[str | None, str] = {}
        for _, place in closest:
            notes.setdefault(rows[place].analyst, rows[place].note)
        left = room - len(description) - len(source)
        quoted = list(notes.items())[: 2 if left >= 120 else 1]
        reasons = [Rationale(analyst, shorten(note, left // len(quoted))) for analyst, note in quoted]
        reading = likelier(ln_lr, leader, rival)
        items.append(
            Item(fact.name, fact.numbers, ln_lr, reading, description, source, reasons, shorten(fact.note, 90))
        )
    return items


def _description(fact: Fact, members: list[DatumRow]) -> str:
    """A group or a source begins by naming its data."""
    described = next((member.description for member in members if member.description), "")
    if fact.kind == "datum":
        return described
    names = "; ".join(member.name for member in members) + ("; …" if len(fact.numbers) > len(members) else ".")
    return names if fact.kind == "source" else f"{names} {described}".strip()
