"""What has been measured of each analyst."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, select, tuple_

from pipserver.accounts.people import former_names_of
from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import estimates, scenarios
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.repeats import AnalystError, analyst_error
from pipserver.ledger.evidence import Part, gather_all
from pipserver.ledger.fits import errors_of
from pipserver.ledger.renamings import renamed, taken_up
from pipserver.ledger.rows import NUMBERS, Kind
from pipserver.ledger.scenario import Scenario, load_all

MOST_PAIRS = 300


def describe_analyst(team: Team, name: str, strength: Strength | None = None) -> dict[str, Any]:
    """The object that `pipserver analysts --json` and the API give. `strength` is that of one scenario's evidence."""
    error = asdict(analyst_error(team, name, strength))
    return {"name": name, "sigma_l2_low": error.pop("low"), "sigma_l2_high": error.pop("high")} | error


def measured(team: Team) -> list[str]:
    return sorted(team.analysts, key=lambda name: (name.casefold(), name))


def typical_miss(variance: float) -> float:
    """The log of the factor by which an estimate is typically off: one standard deviation."""
    return math.sqrt(variance)


def temperament(scale: float) -> str:
    for limit, word in ((0.25, "little signal"), (0.8, "timid"), (1.25, "in step")):
        if scale < limit:
            return word
    return "extreme"


def repeat_pairs(conn: Connection, name: str, *within: ColumnElement[bool]) -> list[tuple[float, float]]:
    """The analyst's latest blind repeats, each after the estimate that it repeated, as log ratios.

    `within` limits the scenarios. Of several hypotheses, the first is taken against the last.
    """
    theirs = estimates.c.analyst.in_([name, *former_names_of(conn, name)])
    repeated = (
        select(estimates.c.scenario_id, estimates.c.datum)
        .join(scenarios)
        .where(theirs, estimates.c.kind == Kind.REPEAT.value, estimates.c.blind == 1, scenarios.c.visible, *within)
        .order_by(estimates.c.scenario_id.desc(), estimates.c.datum.desc())
        .limit(MOST_PAIRS)
    )
    query = select(estimates.c.scenario_id, *estimates.c[NUMBERS]).order_by(estimates.c.datum, estimates.c.id)
    rows = defaultdict(list)
    for owner, *row in fetch(conn, query.where(theirs, tuple_(*repeated.selected_columns).in_(repeated))):
        rows[owner].append(row)
    parts = []
    for scenario in load_all(conn, scenarios.c.id.in_(rows)):
        published = [row for row in rows[scenario.id] if row[NUMBERS.index("batch")] <= scenario.setup.imports]
        setup, joined = taken_up(scenario.setup, renamed(scenario.setup, published))
        parts.append(Part(setup, joined, sorted({row[0] for row in joined})))

    pairs: list[tuple[float, float]] = []
    for _, evidence in gather_all(parts):
        panel = evidence.for_fitting()
        datum, revision, y = panel.datum[panel.blind], panel.revision[panel.blind], panel.y[panel.blind]
        ln, again = y[:, 0] - y[:, -1], (np.diff(datum) == 0) & (np.diff(revision) == 0)
        pairs += zip(ln[:-1][again].tolist(), ln[1:][again].tolist(), strict=True)
    return pairs[-MOST_PAIRS:]


def errors_in_use(conn: Connection, scenario: Scenario, names: Iterable[str]) -> list[tuple[str, AnalystError]]:
    """The rows of a scenario's table of analysts."""
    return list(errors_of(conn, scenario.setup, names).items())
