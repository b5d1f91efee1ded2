"""Time the model alone, without a database, in processor time. See docs/accuracy.md."""

import time
import timeit
from dataclasses import replace

import numpy as np
from studies.worlds import TEAM, simulate

from pipserver.inference.fit.fitting import fit_scenarios, fit_team, fit_teams
from pipserver.inference.model.terms import terms

WORLD = replace(TEAM, analysts=50, repeats=0.1)


def main() -> None:
    rng = np.random.default_rng(0)
    print("| Ratios | Hypotheses | Raters | Fit | Every datum's terms |\n|---|---|---|---|---|")
    for ratios, k, raters in (20_000, 2, 3), (200_000, 2, 3), (10**6, 2, 3), (10**6, 2, 1), (10**6, 6, 3):
        data = round(ratios / (k - 1) / raters / (1 + WORLD.repeats) / WORLD.scenarios)
        panel = simulate(replace(WORLD, data=data, k=k, raters=raters), rng).panel()
        start = time.process_time()
        team = fit_team([panel])
        strengths = fit_scenarios(panel, team)
        fitted = time.process_time()
        terms(panel, team, strengths)
        print(f"| {ratios:,} | {k} | {raters} | {fitted - start:.2f} s | {time.process_time() - fitted:.2f} s |")

    small = simulate(replace(TEAM, scenarios=3000, data=10), rng).panel()
    for teams in 1, 3000:
        start, number = time.process_time(), np.arange(3000) % teams
        fitted_teams = fit_teams([small], [number], teams, None)
        fit_scenarios(small, [fitted_teams[one] for one in number])
        print(f"\n3,000 scenarios of ten data in {teams:,} related sets: {time.process_time() - start:.2f} s")

    one = simulate(replace(TEAM, scenarios=1, data=1, raters=5), rng).panel()
    runs = timeit.repeat(lambda: terms(one, team, strengths[:1]), timer=time.process_time, number=100)
    print(f"\nOne datum with five raters: {min(runs) * 10:.2f} ms")


if __name__ == "__main__":
    main()
