import math

import pytest
from pytest import approx

from pipserver.inference.searching import peak, root


@pytest.mark.parametrize("sign", [1, -1])
def test_a_root_is_found_whichever_way_the_function_runs(sign):
    assert root(lambda x: sign * (math.exp(x) - 3), -700, 700) == approx(math.log(3), abs=1e-11)


@pytest.mark.parametrize(("top", "found"), [(0.3, 0.3), (-2, 0), (5, 1)])
def test_a_peak_may_lie_at_either_end(top, found):
    assert peak(lambda x: -((x - top) ** 2), 0, 1) == approx(found, abs=1e-7)
