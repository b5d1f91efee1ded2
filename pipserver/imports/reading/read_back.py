"""Columns with their meanings and rows as sentences, so that a misreading can be seen."""

import numpy as np

from pipserver.imports.columns import Indices, group
from pipserver.imports.mapping import LIKELIHOOD, RATING, RATIO_UNITS, ROLES, UNCLEAR, Meaning
from pipserver.imports.messages import quoted
from pipserver.imports.reading.guessing import Guess
from pipserver.imports.submission import Ratios, Rows
from pipserver.imports.understood import ColumnTaken, ReadBack
from pipserver.notation.display import likelier
from pipserver.notation.excerpts import shorten

MOST_ROWS = 200
_MOST_RATIOS = 6  # in one sentence


def columns_taken(guess: Guess, unaided: Guess) -> list[ColumnTaken]:
    """`unaided` is what would have been guessed without the user's choices."""
    return [
        ColumnTaken(str(heading), _sample(guess, at), guess[at], unaided[at], _offers(guess, at, unaided[at]))
        for at, heading in enumerate(guess.sheet.headings)
    ]


def _sample(guess: Guess, at: int) -> str:
    return shorten(", ".join(shorten(text, 30) for text in guess.samples[at].distinct[:3]), 60)


def _offers(guess: Guess, at: int, unaided: Meaning) -> list[Meaning]:
    """What the page lets the user choose from."""
    text, owner = guess.texts[at], guess.owners[at]
    offers = [guess[at], unaided]
    if at in guess.doubts and " by " in guess.doubts[at].likely:
        offers.append(Meaning.parse(guess.doubts[at].likely))
    if guess.samples[at].holds_numbers or guess.samples[at].holds_ratings:
        is_grid = not any(meaning.role in ("hypothesis", "versus") for meaning in guess.meanings.values())
        names = [text] * bool(text) + list(guess.hypotheses.values())[:50] if is_grid else []
        roles = [LIKELIHOOD, RATING] if guess.samples[at].holds_ratings else [LIKELIHOOD]
        offers += [Meaning(role, name, analyst=owner) for role in roles for name in names]
        offers += [Meaning(unit, analyst=owner or text) for unit in RATIO_UNITS if text]
    offers += [Meaning(role) for role in ROLES if role not in (LIKELIHOOD, RATING)]
    return [offer for offer in dict.fromkeys(offers) if offer.role != UNCLEAR]


def read_back(parts: list[Rows]) -> tuple[list[ReadBack], int]:
    """The strongest rows of one sheet, which move the posterior most, and how many rows give a ratio."""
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
            ends = np.append(starts[1:], np.intp(len(rated)))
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
