"""One search over the scenarios, data and sources that a person may see. It finds words, and gives no figures."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, and_, or_, select, true

from pipserver.accounts.actors import Actor, Role
from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import data, scenarios
from pipserver.errors import Invalid
from pipserver.ledger.rows import DatumRow, read_datum
from pipserver.ledger.scenario import Scenario, joined_by, load, load_all, read_by
from pipserver.notation.names import LONGEST_NAME, clean_text, name_key

MOST_FOUND = 50  # of each kind
MOST_WORDS = 20


class Found(NamedTuple):
    scenarios: list[Scenario]
    data: list[tuple[Scenario, DatumRow]]
    sources: list[tuple[Scenario, str]]
    more: bool  # whether any of the three lists was cut short


def search(conn: Connection, actor: Actor, query: str) -> Found:
    """What holds every word of the query, from the scenario that changed last. Wordings that were replaced do not."""
    words = name_key(clean_text(query, "q")).split()
    if len(query) > LONGEST_NAME or len(words) > MOST_WORDS:
        raise Invalid({"q": f"Search for at most {MOST_WORDS} words, of {LONGEST_NAME} characters in all."})
    if not words:
        return Found([], [], [], more=False)
    within = _Search(conn, actor, words)
    named = within.scenarios()
    data_found, sources = list(islice(within.data(), MOST_FOUND + 1)), list(islice(within.sources(), MOST_FOUND + 1))
    more = max(len(named), len(data_found), len(sources)) > MOST_FOUND
    return Found(named[:MOST_FOUND], data_found[:MOST_FOUND], sources[:MOST_FOUND], more)


class _Search:
    """The database finds the rows that hold the words. The ledger then says which of those are in force."""

    def __init__(self, conn: Connection, actor: Actor, words: list[str]) -> None:
        self.conn, self.words = conn, words
        self.theirs = scenarios.c.visible & (true() if actor.role is Role.ADMIN else joined_by(actor))
        self.only_read = read_by(actor)  # a reader finds the scenario, but may not open its data
        self.scenario = cache(partial(load, conn))

    def scenarios(self) -> list[Scenario]:
        named = [scenarios.c.key.contains(word, autoescape=True) for word in self.words]
        known = self.theirs | self.only_read
        return load_all(self.conn, known, *named, order=scenarios.c.changed.desc(), limit=MOST_FOUND + 1)

    def data(self) -> Iterator[tuple[Scenario, DatumRow]]:
        """By their name or their description."""
        holding = [data.c.key.contains(word, autoescape=True) | _holds(data.c.description, word) for word in self.words]
        for scenario_id, number in self._distinct(data.c.datum, and_(*holding)):
            datum = self._in_force(scenario_id, number)
            if datum and self._has_every_word(f"{datum.name} {datum.description}"):
                yield self.scenario(scenario_id), datum

    def sources(self) -> Iterator[tuple[Scenario, str]]:
        """Those that some datum names."""
        given = set()
        for scenario_id, source in self._distinct(data.c.source, and_(*(_holds(data.c.source, w) for w in self.words))):
            key = scenario_id, name_key(source)
            if key not in given and self._is_named(scenario_id, source):
                given.add(key)
                yield self.scenario(scenario_id), source

    def _distinct(self, column: Column[Any], condition: ColumnElement[bool]) -> list[Any]:
        """The scenario's id and this column, for the rows of their data that meet the condition."""
        latest_first = scenarios.c.changed.desc(), scenarios.c.id, column
        query = select(scenarios.c.id, column).join_from(scenarios, data).where(self.theirs, condition)
        return fetch(self.conn, query.group_by(scenarios.c.id, column).order_by(*latest_first))

    def _is_named(self, scenario_id: int, source: str) -> bool:
        ever = select(data.c.datum).where(data.c.scenario_id == scenario_id, data.c.source == source)
        reports = (self._in_force(scenario_id, number) for (number,) in fetch(self.conn, ever))
        return any(report and report.source == source for report in reports)

    def _in_force(self, scenario_id: int, number: int) -> DatumRow | None:
        """None for a datum that was withdrawn, or that an unfinished import has only staged."""
        scenario = self.scenario(scenario_id)
        if number >= scenario.setup.size or scenario.setup.is_withdrawn(number):
            return None
        return read_datum(self.conn, scenario, number)

    def _has_every_word(self, text: str) -> bool:
        return all(word in name_key(text) for word in self.words)


def _holds(column: Column[str], word: str) -> ColumnElement[bool]:
    """SQLite ignores case only in ASCII, so any other word is sought in each of its usual cases."""
    spellings = [word] if word.isascii() else [word, word.capitalize(), word.upper()]
    return or_(*(column.icontains(spelling, autoescape=True) for spelling in spellings))
