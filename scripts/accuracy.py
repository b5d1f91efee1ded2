"""Score the posteriors and their ranges through `pipserver import` and `pipserver report`.

The cases are simulated worlds, real judgments, and real cases with known outcomes. docs/accuracy.md explains the
columns. Exits with 1 if a figure is worse than the least that is asked of it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import logit
from studies import kong, past_cases
from studies.scoring import Answer, answer, score_answers
from studies.study import Study
from studies.worlds import WORLDS, simulate

WIDEST = 2.5
SHUFFLES = 3

Answering = Callable[[Study], Answer]


def reported(study: Study) -> Answer:
    """What the product reports, from an empty database."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study.write(folder / "scenarios.json")
        environment = os.environ | {"PIPSERVER_DATABASE_URL": f"sqlite:///{folder / 'study.db'}"}
        for arguments in ["import", str(folder / "scenarios.json")], ["report", "--json"]:
            command = [sys.executable, "-m", "pipserver", *arguments]
            done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
            if done.returncode:
                sys.exit(done.stderr)
    reports = {report["scenario"]: {h["name"]: h for h in report["hypotheses"]} for report in json.loads(done.stdout)}
    scenarios, k = study.right.shape
    naive, adjusted, low, high = (
        np.array([[reports[f"s{s}"][f"H{h + 1}"][key] for h in range(k)] for s in range(scenarios)])
        for key in ("ln_naive", "ln_adjusted", "adjusted_low", "adjusted_high")
    )
    return Answer(naive, adjusted, logit(low), logit(high))


def judgments(seed: int, data: Path | None) -> Iterator[tuple[str, Study, float, float]]:
    """Each case, with the least gain and the least coverage that are asked of it."""
    for number, (name, world) in enumerate(WORLDS.items()):
        study = simulate(world, np.random.default_rng([seed, number]))
        yield name, study, 5 if world.slips or world.growing else 15, 0.9
    if data is None:
        return
    yield "Kong, one rater", kong.as_dealt(data, "kong-one-rater"), 2.0, 0.8
    yield "Kong, three raters", kong.as_dealt(data, "kong-three-rater"), 1.5, 0.8
    for name, raters, least in ("one rater", 1, 2.4), ("three raters", 3, 1.6):
        rng = np.random.default_rng([seed, raters])
        yield f"Kong, {name}, 30% known", kong.deal(data, rng, raters).reveal(0.3, rng), least, 0.85


def score_judgments(answering: Answering, seed: int, data: Path | None) -> Iterator[bool]:
    """Prints a table, and yields whether each row is good enough. So do the next two."""
    print("| Case | Naive PIP, loss | Gain | Coverage | Width |\n|---|---|---|---|---|")
    for name, study, gain, coverage in judgments(seed, data):
        given = answering(study)
        score = score_answers([(study, given)])
        print(f"| {name} | {study.loss(given.naive):.4f} | {score} |", flush=True)
        yield score.gain >= gain and score.coverage >= coverage and score.width <= WIDEST


def score_past_cases(answering: Answering, seed: int, folder: Path) -> Iterator[bool]:
    print("\n| Table | Gain | Verdicts of 99%, naive | Wrong | Adjusted | Wrong |\n|---|---|---|---|---|---|")
    gains, verdicts = [], []
    for path in sorted(folder.glob("*.csv")):
        table, rng = past_cases.read_table(path), np.random.default_rng(seed)
        loss, sure = np.zeros(2), np.zeros((2, 2), dtype=int)  # naive, then adjusted
        for study in [past_cases.deal(*table, rng) for _ in range(SHUFFLES)]:
            given = answering(study)
            loss += [study.loss(given.naive), study.loss(given.adjusted)]
            sure += [past_cases.sure_verdicts(study, given.naive), past_cases.sure_verdicts(study, given.adjusted)]
        gains.append(loss[0] / loss[1])
        verdicts.append(sure.ravel())
        print(f"| {path.stem} | {gains[-1]:.2f} | {' | '.join(map(str, verdicts[-1]))} |", flush=True)
        yield gains[-1] >= 0.95
    gain, (naive, naive_wrong, sure, wrong) = np.exp(np.log(gains).mean()), np.sum(verdicts, axis=0)
    print(f"| All | {gain:.2f} | {naive} | {naive_wrong / naive:.1%} | {sure} | {wrong / sure:.1%} |")
    yield gain >= 1.4 and wrong <= 0.025 * sure


def score_needless_outcomes(answering: Answering, seed: int) -> Iterator[bool]:
    added = []
    for number, world in enumerate(WORLDS.values()):
        study = simulate(world, np.random.default_rng([seed, number]))
        resolved = replace(study, resolved=past_cases.MOST_RESOLVED)
        added.append(resolved.loss(answering(resolved).adjusted) - resolved.loss(answering(study).adjusted))
    print(f"\nResolving 60 scenarios adds {np.mean(added):.4f} to a world's loss, and at most {max(added):.4f}.")
    yield bool(np.mean(added) <= 0.002)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, help="the folder of kong-*.csv and cases/; else only worlds are scored")
    parser.add_argument("--direct", action="store_true", help="call the model itself, which is far quicker")
    options = parser.parse_args()
    answering = (lambda study: answer(study.panel())) if options.direct else reported
    good = list(score_judgments(answering, options.seed, options.data))
    if options.data:
        good += score_past_cases(answering, options.seed, options.data / "cases")
    good += score_needless_outcomes(answering, options.seed)
    return 0 if all(good) else 1


if __name__ == "__main__":
    sys.exit(main())
