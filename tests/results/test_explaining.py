import pytest

from pipserver.inference.panel import Pins
from pipserver.ledger.scenario import named
from pipserver.ops import demo
from pipserver.results.explaining import account_for
from pipserver.results.tolerance import tolerances
from pipserver.scenarios.data import Wording, add_data
from tests.support.rated import rated

pytestmark = pytest.mark.sqlite


def test_why_a_datum_was_adjusted_is_said_of_the_pair_shown(db):
    case = rated(db, [], Pins(sigma_l2=1, sigma_h2=1), priors={"a": 1, "b": 1, "c": 1})
    case.do(add_data, [Wording("Footprint")])
    case.rate("ann", 0, 9, 1)
    assert "keeps 50% of its force" in case.read(account_for, 0, (0, 2)).why
    assert "next to no difference" in case.read(account_for, 0, (1, 2)).why


def test_a_result_that_lies_off_the_tolerance_curve_names_the_datum_that_puts_it_there(db):
    demo.fill(db)
    with db.read() as conn:
        dot = tolerances(conn, named(conn, demo.RIVER))[0].dot
    assert "above the curve" in dot and f"“{demo.INVERTED[0]}”, where an estimate looks inverted" in dot
