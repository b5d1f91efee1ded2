"""Databases that pipserver has never opened."""

import pytest


@pytest.fixture
def empty_url(backend, request, tmp_path_factory):
    return request.getfixturevalue(f"empty_{backend}")


@pytest.fixture
def empty_sqlite(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('empty') / 'data' / 'pipserver.db'}"


@pytest.fixture
def empty_postgresql(cluster):
    name = cluster.create()
    yield cluster.url(name)
    cluster.execute(f"DROP DATABASE {name} WITH (FORCE)")
