"""Repeat Akl and Tewfik's simulation: their three figures, a table of miss rates, and the speed of the ordering.

python scripts/ordering_paper.py --figures DIRECTORY
"""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtr

from pipserver.charts.axes import Axis, Tick, number_axis
from pipserver.charts.canvas import Canvas, Pen, Shape, Tone
from pipserver.charts.drawing import Chart, render
from pipserver.charts.layouts import Key, legend, plot
from pipserver.inference.briefing import ordering
from pipserver.inference.briefing.sequential import Reader, Stop, read, sprt
from pipserver.inference.panel import Floats, Ints

ITEMS = 20
VARIANCE = 1.0  # (μ/σ)²
TABLE_RISKS = (0.001, 0.01, 0.05, 0.1)
FIGURE_RISKS = (1e-8, 1e-6, 1e-5, 1e-4, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1)
TITLES = {"read": "Mean items read", "missed": "Miss rate, %", "risk": "Accepted risk"}
PENS = [
    Pen(Tone.ADJUSTED),
    Pen(Tone.AGAINST, dashes="8 3"),
    Pen(Tone.TEAL, dashes="3 2"),
    Pen(Tone.PURPLE, dashes="9 3 2 3"),
    Pen(Tone.ROSE, dashes="14 3"),
]


def ordered(runs: Floats, length: Callable[[int], Ints], *, faithful: bool = False) -> Stop:
    h1, h0, whole = length(1), length(-1), ordering.whole_side(runs, 0.0)
    side = whole if faithful else ordering.papers_side(h1, h0, whole)
    shown = np.select([side > 0, side < 0], [h1, h0], 0)
    # Where no sequence stops the test, the paper shows every item on one side.
    one_side = (runs * whole[:, None] > 0).sum(axis=1)
    return Stop(np.where(shown > 0, shown, one_side), np.where(shown > 0, side, 0))


def reader_ordered(runs: Floats, risk: float, primacy: float = 1.0, *, faithful: bool = False) -> Stop:
    length = partial(ordering.shortest_length, runs, VARIANCE, 0.0, Reader(risk, risk, primacy))
    return ordered(runs, length, faithful=faithful)


TESTS: dict[str, Callable[[Floats, float], Stop]] = {
    "SPRT, unordered": lambda runs, risk: sprt(runs, risk, risk),
    "Reader, unordered": lambda runs, risk: read(runs, VARIANCE, 0.0, Reader(risk, risk)).stop,
    "SPRT, ordered": lambda runs, risk: ordered(runs, partial(ordering.shortest_length_for_sprt, runs, risk, risk)),
    "Reader, the paper's order": reader_ordered,
    "Reader, only towards the whole evidence": partial(reader_ordered, faithful=True),
}
PRIMACY_TESTS = {f"λ = {primacy}": partial(reader_ordered, primacy=primacy) for primacy in (0.5, 0.8, 0.9, 1.0)}


def score(runs: Floats, stop: Stop) -> dict[str, float]:
    """H₁ is true. A run that never stops is forced to the side of its whole evidence."""
    side = np.where(stop.side != 0, stop.side, ordering.whole_side(runs, 0.0))
    return {"missed": 100 * float(np.mean(side < 0)), "read": float(stop.read.mean())}


def print_table(runs: Floats, tests: dict[str, Any]) -> None:
    print("\n| Risk | " + " | ".join(map(str, TABLE_RISKS)) + " |\n" + "|---" * (len(TABLE_RISKS) + 1) + "|")
    for name, test in tests.items():
        cells = ("{missed:.2f} / {read:.2f}".format(**score(runs, test(runs, risk))) for risk in TABLE_RISKS)
        print(f"| {name} | " + " | ".join(cells) + " |")


def draw_figures(runs: Floats, directory: Path) -> None:
    scores = {
        name: [{"risk": risk, **score(runs, test(runs, risk))} for risk in FIGURE_RISKS]
        for name, test in (TESTS | PRIMACY_TESTS).items()
    }
    directory.mkdir(parents=True, exist_ok=True)
    figures = [
        ("Miss rate against items read", "read", list(TESTS)),
        ("Miss rate against accepted risk, ordered items", "risk", list(TESTS)[2:]),
        ("The paper's order under primacy", "read", list(PRIMACY_TESTS)),
    ]
    for number, (title, across, names) in enumerate(figures, 1):
        draw = partial(draw_misses, {name: scores[name] for name in names}, across)
        chart = Chart(f"Figure {number}. {title} (simulated)", draw, widest=620)
        (directory / f"figure-{number}.svg").write_text(render(chart), "utf-8")


def draw_misses(scores: dict[str, list[dict[str, float]]], across: str, canvas: Canvas) -> None:
    """Miss rates and risks are on log scales, so a point without a miss is left out."""

    def placed(one: dict[str, float]) -> tuple[float, float]:
        return math.log10(one["risk"]) if across == "risk" else one[across], math.log10(one["missed"])

    lines = [[placed(one) for one in series if one["missed"]] for series in scores.values()]
    xs, ys = zip(*(point for line in lines for point in line), strict=True)
    bottom = log_axis(TITLES[across], xs) if across == "risk" else number_axis(TITLES[across], 0, max(xs))
    legend(canvas, list(map(Key, scores, PENS)))
    x, y = plot(canvas, bottom, log_axis(TITLES["missed"], ys), 300)
    for line, pen in zip(lines, PENS, strict=False):
        points = [(x(along), y(missed)) for along, missed in line]
        canvas.line(points, pen)
        for point in points:
            canvas.symbol(*point, Shape.CIRCLE, Pen(pen.tone, 0))


def log_axis(title: str, powers: tuple[float, ...]) -> Axis:
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1
    return Axis(title, low, high, [Tick(power, f"{10.0**power:g}") for power in range(low, high + 1)])


def print_speed(rng: np.random.Generator) -> None:
    variance = rng.uniform(0.05, 0.25, 100_000)
    items, reader = rng.normal(variance / 2, np.sqrt(variance)), Reader(1e-9, 1e-9, 0.9)

    def fastest(work: Callable[[], object]) -> float:
        def once() -> float:
            start = time.process_time()
            work()
            return 1000 * (time.process_time() - start)

        return min(once() for _ in range(9))

    floor = fastest(lambda: np.argsort(items, kind="stable"))
    both = fastest(lambda: [ordering.shortest(items, variance, 0.0, reader, side) for side in (1, -1)])
    print(f"\n100,000 items: one stable argsort {floor:.1f} ms; ordering for both sides {both:.1f} ms", end=" ")
    print(f"({both / floor:.1f} times)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--figures", type=Path, metavar="DIRECTORY", help="also draw the three figures there")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    runs = rng.normal(VARIANCE / 2, np.sqrt(VARIANCE), (options.runs, ITEMS))
    print(f"Miss rate in percent / mean items read, over {options.runs:,} simulated runs of {ITEMS} items.")
    print(f"Reading every item misses {100 * ndtr(-np.sqrt(ITEMS * VARIANCE) / 2):.2f}%.")
    print_table(runs, TESTS)
    print_table(runs, PRIMACY_TESTS)
    print_speed(rng)
    if options.figures:
        draw_figures(runs, options.figures)


if __name__ == "__main__":
    main()
