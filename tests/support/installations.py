"""Throwaway databases with durable writes, for the scripts that measure the server."""

import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.postgres import Cluster, find_programs


@contextmanager
def durable_cluster():
    cluster = Cluster(find_programs() or sys.exit("PostgreSQL is not installed."), durable=True)
    try:
        yield cluster
    finally:
        cluster.remove()


@contextmanager
def empty_installation(database):
    """Gives a folder, and the URL of an empty database of this kind."""
    with TemporaryDirectory(prefix="pipserver-") as folder:
        if database == "postgresql":
            with durable_cluster() as cluster:
                yield Path(folder), cluster.url(cluster.create())
        else:
            yield Path(folder), f"sqlite:///{folder}/pipserver.db"
