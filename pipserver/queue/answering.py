"""Answering an item of the queue, or saying that one cannot."""

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.estimates.own import own_rows, sittings
from pipserver.estimates.saving import AlreadyAnswered, Answer, answered_since, datum_to_estimate, save_into
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import EstimateRow, Kind
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.notation.names import clean_reason
from pipserver.queue.assignments import Ask, Assignment, settle, standing, was_asked_to_repeat
from pipserver.queue.turns import WHOLE, repeat_share, take_turn


def answer_item(tx: Connection, actor: Actor, scenario: Scenario, answer: Answer) -> EstimateRow:
    """`scenario` comes from `joined`, with `lock`."""
    row = save_into(tx, actor, scenario, answer)
    if row.entry > scenario.head:  # and not the twin of one that was stored before
        repeatable = row.kind == Kind.FIRST and bool(row.blind)
        counts = repeatable or (row.kind == Kind.REPEAT and row.blind)
        earned = _earned(tx, scenario, actor.name, row.datum, row.repeat - 1) if counts else 0
        take_turn(tx, actor.name, scenario, row.datum, earned, repeatable=repeatable)
    return row


def decline(tx: Connection, actor: Actor, scenario_id: int, number: int, ticket: str, reason: str) -> None:
    """The datum leaves this analyst's queue and stays in the others'. The supervisor reads why."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    datum, reason = datum_to_estimate(tx, scenario, number), clean_reason(reason)
    own = own_rows(tx, scenario, actor.name, number)
    if answered_since(own, ticket):
        raise AlreadyAnswered(f"You answered “{datum.name}” after this form was opened, and that answer stands.")
    declined = Assignment(number, actor.name, Ask.DECLINED.value, max(sittings(own), default=0), reason)
    if any(one._replace(time="") == declined for one in standing(tx, scenario, range(number, number + 1))):
        return
    earned = _earned(tx, scenario, actor.name, number, declined.sittings)
    take_turn(tx, actor.name, scenario, number, earned, repeatable=False)
    settle(tx, scenario, [declined])
    record(tx, scenario, Act(actor, Event.DECLINED, f"Could not judge “{datum.name}”.", reason, number, actor.name))


def _earned(conn: Connection, scenario: Scenario, name: str, datum: int, earlier: int) -> int:
    """For a turn on a datum that the analyst has estimated `earlier` times."""
    if not earlier:
        return repeat_share(scenario.setup)
    return 0 if was_asked_to_repeat(conn, scenario, name, datum, earlier) else -WHOLE
