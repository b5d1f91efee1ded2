"""Fitting: first each team, from its related scenarios, then each scenario given its team.

Any number of teams are fitted in the same passes, and nothing crosses from one to another.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipserver.inference.fit import thinning
from pipserver.inference.fit.analysts import Members, fit_analysts
from pipserver.inference.fit.comparisons import BlindSample
from pipserver.inference.fit.outcomes import fit_easing, signs_of_timidity
from pipserver.inference.fit.population import fit_population
from pipserver.inference.fit.strength import fit_strengths, outlines
from pipserver.inference.model.estimates import typical_square
from pipserver.inference.model.lookup import Teams, for_each_scenario
from pipserver.inference.model.parameters import SCALE_SPREAD, Analyst, Growth, Population, Strength, Team
from pipserver.inference.model.pooled import pool_panel
from pipserver.inference.model.terms import assess
from pipserver.inference.panel import Floats, Ints, Panel, mean_square
from pipserver.inference.sums import divide, take, total

METHOD = 4  # raise it whenever the same estimates and parameters would give other terms


class _Work(NamedTuple):
    """A panel whose analysts are numbered by team and then by name, alike in all panels."""

    panel: Panel
    team: Ints  # of each scenario
    typical: Floats  # the typical q(y) of each scenario


class _Counts(NamedTuple):
    """What is counted and not fitted, for each analyst or each team. In a team, a datum counts once."""

    squares: Floats
    df: Floats
    repeats: Floats
    estimates: Floats
    overlaps: Floats
    known: Floats
    typical: Floats  # the sum, over its estimates, of their scenario's typical q(y)


def fit_team(panels: Sequence[Panel], assumed: float | None = None) -> Team:
    """The parameters of scenarios that are all related. `assumed` is the configured σ_L²."""
    return fit_teams(panels, [np.zeros(len(panel.pins), dtype=np.intp) for panel in panels], 1, assumed)[0]


def fit_teams(panels: Sequence[Panel], team: Sequence[Ints], size: int, assumed: float | None) -> list[Team]:
    """The parameters of `size` teams. For each panel, `team` holds the number of each scenario's team."""
    work, members = _number_analysts(panels, team, size)
    if not work:
        return [Team(assumed=assumed)] * size
    return _fit_populations(work, _fit_errors(work, members, assumed))


def fit_scenarios(panel: Panel, team: Team | Sequence[Team]) -> list[Strength]:
    """The strength of each scenario's evidence."""
    teams = for_each_scenario(panel, team)
    return fit_strengths(panel, teams, outlines(panel, teams, typical_square(panel)))


