import doctest
import importlib

import numpy as np
import pytest
from scipy import integrate, stats

from pipserver.inference.model import equation2
from pipserver.inference.model.correction import under_mixture
from pipserver.inference.model.equation2 import equation_2
from pipserver.inference.model.equation4 import equation_4
from scripts.studies.study import pair
from tests.inference.panels import ln

GRID = np.linspace(-30, 30, 12001)
TYPED = np.array([-4, -0.3, 0, 0.103, 2.5])


def normal_error(variance):
    return lambda typed, true: stats.norm.logpdf(typed, true, variance**0.5)


@pytest.mark.parametrize(("mu", "sigma_h2", "variance"), [(0.103, 0.0253, 0.01), (0.25, 0.5, 0.1), (1, 4, 2)])
def test_with_normal_densities_it_is_equation_4(mu, sigma_h2, variance):
    found = equation_2(TYPED, GRID, normal_error(variance), stats.norm(mu, sigma_h2**0.5).logpdf)
    assert found == pytest.approx(equation_4(TYPED, sigma_h2, variance, mu), abs=1e-9)


def test_with_other_densities_and_an_uneven_grid_it_agrees_with_quadrature():
    h1, h2 = stats.logistic(0.4, 0.5), stats.gumbel_l(-0.2, 0.7)

    def error(typed, true):
        return stats.t.logpdf(typed, 4, true, np.sqrt(0.1 + true**2 / 4))

    def integral(density):
        return integrate.quad_vec(lambda true: np.exp(error(TYPED, true) + density.logpdf(true)), -27, 27)[0]

    found = equation_2(TYPED, np.sinh(np.linspace(-4, 4, 4001)), error, h1.logpdf, h2.logpdf)
    assert found == pytest.approx(np.log(integral(h1) / integral(h2)), abs=1e-5)


def test_the_models_closed_form_is_equation_2_for_a_mixture():
    shares, sigma_h2 = np.array([0.9, 0.1]), np.array([[0.1], [4.0]])

    def mixture(true):
        return np.logaddexp.reduce(np.log(shares)[:, None] + stats.norm.logpdf(true, sigma_h2 / 2, sigma_h2**0.5))

    closed, _ = under_mixture(pair(TYPED), TYPED**2, shares[:, None], sigma_h2, np.full((2, 5), 0.3))
    assert ln(closed) == pytest.approx(equation_2(TYPED, GRID, normal_error(0.3), mixture), abs=1e-9)


def test_a_grid_that_cannot_serve_is_refused():
    with pytest.raises(ValueError, match="rising order"):
        equation_2(1, GRID[::-1], normal_error(1), stats.norm.logpdf)
    with pytest.raises(ValueError, match="widen the grid"):
        equation_2(50, GRID, lambda typed, true: stats.uniform.logpdf(typed - true), stats.norm.logpdf)


def test_the_documented_example_holds():
    failed, attempted = doctest.testmod(equation2)
    assert attempted and not failed


def test_it_can_be_imported_as_the_first_release_documented():
    assert importlib.import_module("pipserver.inference.equation2").equation_2 is equation_2
