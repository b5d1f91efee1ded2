import json
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import update

from pipserver.db.migrating import open_database
from pipserver.db.tables.ledger import estimates
from pipserver.ledger.scenario import load_all
from pipserver.ledger.verification.verifying import verify
from tests.support import stored
from tests.support.scenarios import Case


@pytest.fixture
def case(case):
    case.rate("ann", 0, 3, note="tab\t, \\N and ünïcode")
    case.rate("bob", 0, 2)
    case.refit()
    return case


@pytest.fixture(params=["sqlite", "postgresql"])
def target(request):
    return request.getfixturevalue(f"empty_{request.param}")


def contents(url):
    with closing(open_database(url)) as db, db.read() as conn:
        return stored.dump(conn)


def on(url, data_dir=""):
    return {"PIPSERVER_DATABASE_URL": url, "PIPSERVER_DATA_DIR": str(data_dir)}


def assert_in_working_order(url):
    """New rows get new ids, and old trails still verify."""
    with closing(open_database(url)) as db:
        later = Case(db, "Later", analysts=["cy"])
        later.rate("cy", 0, 2)
        assert later.findings() == []


def test_a_backup_of_either_kind_restores_into_either_kind(case, run, database_url, target, tmp_path):
    backup = Path(run("backup", tmp_path).stdout.strip())
    taken = backup.read_bytes()
    assert run("restore", backup, env=on(target)).exit_code == 0
    assert contents(target) == contents(database_url)
    assert_in_working_order(target)
    assert list(tmp_path.iterdir()) == [backup]
    assert backup.read_bytes() == taken
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


def test_a_backup_waits_for_no_writer_and_holds_nothing_unfinished(case, run, database_url, tmp_path):
    before = contents(database_url)
    with case.db.write() as tx:
        tx.execute(update(estimates).values(note="unfinished"))
        assert run("backup", tmp_path / "copy").exit_code == 0
    assert contents(f"sqlite:///{tmp_path}/copy") == before


@pytest.mark.sqlite
def test_a_backup_overwrites_only_when_asked_and_never_the_database(case, run, tmp_path):
    (file := tmp_path / "copy").write_text("mine")
    assert "--overwrite" in run("backup", file).stderr
    assert file.read_text() == "mine"
    assert run("backup", file, "--overwrite").exit_code == 0
    assert file.read_bytes().startswith(b"SQLite")
    assert "the database itself" in run("backup", case.db.path, "--overwrite").stderr
    assert "no folder" in run("backup", tmp_path / "missing" / "copy").stderr


def test_a_restore_replaces_only_when_asked_and_keeps_what_it_replaced(case, run, database_url, tmp_path):
    run("backup", backup := tmp_path / "copy")
    earlier = contents(database_url)
    case.rate("ann", 1, 5)
    later = contents(database_url)
    refused = run("restore", backup)
    assert refused.exit_code == 1 and "--replace" in refused.stderr
    assert contents(database_url) == later
    kept = run("restore", backup, "--replace", env=on(database_url, tmp_path)).stdout.split()[-1]
    assert contents(database_url) == earlier
    assert contents(f"sqlite:///{kept}") == later


@pytest.mark.sqlite
@pytest.mark.parametrize("harm", ["emptied", "cut short", "overwritten", "edited"])
def test_a_harmed_backup_changes_nothing(case, run, database_url, tmp_path, harm):
    run("backup", backup := tmp_path / "copy")
    whole = backup.read_bytes()
    if harm == "edited":
        with closing(sqlite3.connect(backup)) as file, file:
            file.execute("UPDATE estimates SET note = 'edited'")
    else:
        half = len(whole) // 2
        backup.write_bytes({"emptied": b"", "cut short": whole[:half], "overwritten": whole[:half] + b"x" * half}[harm])
    case.rate("ann", 1, 5)
    before = contents(database_url)
    assert run("restore", backup, "--replace").exit_code == 1
    assert contents(database_url) == before


@pytest.mark.sqlite
def test_a_backup_from_an_older_release_is_upgraded_on_the_way_in(run, target, tmp_path):
    oldest = min((Path(__file__).parents[1] / "formats").glob("*.json"))
    kept = json.loads(oldest.read_text("utf-8"))
    stored.load(f"sqlite:///{tmp_path}/old", kept["tables"], oldest.stem)
    before = (tmp_path / "old").read_bytes()
    assert run("restore", tmp_path / "old", env=on(target)).exit_code == 0
    with closing(open_database(target)) as db, db.read() as conn:
        hashes = {scenario.name: scenario.head_hash for scenario in load_all(conn)}
    assert hashes == {name: scenario["hash"] for name, scenario in kept["posteriors"].items()}
    assert (tmp_path / "old").read_bytes() == before


@pytest.mark.sqlite
def test_moving_to_postgresql_brings_every_row_and_happens_once(case, run, database_url, empty_postgresql):
    assert run("move", empty_postgresql).exit_code == 0
    assert contents(empty_postgresql) == contents(database_url)
    assert_in_working_order(empty_postgresql)
    for taken in (empty_postgresql, database_url):
        assert "already holds" in run("move", taken).stderr


@pytest.mark.sqlite
def test_an_altered_record_moves_only_when_asked_and_stays_evident(case, run, empty_sqlite):
    with case.db.write() as tx:
        tx.execute(update(estimates).values(note="edited"))
    assert "--no-verify" in run("move", empty_sqlite).stderr
    assert contents(empty_sqlite)["scenarios"][1:] == []
    assert run("move", empty_sqlite, "--no-verify").exit_code == 0
    with closing(open_database(empty_sqlite)) as db, db.read() as conn:
        assert verify(conn).findings
