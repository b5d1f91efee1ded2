"""Score the model where data are few or its assumptions fail, and check its ranges. See docs/accuracy.md."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from studies import kong
from studies.scoring import score
from studies.worlds import VARIANTS, WORLDS, simulate

# How to deal, and how many deals it takes for a steady figure.
DEALS = {
    "dealt afresh": ({}, 3),
    "30% known": ({}, 3),
    "no repeats": ({"repeats": False}, 2),
    "four items a person": ({"items": 4}, 2),
    "four items a person, no repeats": ({"items": 4, "repeats": False}, 2),
    "twelve scenarios": ({"scenarios": 12}, 20),
    "one scenario": ({"scenarios": 1}, 60),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, help="the folder of kong-boxes.csv")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)

    print("| World | Gain | Coverage | Width | One scenario: gain | Coverage | Width |\n" + "|---" * 7 + "|")
    for name, world in (WORLDS | VARIANTS).items():
        cells = []
        for sized, runs in (world, 2), (replace(world, scenarios=1), 100):
            cells.append(str(score(simulate(sized, rng) for _ in range(runs))))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    if options.data:
        print("\n| Kong | One rater | Three raters | Ten raters |\n|---|---|---|---|")
        for name, (how, runs) in DEALS.items():
            known = 0.3 * (name == "30% known")
            scores = (
                score(kong.deal(options.data, rng, raters, **how).reveal(known, rng) for _ in range(runs))
                for raters in (1, 3, 10)
            )
            print(f"| {name} | {' | '.join(f'{one.gain:.2f} ({one.coverage:.0%})' for one in scores)} |", flush=True)


if __name__ == "__main__":
    main()