def _number_analysts(panels: Sequence[Panel], teams: Sequence[Ints], size: int) -> tuple[list[_Work], Members]:
    """Someone who is in two teams gets a number in each. Each team's first number, nameless, is for a newcomer."""
    rated = [(panel, team) for panel, team in zip(panels, teams, strict=True) if len(panel.y)]
    names = ["", *sorted({name for panel, _ in rated for name in panel.analysts})]
    place = {name: index for index, name in enumerate(names)}
    codes = [
        team[panel.scenario[panel.datum]] * len(names) + np.array([place[n] for n in panel.analysts])[panel.analyst]
        for panel, team in rated
    ]
    used = np.unique(np.concatenate([np.arange(size) * len(names), *codes]))
    analysts = [names[index] for index in (used % len(names)).tolist()]
    work = [
        _Work(replace(panel, analyst=np.searchsorted(used, code), analysts=analysts), team, typical_square(panel))
        for (panel, team), code in zip(rated, codes, strict=True)
    ]
    return work, Members(used // len(names), size)


def _fit_errors(work: list[_Work], members: Members, assumed: float | None) -> list[Team]:
    """Each team with its analysts."""
    each = [_count(one, members) for one in work]
    counts = _Counts(*np.sum([of_analysts for of_analysts, _ in each], axis=0))
    totals = _Counts(*np.sum([of_teams for _, of_teams in each], axis=0))
    measured = totals.repeats + totals.overlaps + totals.known > 0

    samples = []
    for panel, team, typical in work:
        wanted = thinning.for_analysts(panel, team, typical) & measured[team[panel.scenario]]
        samples.append(BlindSample.of(panel.only(wanted), team, typical))
    errors, fitted = fit_analysts(samples, members, divide(totals.typical, totals.estimates))

    analysts: list[dict[str, Analyst]] = [{} for _ in range(members.teams)]
    for index, (number, name) in enumerate(zip(members.team.tolist(), work[0].panel.analysts, strict=True)):
        analysts[number][name] = Analyst(
            squares=counts.squares.item(index),
            df=int(counts.df[index]),
            repeats=int(counts.repeats[index]),
            estimates=int(counts.estimates[index]),
            overlaps=int(counts.overlaps[index]),
            known=int(counts.known[index]),
            noise=errors.noise.item(index) if measured[number] else 0.0,
            stable_error=errors.stable.item(index) if measured[number] else 0.0,
            scale=errors.scale.item(index),
            phase=fitted.phase.item(number),
        )
    teams = []
    for number, own in enumerate(analysts):
        newcomer = own.pop("")
        unmeasured = Team(analysts=own, newcomer=newcomer, assumed=assumed)
        teams.append(_as_measured(unmeasured, totals, fitted, number) if measured[number] else unmeasured)
    return teams


def _as_measured(team: Team, totals: _Counts, fitted: Teams, number: int) -> Team:
    """The team with what was counted and fitted for the one of this `number`."""
    return replace(
        team,
        squares=totals.squares.item(number),
        df=int(totals.df[number]),
        repeats=int(totals.repeats[number]),
        overlaps=int(totals.overlaps[number]),
        known=int(totals.known[number]),
        compared=fitted.df.item(number),
        phase=fitted.phase.item(number),
        slip_rate=fitted.slip_rate.item(number),
        tail_df=fitted.tail_df.item(number),
        growth=Growth(fitted.slope.item(number), fitted.usual.item(number), fitted.reach.item(number)),
        noise_share=1 - fitted.signal_share.item(number),
        scale=fitted.scale.item(number),
        scale_doubt=fitted.scale_doubt.item(number),
        shared_error=fitted.shared_error.item(number),
        unseen_error=fitted.unseen_error.item(number),
    )


def _count(work: _Work, members: Members) -> tuple[_Counts, _Counts]:
    """What error rests on in one panel, exactly as typed."""
    panel, size, sample = work.panel, len(members.team), BlindSample.of(*work)
    rows = sample.rows
    analyst, datum, sittings = rows.analyst[rows.first], rows.datum[rows.first], np.bincount(rows.rating)
    deviation = rows.y - take(total(rows.rating, rows.y, len(sittings)) / sittings[:, None], rows.rating)
    repeats, shared = total(analyst, sittings - 1.0, size), 1.0 * (np.bincount(datum, minlength=rows.size) > 1)
    of_analysts = _Counts(
        squares=total(rows.analyst, rows.dimensions * mean_square(deviation), size),
        df=rows.dimensions * repeats,
        repeats=repeats,
        estimates=np.bincount(panel.analyst, minlength=size).astype(float),
        overlaps=total(analyst, shared[datum], size),
        known=total(analyst, 1.0 * sample.known[datum], size),
        typical=total(panel.analyst, work.typical[panel.scenario[panel.datum]], size),
    )
    of_teams = _Counts._make(total(members.team, column, members.teams) for column in of_analysts)
    return of_analysts, of_teams._replace(
        overlaps=total(sample.team, shared, members.teams), known=total(sample.team, 1.0 * sample.known, members.teams)
    )


def _fit_populations(work: list[_Work], teams: list[Team]) -> list[Team]:
    """Each team with what its scenarios have in common. While no error is measured, they have nothing."""
    measured = np.array([team.measured for team in teams])
    if not measured.any():
        return teams
    samples, outlined = [], []
    for panel, team, typical in work:
        sample = panel.only(thinning.for_scenarios(panel, team, typical) & measured[team[panel.scenario]])
        own = [teams[number] for number in team.tolist()]
        outlined.append(outlines(sample, own, typical))
        samples.append((sample, pool_panel(sample, own, outlined[-1]), team))
    fitted = fit_population(samples, Teams.of(teams))
    populations = zip(fitted.shares.tolist(), fitted.centre.tolist(), fitted.precision.tolist(), strict=True)
    teams = [
        replace(team, population=Population(tuple(shares), centre, precision)) if team.measured else team
        for team, (shares, centre, precision) in zip(teams, populations, strict=True)
    ]

    signs = []
    for (sample, _, team), outline in zip(samples, outlined, strict=True):
        own = [teams[number] for number in team.tolist()]
        _, made = assess(sample, own, fit_strengths(sample, own, outline))
        signs.append(total(team, signs_of_timidity(sample, made), len(teams)))
    # Once known ratios have fixed the scale, agreement among a scenario's data is more likely overlap than timidity.
    easing = fit_easing(np.sum(signs, axis=0)) * fitted.scale_doubt / SCALE_SPREAD**2
    return [replace(team, easing=share) if share else team for team, share in zip(teams, easing.tolist(), strict=True)]
