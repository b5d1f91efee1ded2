"""Fitting: first each team, from its related scenarios, then each scenario given its team.

Any number of teams are fitted in the same passes, and nothing crosses from one to another.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pipserver.inference.fit import thinning
from pipserver.inference.fit.analysts import Members, fit_analysts
from pipserver.inference.fit.comparisons import BlindSample
from pipserver.inference.fit.outcomes import easing_likelihoods, fit_easing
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
    of_analysts, of_teams = (np.sum(each, axis=0) for each in zip(*(_count(one, members) for one in work), strict=True))
    overlaps, known, estimates, typical = of_teams.T
    squares, df, repeats = total(members.team, of_analysts[:, :3], members.teams).T
    measured = repeats + overlaps + known > 0

    samples = []
    for one in work:
        wanted = thinning.for_analysts(*one) & measured[one.team[one.panel.scenario]]
        samples.append(BlindSample.of(one.panel.only(wanted), one.team, one.typical))
    errors, fitted = fit_analysts(samples, members, divide(typical, estimates))

    analysts: list[dict[str, Analyst]] = [{} for _ in range(members.teams)]
    learned = np.array([errors.noise, errors.stable, errors.scale, fitted.phase[members.team]]).T
    learned[~measured[members.team]] = Analyst.noise, Analyst.stable_error, Analyst.scale, Analyst.phase
    counts = of_analysts[:, 1:].round().astype(int)
    each = members.team.tolist(), work[0].panel.analysts, of_analysts[:, 0].tolist(), counts.tolist(), learned.tolist()
    for number, name, own_squares, own_counts, own_errors in zip(*each, strict=True):
        analysts[number][name] = Analyst(own_squares, *own_counts, *own_errors)

    teams = []
    for number, own in enumerate(analysts):
        newcomer = own.pop("")
        team = Team(own, newcomer, assumed, float(squares[number]), int(df[number]), int(repeats[number]))
        if measured[number]:
            team = replace(team, overlaps=int(overlaps[number]), known=int(known[number]), **_fields(fitted, number))
        teams.append(team)
    return teams


def _fields(teams: Teams, number: int) -> dict[str, Any]:
    """What `fit_analysts` found of one team, as fields of `Team`."""
    names = "phase", "slip_rate", "tail_df", "scale", "scale_doubt", "shared_error", "unseen_error"
    return {name: getattr(teams, name).item(number) for name in names} | {
        "compared": teams.df.item(number),
        "noise_share": 1 - teams.signal_share.item(number),
        "growth": Growth(teams.slope.item(number), teams.usual.item(number), teams.reach.item(number)),
    }


def _count(work: _Work, members: Members) -> tuple[Floats, Floats]:
    """What error rests on, as typed.

    For each analyst: SS, df, repeats, estimates, overlaps, known. For each team: overlaps, known, estimates, Σ q̄.
    """
    panel, size, sample = work.panel, len(members.team), BlindSample.of(*work)
    rows = sample.rows
    analyst, datum, count = rows.analyst[rows.first], rows.datum[rows.first], np.bincount(rows.rating)
    deviation = rows.y - take(total(rows.rating, rows.y, len(count)) / count[:, None], rows.rating)
    repeats, shared = total(analyst, count - 1.0, size), np.bincount(datum, minlength=rows.size) > 1
    of_analysts = [
        total(rows.analyst, rows.dimensions * mean_square(deviation), size),
        rows.dimensions * repeats,
        repeats,
        np.bincount(panel.analyst, minlength=size),
        np.bincount(analyst, shared[datum], size),
        np.bincount(analyst, sample.known[datum], size),
    ]
    estimates = np.bincount(panel.scenario[panel.datum], minlength=len(work.team))
    of_teams = [
        np.bincount(sample.team, shared, members.teams),
        np.bincount(sample.team, sample.known, members.teams),
        np.bincount(work.team, estimates, members.teams),
        np.bincount(work.team, estimates * work.typical, members.teams),
    ]
    return np.array(of_analysts, dtype=float).T, np.array(of_teams, dtype=float).T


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

    likelihoods = []
    for (sample, _, team), outline in zip(samples, outlined, strict=True):
        own = [teams[number] for number in team.tolist()]
        found, made = assess(sample, own, fit_strengths(sample, own, outline))
        likelihoods.append(total(team, easing_likelihoods(sample, found, made), len(teams)))
    # Once known ratios have fixed the scale, agreement among a scenario's data is more likely overlap than timidity.
    easing = fit_easing(np.sum(likelihoods, axis=0)) * fitted.scale_doubt / SCALE_SPREAD**2
    return [replace(team, easing=share) if share else team for team, share in zip(teams, easing.tolist(), strict=True)]
