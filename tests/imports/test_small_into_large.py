"""A small import into a large installation reads only what it names, and leaves the fit to follow."""

import math

import pytest
from pytest import approx

from pipserver.accounts.actors import Actor, Role
from pipserver.errors import Invalid
from pipserver.fitting import refitting
from pipserver.fitting.adopting import prepare_refit
from pipserver.fitting.refitting import JOB, refit
from pipserver.imports import storing
from pipserver.imports.importing import REFIT_FOLLOWS
from pipserver.imports.past_imports import withdraw_import
from pipserver.imports.planning import data
from pipserver.ledger.rows import read_wordings
from pipserver.scenarios.changing import at_once
from tests.support.importing import import_text, table
from tests.support.scenarios import Case

DATA = 60


def rated(db, name):
    case = Case(db, name, data=0)
    rows = (
        f"d{n},{who},war,peace,{(1 + n % 5) * lr / 3}" for n in range(DATA) for who, lr in (("ann", 1), ("bob", 1.3))
    )
    import_text(db, table(*rows), scenario=name)
    return case


@pytest.fixture
def large(db, monkeypatch):
    monkeypatch.setattr(storing, "SLOW_TO_FIT", 100)
    monkeypatch.setattr(data, "MOST_NAMES", 10)
    return rated(db, "Large")


def add(case, *rows, **options):
    return import_text(case.db, table(*rows, extra=options.pop("extra", "")), scenario="Large", **options)


def test_it_counts_as_the_same_estimates_would_if_saved(large):
    twin = rated(large.db, "Twin")
    for case in (large, twin):
        case.do(at_once(prepare_refit))
    before = large.now
    summary = add(large, "d3,sam,war,peace,9", "d50,sam,war,peace,0.5")
    twin.rate("sam", 3, 9)
    twin.rate("sam", 50, 0.5)
    assert (large.now.head, large.now.setup.fit) == (before.head + 1, before.setup.fit)
    assert large.odds("adjusted") == approx(twin.odds("adjusted"))
    assert large.odds("adjusted") != approx(math.exp(before.posterior().adjusted[0] - before.posterior().adjusted[1]))
    assert REFIT_FOLLOWS in summary.notices
    assert refit(large.db)
    assert large.findings() == []


def test_it_can_be_withdrawn(large):
    naive = large.odds("naive")
    add(large, "new,ann,war,peace,9")
    assert large.odds("naive") == approx(9 * naive)
    large.do(withdraw_import, 2, "A mistake")
    assert (large.odds("naive"), large.findings()) == (approx(naive), [])


def test_it_reads_only_the_data_that_it_names(large, monkeypatch):
    read = []
    monkeypatch.setattr(data, "read_wordings", lambda *asked: read.extend(read_wordings(*asked)) or read)
    (outcome,) = add(
        large, "D0,ann,war,peace,0.3333333333333333", "d59,sam,war,peace,2", "new,ann,war,peace,2"
    ).outcomes
    assert [row.name for row in read] == ["d0", "d59"]
    assert [outcome.counts[what] for what in ("skipped", "estimates", "data")] == [1, 2, 1]


def test_an_analyst_is_still_told_the_nearest_name(large):
    add(large, "Radar echo,bob,war,peace,2")
    with pytest.raises(Invalid, match="Did you mean “Radar echo”"):
        add(large, "Radar ecko,ann,war,peace,2", actor=Actor("ann", Role.ANALYST))


@pytest.mark.parametrize(
    ("rows", "extra"),
    [([f"new{n},ann,war,peace,2" for n in range(7)], ""), (["new,ann,war,peace,2,Spy,0.5"], "source,reliability")],
    ids=["over a tenth of the data", "a judgment"],
)
def test_anything_more_ends_with_a_fit(large, rows, extra):
    assert REFIT_FOLLOWS not in add(large, *rows, extra=extra).notices
    assert not refit(large.db)


@pytest.mark.parametrize("rows", [1, 20], ids=["small", "with its own fit"])
def test_an_import_need_not_wait_for_a_refit_and_is_not_undone_by_it(large, monkeypatch, rows):
    fit_all, after = refitting.fit_all, []

    def import_meanwhile(*arguments):
        with large.db.exclusive(JOB, wait=False):  # fails if the refit holds it
            pass
        add(large, *(f"new{n},ann,war,peace,9" for n in range(rows)))
        after.append(large.now)
        return fit_all(*arguments)

    large.rate("sam", 0, 50)
    with monkeypatch.context() as patch:
        patch.setattr(refitting, "fit_all", import_meanwhile)
        assert refit(large.db)
    assert large.now.head == after[0].head
    assert refit(large.db) == (rows == 1)
    assert large.findings() == []
