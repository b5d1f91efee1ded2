"""A throwaway installation, and commands on it."""

import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import text

from pipserver.db.database import connect
from tests.support.crowd import write_table
from tests.support.installations import empty_installation
from tests.support.servers import PIPSERVER, launch

ANALYSTS, HYPOTHESES = 5, 6
_SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}


class Run(NamedTuple):
    seconds: float  # from start to exit
    megabytes: float  # the most memory


class Installation(NamedTuple):
    folder: Path
    url: str

    def run(self, *arguments, program=PIPSERVER):
        began = time.perf_counter()
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with launch(self.url, *arguments, program=program, **streams) as process:
            complaint = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, f"{arguments}: {complaint}"
        return Run(time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))

    def table(self, data, *, scenarios=("Simulated",), analysts=ANALYSTS, hypotheses=HYPOTHESES, seed=1):
        """A CSV of simulated estimates, in which every analyst rates every datum."""
        path = self.folder / f"{scenarios[0]}-{seed}.csv"
        write_table(path, scenarios, data, analysts=analysts, hypotheses=hypotheses, seed=seed)
        return path

    def bytes_on_disk(self):
        with closing(connect(self.url)) as db, db.read() as conn:
            return conn.scalar(text(_SIZE[conn.dialect.name]))


@contextmanager
def installation(database, data=0, **shape):
    """With `data`, it holds an imported scenario of that many."""
    with empty_installation(database) as (folder, url):
        made = Installation(folder, url)
        made.run("report")  # creates the tables
        if data:
            made.run("import", made.table(data, **shape))
        yield made
