"""Simulated teams."""

from dataclasses import dataclass, replace

import numpy as np

from pipserver.inference.panel import Floats

from . import oracle
from .study import Study, centred, posterior_of


@dataclass(frozen=True)
class World:
    scenarios: int = 150
    data: int = 40  # in each scenario
    k: int = 2
    sigma_h2: tuple[float, float] = (0.05, 0.25)  # log-uniform over scenarios
    analysts: int = 6
    raters: int = 3  # for each datum
    repeats: float = 0.2
    sigma_l2: tuple[float, float] = (0.02, 0.6)  # in even ratios over analysts
    stable_error: float = 0.15  # ψ², give or take a half
    shared_error: float = 0  # ω²
    scale: tuple[float, float] = (1, 1)  # β, in even ratios over analysts
    stubborn: bool = False  # one analyst always says 1
    guns: float = 0  # the share of data with 40 times the σ_h²
    slips: float = 0  # the share of estimates typed the wrong way round
    growing: bool = False  # error variance in proportion to 0.1 + L²
    per_ratio: bool = False  # errors and slips hit each ratio against the last hypothesis on its own


TEAM = World()
WORLDS = {
    "solo": replace(TEAM, raters=1, stable_error=0),
    "team": TEAM,
    "six": replace(TEAM, k=6),
    "stubborn": replace(TEAM, stubborn=True),
    "scales": replace(TEAM, stable_error=0.1, scale=(0.5, 2)),
    "guns": replace(TEAM, guns=0.1),
    "slips": replace(TEAM, stable_error=0, slips=0.03, data=12, sigma_h2=(0.3, 1.5)),
    "growing": replace(TEAM, stable_error=0, growing=True, raters=2, data=20, sigma_h2=(0.02, 3)),
}
# Worlds that break the model's assumptions, or starve it.
VARIANTS = {
    "errors per ratio": replace(TEAM, k=4, per_ratio=True),
    "slips per ratio": replace(WORLDS["slips"], k=4, per_ratio=True),
    "all timid": replace(TEAM, scale=(0.4, 0.6), sigma_l2=(0.01, 0.1), stable_error=0.03),
    "all extreme": replace(TEAM, scale=(1.5, 2)),
    "shared error": replace(
        TEAM, data=10, sigma_h2=(0.5, 1), repeats=0, sigma_l2=(0.01, 0.02), stable_error=0.01, shared_error=0.3
    ),
    "no repeats": replace(TEAM, repeats=0),
    "nothing measured": replace(WORLDS["solo"], repeats=0),
    "growing, equal analysts": replace(WORLDS["growing"], sigma_l2=(0.3, 0.3)),
    "growing, ten times the noise": replace(WORLDS["growing"], sigma_l2=(0.2, 6)),
    "crowd": replace(TEAM, analysts=3000),
}


def simulate(world: World, rng: np.random.Generator) -> Study:
    k, size = world.k, world.scenarios * world.data
    scenario = np.arange(size) // world.data
    truth = rng.integers(k, size=world.scenarios)
    sigma_h2 = np.exp(rng.uniform(*np.log(world.sigma_h2), world.scenarios))[scenario]
    own = np.where(rng.random(size) < world.guns, oracle.GUN * sigma_h2, sigma_h2)[:, None]
    true = centred(own / 2 * np.eye(k)[truth[scenario]] + np.sqrt(own / 2) * rng.normal(size=(size, k)))

    noise = rng.permutation(np.geomspace(*world.sigma_l2, world.analysts))
    scale = rng.permutation(np.geomspace(*world.scale, world.analysts))
    stable = world.stable_error * rng.uniform(0.5, 1.5, world.analysts)
    if world.stubborn:
        noise[0] = scale[0] = stable[0] = 0

    rated = np.repeat(np.arange(size), world.raters)
    rater = np.concatenate([np.sort(rng.choice(world.analysts, world.raters, replace=False)) for _ in range(size)])
    rating = np.repeat(np.arange(len(rated)), 1 + (rng.random(len(rated)) < world.repeats))
    datum, analyst = rated[rating], rater[rating]

    def errors(variance: Floats) -> Floats:
        draws = np.sqrt(variance)[:, None] * rng.normal(size=(len(variance), k))
        return draws * (np.arange(k) < k - 1) if world.per_ratio else draws / np.sqrt(2)

    growth = oracle.growth(true[datum, 0] - true[datum, 1]) if world.growing else 1
    y = scale[analyst, None] * true[datum] + errors(stable[rater])[rating] + errors(noise[analyst] * growth)
    if world.shared_error:
        y += errors(np.full(size, world.shared_error))[datum]
    slipped = rng.random((len(y), k if world.per_ratio else 1)) < world.slips
    y = centred((y - y[:, -1:]) * np.where(slipped, -1, 1))

    if world.per_ratio or world.shared_error:  # scored against the true ratios, as real judgments are
        terms = true
    elif world.slips or world.growing:
        terms = oracle.by_quadrature(datum, y, noise[analyst], sigma_h2, world.slips, world.growing)
    else:
        sittings = np.bincount(rating)[rating]
        terms = oracle.normal(
            datum, y, scale[analyst], noise[analyst] + sittings * stable[analyst], sigma_h2, world.guns
        )
    hidden = np.zeros(world.scenarios, dtype=bool)
    return Study(datum, analyst, y, scenario, true, posterior_of(scenario, terms), truth, hidden)
