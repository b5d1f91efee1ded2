"""Sums over groups of rows, which is most of what fitting does."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pipserver.inference.panel import Floats, Ints

Table = TypeVar("Table")


def runs(*keys: NDArray[np.generic]) -> tuple[Ints, Ints]:
    """For rows in which equal keys are adjacent: each row's run, and each run's first row."""
    starts = np.zeros(len(keys[0]), dtype=bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts.cumsum() - 1, starts.nonzero()[0]


def total(group: Ints, values: Floats, size: int) -> Floats:
    """The sum of `values`, numbers or vectors, in each of `size` groups."""
    if values.ndim == 1:
        return np.bincount(group, values, size).astype(float, copy=False)
    width = values.shape[1]
    if size == 1:
        return np.add.reduce(values, keepdims=True)
    if len(group) < 500:  # one call beats a call for each column
        sums = np.zeros((size, width))
        np.add.at(sums, group, values)
        return sums
    return np.stack([np.bincount(group, column, size) for column in values.T], dtype=float).T


def take(vectors: Floats, rows: Ints) -> Floats:
    """`vectors[rows]`, laid out column by column as `total` does it: NumPy is slow along a row of two numbers."""
    return vectors.T.take(rows, axis=1).T


def join(tables: Sequence[Table]) -> Table:
    """Dataclasses of arrays, one after the other."""
    if len(tables) == 1:
        return tables[0]
    return type(tables[0])(*map(np.concatenate, zip(*(vars(table).values() for table in tables), strict=True)))


def divide(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom` for sums over groups, where an empty group has 0 / 0 and gets 0."""
    return top / np.where(bottom > 0, bottom, 1.0)


def blocks(rows: Ints, width: int) -> list[Ints]:
    """`rows` in pieces small enough that a table with `width` numbers a row stays in the processor's cache."""
    step = max(1, 60_000 // width)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def mean(group: Ints, values: Floats, size: int) -> Floats:
    """The mean of `values` in each of `size` groups, and 0 in an empty one."""
    return total(group, values, size) / np.maximum(np.bincount(group, minlength=size), 1)


def running(group: Ints, values: Floats) -> Floats:
    """The cumulative sum of `values`, starting afresh in each group. Equal groups must be adjacent."""
    run, first = runs(group)
    so_far = values.cumsum()
    return so_far - (so_far - values)[first][run]


def cells(group: Ints, bins: Ints) -> tuple[Ints, Ints, Ints]:
    """A histogram for each group, without its empty bins: each row's cell, then each cell's group and bin."""
    width = bins.max(initial=0) + 1
    key = group * width + bins
    used = np.bincount(key) > 0
    return (used.cumsum() - 1)[key], *np.divmod(used.nonzero()[0], width)


def normalised(log_weight: Floats) -> Floats:
    """Weights that add up to 1 along the last axis, from their logs."""
    weight = np.exp(log_weight - log_weight.max(axis=-1, keepdims=True))
    return weight / weight.sum(axis=-1, keepdims=True)
