"""What a save costs PostgreSQL and the workers: two servers, and simulated analysts in one scenario. Linux only.

.venv/bin/python scripts/postgresql_capacity.py
"""

import os
import statistics
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

from pipserver.db.migrating import open_database
from tests.support.crowd import Crowd
from tests.support.installations import durable_cluster
from tests.support.servers import Server

SECONDS = 20


def cpu_seconds(pid):
    """Of a process and its children, living or ended."""
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def measure(cluster, writers):
    with ExitStack() as stack:
        url = cluster.url(cluster.create())
        db = stack.enter_context(closing(open_database(url)))
        crowd = Crowd(db, writers, data=1_000)
        servers = [Server(Path(stack.enter_context(TemporaryDirectory())), url).start() for _ in range(2)]
        for server in servers:
            stack.callback(server.kill)
        postmaster = (cluster.folder / "data/postmaster.pid").read_text().split()[0]

        def reading():
            with db.read() as conn:
                size = conn.exec_driver_sql("SELECT pg_database_size(current_database())").scalar()
            workers = sum(cpu_seconds(server.pids("worker")[0]) for server in servers)
            return len(crowd.acknowledged), time.monotonic(), cpu_seconds(postmaster), workers, size

        with crowd.saving(*(server.ready().port for server in servers)):
            crowd.saves(100)
            before = reading()
            time.sleep(SECONDS)
            saves, seconds, database, workers, size = (b - a for a, b in zip(before, reading(), strict=True))
    print(
        f"{writers} writing: {saves / seconds:.0f} saves a second, {1000 * statistics.median(crowd.waits):.1f} ms each"
    )
    print(f"  CPU a save: {1000 * database / saves:.2f} ms in PostgreSQL, {1000 * workers / saves:.2f} ms in a worker")
    print(f"  Stored a save: {size / saves / 1000:.1f} kB")


if __name__ == "__main__":
    with durable_cluster() as cluster:
        measure(cluster, 1)
        measure(cluster, 32)
