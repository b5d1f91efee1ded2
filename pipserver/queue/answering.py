"""Answering an item of the queue, or saying that one cannot."""

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.estimates.own import own_rows
from pipserver.estimates.rules import sittings
from pipserver.estimates.saving import AlreadyAnswered, Answer, answered_since, datum_to_estimate, save_into
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import EstimateRow, Kind
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.notation.names import clean_reason
from pipserver.queue.assignments import Ask, Assignment, settle, standing, was_asked_to_repeat
from pipserver.queue.skips import unskip
from pipserver.queue.tasks import sitting_to_complete
from pipserver.queue.turns import WHOLE, repeat_share, take_turn


def answer_item(tx: Connection, actor: Actor, scenario: Scenario, answer: Answer) -> EstimateRow:
    """Saves an answer, and moves the analyst's queue on. `scenario` must have been loaded with `lock`."""
    if answer.kind is Kind.COMPLETION and isinstance(answer.datum, int) and not answer.repeat:
        lacking = sitting_to_complete(scenario.setup, own_rows(tx, scenario, actor.name, answer.datum))
        answer = answer._replace(repeat=lacking.repeat if lacking else None)
    row = save_into(tx, actor, scenario, answer)
    if row.entry > scenario.head:  # and not the twin of one that was stored before
        repeatable = row.kind == Kind.FIRST and bool(row.blind)
        counts = repeatable or (row.kind == Kind.REPEAT and row.blind)
        earned = _earned(tx, scenario, actor.name, row.datum, row.repeat - 1) if counts else 0
        take_turn(tx, actor.name, scenario, row.datum, earned, repeatable=repeatable)
        unskip(tx, actor.name, scenario.id, row.datum)
    return row


def decline(tx: Connection, actor: Actor, scenario_id: int, number: int, ticket: str, reason: str) -> Assignment:
    """Takes a datum out of this analyst's queue. It stays in the others', and the supervisor reads why."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    datum, reason = datum_to_estimate(tx, scenario, number), clean_reason(reason)
    own = own_rows(tx, scenario, actor.name, number)
    if answered_since(own, ticket):
        raise AlreadyAnswered(f"You answered “{datum.name}” after this form was opened, and that answer stands.")
    if not own:
        kind, summary = Ask.DECLINED, f"Could not judge “{datum.name}”."
    elif sitting_to_complete(scenario.setup, own):
        kind, summary = Ask.DECLINED, f"Could not add the missing ratios for “{datum.name}”."
    else:
        kind, summary = Ask.DECLINED_REPEAT, f"Declined to judge “{datum.name}” again. The earlier answer stands."
    declined = Assignment(number, actor.name, kind.value, max(sittings(own), default=0), reason)
    if any(one._replace(time="") == declined for one in standing(tx, scenario, range(number, number + 1))):
        return declined  # it was sent twice
    is_completion = bool(own) and kind is Ask.DECLINED
    earned = 0 if is_completion else _earned(tx, scenario, actor.name, number, declined.sittings)
    take_turn(tx, actor.name, scenario, number, earned, repeatable=False)
    unskip(tx, actor.name, scenario.id, number)
    settle(tx, scenario, [declined])
    record(tx, scenario, Act(actor, Event.DECLINED, summary, reason, number, actor.name))
    return declined


def _earned(conn: Connection, scenario: Scenario, name: str, datum: int, earlier: int) -> int:
    """What a turn adds to the account of repeats, on a datum that the analyst has estimated `earlier` times."""
    if not earlier:
        return repeat_share(scenario.setup)
    return 0 if was_asked_to_repeat(conn, scenario, name, datum, earlier) else -WHOLE
