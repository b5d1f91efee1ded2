import importlib
import pkgutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pipserver.accounts.people import add_people, spellings
from pipserver.db import tables
from pipserver.db.database import connect
from pipserver.errors import Refusal, Unavailable


def test_migrations_and_models_agree(db):
    for module in pkgutil.iter_modules(tables.__path__):
        importlib.import_module(f"{tables.__name__}.{module.name}")
    with db.read() as conn:
        assert compare_metadata(MigrationContext.configure(conn), tables.metadata) == []


def test_a_failed_transaction_stores_nothing(db):
    with pytest.raises(ZeroDivisionError), db.write() as tx:
        add_people(tx, ["ann"])
        raise ZeroDivisionError
    with db.read() as conn:
        assert spellings(conn) == {}


def test_a_reader_keeps_its_snapshot(db):
    with db.read() as conn:
        assert spellings(conn) == {}
        with db.write() as tx:
            add_people(tx, ["ann"])
        assert spellings(conn) == {}
    with db.read() as conn:
        assert spellings(conn) == {"ann": "ann"}


def test_an_exclusive_job_has_one_holder_at_a_time(db):
    with db.exclusive("fitting"), pytest.raises(Unavailable), db.exclusive("fitting", wait=False):
        pass
    with db.exclusive("fitting", wait=False):
        pass


@pytest.mark.parametrize("url", ["mysql://localhost/x", "nonsense", "sqlite://"])
def test_an_unusable_url_is_named(url):
    with pytest.raises(Refusal, match="database_url"):
        connect(url)
