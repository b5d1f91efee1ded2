import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import inspect

from pipserver.db.database import connect
from pipserver.db.migrating import formats, open_database, stored_format
from pipserver.errors import Refusal, Unavailable
from tests.support import stored
from tests.support.servers import launch


def files(folder):
    """SQLite's shared-memory index holds no data, and any reader may rebuild it."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}


def assert_refused_untouched(path, why):
    before = files(path.parent)
    with pytest.raises(Refusal, match=why):
        open_database(f"sqlite:///{path}")
    assert files(path.parent) == before


def test_a_file_of_another_kind_is_refused_untouched(tmp_path):
    (tmp_path / "notes").write_text("scenario,datum\n" * 100)
    assert_refused_untouched(tmp_path / "notes", "not a pipserver database")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
@pytest.mark.parametrize("table", ["recipes", "alembic_version"])
def test_another_programs_database_is_refused_untouched(tmp_path, journal, table):
    with closing(sqlite3.connect(tmp_path / "theirs")) as theirs:
        theirs.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE {table} AS SELECT '0001' AS version_num")
    assert_refused_untouched(tmp_path / "theirs", "not a pipserver database")


def test_a_newer_releases_file_is_refused_untouched_even_after_a_crash(sqlite_template, tmp_path):
    (closed := tmp_path / "closed").mkdir()
    with closing(sqlite3.connect(shutil.copy(sqlite_template, closed))) as newer:
        newer.executescript("UPDATE alembic_version SET version_num = '9999'")
        crashed = shutil.copytree(closed, tmp_path / "crashed")
    assert (crashed / "pipserver.db-wal").stat().st_size
    for folder in (closed, crashed):
        assert_refused_untouched(folder / "pipserver.db", "9999, from a newer release")


def test_commands_refuse_a_newer_releases_database(db, run):
    with db.write() as tx:
        tx.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    result = run("refit")
    assert result.exit_code == 1 and "newer release" in result.stderr


def test_another_programs_postgresql_gains_no_tables(empty_postgresql):
    with closing(connect(empty_postgresql)) as db:
        with db.write() as tx:
            tx.exec_driver_sql("CREATE TABLE recipes (name text)")
        with pytest.raises(Refusal, match="not a pipserver database"):
            open_database(empty_postgresql)
        with db.read() as conn:
            assert inspect(conn).get_table_names() == ["recipes"]


def test_a_password_is_never_shown(cluster):
    with closing(connect(f"postgresql://ann:hush@/x?host={cluster.folder}&password=hush")) as db:
        assert "ann" in str(db) and "hush" not in str(db)


@pytest.mark.sqlite
def test_an_upgrade_backs_sqlite_up_first(case, tmp_path):
    case.rate("ann", 0, 3)
    with case.db.read() as conn:
        stored.load(url := f"sqlite:///{tmp_path}/old.db", stored.dump(conn), formats()[0])
    open_database(url).close()
    [path] = tmp_path.glob("*.backup")
    with closing(connect(f"sqlite:///{path}")) as backup, backup.peek() as conn:
        assert stored_format(backup) == formats()[0]
        assert conn.exec_driver_sql("SELECT count(*) FROM entries").scalar() == case.now.head


def test_processes_that_start_together_migrate_once(empty_url):
    script = "import os, sys, alembic.command, pipserver.db.migrating as m; print(flush=True); sys.stdin.read(); "
    script += "m.open_database(os.environ['PIPSERVER_DATABASE_URL'])"
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    processes = [launch(empty_url, "-c", script, program=[sys.executable], **pipes) for _ in range(6)]
    for process in processes:
        with process.stdout:
            process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 6
    with closing(connect(empty_url)) as db:
        assert stored_format(db) == formats()[-1]


def test_an_impatient_writer_is_told_to_try_again(case, database_url):
    with closing(open_database(database_url)) as other, case.db.write() as holder:
        holder.exec_driver_sql("UPDATE users SET active = active")
        with pytest.raises(Unavailable, match="Try again"), other.write(patience=0.01) as tx:
            tx.exec_driver_sql("UPDATE users SET active = active")
