"""Databases, paths and settings that differ from a developer's."""

import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from sqlalchemy import exc

import pipserver
from pipserver.config import Settings
from pipserver.db.database import connect, file_uri
from pipserver.db.migrating import open_database
from pipserver.errors import Refusal
from tests.support.scenarios import Case


@pytest.fixture
def postgresql_with(cluster, postgresql_template):
    """Opens a database whose administrator has chosen these defaults, by the short spelling of its URL."""
    name, opened = cluster.create(postgresql_template), []

    def open_with(**defaults):
        for setting, value in defaults.items():
            cluster.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
        opened.append(open_database(cluster.url(name).replace("postgresql+psycopg:", "postgres:")))
        return opened[-1]

    yield open_with
    for db in opened:
        db.close()
    cluster.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize("isolation", ["repeatable read", "serializable"])
def test_saves_at_once_all_succeed_whatever_postgresqls_default_isolation(postgresql_with, isolation):
    case = Case(postgresql_with(default_transaction_isolation=isolation), data=40)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda datum: case.rate("ann", datum, 2), range(40)))
    assert (case.now.totals.counted, case.findings()) == (40, [])


def test_long_work_outlasts_postgresqls_timeouts_and_commits_are_durable(postgresql_with):
    db = postgresql_with(idle_in_transaction_session_timeout=200, statement_timeout=200, synchronous_commit="off")
    with db.exclusive("fitting"), db.read() as conn, db.write() as tx:
        conn.exec_driver_sql("SELECT pg_sleep(0.3)")
        tx.exec_driver_sql("SELECT 1")
        time.sleep(0.3)
        assert conn.exec_driver_sql("SELECT 1").scalar() == 1
        assert tx.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


def test_no_statement_uses_returning_which_the_oldest_sqlite_lacks():
    sources = Path(pipserver.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if re.search(r"\.returning\(|RETURNING \w", path.read_text("utf-8"))] == []


def test_an_sqlite_that_is_too_old_is_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(Refusal, match=r"needs SQLite 3\.34 .* newer Python"):
        connect(f"sqlite:///{tmp_path}/new.db")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.sqlite
def test_a_statement_that_sqlite_cannot_run_is_not_called_a_passing_fault(db):
    with pytest.raises(exc.OperationalError), db.read() as conn:
        conn.exec_driver_sql("SELECT no_such_function()")


@pytest.mark.sqlite
def test_sqlite_flushes_the_drives_cache_where_that_takes_asking(db):
    with db.write() as tx:
        assert tx.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


@pytest.mark.parametrize("folder", ["100%", "a%20b", "why?", "no #1", "me@home", "Ünï"])
def test_the_database_is_in_the_data_folder_whatever_that_is_called(tmp_path, folder):
    for _ in ("created", "opened again"):
        with closing(open_database(Settings(data_dir=str(tmp_path / folder)).database_url)) as db:
            assert db.path == tmp_path / folder / "pipserver.db"
    assert list(tmp_path.iterdir()) == [tmp_path / folder]


def test_a_windows_network_path_is_given_to_sqlite_without_a_host(tmp_path):
    assert file_uri(PureWindowsPath(r"\\files\team\a b.db")) == "file:////files/team/a%20b.db"
    assert file_uri(PureWindowsPath(r"C:\data\a.db")) == "file:///C:/data/a.db"
    assert file_uri(PurePosixPath("/data/a.db")) == "file:///data/a.db"
