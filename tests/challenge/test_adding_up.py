"""With groups, doubtful sources and learned overlap, every explanation adds up and every prediction comes true."""

from itertools import permutations

import pytest
from pytest import approx

from pipserver.results.breakdown import break_down
from pipserver.results.result import standing
from tests.support.tangled import tangled

pytestmark = pytest.mark.sqlite


@pytest.fixture(params=[(0, 2, False), (1, 3, False), (2, 3, True)], ids=str)
def case(db, request):
    seed, hypotheses, spanning = request.param
    case = tangled(db, seed, hypotheses, spanning=spanning)
    assert case.now.setup.overlap.tau < 0.9
    return case


def test_the_lines_lead_from_the_prior_to_the_posterior(case):
    every, posterior = standing(case.now), case.now.posterior().adjusted
    for most in (2, 20):
        for place, on in enumerate(every):
            found = case.read(break_down, place, most=most)
            assert (found.prior, found.posterior) == approx((on.prior, on.adjusted))
            assert found.prior + sum(line.change for line in found.lines) == approx(on.adjusted)
        for place, versus in permutations(range(len(every)), 2):
            found = case.read(break_down, place, versus, most)
            assert found.prior + sum(line.change for line in found.lines) == approx(
                posterior[place] - posterior[versus]
            )


def test_a_group_a_source_and_the_overlap_are_one_line_each(case):
    lines = {line.name: line for line in case.read(break_down, 0, 1, most=20).lines}
    assert sorted(number for line in lines.values() for number in line.numbers) == list(range(10))
    assert [name for _, name in lines["One stain"].members] == ["d0", "d1", "d2"]
    assert (lines["Defector"].kind, lines["Defector"].numbers) == ("source", [3, 4, 5])
    first, second, *_ = case.now.totals.by_source[0, 1]
    assert lines["Defector"].change == approx(first - second)
    assert lines["Overlap"].note == "learned from 16 resolved cases"
