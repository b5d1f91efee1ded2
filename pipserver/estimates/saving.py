"""Saving an estimate, from a form or the API. It reads only that datum's rows, so it costs the same at any size."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from pipserver.accounts.actors import Actor
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import entries
from pipserver.errors import Conflict, Invalid
from pipserver.estimates import rules
from pipserver.estimates.own import own_rows
from pipserver.estimates.ratios import Given, clean_ratios, in_words, pair_of
from pipserver.estimates.sightings import Sight, saw_own_answer, seen
from pipserver.ledger.events import Event
from pipserver.ledger.history import outline_at
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import DatumRow, EstimateRow, Kind, Ratio, datum_named, pack, read_datum, read_wordings
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.notation.names import clean_reason, clean_text

_IN_THE_TRAIL = {
    Kind.FIRST: (Event.ESTIMATE, "Estimated"),
    Kind.REPEAT: (Event.REPEAT, "Repeated the estimate of"),
    Kind.CORRECTION: (Event.CORRECTION, "Corrected an estimate of"),
    Kind.REVISION: (Event.REVISION, "Revised the estimate of"),
    Kind.COMPLETION: (Event.COMPLETION, "Added missing ratios for"),
}
_TICKET = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})")
_SINCE = select(entries.c.event).where(
    entries.c.scenario_id == bindparam("scenario"), entries.c.seq > bindparam("head")
)
_CLARIFIES_IT = (entries.c.event == Event.CLARIFICATION.value) & (entries.c.datum == bindparam("datum"))
_CHANGES_THE_MEANING = _SINCE.where((entries.c.event == Event.HYPOTHESIS_REWORDED.value) | _CLARIFIES_IT)
_MAY_SET_GIVENS = _SINCE.where(entries.c.event.in_([Event.GIVEN.value, Event.IMPORTED.value, Event.WITHDRAWN.value]))


class Answer(NamedTuple):
    datum: int | str  # its number, or its name
    ratios: Sequence[Given]
    kind: Kind = Kind.FIRST
    repeat: int | None = None  # the sitting to correct or complete; by default the latest
    note: str = ""
    reason: str = ""
    blind: bool = True  # False if the analyst says that they have seen other numbers
    ticket: str | None = None  # of the form or the queue item: see `ticket` below
    gap_hours: float = 0  # for a repeat that the analyst chose to make: how long they remember their last answer


class AlreadyAnswered(Conflict):
    """The analyst has answered otherwise since this form was opened."""


class Reworded(Conflict):
    """The question is no longer the one that the form put."""


class _Opened(NamedTuple):
    """How far the scenario had come when a form was opened."""

    head: int
    imports: int

    @classmethod
    def of(cls, ticket: str) -> "_Opened":
        if not (match := _TICKET.fullmatch(ticket)):
            raise Invalid({"ticket": "This is not a ticket that the server gave out. Open the item again."})
        return cls(*map(int, match.groups()))

    def precedes(self, row: DatumRow | EstimateRow) -> bool:
        return row.entry > self.head or row.batch > self.imports


def ticket(scenario: Scenario) -> str:
    """Says when a question was put, and nothing else: it is the same for a first estimate and for a repeat.

    An answer that brings one need not name its kind. It is taken only if the analyst has not answered meanwhile, and
    the question has not been reworded.
    """
    return f"{scenario.head}.{scenario.setup.imports}"


def save_estimate(tx: Connection, actor: Actor, scenario_id: int, answer: Answer) -> EstimateRow:
    return save_into(tx, actor, load_as_member(tx, actor, scenario_id, lock=True), answer)


def save_into(tx: Connection, actor: Actor, scenario: Scenario, answer: Answer) -> EstimateRow:
    """Stores an answer in a scenario that was loaded with `lock`. One that is sent twice is stored once."""
    datum = datum_to_estimate(tx, scenario, answer.datum)
    own = own_rows(tx, scenario, actor.name, datum.datum)
    if not (ratios := clean_ratios(scenario.setup, answer.ratios)):
        raise Invalid({"ratios": "Give at least one ratio."})
    note = clean_text(answer.note, "note")
    if answer.ticket is not None:
        if since := answered_since(own, answer.ticket):
            return _same_answer(since, ratios, note, datum)
        _must_be_as_asked(tx, scenario, datum, _Opened.of(answer.ticket))
    scenario.must_be_open()

    amended = _sitting_to_amend(answer, datum, own)
    needs_reason = rules.needs_reason(answer.kind)
    reason = clean_reason(answer.reason) if needs_reason else clean_text(answer.reason, "reason")
    situation = situation_of(tx, scenario, actor.name, datum.datum, own, answer.gap_hours)._replace(
        asked=answer.kind,
        has_other_sittings=len(rules.sittings(own)) > (1 if amended else 0),
        not_blind_anyway=not answer.blind or bool(amended and not amended.blind),
    )
    kind, stored = rules.kind_of(situation), ratios
    if amended and kind is Kind.COMPLETION:
        stored, note = _completed(amended, ratios), note or amended.note
    row = EstimateRow(
        datum=datum.datum,
        batch=0,
        entry=scenario.head + 1,
        analyst=actor.name,
        repeat=amended.repeat if amended else max(rules.sittings(own), default=0) + 1,
        kind=kind.value,
        blind=int(rules.is_blind(situation)),
        **pack(stored)._asdict(),
        note=note,
        reason=reason,
        time=now(),
        submission=answer.ticket,
    )
    event, verb = _IN_THE_TRAIL[kind]
    summary = f"{verb} “{datum.name}”: {in_words(scenario.setup, ratios)}."
    act = Act(actor, event, summary, reason, datum.datum, actor.name)
    record(tx, scenario, act, estimates=[row], touches=[datum.datum])
    if needs_reason:
        saw_own_answer(tx, actor.name, scenario, datum.datum)
    return row


def situation_of(
    conn: Connection, scenario: Scenario, name: str, datum: int, own: Sequence[EstimateRow], gap_hours: float
) -> rules.Situation:
    """The situation in which this analyst, whose rows on the datum are `own`, would judge it now."""
    sights = seen(conn, name, scenario, datum)
    remembers = gap_hours > 0 and any((row.time or "") > now(hours=-gap_hours) for row in own)
    return rules.Situation(
        has_other_sittings=bool(own),
        knows_own_answer=remembers or Sight.OWN_ANSWER in sights,
        saw_results=Sight.SUPERVISING in sights,
        discussed=Sight.DISCUSSION in sights,
    )


def datum_to_estimate(conn: Connection, scenario: Scenario, which: int | str) -> DatumRow:
    datum = read_datum(conn, scenario, which) if isinstance(which, int) else datum_named(conn, scenario, which, "datum")
    if scenario.setup.is_withdrawn(datum.datum):
        raise Conflict(f"“{datum.name}” was withdrawn, and no longer counts.")
    return datum


def answered_since(own: list[EstimateRow], ticket: str) -> list[EstimateRow]:
    opened = _Opened.of(ticket)
    return [row for row in own if opened.precedes(row) or row.submission == ticket]


def must_be_correctable(own: Sequence[EstimateRow], repeat: int) -> None:
    if rules.is_replaced(own, repeat):
        raise Conflict(rules.REPLACED)


def _same_answer(since: list[EstimateRow], ratios: list[Ratio], note: str, datum: DatumRow) -> EstimateRow:
    """The row that a double click, the back button or another tab has stored already."""
    for row in since:
        if row.ratios.endswith(pack(ratios).ratios) and note in ("", row.note):
            return row
    raise AlreadyAnswered(
        f"You answered “{datum.name}” after this form was opened, perhaps in another tab. "
        "That answer stands, and this one was not saved."
    )


def _must_be_as_asked(conn: Connection, scenario: Scenario, datum: DatumRow, opened: _Opened) -> None:
    """Refuses an answer to a question that has changed since its form was opened."""
    if opened.head >= scenario.head:
        return
    setup, number = scenario.setup, datum.datum
    advice = "after this form was opened, so your answer was not saved. Read it again, and save if your answer holds."
    since = {"scenario": scenario.id, "head": opened.head}
    may_differ = number in setup.given_checked and conn.execute(_MAY_SET_GIVENS, since).first()
    if may_differ and outline_at(conn, scenario, opened.head).setup.given.get(number) != setup.given.get(number):
        raise Reworded(f"What “{datum.name}” is judged beside was changed {advice}")
    # Withdrawing an import brings back the wording before its own.
    withdrawn = [batch for batch, (head, _) in setup.withdrawn_at.items() if head >= opened.head]
    worded = set()
    for wording in read_wordings(conn, scenario, [number, *setup.given.get(number, ())]):
        if wording.datum in worded and (opened.precedes(wording) or wording.batch in withdrawn):
            raise Reworded(f"The datum “{wording.name}” was reworded {advice}")
        worded.add(wording.datum)
    if event := conn.scalar(_CHANGES_THE_MEANING, since | {"datum": number}):
        what = f"“{datum.name}” was clarified" if event == Event.CLARIFICATION else "A hypothesis was reworded"
        raise Reworded(f"{what} {advice}")


def _sitting_to_amend(answer: Answer, datum: DatumRow, own: list[EstimateRow]) -> EstimateRow | None:
    """What a correction or a completion changes. Refuses a kind that does not fit the analyst's earlier answers."""
    if own and answer.kind is Kind.FIRST and answer.ticket is None:
        choices = "repeat, correction or revision"
        raise Conflict(f"You have already estimated “{datum.name}”. Say which kind this one is: {choices}.")
    if not own and answer.kind is not Kind.FIRST:
        raise Invalid({"kind": f"You have not estimated “{datum.name}” yet, so this cannot be a {answer.kind}."})
    if answer.kind not in rules.AMENDING:
        if answer.repeat:
            raise Invalid({"repeat": "Only a correction or a completion names an earlier estimate."})
        return None
    earlier = rules.sittings(own)
    repeat = answer.repeat or max(earlier)
    if repeat not in earlier:
        raise Invalid({"repeat": f"You have no estimate {repeat} of this datum."})
    if answer.kind is Kind.CORRECTION:
        must_be_correctable(own, repeat)
    return earlier[repeat]


def _completed(estimate: EstimateRow, ratios: list[Ratio]) -> list[Ratio]:
    given = estimate.unpacked()
    if not {pair_of(ratio) for ratio in given}.isdisjoint(map(pair_of, ratios)):
        raise Invalid({"ratios": "The estimate already has a ratio for this pair. To change it, make a correction."})
    return given + ratios
