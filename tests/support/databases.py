"""Fixtures for real databases. A test that uses `db` runs on both; `@pytest.mark.sqlite` keeps it to one."""

import shutil

import pytest

from pipserver.db.migrating import open_database
from tests.support.outside import lacking
from tests.support.postgres import Cluster, find_programs


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite: run on SQLite alone, because the database makes no difference")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("sqlite")
        metafunc.parametrize("backend", ["sqlite"] if only else ["sqlite", "postgresql"])


@pytest.fixture(scope="session")
def cluster():
    cluster = Cluster(find_programs() or lacking("PostgreSQL"))
    yield cluster
    cluster.remove()


@pytest.fixture(scope="session")
def postgresql_template(cluster):
    name = cluster.create()
    open_database(cluster.url(name)).close()
    return name


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "pipserver.db"
    open_database(f"sqlite:///{path}").close()
    return path


@pytest.fixture
def new_database(backend, request, tmp_path_factory):
    """Makes the URL of another migrated database with nothing in it."""
    template = request.getfixturevalue(f"{backend}_template")
    cluster = request.getfixturevalue("cluster") if backend == "postgresql" else None
    names = []

    def make():
        if not cluster:
            return f"sqlite:///{shutil.copy(template, tmp_path_factory.mktemp('db'))}"
        names.append(cluster.create(template))
        return cluster.url(names[-1])

    yield make
    for name in names:
        cluster.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database_url(new_database):
    return new_database()


@pytest.fixture
def db(database_url):
    db = open_database(database_url)
    yield db
    db.close()
