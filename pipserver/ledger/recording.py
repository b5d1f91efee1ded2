"""The way every use case changes a scenario."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as with_pins
from itertools import compress
from typing import Literal

from msgspec.structs import replace
from sqlalchemy import Connection, insert
from sqlalchemy.exc import IntegrityError

from pipserver.accounts.actors import SERVER
from pipserver.db.tables import ledger as tables
from pipserver.errors import Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.format import seal_rows
from pipserver.ledger.posting import Act, NewTerms, Rows, post, running_columns, setup_columns, store
from pipserver.ledger.rows import DatumRow, EstimateRow, read_numbers
from pipserver.ledger.scenario import BLANK, Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import read_some_terms, recompute, with_their_groups
from pipserver.notation.display import count


def record(
    tx: Connection,
    scenario: Scenario,
    act: Act,
    setup: Setup | None = None,
    *,
    data: Sequence[DatumRow] = (),
    estimates: Sequence[EstimateRow] = (),
    touches: Collection[int] | Literal["all"] = (),
) -> Scenario:
    """Writes the rows, the new setup, the terms of the data that it `touches`, the totals and the entry.

    `scenario` must have been loaded with `lock`. Rows come in order of datum, with `entry` set to its head plus one.
    """
    setup = setup or scenario.setup
    Rows(tables.data, DatumRow._fields, data).insert(tx, scenario.id)
    Rows(tables.estimates, EstimateRow._fields, estimates).insert(tx, scenario.id)
    ahead = scenario._replace(setup=setup, head=scenario.head + 1)
    terms = None
    if touches == "all":
        terms = NewTerms(recompute(tx, ahead))
    elif touches:
        numbers = with_their_groups(setup, touches)
        terms = NewTerms(recompute(tx, ahead, numbers), numbers, read_some_terms(tx, scenario, numbers))
    return admit_proposed(tx, store(tx, post(scenario, act, setup, terms, seal_rows([*data, *estimates]))))


def once_admitted(scenario: Scenario) -> Setup | None:
    """Proposed hypotheses start to count as soon as every counted datum covers them. None if none is due to."""
    setup = scenario.setup
    if scenario.totals.uncovered or not setup.numbers("proposed") or setup.status != "open":
        return None
    hypotheses = [replace(h, status="active") if h.status == "proposed" else h for h in setup.hypotheses]
    return setup.but(hypotheses=hypotheses, pins=with_pins(setup.pins, mu=None))  # μ needs exactly two hypotheses


def admit_proposed(tx: Connection, scenario: Scenario) -> Scenario:
    if (setup := once_admitted(scenario)) is None:
        return scenario
    names = " and ".join(f"“{setup.hypotheses[number].name}”" for number in scenario.setup.numbers("proposed"))
    sentences = [f"Admitted {names}, now that every counted datum has the ratios.", *_lost(tx, scenario, setup)]
    return record(tx, scenario, Act(SERVER, Event.HYPOTHESIS_ADMITTED, " ".join(sentences)), setup, touches="all")


def _lost(conn: Connection, scenario: Scenario, admitted: Setup) -> Iterator[str]:
    """What stops counting at an admission."""
    rows = read_numbers(conn, scenario)
    before, after = (gather([Part(setup, rows)]) for setup in (scenario.setup, admitted))
    lost = compress(rows, (before.standing == Standing.COUNTED) & (after.standing == Standing.INCOMPLETE))
    whose = [(analyst, before.excluded[datum]) for datum, _, _, analyst, *_ in lost]
    if estimates := sum(bool(analyst) and not excluded for analyst, excluded in whose):
        stop = count(estimates, "estimate lacks them, and stops", "estimates lack them, and stop")
        yield f"{stop} counting until completed."
    if known := sum(not analyst for analyst, _ in whose):
        yield f"The known ratio of {count(known, 'excluded datum', 'excluded data')} must be completed to count again."
    if scenario.setup.pins.mu is not None:
        yield "μ is no longer pinned, since it applies to two hypotheses only."


def begin(tx: Connection, act: Act, setup: Setup) -> Scenario:
    """A new scenario and the first entry of its trail."""
    columns = running_columns(BLANK) | setup_columns(setup) | {"visible": True, "staging": False}
    with name_must_be_free():
        scenario_id = tx.scalars(insert(tables.scenarios).returning(tables.scenarios.c.id), columns).one()
    return record(tx, BLANK._replace(id=scenario_id), act, setup, touches="all")


@contextmanager
def name_must_be_free() -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise Invalid({"name": "Another scenario has this name. Choose a different one."}) from None
