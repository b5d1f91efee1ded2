"""Error that grows with the strength of the evidence."""

import numpy as np
import pytest
from scipy import stats

from pipserver.inference.model.growth import effective_variance
from pipserver.inference.model.lookup import Teams
from pipserver.inference.model.parameters import Growth, Team

GROWTH = Teams.of([Team(growth=Growth(slope=1 / 1.1, usual=1, reach=100))])  # in proportion to 0.1 + L²
NOISE = 0.3


@pytest.mark.parametrize("sigma_h2", [0.1, 1])
@pytest.mark.parametrize("typed", [(0.1, 0.15), (0.5, 0.5), (0.4, 0.7), (-0.1, 0.4), (1.5, 1.5), (1.2, 2)])
def test_two_raters_under_growing_error_come_close_to_equation_2(typed, sigma_h2):
    typed, true = np.array(typed), np.linspace(-10, 10, 4001)
    likelihood = stats.norm.pdf(typed[:, None], true, np.sqrt(NOISE * (0.1 + true**2) / 1.1)).prod(axis=0)
    first, second = (likelihood @ stats.norm.pdf(true, side * sigma_h2 / 2, sigma_h2**0.5) for side in (1, -1))

    z, count = typed.mean(), len(typed)
    datum = np.array([[z**2, NOISE / count, sigma_h2, count, count * typed.var() / NOISE]]).T
    (variance,) = effective_variance(GROWTH, *datum, 1)
    right = min(np.log(first / second), z)  # the correction never makes evidence stronger
    assert z * sigma_h2 / (sigma_h2 + variance) == pytest.approx(right, rel=0.03, abs=0.01)


def test_a_crowd_that_agrees_is_shrunk_no_more_than_a_pair_with_the_same_pooled_error():
    pair, crowd = (
        effective_variance(GROWTH, *np.array([[1, 0.1, 1, count, 0.1 * (count - 1)]]).T, 1) for count in (2, 30)
    )
    assert crowd == pytest.approx(pair)
