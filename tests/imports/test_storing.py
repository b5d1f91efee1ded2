import math

import pytest
from pytest import approx
from sqlalchemy import func, select

from pipserver.db.tables.ledger import estimates, scenarios
from pipserver.errors import Conflict
from pipserver.fitting.refitting import refit
from pipserver.imports.additions import Addition
from pipserver.imports.past_imports import withdraw_import
from pipserver.imports.storing import importing, prepare_import, publish
from pipserver.ledger.rows import DatumRow, EstimateRow, Ratio, pack
from pipserver.ledger.scenario import BLANK, load_all
from pipserver.scenarios.hypotheses import set_priors
from tests.support.scenarios import SAM


def addition(before, setup):
    """Bob rates the first datum and a new one at 4."""
    setup = setup.but(size=setup.size + 1, imports=setup.imports + 1)
    last, ratio = setup.size - 1, pack([Ratio(0, 1, math.log(4), "4")])
    rows = [EstimateRow(datum, setup.imports, 0, "bob", 1, "first", 1, *ratio) for datum in sorted({0, last})]
    return Addition(before, setup, [DatumRow(last, setup.imports, 0, "new", "new")], rows, "Imported.")


def run_import(case, while_staging=lambda: None):
    """Adds to the case and creates a second scenario."""
    now, pending = case.now, [while_staging]
    additions = [addition(now, now.setup), addition(BLANK, now.setup.but(name="Second", size=0, fit=None))]
    with importing(case.db):
        with case.db.read() as conn:
            batch = prepare_import(conn, SAM, "test.csv", additions, None)
        return publish(case.db, batch, progress=lambda done, total: done == total and pending.pop()())


def stored(case):
    with case.db.read() as conn:
        return [conn.scalar(select(func.count()).select_from(table)) for table in (scenarios, estimates)]


def test_an_import_ends_with_a_fit(case):
    _, (extended, created) = run_import(case)
    assert case.odds("naive") == approx(16)
    assert extended.setup.fit.team == created.setup.fit.team
    assert not refit(case.db)
    assert case.findings() == []


def test_staged_rows_are_unseen_and_analysts_keep_saving(case):
    def meanwhile():
        case.rate("ann", 0, 9)
        assert (case.odds("naive"), case.findings()) == (approx(9), [])
        with case.db.read() as conn:
            assert [scenario.name for scenario in load_all(conn)] == ["Border"]

    run_import(case, meanwhile)
    assert case.odds("naive") == approx(6 * 4)
    assert case.findings() == []


@pytest.mark.parametrize(
    "clash", [lambda case: case.rate("bob", 0, 9), lambda case: case.do(set_priors, {0: 9}, "Why")]
)
def test_an_import_that_clashes_stores_nothing(case, clash):
    with pytest.raises(Conflict, match="changed during the import"):
        run_import(case, lambda: clash(case))
    assert (case.odds("naive"), stored(case)[0], case.findings()) == (approx(9), 1, [])


def test_what_a_killed_import_left_is_cleared_away(case):
    def die():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_import(case, die)
    assert (stored(case), case.findings()) == ([2, 3], [])
    refit(case.db)
    assert (stored(case), case.findings()) == ([1, 0], [])


def test_withdrawing_takes_out_the_estimates_and_the_data_that_nobody_else_spoke_of(case):
    run_import(case)
    case.rate("ann", 0, 9)
    case.do(withdraw_import, 1, "Wrong file")
    assert (case.odds("naive"), case.now.setup.withdrawn_data) == (approx(9), [(3, 4)])
    case.rate("bob", 0, 1)
    assert (case.odds("naive"), case.findings()) == (approx(3), [])
