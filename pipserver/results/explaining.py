"""How one datum's figures came about: every estimate, each analyst's weight, and why L″ is not L′."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.estimates.ratios import Interval, intervals_of
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.model.explain import Explanation, Rater, Reason, explain
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.fits import team_of
from pipserver.ledger.rows import DatumRow, EstimateRow, read_data, read_datum, read_estimates, read_wordings
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup, estimate_key
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import TermArray

_GROUP_SHOWN = 50


class Sitting(NamedTuple):
    row: EstimateRow
    standing: Standing
    borrows: bool  # it takes its ratio for a later hypothesis from the datum's other estimates
    inconsistency: float  # by how much its ratios contradict each other, as a log

    @property
    def intervals(self) -> list[Interval | None]:
        return intervals_of(self.row)


class Account(NamedTuple):
    datum: DatumRow
    earlier_wordings: list[DatumRow]
    grouped_with: list[DatumRow]
    sittings: list[Sitting]  # in order of entry
    term: TermArray  # as stored, which is what the posterior was built from
    explanation: Explanation
    current: bool  # whether today's method gave the term. If not, `explanation` does not lead to it
    why: str
    confirmed: set[str | None]  # analysts whose odd-looking estimate a supervisor has accepted


def account_for(conn: Connection, scenario: Scenario, number: int, pair: Sequence[int] | None = None) -> Account:
    """`why` is about the two hypotheses at the places in `pair`, or else about all."""
    setup, datum = scenario.setup, read_datum(conn, scenario, number)
    rows = read_estimates(conn, scenario, [number])
    evidence = gather([Part(setup, rows, [number])])
    explanation = explain(evidence.panel, team_of(conn, setup), setup.strength, pair)
    confirmed = {
        row.analyst for row in rows if estimate_key(number, row.analyst or "", row.repeat) in setup.confirmed_estimates
    }
    group = [other for other, label in setup.groups.items() if label == setup.groups.get(number) and other != number]
    term = read_terms(conn, scenario, number, number + 1)[0]
    return Account(
        datum=datum,
        earlier_wordings=[row for row in read_wordings(conn, scenario, [number]) if row != datum],
        grouped_with=list(read_data(conn, scenario, group[:_GROUP_SHOWN]).values()),
        sittings=[
            Sitting(
                row,
                Standing(evidence.standing[place]),
                bool(evidence.borrows[place]),
                float(evidence.inconsistency[place]),
            )
            for place, row in enumerate(rows)
        ],
        term=term,
        explanation=explanation,
        current=setup.follows(METHOD),
        why=_why(setup, term, explanation, pair),
        confirmed=confirmed,
    )


def _why(setup: Setup, term: TermArray, found: Explanation, pair: Sequence[int] | None) -> str:
    if term["excluded"]:
        return "It is left out, so it moves neither posterior."
    if found.reason not in (Reason.NO_ESTIMATES, Reason.KNOWN):
        if not setup.follows(METHOD):
            return "These figures were worked out by an earlier method, and stand as they were."
        if found.reason is Reason.UNCHANGED and not term["variance"]:
            return "No error is allowed for, so it counts as it was estimated."
    return _in_a_sentence(found, list(pair or range(len(setup.active))))


def _by(raters: list[Rater]) -> str:
    return ("each of " if len(raters) > 1 else "") + " and ".join(rater.analyst for rater in raters)


def _in_a_sentence(found: Explanation, shown: list[int]) -> str:
    kept = f"{min(found.kept, 0.99):.0%}"
    discounted = [rater for rater in found.raters if rater.discounted]
    match found.reason:
        case Reason.NO_ESTIMATES:
            return "No estimate of this datum counts yet, so it moves neither posterior."
        case Reason.KNOWN:
            if not found.raters:
                return "It has a published or measured ratio, which stands as given."
            return "It has a published or measured ratio, so the adjusted posterior uses that and not the estimates."
        case Reason.UNCHANGED:
            return "Allowing for error makes next to no difference to this datum."
        case Reason.PINNED_MU:
            return "They differ mostly because μ is pinned, which pulls every datum the same way."
        case Reason.SLIP:
            whose = _by([rater for rater in discounted if rater.slip])
            return f"An estimate by {whose} looks inverted beside the others, so it was given little weight."
        case Reason.OUTLIER:
            return f"An estimate by {_by(discounted)} lies far from the others, so it was given less weight."
        case Reason.WEIGHTS:
            most = max(found.raters, key=lambda rater: rater.share)
            return f"The more reliable analysts count for more, and {most.analyst} has {most.share:.0%} of the weight."
        case Reason.SCALE:
            timid = found.adjusted[shown].var() > found.naive[shown].var()
            habit, result = ("understate", "stronger") if timid else ("overstate", "weaker")
            return f"Its analysts tend to {habit} evidence, so the datum is taken to be {result} than they said."
        case Reason.DECISIVE:
            return "It stands far out from the other data, too far to be noise, so it keeps most of its force."
        case Reason.NOISE:
            return f"Part of any estimate is error, so it is drawn towards 1:1 and keeps {kept} of its force."
