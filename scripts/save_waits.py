"""How long does a save wait while a large job runs? One simulated analyst saves over HTTP throughout each job.

.venv/bin/python scripts/save_waits.py [--database sqlite|postgresql] [--ratios 1000000]
"""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from pipserver.accounts.actors import Role
from pipserver.accounts.credentials import Credential
from pipserver.accounts.people import add_people
from pipserver.db.migrating import open_database
from tests.support.clients import credential
from tests.support.crowd import Crowd, write_table
from tests.support.installations import empty_installation
from tests.support.servers import Server, launch

ANALYSTS, HYPOTHESES = 5, 6


def run(database, ratios):
    with empty_installation(database) as (folder, url), ExitStack() as stack:
        db = stack.enter_context(closing(open_database(url)))
        crowd = Crowd(db, 1, data=1_000, pause=0.02)
        with db.write() as tx:
            add_people(tx, ["ada"], Role.ADMIN)
        admin = {"Authorization": f"Bearer {credential(db, Credential.TOKEN, 'ada')}"}
        server = Server(folder, url).start()
        stack.callback(server.kill)
        stack.enter_context(crowd.saving(server.ready().port))
        crowd.saves(20)

        def table(scenario, seed):
            path, data = folder / f"{seed}.csv", ratios // ANALYSTS // (HYPOTHESES - 1)
            write_table(path, [scenario], data, analysts=ANALYSTS, hypotheses=HYPOTHESES, seed=seed)
            return path

        def command(*arguments):
            assert launch(url, *arguments, stdout=subprocess.DEVNULL).wait() == 0

        def call(path, body=None, headers=None):
            reply = server.ask(f"/api/v1{path}", body, admin | (headers or {}))
            assert reply.status < 300, reply.text

        def upload(path):
            call("/imports", path.read_bytes(), {"Content-Type": "text/csv"})

        def abandon(path):
            """Sixteen senders give up, and then one waits for the answer."""
            for _ in range(16):
                with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
                    connection.request("GET", f"/api/v1{path}", headers=admin)
                    time.sleep(0.02)
            call(path)

        def during(name, job, *arguments):
            first, began = len(crowd.waits), time.monotonic()
            job(*arguments)
            took = time.monotonic() - began
            crowd.saves(2)
            waits = [1000 * wait for wait in crowd.waits[first:]]
            print(
                f"{name:36} {took:7.1f} {len(waits):6} {statistics.median(waits):10.1f} {max(waits):11.0f}", flush=True
            )

        print(f"{'During':36} Seconds  Saves  Median ms  Longest ms")
        during("nothing", time.sleep, 5)
        during("import into a new scenario", command, "import", table("Large", 1))
        during("refit", command, "refit")
        during("export", command, "export", "Large", "--output", folder / "export.csv")
        during("download of an export", call, f"/scenarios/{crowd.case.id + 1}/export?format=csv")
        during("sixteen abandoned challenges", abandon, f"/scenarios/{crowd.case.id + 1}/challenge/analysts")
        during("backup", command, "backup", folder)
        during("import into that scenario again", command, "import", table("Large", 2))
        during("upload into a new scenario", upload, table("Uploaded", 3))
        assert not crowd.refusals, crowd.refusals[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--ratios", type=int, default=1_000_000)
    run(**vars(parser.parse_args()))
