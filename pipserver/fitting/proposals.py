"""One fit over all scenarios, and what it would make of each. Nothing here writes."""

from collections.abc import Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection

from pipserver.fitting.latest import latest
from pipserver.inference.fit.fitting import METHOD, fit_scenarios, fit_team
from pipserver.inference.model.parameters import Team
from pipserver.ledger.evidence import Evidence, Part, gather_all
from pipserver.ledger.fits import Fit
from pipserver.ledger.rows import NUMBERS, read_all_numbers
from pipserver.ledger.scenario import Scenario, load_all
from pipserver.ledger.setup import Adoption, Setup, plain
from pipserver.ledger.terms import work_out
from pipserver.ledger.totals import TermArray

_ANALYST = itemgetter(NUMBERS.index("analyst"))


class Proposal(NamedTuple):
    setup: Setup  # with the new fit in it
    terms: TermArray
    fit: Fit  # as this scenario would keep it


def propose(evidence: Evidence, fit: Fit) -> list[Proposal]:
    strengths = fit_scenarios(evidence.for_fitting(), fit.team)
    proposals, only = [], cache(fit.only)
    each = zip(evidence.parts, plain(strengths), work_out(evidence, fit.team, strengths), strict=True)
    for part, strength, terms in each:
        own = only(frozenset(map(_ANALYST, part.rows)).union(part.setup.members) - {None})
        proposals.append(Proposal(part.setup.but(fit=Adoption(METHOD, own.digest, strength)), terms, own))
    return proposals


def fit_shared(gathered: Iterable[tuple[list[int], Evidence]], assumed: float | None) -> Team:
    return fit_team([evidence.for_fitting() for _, evidence in gathered], assumed)


def fit_all(parts: Sequence[Part], assumed: float | None) -> tuple[Fit, list[Proposal]]:
    gathered = gather_all(parts)
    fit = Fit.of(fit_shared(gathered, assumed))
    proposals: dict[int, Proposal] = {}
    for places, evidence in gathered:
        proposals.update(zip(places, propose(evidence, fit), strict=True))
    return fit, [proposals[place] for place in range(len(parts))]


class Relatives(NamedTuple):
    """A scenario and those that it learns from, read once so that it can be refitted under many suppositions."""

    own: Part
    others: list[Part]
    assumed: float | None

    def refit(self, setup: Setup | None = None, rows: Sequence[Sequence[Any]] | None = None) -> Proposal:
        """What the next fit would make of the scenario if it had this setup, or these estimate rows."""
        supposed = Part(setup or self.own.setup, self.own.rows if rows is None else rows)
        return fit_all([supposed, *self.others], self.assumed)[1][0]


def read_relatives(conn: Connection, scenario: Scenario) -> Relatives:
    """Reads all that a refit of this scenario needs. `conn` must be one snapshot."""
    scenarios = [scenario, *(other for other in load_all(conn) if other.id != scenario.id)]
    own, *others = (Part(s.setup, rows) for s, rows in zip(scenarios, read_all_numbers(conn, scenarios), strict=True))
    return Relatives(own, others, latest(conn).team.assumed)
