"""Breaks throwaway installations, and checks that nothing is lost, doubled or half stored. Linux only.

.venv/bin/python scripts/faults.py [--database sqlite|postgresql] [--part outages server jobs] [--rounds 5] [--seed 1]

A round kills each of the server's processes once, or each kind of job once. The seed fixes the draws that time each
kill. Where a kill lands still depends on the machine.
"""

import argparse
import logging
import os
import random
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or every fork would start its threads again
sys.path.insert(0, str(Path(__file__).parents[1]))

from breaking import outages
from breaking.alone import Alone
from breaking.databases import Files, InCluster
from breaking.installation import Installation
from breaking.served import Served

from pipserver.notation.display import columns
from tests.support.installations import durable_cluster
from tests.support.servers import until

PARTS = ["outages", "server", "jobs"]
LEFT = ["all", "part", "none"]  # of the work that was killed


class Run:
    def __init__(self, folder, cluster, rounds, seed):
        self.folder, self.cluster, self.rounds, self.random = folder, cluster, rounds, random.Random(seed)
        self.databases = InCluster(cluster) if cluster else Files(folder)
        self.seen, self.kills = Counter(), {}

    def _installation(self, stack, url=None):
        return Installation(stack, self.folder, url or self.databases.empty(), self.seen)

    def outages(self, stack):
        url = mounted = None
        if not self.cluster:
            (disk := self.folder / "disk").mkdir()
            url, mounted = Files(disk).empty(), stack.enter_context(outages.small_disk(disk))
        served = Served(stack, self._installation(stack, url), self.random)
        served.endure(outages.locked(served.site.db), "a locked database")
        if self.cluster:
            served.endure(outages.stopped(self.cluster), "a restart of PostgreSQL")
        elif mounted:
            served.endure(outages.filled(disk), "a full disk")
        else:
            writers = served.server.pids("worker") + served.server.pids("refitter")
            served.endure(outages.limited(writers), "a file size limit")
        served.finish()

    def server(self, stack):
        self._kill(Served(stack, self._installation(stack), self.random))

    def jobs(self, stack):
        self._kill(Alone(stack, self._installation(stack), self.databases, self.random))

    def _kill(self, victims):
        for name, job in [*victims.jobs.items()] * self.rounds:
            left = until(job, f"a kill of {name} that lands", seconds=900)
            self.kills.setdefault(name.replace("_", " "), Counter())[left] += 1
        victims.finish()

    def report(self):
        rows = [(name, *(str(left[what]) for what in LEFT)) for name, left in self.kills.items()]
        print(columns([("Killed", *(f"Left {what}" for what in LEFT)), *rows]), end="\n\n")
        for what, count in [("kills", sum(left.total() for left in self.kills.values())), *sorted(self.seen.items())]:
            print(f"{count:8,}  {what}")
        print("Nothing was lost, doubled or half stored, and every trail verifies.")


def main(database, part, rounds, seed):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="faults-")))
        run = Run(folder, stack.enter_context(durable_cluster()) if database == "postgresql" else None, rounds, seed)
        for name in part:
            with ExitStack() as own:
                getattr(run, name)(own)
    run.report()


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # the faults are meant
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--part", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
