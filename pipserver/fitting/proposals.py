"""One fit over any scenarios, and what it would make of each. Nothing here writes.

A scenario learns only from its relatives: those that share a rater or a link with it, directly or through others.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import estimates
from pipserver.fitting.latest import latest
from pipserver.inference.fit.fitting import METHOD, fit_scenarios, fit_teams
from pipserver.inference.fit.outcomes import EXPONENTS, Cases, learn_from_outcomes
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.repeats import roster
from pipserver.inference.panel import Ints
from pipserver.inference.sums import total
from pipserver.inference.vectors import connected_parts
from pipserver.ledger.evidence import Evidence, Part, gather_all
from pipserver.ledger.fits import Fit
from pipserver.ledger.renamings import taken_up
from pipserver.ledger.rows import NUMBERS, read_all_numbers
from pipserver.ledger.scenario import Scenario, load_all
from pipserver.ledger.setup import Adoption, HeldOut, Setup, plain
from pipserver.ledger.terms import work_out
from pipserver.ledger.totals import TermArray, Totals, as_far_as_trusted
from pipserver.notation.names import name_key

_NONE_HELD_OUT = HeldOut(0, [0.0] * len(EXPONENTS))
_ANALYST = itemgetter(NUMBERS.index("analyst"))

Gathered = Sequence[tuple[list[int], Evidence]]  # as `gather_all` gives


class Proposal(NamedTuple):
    setup: Setup  # with the new fit in it
    terms: TermArray
    fit: Fit  # as this scenario would keep it


def fit_all(parts: Sequence[Part], assumed: float | None) -> tuple[Fit, list[Proposal]]:
    """Fits these scenarios. Returns the fit to keep as the latest, and each scenario's proposal."""
    gathered = gather_all([_under_present_names(part) if part.setup.renamings_due else part for part in parts])
    teams, team_number = _fit_teams(gathered, assumed)
    return Fit.of(_roster(teams, assumed)), _propose_all(gathered, teams, team_number)


def fit_shared(gathered: Gathered, assumed: float | None) -> Team:
    """Every analyst's figures, to be shown, without working out any scenario."""
    return _roster(_fit_teams(gathered, assumed)[0], assumed)


class Relatives(NamedTuple):
    """A scenario and those that it may learn from, read once so that it can be refitted under many suppositions."""

    own: Part
    others: list[Part]
    assumed: float | None

    def refit(self, setup: Setup | None = None, rows: Sequence[Sequence[Any]] | None = None) -> Proposal:
        """What the next fit would make of the scenario if it had this setup, or these estimate rows."""
        parts = [Part(setup or self.own.setup, self.own.rows if rows is None else rows), *self.others]
        teams, team_number = _fit_teams(gather_all(parts), self.assumed)
        # Once the team is fitted, only resolved scenarios have more to teach.
        needed = [place for place, part in enumerate(parts) if place == 0 or part.setup.truth is not None]
        return _propose_all(gather_all([parts[place] for place in needed]), teams, team_number[needed])[0]


def read_relatives(conn: Connection, scenario: Scenario) -> Relatives:
    """Reads all that a refit of this scenario needs, whoever is excluded or restored. `conn` must be one snapshot."""
    scenarios = [scenario, *(s for s in load_all(conn) if s.id != scenario.id and not s.setup.stands_alone)]
    keys = {s.id: {*link_keys(s.setup)} for s in scenarios}
    keys[scenario.id].update(scenario.team)
    present_name = {s.id: s.setup.present_name for s in scenarios}
    raters = select(estimates.c.analyst, estimates.c.scenario_id).where(estimates.c.analyst.is_not(None)).distinct()
    for analyst, scenario_id in fetch(conn, raters):
        if scenario_id in keys:
            keys[scenario_id].add(present_name[scenario_id](analyst))
    set_number = _number_sets(list(keys.values()))
    related = [s for s, number in zip(scenarios, set_number, strict=True) if number == set_number[0]]
    own, *others = (Part(s.setup, rows) for s, rows in zip(related, read_all_numbers(conn, related), strict=True))
    return Relatives(own, list(map(_under_present_names, others)), latest(conn).team.assumed)


def _under_present_names(part: Part) -> Part:
    """A closed scenario keeps people's old names, but teaches under their present ones."""
    return Part(*taken_up(part.setup, part.rows))


def link_keys(setup: Setup) -> Collection[Hashable]:
    """What relates a scenario to others besides its raters. A key must not be a string, which would be a rater."""
    if not setup.playbook or setup.past_case:
        return []
    # Learning a playbook again starts afresh: its earlier cases had other chances, and may be in the new table.
    return [(name_key(setup.playbook.name), *_held_out(setup).support)]


def _number_sets(keys: Sequence[Collection[Hashable]]) -> Ints:
    """Numbers the sets of scenarios that shared keys connect, from 0, and gives each scenario's number."""
    first: dict[Hashable, int] = {}
    links = [(place, first.setdefault(key, place)) for place, own in enumerate(keys) for key in own]
    left, right = np.array(links, dtype=np.intp).reshape(-1, 2).T
    return np.unique(connected_parts(left, right, len(keys)), return_inverse=True)[1]


