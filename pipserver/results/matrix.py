"""Data by hypotheses: how far each datum favours each hypothesis, and where the analysts disagree."""

from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.ledger.rows import data_holding, read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_terms
from pipserver.notation.names import name_key

# In standard errors. Two analysts who differ only by their usual noise pass it about once in twenty.
DISAGREEING = 2.0

Order = Literal["strength", "disagreement", "added", "for", "against"]


class Row(NamedTuple):
    number: int
    datum: str
    source: str
    group: str
    ln_lrs: list[float]  # L″ of each hypothesis to the geometric mean of the others
    share: float
    raters: int
    disagreement: float
    disagree: bool


class Grid(NamedTuple):
    rows: list[Row]
    matching: int
    disagreeing: int  # of all that count


def grid(
    conn: Connection,
    scenario: Scenario,
    start: int,
    stop: int,
    *,
    order: Order = "strength",
    place: int = 0,
    search: str = "",
    group: str = "",
    only_disagreeing: bool = False,
) -> Grid:
    """A stretch of the data that count. The orders "for" and "against" are about the hypothesis at `place`."""
    terms, k = read_terms(conn, scenario), len(scenario.setup.active)
    wanted, ratios = terms["share"] > 0, terms["adjusted"] * k / (k - 1)
    disagree = wanted & (terms["disagreement"] > DISAGREEING)
    if only_disagreeing:
        wanted &= disagree
    if search := name_key(search):
        wanted &= np.isin(np.arange(len(terms)), data_holding(conn, scenario, search))
    if group:
        wanted &= np.isin(np.arange(len(terms)), scenario.setup.members_of.get(group, []))
    numbers = np.flatnonzero(wanted)
    if order != "added":
        keys = {"disagreement": -terms["disagreement"], "for": -ratios[:, place], "against": ratios[:, place]}
        key = -np.ptp(ratios, axis=1) if order == "strength" else keys[order]
        numbers = numbers[np.argsort(key[numbers], kind="stable")]
    shown = numbers[start:stop].tolist()
    data = read_data(conn, scenario, shown)
    rows = [
        Row(
            number=number,
            datum=data[number].name,
            source=data[number].source,
            group=scenario.setup.groups.get(number, ""),
            ln_lrs=ratios[number].tolist(),
            share=float(terms["share"][number]),
            raters=int(terms["raters"][number]),
            disagreement=float(terms["disagreement"][number]),
            disagree=bool(disagree[number]),
        )
        for number in shown
    ]
    return Grid(rows, len(numbers), int(disagree.sum()))
