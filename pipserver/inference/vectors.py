"""From the ratios that an analyst typed to one centred vector of log likelihoods."""

import numpy as np

from pipserver.inference.panel import Bools, Floats, Ints
from pipserver.inference.sums import mean, total

_BLOCK = 1_000_000  # matrix entries solved at a time, which bounds memory


def vectors(
    estimate: Ints, hypothesis: Ints, versus: Ints, ln: Floats, count: int, active: Bools
) -> tuple[Floats, Bools, Floats]:
    """Each estimate's least-squares vector, whether it is complete, and the RMS residual of its ratios.

    The first four arguments have one entry for each ratio: ln P(datum | hypothesis) / P(datum | versus) = `ln`.
    Ratios through inactive hypotheses still count, but the vector covers, and is centred over, the active ones.
    An estimate is complete when its ratios connect those. The vector of an incomplete one is zero.
    """
    estimate, hypothesis, versus = (np.asarray(index, dtype=np.intp) for index in (estimate, hypothesis, versus))
    ln, active = np.asarray(ln, dtype=float), np.asarray(active, dtype=bool)
    k = len(active)
    left, right = estimate * k + hypothesis, estimate * k + versus
    part = connected_parts(left, right, count * k).reshape(count, k)
    # The normal equations are (graph Laplacian) · y = pull.
    pull = (total(left, ln, count * k) - total(right, ln, count * k)).reshape(count, k)
    full = np.empty((count, k))
    step = max(1, _BLOCK // k**2)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        ratios = slice(*np.searchsorted(estimate, [start, start + step]))
        size = len(pull[rows])
        links = np.bincount((left[ratios] - start * k) * k + versus[ratios], minlength=size * k * k).reshape(size, k, k)
        full[rows] = _solve(links + links.transpose(0, 2, 1), part[rows], pull[rows])

    flat = full.ravel()
    inconsistency = np.sqrt(mean(estimate, (flat[left] - flat[right] - ln) ** 2, count))
    inconsistency[inconsistency < 1e-10] = 0  # rounding, where the ratios agree exactly

    part, y = part[:, active], full[:, active]
    complete = (part == part[:, :1]).all(axis=1)
    return (y - y.mean(axis=1, keepdims=True)) * complete[:, None], complete, inconsistency


def connected_parts(left: Ints, right: Ints, nodes: int) -> Ints:
    """Label each node with the smallest node that the links join it to."""
    label = np.arange(nodes)
    while ((a := label[left]) != (b := label[right])).any():
        np.minimum.at(label, np.maximum(a, b), np.minimum(a, b))
        while ((shorter := label[label]) != label).any():
            label = shorter
    return label


def _solve(links: Ints, part: Ints, pull: Floats) -> Floats:
    """Solve a stack of normal equations, holding the first hypothesis of each connected part at zero."""
    k = pull.shape[1]
    # A form or a file nearly always gives every estimate the same pairs, and then one matrix serves them all.
    shared = (links == links[0]).all()
    if shared:
        links, part = links[:1], part[:1]
    diagonal = np.arange(k)
    matrix = -links.astype(float)
    matrix[:, diagonal, diagonal] += links.sum(axis=2) + (part % k == diagonal)
    if shared:
        return pull @ np.linalg.inv(matrix[0])
    return np.linalg.solve(matrix, pull[:, :, None])[:, :, 0]
