"""Score the posteriors on simulated worlds and real judgments, through `pipserver import` and `pipserver report`.

Loss is the mean KL divergence from the right posterior; a gain is naive PIP's loss over a method's own.
Exits with 1 if the default misses a target. See docs/accuracy.md.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from studies import kong
from studies.repeats_only import repeats_only
from studies.study import Study
from studies.worlds import WORLDS, simulate

from pipserver.inference.panel import Floats


def cases(seed: int, data: Path | None) -> Iterator[tuple[str, Study, float]]:
    """Each case with the least gain that is asked of the default."""
    for number, (name, world) in enumerate(WORLDS.items()):
        yield name, simulate(world, np.random.default_rng([seed, number])), 5 if world.slips or world.growing else 15
    if data is None:
        return
    yield "Kong, one rater", kong.as_dealt(data, "kong-one-rater"), 2.0
    yield "Kong, three raters", kong.as_dealt(data, "kong-three-rater"), 1.5
    for name, raters, target in ("one rater", 1, 2.4), ("three raters", 3, 1.6):
        rng = np.random.default_rng([seed, raters])
        yield f"Kong, {name}, 30% known", kong.deal(data, rng, raters).reveal(0.3, rng), target


def reported(study: Study) -> tuple[Floats, Floats]:
    """The naive and adjusted log posteriors that the product reports, from an empty database."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study.write(folder / "estimates.csv")
        environment = os.environ | {"PIPSERVER_DATABASE_URL": f"sqlite:///{folder / 'study.db'}"}
        for arguments in ["import", folder / "estimates.csv"], ["report", "--json"]:
            command = [Path(sysconfig.get_path("scripts")) / "pipserver", *arguments]
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)
    reports = {report["scenario"]: {h["name"]: h for h in report["hypotheses"]} for report in json.loads(done.stdout)}
    scenarios, k = study.right.shape
    naive, adjusted = (
        np.array([[reports[f"s{s}"][f"H{h + 1}"][key] for h in range(k)] for s in range(scenarios)])
        for key in ("ln_naive", "ln_adjusted")
    )
    return naive, adjusted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, help="the folder of kong-*.csv; without it, only the worlds are scored")
    options = parser.parse_args()
    print("| Case | Naive PIP, loss | Repeats only, gain | Default, gain | Target |\n|---|---|---|---|---|")
    missed = False
    for name, study, target in cases(options.seed, options.data):
        naive, adjusted = map(study.loss, reported(study))
        baseline = study.loss(study.posterior(repeats_only(study.panel())))
        short = naive / adjusted < target
        missed |= short
        gains = f"{naive / baseline:.2f} | {naive / adjusted:.2f}"
        print(f"| {name} | {naive:.4f} | {gains} | {target}{' MISSED' * short} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
