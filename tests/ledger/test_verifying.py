import json
from contextlib import suppress

import pytest
from sqlalchemy import delete, insert, select, tuple_, type_coerce, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.types import NullType

from pipserver.db.tables.ledger import data, entries, estimates, fits, members, scenarios, terms
from pipserver.ledger.format import entry_hash, seal_rows
from pipserver.ledger.history import read_entries
from pipserver.ledger.posting import running_columns
from pipserver.ledger.rows import Kind, Ratio, pack, read_estimates
from pipserver.ledger.scenario import load
from pipserver.ledger.verification.verifying import verify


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
    "a deleted entry": (delete(entries).where(entries.c.seq == 5), "missing", "d0"),
    "the last entry": (delete(entries).where(entries.c.datum == 2), "ends at", "d2"),
    "stored terms": (update(terms).where(terms.c.start == 2).values(packed=b"0"), "values", "d2"),
    "inserted terms": (copy_of(terms, terms.c.start == 2, seq=99), "no entry", None),
    "a fit": (update(fits).values(team="{}"), "fit", None),
    "the name": (update(scenarios).values(name="Other"), "settings", None),
    "a hidden scenario": (update(scenarios).values(visible=False), "settings", None),
    "the setup": (update(scenarios).values(setup="nonsense"), "cannot be read", None),
    "the totals": (update(scenarios).values(totals=bytes(96)), "running posterior", None),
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


@pytest.mark.sqlite
@pytest.mark.parametrize("table", [data, entries, estimates, fits, members, terms], ids=lambda table: table.name)
def test_a_change_to_any_column_is_found_and_never_crashes_the_check(worked, table):
    class Undo(Exception):
        pass

    for column in table.c:
        for value in ("junk", b"\xff", -7, None) if not column.foreign_keys and column.name != "id" else ():
            with suppress(Undo, IntegrityError), worked.db.write() as tx:
                key = tx.execute(select(*table.primary_key).where(column.is_not(None))).first()
                if key:
                    row = tuple_(*table.primary_key) == tuple(key)
                    tx.execute(update(table).where(row).values({column: type_coerce(value, NullType())}))
                    assert verify(tx).findings, f"{column} = {value!r}"
                raise Undo


def rewrite(case, seq, **changes):
    """As someone who knows the format would: change an entry, then hash the whole chain again."""
    with case.db.write() as tx:
        tx.execute(update(entries).where(entries.c.seq == seq).values(changes))
        previous = ""
        for entry in read_entries(tx, load(tx, case.id)):
            previous = entry_hash(previous, entry)
            tx.execute(update(entries).where(entries.c.seq == entry.seq).values(hash=previous))
        tx.execute(update(scenarios).values(head_hash=previous))


def test_a_rewritten_chain_passes_until_it_meets_a_hash_kept_outside(worked, run):
    kept = worked.now.head_hash
    assert "It is the latest." in run("verify", "Border", "--head", kept.upper()).stdout
    rewrite(worked, 5, actor="bob")
    assert run("verify").exit_code == 0
    result = run("verify", "--head", kept, "--json")
    assert (result.exit_code, json.loads(result.stdout)["sound"]) == (1, False)
    assert "rewritten" in result.stderr


def test_a_rewritten_chain_must_still_add_up(worked):
    [other] = worked.read(read_entries, entries.c.seq == 5)
    rewrite(worked, 6, posterior=other.posterior)
    [finding] = worked.findings()
    assert (finding.entry, finding.datum, "does not follow" in finding.problem) == (6, "d1", True)


def test_a_rewritten_estimate_must_still_give_the_stored_terms(worked):
    with worked.db.write() as tx:
        tx.execute(update(estimates).where(estimates.c.typed == "7").values(ratios=pack([Ratio(0, 1, 0.1, "")])[0]))
    digest, marks = seal_rows(worked.read(read_estimates, [2]))
    rewrite(worked, worked.now.head, rows_digest=digest, marks=marks)
    [finding] = worked.findings()
    assert (finding.datum, "do not give" in finding.problem) == ("d2", True)


def test_an_earlier_hash_vouches_only_for_what_came_before_it(worked, api):
    kept = worked.now
    worked.rate("bob", 0, 2)
    reply = api("sam").get(f"/api/v1/scenarios/{worked.id}/verification?head={kept.head_hash}").json
    assert (reply["sound"], reply["anchors"][0]["entry"], reply["anchors"][0]["later"]) == (True, kept.head, 1)
    assert api("sam").get(f"/api/v1/scenarios/{worked.id}/verification?head=abc").status_code == 422


def test_pages_and_the_command_name_the_scenario_and_the_datum(worked, login, api, run):
    address = f"/scenarios/{worked.id}/verify"
    assert "The record is sound" in login("sam").post(address).text
    with worked.db.write() as tx:
        tx.execute(update(estimates).where(THREE).values(typed="30"))
    named = "Scenario “Border”, entry 6, datum “d1”"
    result = run("verify")
    assert (result.exit_code, named in result.stdout) == (1, True)
    assert named in login("sam").post(address).text
    assert named in login("ada").post("/verify").text
    assert api("ada").get("/api/v1/verification").json["findings"][0]["datum"] == "d1"


@pytest.mark.parametrize("damage", [{"setup": "nonsense"}, {"setup": '{"members": 3}'}, {"totals": b"0"}], ids=str)
def test_a_scenario_that_cannot_be_loaded_gives_its_supervisors_a_finding(worked, db, damage, login, api, run):
    name, page, route = worked.now.name, f"/scenarios/{worked.id}/verify", f"/api/v1/scenarios/{worked.id}/verification"
    with db.write() as tx:
        tx.execute(update(scenarios).values(damage))
    for result in (run("verify", name), run("verify", worked.id)):
        assert (result.exit_code, name in result.stdout) == (1, True)
    assert [finding["scenario"] for finding in api("sam").get(route).json["findings"]] == [name]
    assert "The record is not sound." in login("sam").get(page).text
    assert (api("otto").get(route).status_code, login("otto").get(page).status_code) == (404, 404)
