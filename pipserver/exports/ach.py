"""A scenario as an ACH matrix (Analysis of Competing Hypotheses), for people who work in those ratings."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from pipserver.exports.formats import Table
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_terms
from pipserver.notation.names import name_key
from pipserver.notation.ratings import nearest_ratings

_PAGE = 1_024


def ach_table(conn: Connection, scenario: Scenario) -> Table:
    """The team's estimates of each datum that has any, rounded to ratings. What is beyond 16 to 1 is cut off."""
    setup = scenario.setup
    reliabilities = {name_key(source.name): source.reliability for source in setup.sources.values()}

    def chunks() -> Iterator[list[tuple[Any, ...]]]:
        for start in range(0, setup.size, _PAGE):
            stop = min(setup.size, start + _PAGE)
            terms, data = read_terms(conn, scenario, start, stop), read_data(conn, scenario, range(start, stop))
            yield [
                (row.name, row.source or None, reliabilities.get(name_key(row.source)), *nearest_ratings(logs))
                for row, share, logs in zip(data.values(), terms["share"], terms["naive"].tolist(), strict=True)
                if share
            ]

    return Table(("Evidence", "Source", "Reliability", *setup.names), chunks())
