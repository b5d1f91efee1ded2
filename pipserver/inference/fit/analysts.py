"""The M step of the team's fit: each analyst's error and scale, pooled towards the team as far as the data are thin."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipserver.inference.fit.comparisons import Comparison, Sample, Slopes, Totals, compare
from pipserver.inference.fit.residuals import fit_growth, fit_tail_df
from pipserver.inference.fit.scales import SPREAD, fit_scales
from pipserver.inference.model.error_model import TINY
from pipserver.inference.model.parameters import Team
from pipserver.inference.model.repeats import POOLING
from pipserver.inference.model.slips import fit_slip_rate
from pipserver.inference.panel import Floats
from pipserver.inference.sums import join

ROUNDS = 8
WHOLE_POOLING = 6  # degrees of freedom that the team lends to an analyst's whole error
LEAST_SCALE = 0.2  # A team below this has next to no signal, and dividing by its scale would only magnify noise.


class Fitted(NamedTuple):
    """The fields of `Analyst` that the team model fits, for each analyst."""

    noise: Floats  # here it includes `guess` times the assumed σ_L²
    guess: Floats
    stable_error: Floats
    scale: Floats
    doubt: Floats
    scale_doubt: Floats


def fit_analysts(samples: Sequence[Sample], team: Team, size: int, assumed: float, start: float) -> tuple[Fitted, Team]:
    """Alternate between comparing the estimates and updating the parameters, a fixed number of times.

    Everyone starts equal, with an error variance of `start`, so that someone who never varies cannot lead the pool.
    """
    ones = np.ones(size)
    now = Fitted(ones * start / 2, ones, ones * start / 2, ones, ones, ones)
    for _ in range(ROUNDS):
        found = [compare(sample, team, now.scale, now.noise, now.stable_error) for sample in samples]
        now, team = _update(now, team, found, assumed)
    return now._replace(noise=np.maximum(now.noise - now.guess * assumed, 0)), team


def _update(now: Fitted, team: Team, found: list[Comparison], assumed: float) -> tuple[Fitted, Team]:
    size = len(now.scale)
    within, between = join([c.within for c in found]), join([c.between for c in found])

    # Noise is pooled as σ_L² is.
    squares, df = within.sums(size)
    squares *= now.noise
    guess = POOLING / (df + POOLING) * POOLING / (df.sum() + POOLING)
    noise = (squares + POOLING * squares.sum() / (df.sum() + POOLING)) / (df + POOLING) + guess * assumed + TINY

    # Comparisons measure the whole error of one estimate. What noise does not explain is stable error; if they show
    # less error than noise alone, noise was overstated.
    squares, compared = join([between, *(c.against for c in found)]).sums(size)
    squares *= now.noise + now.stable_error
    all_df = compared.sum() + POOLING
    excess = max((squares - noise * compared).sum() / all_df, 0)
    shortfall = min((squares.sum() + POOLING * noise.mean()) / (noise @ compared + POOLING * noise.mean()), 1)
    whole = (squares + WHOLE_POOLING * (noise * shortfall + excess)) / (compared + WHOLE_POOLING)
    guess *= np.minimum(whole / noise, 1) * POOLING / all_df

    slopes = Slopes(*np.sum([c.slopes for c in found], axis=0))
    scale, scale_doubt = fit_scales(slopes, team.signal_share)
    doubt = 2 / (df + compared + POOLING)
    fitted = Fitted(np.minimum(noise, whole), guess, np.maximum(whole - noise, 0), scale, doubt, scale_doubt)

    internal, totals = join([within, between]), Totals(*np.sum([c.totals for c in found], axis=0).tolist())
    noise_share = min(max(1 - totals.signal / (totals.typical + TINY), 0.02), 0.9)
    sureness = totals.known_square + SPREAD**-2
    shared_error = max(totals.shared_product, 0) / (totals.shared_weight + TINY)
    return fitted, replace(
        team,
        compared=float(compared.sum()),
        slip_rate=fit_slip_rate(np.concatenate([c.odds for c in found])),
        tail_df=fit_tail_df(internal, scale),
        # The strengths that growth was measured against move with the share of signal.
        growth=fit_growth(internal, size).rescaled((1 - noise_share) / team.signal_share),
        noise_share=noise_share,
        scale=max((totals.known_product + SPREAD**-2) / sureness, LEAST_SCALE),
        scale_doubt=1 / sureness if totals.known_square else 0.0,
        shared_error=shared_error * totals.shared_df / (totals.shared_df + POOLING),
    )
