"""Rows as sentences, so that a misreading can be seen. The strongest come first: they move the posterior most."""

import numpy as np

from pipserver.imports.columns import Indices, group
from pipserver.imports.findings import quoted
from pipserver.imports.submission import Ratios, Rows
from pipserver.imports.understood import ReadBack
from pipserver.notation.display import likelier

MOST_ROWS = 200
_MOST_RATIOS = 6  # in one sentence


def read_back(parts: list[Rows]) -> tuple[list[ReadBack], int]:
    """The strongest rows of one sheet, and how many rows give a ratio."""
    sentences, total = [], 0
    for rows in parts:
        for ratios, known in ((rows.lr, False), (rows.true_lr, True)):
            if not (rated := np.flatnonzero(ratios.filled)).size:
                continue
            # A row of a grid has become several ratios, each against the same hypothesis, side by side.
            _, starts = group(rows.line[rated])
            highest, lowest = (
                np.maximum.reduceat(ratios.ln[rated], starts),
                np.minimum.reduceat(ratios.ln[rated], starts),
            )
            strengths = np.maximum(highest, 0) - np.minimum(lowest, 0)
            ends = np.append(starts[1:], len(rated))
            for at in _strongest(strengths).tolist():
                own = rated[starts[at] : ends[at]]
                sentences.append(
                    ReadBack(int(rows.line[own[0]]), _sentence(rows, ratios, own, known), float(strengths[at]))
                )
            total += len(starts)
    return sorted(sentences, key=lambda row: (-round(row.strength, 9), row.line))[:MOST_ROWS], total


def _strongest(strengths: np.ndarray) -> Indices:
    return (
        np.argpartition(-strengths, MOST_ROWS)[:MOST_ROWS] if len(strengths) > MOST_ROWS else np.arange(len(strengths))
    )


def _sentence(rows: Rows, ratios: Ratios, own: Indices, known: bool) -> str:
    shown = sorted(own.tolist(), key=lambda row: -abs(ratios.ln[row]))[:_MOST_RATIOS]
    said = [likelier(ratios.ln[row], rows.hypothesis[row], rows.versus[row]) for row in shown]
    who = "It is known" if known else f"{rows.analyst[own[0]]} says"
    return f"{who} that {quoted(rows.datum[own[0]])} is {', and '.join(said)}{', and so on' * (len(own) > len(shown))}."
