"""The curve of tolerance is worked out from condensed terms, and must be what all the terms would give."""

import numpy as np
import pytest
from pytest import approx

from pipserver.inference.decisions.tolerance import shrunk
from pipserver.inference.panel import Pins
from pipserver.ledger.format import term_type
from pipserver.ledger.setup import Hypothesis, Setup, Source
from pipserver.ledger.totals import Totals
from pipserver.results.turning import adjusted_log_odds, with_equal_error


@pytest.mark.parametrize(("k", "mu"), [(2, None), (2, 0.9), (4, None)])
@pytest.mark.parametrize("counted", [0.0, 0.8])
def test_groups_and_sources_give_the_same_curve_as_a_pass_over_every_datum(k, mu, counted):
    rng, size = np.random.default_rng(k), 90
    terms = np.zeros(size, term_type(k))
    naive = rng.normal(0, 0.5, (size, k))
    terms["naive"] = naive - naive.mean(axis=1, keepdims=True)
    terms["dilution"], terms["share"] = rng.choice([0, 1 / 3, 0.5, 1], size), rng.random(size) < counted
    setup = Setup(
        hypotheses=[Hypothesis(f"h{n}", n + 1) for n in range(k)],
        size=size,
        pins=Pins(sigma_h2=1.3, mu=mu),
        groups={n: f"g{n % 4}" for n in range(10, 40, 3)},
        sources={0: Source("a", 0.6), 1: Source("b", 0.9)},
        reports={n: n % 2 for n in range(20, 70)},
    )
    errors, sums = np.array([0, 0.2, 3, 1e4]), []
    for error in errors:
        supposed = terms.copy()
        supposed["naive"] = shrunk(terms["naive"], error * terms["dilution"], 1.3, mu)
        sums.append(Totals.of(supposed, setup).naive)
    assert with_equal_error(setup, terms, errors) == approx(adjusted_log_odds(setup, np.array(sums)))
