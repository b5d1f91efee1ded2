"""How much a scenario stores, and when it adopts a fit."""

import random

import pytest
from sqlalchemy import func, select

from pipserver.db.tables.ledger import entries, terms
from pipserver.fitting import adopting
from pipserver.ledger import setup
from pipserver.ledger.events import Event
from pipserver.ledger.history import read_entries
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, prepare
from pipserver.ledger.recording import record, record_aside
from pipserver.ledger.scenario import load
from pipserver.scenarios.data import Wording, add_data
from tests.support.scenarios import SAM, Case

pytestmark = pytest.mark.sqlite


def stored_terms(case):
    with case.db.read() as conn:
        return conn.scalar(select(func.coalesce(func.sum(func.length(terms.c.packed)), 0)))


def type_in(case, data, seed=1):
    """Two noisy analysts rate each datum, and a refit follows every save."""
    chance = random.Random(seed)
    for datum in data:
        truth = [chance.gauss(0.2, 1) for _ in case.now.setup.names[1:]]
        for analyst in ("ann", "bob"):
            case.rate(analyst, datum, *(f"{2.7 ** chance.gauss(ln, 0.5):.3f}" for ln in truth))
            case.refit()


def test_refits_cost_a_few_kilobytes_a_save_however_many_data_wait(db):
    case = Case(db, priors=dict.fromkeys("ABCDEF", 1), data=0)
    for start in range(0, 2_000, 500):
        case.do(add_data, [Wording(f"d{n}") for n in range(start, start + 500)])
    type_in(case, range(0, 2_000, 50))
    assert len(case.read(read_entries, entries.c.event == Event.ADOPTED.value)) > 3
    assert stored_terms(case) < 80 * 4_000
    assert case.findings() == []


def test_a_change_to_everything_stores_only_the_terms_that_differ(db):
    case = Case(db, data=40)
    for datum in range(40):
        case.rate("ann" if datum else "bob", datum, 3)
    before, now = stored_terms(case), case.now
    with db.write() as tx:
        without_bob = now.setup.but(excluded_analysts={"bob": "Why"})
        record(tx, load(tx, case.id), Act(SAM, Event.EXCLUDED, "Excluded."), without_bob, touches="all")
    assert (stored_terms(case) - before, case.now.base, case.findings()) == (before / 40, now.base, [])


def test_a_fit_that_was_put_off_is_adopted_once_people_stop_typing(db, monkeypatch):
    case = Case(db, data=8)
    type_in(case, range(6))
    monkeypatch.setattr(adopting, "EARNED", 0)
    monkeypatch.setattr(adopting, "_moves", lambda old, new, at_least, share: at_least == 0.01)
    case.rate("ann", 6, 3)
    typed = case.now.head
    assert (case.refit(), case.now.head) == (True, typed)
    monkeypatch.setattr(adopting, "TYPING", 0)
    assert (case.refit(), case.now.head, case.refit()) == (True, typed + 1, False)


def test_a_slow_change_is_prepared_again_if_the_setup_changes_meanwhile(case):
    interruptions = [lambda: case.do(add_data, [Wording("late")]), lambda: case.rate("ann", 3, 4)]

    def plan(conn):
        scenario = load(conn, case.id)
        change = Change(Act(SAM, Event.DESCRIBED, "Slowly."), scenario.setup.but(description="New"), touches="all")
        prepared = prepare(conn, scenario, change)
        interruptions.pop(0)()
        return prepared

    after = record_aside(case.db, plan).after
    assert (after.setup.size, after.setup.description, after.head) == (4, "New", case.now.head)
    assert (case.odds("naive"), case.findings()) == (pytest.approx(4), [])


def test_old_setups_are_kept_only_up_to_a_total_size():
    for number in range(40):
        setup.read_setup(setup.to_json(setup.Setup(str(number), "x" * 200_000)))
    assert sum(map(len, setup._recent)) < 2_100_000
