import pytest
from sqlalchemy import delete, insert, select, update

from pipserver.db.tables.ledger import data, entries, estimates, fits, members, scenarios, terms
from pipserver.ledger.posting import running_columns
from pipserver.ledger.rows import Kind, Ratio, pack
from pipserver.review.verifying import verify


@pytest.fixture
def worked(case):
    case.rate("ann", 0, 2)
    case.rate("ann", 1, 3)
    case.rate("ann", 1, 5, kind=Kind.CORRECTION, reason="Slip")
    case.refit()
    case.rate("bob", 2, 7)
    assert case.findings() == []
    return case


def copy_of(table, condition, **changes):
    def statement(tx):
        row = dict(tx.execute(select(table).where(condition)).first()._mapping)
        return insert(table).values(row | changes)

    return statement


THREE = estimates.c.typed == "3"
TAMPERING = {
    "typed text": (update(estimates).where(THREE).values(typed="30"), "changed", "d1"),
    "a ratio": (update(estimates).where(THREE).values(ratios=pack([Ratio(0, 1, 2.0, "")])[0]), "changed", "d1"),
    "an author": (update(estimates).where(THREE).values(analyst="bob"), "changed", "d1"),
    "a deleted estimate": (delete(estimates).where(THREE), "deleted", "d1"),
    "an inserted estimate": (copy_of(estimates, THREE, id=99), "inserted", "d1"),
    "an estimate with no entry": (copy_of(estimates, THREE, id=99, entry=0, batch=1), "inserted", "d1"),
    "reordered estimates": (update(estimates).where(THREE).values(id=99), "order", "d1"),
    "a datum": (update(data).where(data.c.datum == 2).values(source="Rumour"), "changed", "d2"),
    "an entry": (update(entries).where(entries.c.datum == 0).values(actor="bob"), "hash", "d0"),
    "a deleted entry": (delete(entries).where(entries.c.seq == 5), "missing", None),
    "the last entry": (delete(entries).where(entries.c.datum == 2), "ends at", None),
    "stored terms": (update(terms).where(terms.c.start == 2).values(packed=b"0"), "values", "d2"),
    "inserted terms": (copy_of(terms, terms.c.start == 2, seq=99), "no entry", None),
    "a fit": (update(fits).values(team="{}"), "fit", None),
    "the name": (update(scenarios).values(name="Other"), "settings", None),
    "a hidden scenario": (update(scenarios).values(visible=False), "settings", None),
    "the setup": (update(scenarios).values(setup="nonsense"), "cannot be read", None),
    "the totals": (update(scenarios).values(totals=bytes(88)), "running posterior", None),
    "a member": (update(members).values(role="supervisor"), "members", None),
}


@pytest.mark.parametrize("what", TAMPERING)
def test_tampering_is_named(worked, what):
    statement, problem, datum = TAMPERING[what]
    with worked.db.write() as tx:
        tx.execute(statement(tx) if callable(statement) else statement)
    [finding] = worked.findings()
    assert problem in finding.problem
    assert finding.datum == datum


def test_only_a_hash_kept_outside_exposes_a_cleanly_truncated_trail(worked):
    earlier = worked.now
    worked.rate("bob", 0, 100)
    kept = worked.now.head_hash
    with worked.db.write() as tx:
        for table, seq in ((entries, entries.c.seq), (terms, terms.c.seq), (estimates, estimates.c.entry)):
            tx.execute(delete(table).where(seq > earlier.head))
        tx.execute(update(scenarios).values(running_columns(earlier)))
    with worked.db.read() as conn:
        assert verify(conn, hashes=[earlier.head_hash]).findings == []
        assert "cut short" in verify(conn, hashes=[kept]).findings[0].problem
