"""One datum put to one analyst: the pairs of hypotheses to ask about, in an order that varies."""

from random import Random
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.estimates.own import own_rows, sittings, unlinked
from pipserver.estimates.saving import datum_to_estimate
from pipserver.ledger.rows import DatumRow
from pipserver.ledger.scenario import Scenario
from pipserver.queue.discussion import reason_for_round
from pipserver.queue.tasks import sitting_to_complete

Pair = tuple[int, int]


class Question(NamedTuple):
    """Nothing here tells a repeat from a first estimate."""

    scenario: Scenario
    datum: DatumRow
    pairs: list[Pair]
    completing: bool = False  # it asks only for the ratios that the analyst's estimate lacks
    round_reason: str = ""


def question(conn: Connection, scenario: Scenario, name: str, number: int, *, completing: bool = False) -> Question:
    datum = datum_to_estimate(conn, scenario, number)
    own = own_rows(conn, scenario, name, number)
    hypotheses = scenario.setup.numbers("active", "proposed")
    dice = Random(f"{name}/{scenario.id}/{number}")
    dice.shuffle(hypotheses)
    if completing and (lacking := sitting_to_complete(scenario.setup, own)):
        given, *missing = sorted(unlinked(lacking.ratios, hypotheses), key=len, reverse=True)
        pairs = [(others[0], given[0]) for others in missing]
    else:
        pairs, completing = _pairs(hypotheses, len(sittings(own)), dice), False
    return Question(scenario, datum, pairs, completing, reason_for_round(conn, scenario))


def _pairs(hypotheses: list[int], sitting: int, dice: Random) -> list[Pair]:
    """Each against one of them. The next sitting has another one, and on the other side."""
    turned = sitting % len(hypotheses)
    reference, *others = hypotheses[turned:] + hypotheses[:turned]
    on_the_left = len(others) > 1 and (dice.getrandbits(1) + sitting) % 2
    return [(reference, other) if on_the_left else (other, reference) for other in others]