def _fit_teams(gathered: Gathered, assumed: float | None) -> tuple[list[Team], Ints]:
    """A team for each set of related scenarios, and the number of each scenario's team."""
    panels = [evidence.for_fitting() for _, evidence in gathered]
    keys: list[list[Hashable]] = [[] for places, _ in gathered for _ in places]
    for (places, evidence), panel in zip(gathered, panels, strict=True):
        names = panel.analysts
        for pair in np.unique(panel.scenario[panel.datum] * len(names) + panel.analyst).tolist():
            keys[places[pair // len(names)]].append(names[pair % len(names)])
        for place, part in zip(places, evidence.parts, strict=True):
            keys[place] = [] if part.setup.stands_alone else [*keys[place], *link_keys(part.setup)]
    number = _number_sets(keys)
    return fit_teams(panels, [number[places] for places, _ in gathered], number.max(initial=-1) + 1, assumed), number


def _roster(teams: list[Team], assumed: float | None) -> Team:
    return roster([team for team in teams if team.analysts], assumed)


class _Worked(NamedTuple):
    """Scenarios of one shape, worked out under their teams."""

    evidence: Evidence
    team_number: Ints
    strengths: list[Strength]
    terms: list[TermArray]


def _propose_all(gathered: Gathered, teams: list[Team], team_number: Ints) -> list[Proposal]:
    worked = []
    for places, evidence in gathered:
        own = [teams[number] for number in team_number[places]]
        strengths = fit_scenarios(evidence.for_fitting(), own)
        worked.append(_Worked(evidence, team_number[places], strengths, work_out(evidence, own, strengths)))
    if any(_has_outcomes(part.setup) for one in worked for part in one.evidence.parts):
        worked = _with_outcomes(worked, teams)

    @cache
    def kept(number: int, people: frozenset[str]) -> Fit:
        return Fit.of_people(teams[number], people)

    proposals = {}
    for (places, evidence), one in zip(gathered, worked, strict=True):
        each = zip(places, evidence.parts, one.team_number.tolist(), one.strengths, one.terms, strict=True)
        for place, part, number, strength, terms in each:
            proposals[place] = _proposal(part, kept(number, _people(part)), strength, terms)
    return [proposals[place] for place in range(len(proposals))]


def _held_out(setup: Setup) -> HeldOut:
    return (setup.playbook and setup.playbook.held_out) or _NONE_HELD_OUT


def _has_outcomes(setup: Setup) -> bool:
    return setup.truth in setup.active or _held_out(setup).cases > 0


def _with_outcomes(worked: list[_Worked], teams: list[Team]) -> list[_Worked]:
    """The same, with what each scenario learns from the outcomes of the others."""
    again = []
    for one, learned in zip(worked, learn_from_outcomes([_cases(one) for one in worked], len(teams)), strict=True):
        strengths = [
            replace(strength, stretch=stretch, overlap=overlap)
            for strength, (stretch, overlap) in zip(one.strengths, learned, strict=True)
        ]
        terms = work_out(one.evidence, [teams[number] for number in one.team_number], strengths)
        again.append(one._replace(strengths=strengths, terms=terms))
    return again


def _cases(worked: _Worked) -> Cases:
    evidence, panel = worked.evidence, worked.evidence.panel
    # Most scenarios are plain sums, and those are added up together.
    adjusted = np.concatenate([terms["adjusted"] * terms["share"][:, None] for terms in worked.terms])
    totals, trusted = total(panel.scenario, adjusted, len(worked.terms)), np.ones(len(adjusted), bool)
    for place, (terms, (setup, *_), span) in enumerate(zip(worked.terms, evidence.parts, evidence.spans, strict=True)):
        if setup.groups or setup.reports:
            totals[place], adjusted[span] = Totals.of(terms, setup).adjusted, as_far_as_trusted(terms, setup)
            # A report that its source may have made up says nothing of the analysts' scale.
            trusted[span] = np.append(setup.reliabilities, 1)[setup.source_of] == 1
    held_out = [_held_out(part.setup) for part in evidence.parts]
    return Cases(
        team=worked.team_number,
        log_prior=panel.log_prior,
        total=totals,
        truth=panel.truth,
        scenario=panel.scenario,
        adjusted=adjusted,
        estimated=np.isnan(panel.known[:, 0]) & panel.unpinned[panel.scenario] & trusted,
        held_out=np.array([one.cases for one in held_out]),
        support=np.array([one.support for one in held_out]),
    )


def _people(part: Part) -> frozenset[str]:
    team = (name for name, role in part.setup.members.items() if role != "reader")
    return frozenset(map(_ANALYST, part.rows)).union(team) - {None}


def _proposal(part: Part, fit: Fit, strength: Strength, terms: TermArray) -> Proposal:
    return Proposal(part.setup.but(method=METHOD, fit=Adoption(METHOD, fit.digest, plain(strength))), terms, fit)
