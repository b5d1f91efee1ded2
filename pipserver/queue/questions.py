"""One datum put to one analyst: the pairs of hypotheses to ask about, in an order that varies."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.estimates.own import own_rows
from pipserver.estimates.rules import sittings, unlinked
from pipserver.estimates.saving import datum_to_estimate
from pipserver.ledger.rows import DatumRow, read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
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
    given: Sequence[DatumRow] = ()  # to be taken as already known

    @property
    def doubtful(self) -> bool:
        return is_doubtful(self.scenario.setup, self.datum)


def question(conn: Connection, scenario: Scenario, name: str, number: int, *, completing: bool = False) -> Question:
    """With `completing`, it asks only for the ratios that their estimate lacks, if it lacks any."""
    datum = datum_to_estimate(conn, scenario, number)
    own = own_rows(conn, scenario, name, number)
    hypotheses = scenario.setup.numbers("active", "proposed")
    dice = Random(f"{name}/{scenario.id}/{number}")
    dice.shuffle(hypotheses)
    if completing and (lacking := sitting_to_complete(scenario.setup, own)):
        linked, *missing = sorted(unlinked(lacking.ratios, hypotheses), key=len, reverse=True)
        pairs = [(others[0], linked[0]) for others in missing]
    else:
        pairs, completing = _pairs(hypotheses, len(sittings(own)), dice), False
    reason = reason_for_round(conn, scenario)
    return Question(scenario, datum, pairs, completing, reason, already_known(conn, scenario, number))


def already_known(conn: Connection, scenario: Scenario, datum: int) -> list[DatumRow]:
    """The data that this one is judged given."""
    givens = scenario.setup.given.get(datum)
    return list(read_data(conn, scenario, givens).values()) if givens else []


def is_doubtful(setup: Setup, datum: DatumRow) -> bool:
    """Whether the server discounts this datum for its source, so that the analyst must not."""
    source = setup.find_source(datum.source)
    return source is not None and setup.sources[source].reliability < 1


def _pairs(hypotheses: list[int], sitting: int, dice: Random) -> list[Pair]:
    """Each against one of them. The next sitting has another one, and on the other side."""
    turned = sitting % len(hypotheses)
    reference, *others = hypotheses[turned:] + hypotheses[:turned]
    on_the_left = len(others) > 1 and (dice.getrandbits(1) + sitting) % 2
    return [(reference, other) if on_the_left else (other, reference) for other in others]
