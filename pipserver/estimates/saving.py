"""Saving an estimate. It reads only that datum's rows, so it costs the same in a scenario of any size.

Forms and the API both end here, and this is the one place that decides an estimate's kind and whether it is blind.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.db.stamps import now
from pipserver.errors import Conflict, Invalid
from pipserver.estimates.own import own_rows, sittings
from pipserver.estimates.ratios import Given, clean_ratios, in_words
from pipserver.estimates.sightings import Sight, saw_own_answer, seen
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import DatumRow, EstimateRow, Kind, Ratio, datum_named, pack, read_datum
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.notation.names import clean_reason, clean_text

_TOLD = {
    Kind.FIRST: (Event.ESTIMATE, "Estimated"),
    Kind.REPEAT: (Event.REPEAT, "Repeated the estimate of"),
    Kind.CORRECTION: (Event.CORRECTION, "Corrected an estimate of"),
    Kind.REVISION: (Event.REVISION, "Revised the estimate of"),
    Kind.COMPLETION: (Event.COMPLETION, "Added missing ratios for"),
}
_TICKET = re.compile(r"([0-9]{1,10})\.([0-9]{1,10})")


class Answer(NamedTuple):
    datum: int | str  # its number, or its name
    ratios: Sequence[Given]
    kind: Kind = Kind.FIRST
    repeat: int | None = None  # the sitting to correct or complete; by default the latest
    note: str = ""
    reason: str = ""
    blind: bool = True  # False if the analyst says that they have seen other numbers
    submission: str | None = None  # from `ticket`


class AlreadyAnswered(Conflict):
    """The analyst has answered otherwise since this form was opened."""


def ticket(scenario: Scenario) -> str:
    """Says when a question was put, and nothing else: it is the same for a first estimate and for a repeat.

    An answer that brings one need not name its kind, and is taken only if the analyst has not answered meanwhile.
    """
    return f"{scenario.head}.{scenario.setup.imports}"


def save_estimate(tx: Connection, actor: Actor, scenario_id: int, answer: Answer) -> EstimateRow:
    return save_into(tx, actor, load_as_member(tx, actor, scenario_id, lock=True), answer)


def save_into(tx: Connection, actor: Actor, scenario: Scenario, answer: Answer) -> EstimateRow:
    """`scenario` comes from `joined`, with `lock`. An answer that is sent twice gives the row of the first time."""
    setup, datum = scenario.setup, datum_to_estimate(tx, scenario, answer.datum)
    own = own_rows(tx, scenario, actor.name, datum.datum)
    if not (ratios := clean_ratios(setup, answer.ratios)):
        raise Invalid({"ratios": "Give at least one ratio."})
    note = clean_text(answer.note, "note")
    if answer.submission is not None and (since := answered_since(own, answer.submission)):
        return _twin(since, ratios, note, datum)
    scenario.must_be_open()

    sights = seen(tx, actor.name, scenario, datum.datum)
    kind = _kind(answer, datum, sights, rated=bool(own))
    needs_reason = answer.kind in (Kind.CORRECTION, Kind.REVISION)
    reason = clean_reason(answer.reason) if needs_reason else clean_text(answer.reason, "reason")
    earlier = sittings(own)
    latest = max(earlier, default=0)
    if kind in (Kind.CORRECTION, Kind.COMPLETION):
        repeat = answer.repeat or latest
        if (amended := earlier.get(repeat)) is None:
            raise Invalid({"repeat": f"You have no estimate {repeat} of this datum."})
        # Mending a slip takes a look at one's own answer. A look at other people's could make it more than that.
        blind = bool(amended.blind) and sights <= {Sight.OWN_ANSWER}
        stored = _completed(amended, ratios) if kind is Kind.COMPLETION else ratios
        note = note or (amended.note if kind is Kind.COMPLETION else "")
    elif answer.repeat:
        raise Invalid({"repeat": "Only a correction or a completion names an earlier estimate."})
    else:
        repeat, blind, stored = latest + 1, not sights and kind is not Kind.REVISION, ratios

    place = datum.datum, 0, scenario.head + 1, actor.name, repeat
    blind &= answer.blind
    row = EstimateRow(*place, kind.value, int(blind), *pack(stored), note, reason, now(), answer.submission)
    event, verb = _TOLD[kind]
    act = Act(actor, event, f"{verb} “{datum.name}”: {in_words(setup, ratios)}.", reason, datum.datum, actor.name)
    record(tx, scenario, act, estimates=[row], touches=[datum.datum])
    if needs_reason:
        saw_own_answer(tx, actor.name, scenario, datum.datum)
    return row


def datum_to_estimate(conn: Connection, scenario: Scenario, which: int | str) -> DatumRow:
    datum = read_datum(conn, scenario, which) if isinstance(which, int) else datum_named(conn, scenario, which, "datum")
    if scenario.setup.is_withdrawn(datum.datum):
        raise Conflict(f"“{datum.name}” was withdrawn with its import.")
    return datum


def answered_since(own: list[EstimateRow], submission: str) -> list[EstimateRow]:
    if not (opened := _TICKET.fullmatch(submission)):
        raise Invalid({"ticket": "This is not a ticket that the server gave out. Open the item again."})
    head, imports = map(int, opened.groups())
    return [row for row in own if row.entry > head or row.batch > imports or row.submission == submission]


def _twin(since: list[EstimateRow], ratios: list[Ratio], note: str, datum: DatumRow) -> EstimateRow:
    """The same answer, which a double click, the back button or another tab has stored already."""
    for row in since:
        if row.ratios.endswith(pack(ratios)[0]) and note in ("", row.note):
            return row
    raise AlreadyAnswered(
        f"You answered “{datum.name}” after this form was opened, perhaps in another tab. "
        "That answer stands, and this one was not saved."
    )


def _kind(answer: Answer, datum: DatumRow, sights: set[Sight], *, rated: bool) -> Kind:
    kind = answer.kind
    if kind is Kind.FIRST and rated:
        if answer.submission is None:
            raise Conflict(
                f"You have already estimated “{datum.name}”. Say which kind this one is: "
                "repeat, correction or revision."
            )
        kind = Kind.REPEAT
    if kind is not Kind.FIRST and not rated:
        raise Invalid({"kind": f"You have not estimated “{datum.name}” yet, so this cannot be a {kind}."})
    # Once the numbers have been on the table, nothing is judged afresh.
    return Kind.REVISION if kind is Kind.REPEAT and Sight.DISCUSSION in sights else kind


def _completed(estimate: EstimateRow, ratios: list[Ratio]) -> list[Ratio]:
    given = estimate.unpacked()
    if {frozenset(ratio[:2]) for ratio in given} & {frozenset(ratio[:2]) for ratio in ratios}:
        raise Invalid({"ratios": "The estimate already has a ratio for this pair. To change it, make a correction."})
    return given + ratios
