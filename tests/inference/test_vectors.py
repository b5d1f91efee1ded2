import numpy as np
import pytest

from pipserver.inference import vectors as module
from pipserver.inference.vectors import vectors


def test_extra_ratios_give_the_least_squares_vector_and_an_inconsistency():
    y, complete, inconsistency = vectors([0, 0, 0], [0, 1, 0], [1, 2, 2], [1, 1, 5], 1, [True] * 3)
    assert y[0] == pytest.approx([2, 0, -2])
    assert complete[0] and inconsistency[0] == pytest.approx(1)


def test_too_few_ratios_are_incomplete_and_never_filled_in():
    y, complete, _ = vectors([0, 0], [0, 2], [1, 3], [1, 1], 2, [True] * 4)
    assert not complete.any() and not y.any()


def test_a_retired_hypothesis_still_links_the_others():
    y, complete, inconsistency = vectors([0, 0], [0, 1], [2, 2], [3, 1], 1, [True, True, False, False])
    assert y[0] == pytest.approx([1, -1])
    assert complete[0] and inconsistency[0] == 0


@pytest.mark.parametrize("k", [2, 5, 50])
def test_any_pattern_of_pairs_agrees_with_a_plain_solver(k, monkeypatch):
    monkeypatch.setattr(module, "_BLOCK", 7 * k * k)
    rng = np.random.default_rng(k)
    estimate = np.repeat(np.arange(40), rng.integers(1, 4 * k, 40))
    first, ln = rng.integers(k, size=len(estimate)), rng.normal(size=len(estimate))
    second = (first + rng.integers(1, k, len(estimate))) % k
    y, complete, inconsistency = vectors(estimate, first, second, ln, 40, np.ones(k, dtype=bool))
    assert complete.any()
    for index in range(40):
        own = estimate == index
        design = np.eye(k)[first[own]] - np.eye(k)[second[own]]
        solution, _, rank, _ = np.linalg.lstsq(design, ln[own], rcond=1e-9)
        assert complete[index] == (rank == k - 1)
        assert y[index] == pytest.approx(solution * complete[index], abs=1e-9)
        assert inconsistency[index] == pytest.approx(np.sqrt(np.mean((design @ solution - ln[own]) ** 2)), abs=1e-9)
