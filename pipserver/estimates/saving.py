"""Saving an estimate. It reads only that datum's rows, so it costs the same in a scenario of any size."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.db.stamps import now
from pipserver.errors import Conflict, Invalid
from pipserver.estimates.ratios import Given, clean_ratios, in_words
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import DatumRow, EstimateRow, Kind, Ratio, find_datum, pack, read_datum, read_estimates
from pipserver.ledger.scenario import Scenario, joined
from pipserver.notation.names import clean_name, clean_reason, clean_text
from pipserver.trail.events import Event

_TOLD = {
    Kind.FIRST: (Event.ESTIMATE, "Estimated"),
    Kind.REPEAT: (Event.REPEAT, "Repeated the estimate of"),
    Kind.CORRECTION: (Event.CORRECTION, "Corrected an estimate of"),
    Kind.REVISION: (Event.REVISION, "Revised the estimate of"),
    Kind.COMPLETION: (Event.COMPLETION, "Added missing ratios for"),
}


class Answer(NamedTuple):
    datum: int | str  # its number, or its name
    ratios: Sequence[Given]
    kind: Kind = Kind.FIRST
    repeat: int | None = None  # the sitting to correct or complete; by default the latest
    note: str = ""
    reason: str = ""
    blind: bool = True  # False if the analyst says that they have seen other numbers
    submission: str | None = None


def save_estimate(tx: Connection, actor: Actor, scenario_id: int, answer: Answer) -> EstimateRow:
    scenario = joined(tx, actor, scenario_id, lock=True)
    setup, datum = scenario.setup, _datum(tx, scenario, answer.datum)
    own = [
        row
        for row in read_estimates(tx, scenario, [datum.datum])
        if row.analyst == actor.name and row.batch not in setup.withdrawn_imports
    ]
    if answer.submission and (twin := next((row for row in own if row.submission == answer.submission), None)):
        return twin
    scenario.must_be_open()
    if not (ratios := clean_ratios(setup, answer.ratios)):
        raise Invalid({"ratios": "Give at least one ratio."})

    kind = _kind(scenario, answer.kind, datum, rated=bool(own))
    needs_reason = answer.kind in (Kind.CORRECTION, Kind.REVISION)
    reason = clean_reason(answer.reason) if needs_reason else clean_text(answer.reason, "reason")
    latest = max((row.repeat for row in own), default=0)
    repeat, blind, stored = latest + 1, answer.blind and not setup.discussion and kind is not Kind.REVISION, ratios
    if kind in (Kind.CORRECTION, Kind.COMPLETION):
        repeat = answer.repeat or latest
        amended = next((row for row in reversed(own) if row.repeat == repeat), None)
        if amended is None:
            raise Invalid({"repeat": f"You have no estimate {repeat} of this datum."})
        blind = bool(amended.blind) and not setup.discussion
        stored = _completed(amended, ratios) if kind is Kind.COMPLETION else ratios

    note = clean_text(answer.note, "note")
    place = datum.datum, 0, scenario.head + 1, actor.name, repeat
    row = EstimateRow(*place, kind.value, int(blind), *pack(stored), note, reason, now(), answer.submission)
    event, verb = _TOLD[kind]
    act = Act(actor, event, f"{verb} “{datum.name}”: {in_words(setup, ratios)}.", reason, datum.datum, actor.name)
    record(tx, scenario, act, estimates=[row], touches=[datum.datum])
    return row


def _datum(conn: Connection, scenario: Scenario, which: int | str) -> DatumRow:
    if isinstance(which, int):
        datum = read_datum(conn, scenario, which)
    elif not (datum := find_datum(conn, scenario, clean_name(which, "datum"))):  # type: ignore[assignment]
        raise Invalid({"datum": f"This scenario has no datum called “{which}”."})
    if scenario.setup.is_withdrawn(datum.datum):
        raise Conflict(f"“{datum.name}” was withdrawn with its import.")
    return datum


def _kind(scenario: Scenario, kind: Kind, datum: DatumRow, *, rated: bool) -> Kind:
    if kind is Kind.FIRST and rated:
        raise Conflict(
            f"You have already estimated “{datum.name}”. Say which kind this one is: repeat, correction or revision."
        )
    if kind is not Kind.FIRST and not rated:
        raise Invalid({"kind": f"You have not estimated “{datum.name}” yet, so this cannot be a {kind}."})
    # Once the numbers are on the table, nothing is judged afresh.
    return Kind.REVISION if kind is Kind.REPEAT and scenario.setup.discussion else kind


def _completed(estimate: EstimateRow, ratios: list[Ratio]) -> list[Ratio]:
    given = estimate.unpacked()
    if {frozenset(ratio[:2]) for ratio in given} & {frozenset(ratio[:2]) for ratio in ratios}:
        raise Invalid({"ratios": "The estimate already has a ratio for this pair. To change it, make a correction."})
    return given + ratios
