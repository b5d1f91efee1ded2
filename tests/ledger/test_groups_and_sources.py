import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sqlalchemy import event

from pipserver.inference.combining import count_once, discount
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import load
from pipserver.ledger.setup import Source
from pipserver.ledger.terms import read_contributions
from pipserver.scenarios.data import Wording, add_data
from tests.support.scenarios import SAM, Case


def change(case, **settings):
    with case.db.write() as tx:
        scenario = load(tx, case.id, lock=True)
        record(tx, scenario, Act(SAM, Event.SOURCE, "Changed."), scenario.setup.but(**settings))


def reported(db, reports, **settings):
    """Each report is its source's name, and its ratios against the last hypothesis."""
    case = Case(db, priors=dict.fromkeys("ABC"[: len(reports[0])], 1), data=0)
    case.do(add_data, [Wording(f"d{n}", source=report[0]) for n, report in enumerate(reports)])
    change(case, **settings)
    for number, (_, *ratios) in enumerate(reports):
        case.rate("ann", number, *ratios)
    assert case.findings() == []
    assert case.read(read_contributions).sum(axis=0) == approx(case.now.totals.both)
    return case


def likelihoods(case):
    probabilities = np.array(case.probabilities("naive"))
    return probabilities / probabilities[0]


@pytest.mark.parametrize(
    ("members", "together"),
    [
        ([(2e8,), (2.5,)], [1, 1 / 2e8]),
        ([(4,), (4,), (4,)], [1, 1 / 4]),
        ([(10,), (0.1,)], [1, 1]),
        ([(8, 2), (0.5, 0.25)], [1, 0.5, 0.25]),
    ],
)
def test_against_each_hypothesis_only_a_groups_strongest_member_counts(db, members, together):
    case = reported(db, [("", *member) for member in members], groups=dict.fromkeys(range(len(members)), "One"))
    assert likelihoods(case) == approx(together)


@pytest.mark.parametrize(
    ("reports", "reliability", "together"),
    [([(2e8,)], 0.999, [1, 1 / 999.995]), ([(3,)] * 10, 0.8, [1, 1 / 4.99966]), ([(8, 2)], 0.5, [1, 0.625, 0.5625])],
)
def test_a_sources_reports_are_discounted_together(db, reports, reliability, together):
    case = reported(db, [("defector", *report) for report in reports], sources={0: Source("Defector", reliability)})
    assert likelihoods(case) == approx(together, rel=1e-6)


def test_a_doubtful_member_takes_nothing_from_a_sure_one_in_its_group(db):
    settings = {"groups": {0: "One", 1: "One"}, "sources": {0: Source("Defector", 0.5)}}
    case = reported(db, [("Defector", 10), ("Laboratory", 4)], **settings)
    assert case.odds("naive") == approx(1 / (0.5 / 10 + 0.5 / 4))


def test_a_source_applies_to_reports_made_before_it_and_can_be_trusted_again(db):
    case = reported(db, [("Defector", 9), ("Other", 2)])
    change(case, sources={0: Source("Defector", 0.5)})
    assert (case.odds("naive"), case.findings()) == (approx(2 * 1.8), [])
    case.do(add_data, [Wording("later", source="Defector")])
    case.rate("bob", 2, "1/9")
    assert (case.odds("naive"), case.findings()) == (approx(2), [])
    change(case, sources={0: Source("Other", 0)})
    assert (case.odds("naive"), case.findings()) == (approx(1), [])


@pytest.mark.sqlite
def test_a_save_reads_no_more_when_its_source_has_many_reports(db):
    def steps(reports):
        case = Case(db, f"With {reports}", data=0)
        case.do(add_data, [Wording(f"d{n}", source="Wire") for n in range(reports)])
        change(case, sources={0: Source("Wire", 0.9)})
        taken = []

        def watch(driver, *_):
            driver.set_progress_handler(lambda: taken.append(1), 10)

        event.listen(db.writer, "checkout", watch)
        case.rate("ann", 1, 4)
        event.remove(db.writer, "checkout", watch)
        return len(taken)

    assert 0 < steps(900) < 1.2 * steps(9)


vectors = st.lists(st.floats(-20, 20), min_size=3, max_size=3)


@given(st.lists(st.tuples(st.integers(0, 2), vectors), min_size=1, max_size=12))
def test_what_a_groups_members_add_is_the_least_of_their_scaled_likelihoods(members):
    group, values = map(np.array, zip(*sorted(members), strict=True))
    added = count_once(values, group)
    for label in set(group):
        own = values[group == label]
        least = (own - own.max(axis=1, keepdims=True)).min(axis=0)
        assert added[group == label].sum(axis=0) == approx(least - least.mean(), abs=1e-9)


@given(vectors, st.floats(0, 0.999))
def test_a_source_is_never_worth_more_than_its_reliability_allows(reports, reliability):
    assert np.ptp(discount(np.array(reports), reliability)) <= -math.log1p(-reliability) + 1e-9
