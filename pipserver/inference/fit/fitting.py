"""Fitting: first the team, from every scenario, then each scenario given the team."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipserver.inference.fit import thinning
from pipserver.inference.fit.analysts import LEAST_SCALE, fit_analysts
from pipserver.inference.fit.comparisons import Sample
from pipserver.inference.fit.outcomes import Outcomes, fit_easing, fit_stretch
from pipserver.inference.fit.population import fit_population
from pipserver.inference.fit.scales import SPREAD
from pipserver.inference.fit.strength import fit_strengths, outlines
from pipserver.inference.model.correction import correction
from pipserver.inference.model.parameters import Analyst, Strength, Team
from pipserver.inference.model.pooled import evidence
from pipserver.inference.model.repeats import assumed_error, repeat_sums
from pipserver.inference.model.sittings import typical_square
from pipserver.inference.panel import Floats, Panel, Pins, mean_square
from pipserver.inference.sums import total

METHOD = 4  # raise it whenever the same estimates and parameters would give other terms


def fit_team(panels: Sequence[Panel], assumed: float | None = None) -> Team:
    """The parameters that scenarios share. `assumed` is the configured σ_L² for want of repeats."""
    rated = [(panel, typical_square(panel)) for panel in panels if len(panel.y)]
    if not rated:
        return Team(assumed=assumed)
    team = _fit_errors(rated, assumed)

    samples = []
    for panel, typical in rated:
        sample, kept = thinning.for_scenarios(panel, typical)
        samples.append((sample, outlines(sample, team, typical[kept])))
    team, outcomes = _fit_population(samples, team)
    if stretch := fit_stretch(outcomes, team.scale_doubt or SPREAD**2):
        team = replace(team, scale=max(team.scale / stretch[0], LEAST_SCALE), scale_doubt=stretch[1])
        team, outcomes = _fit_population(samples, team)
    # Once answers have fixed the scale, agreement among a scenario's data is more likely dependence than timidity.
    answered = 0 < team.scale_doubt < (SPREAD / 2) ** 2
    return replace(team, easing=fit_easing(outcomes)) if team.measured and not answered else team


def fit_scenarios(panel: Panel, team: Team) -> list[Strength]:
    """The strength of each scenario's evidence."""
    return fit_strengths(panel, team, outlines(panel, team, typical_square(panel)))


def _fit_errors(rated: list[tuple[Panel, Floats]], assumed: float | None) -> Team:
    """A team with its analysts, from panels and their scenarios' typical q(y)."""
    names = sorted(
        {panel.analysts[index] for panel, _ in rated for index in np.bincount(panel.analyst).nonzero()[0].tolist()}
    )
    number = {name: index for index, name in enumerate(names)}
    sums, samples = np.zeros((len(names) + 1, 5)), []  # the last row, which stays empty, is for a newcomer
    for panel, typical in rated:
        who = np.array([number.get(name, len(names)) for name in panel.analysts])
        squares, repeats = repeat_sums(panel)
        count, q = np.bincount(panel.analyst, minlength=len(who)), total(panel.analyst, mean_square(panel.y), len(who))
        np.add.at(sums, who, np.stack([squares, repeats * (panel.k - 1), repeats, count, q], axis=1))
        samples.append(Sample.of(thinning.for_analysts(panel, typical), who, typical))
    typed = [Analyst(ss, int(df), int(repeats), int(n), q / max(n, 1)) for ss, df, repeats, n, q in sums.tolist()]
    plain = Team(
        dict(zip(names, typed, strict=False)),
        assumed=assumed,
        squares=float(sums[:, 0].sum()),
        df=int(sums[:, 1].sum()),
    )

    usual = np.concatenate([typical[panel.scenario[panel.datum]] for panel, typical in rated]).mean()
    guess = float(assumed_error(plain, usual))
    fitted, team = fit_analysts(samples, plain, len(typed), guess, start=guess + usual / 4 + 1e-9)
    if not team.measured:
        return plain
    *analysts, newcomer = (
        replace(analyst, **dict(zip(fitted._fields, row, strict=True)))
        for analyst, row in zip(typed, np.transpose(fitted).tolist(), strict=True)
    )
    return replace(team, analysts=dict(zip(names, analysts, strict=True)), newcomer=newcomer)


def _fit_population(samples: list[tuple[Panel, list[Strength]]], team: Team) -> tuple[Team, list[Outcomes]]:
    """The team with its population, and what it makes of the samples."""
    pooled = [(panel, evidence(panel, team, outline)) for panel, outline in samples]
    if team.measured:
        team = replace(team, population=fit_population(pooled, team))
    outcomes = []
    for (panel, found), (_, outline) in zip(pooled, samples, strict=True):
        sigma_h2 = np.array([strength.sigma_h2 for strength in fit_strengths(panel, team, outline)])
        adjusted = correction(panel, team, found, sigma_h2[panel.scenario]).adjusted
        free = np.array([pins == Pins() for pins in panel.pins], dtype=bool)
        data = free[panel.scenario] & (found.raters > 0) & ~found.known
        outcomes.append(Outcomes(panel.scenario[data], found.naive[data], adjusted[data], panel.truth))
    return team, outcomes
