"""Time the decision, challenge and briefing pages on one simulated scenario, in a throwaway SQLite database.

python scripts/time_challenge.py --data 5400 --hypotheses 6 --analysts 5
"""

import argparse
import tempfile
import time
import timeit

import numpy as np

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.credentials import Kind, issue
from pipserver.accounts.people import add_people
from pipserver.app import create_app
from pipserver.config import Settings
from pipserver.exchange.importing import import_files
from pipserver.exchange.submission import Options, Upload
from pipserver.ledger.setup import Decision, Reader
from pipserver.review.reader import set_reader
from pipserver.scenarios.decisions import set_decisions
from pipserver.web.cookies import COOKIE

PAGES = [
    "decisions",
    "challenge",
    "challenge/analysts",
    "challenge/grid",
    "challenge/what-if?without_data=3",
    "challenge/what-if?without_analysts=a0",
    "briefing",
    "briefing/reader",
]
ADMIN = Actor("admin", Role.ADMIN)


def simulated_table(data: int, hypotheses: int, analysts: int) -> bytes:
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 0.25, (data, 1, hypotheses)) + 0.03 * (np.arange(hypotheses) == 0)
    said = truth + rng.normal(0, 0.2, (data, analysts, hypotheses))
    ratios = np.ndenumerate(said[..., 1:] - said[..., :1])
    rows = (f"d{datum},a{analyst},h{other + 1},h0,{ln:.4f}" for (datum, analyst, other), ln in ratios)
    return "\n".join(["datum,analyst,hypothesis,versus,ln_lr", *rows]).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"data": 5400, "hypotheses": 6, "analysts": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    table = Upload("simulated.csv", simulated_table(**vars(parser.parse_args())))
    with tempfile.TemporaryDirectory() as folder:
        app = create_app(Settings(database_url=f"sqlite:///{folder}/timing.db", data_dir=folder))
        db, client = app.extensions["db"], app.test_client()
        with db.write() as tx:
            add_people(tx, [ADMIN.name], ADMIN.role)
            client.set_cookie(COOKIE, issue(tx, Kind.LOGIN, ADMIN.name, issuer=ADMIN.name, hours=1))
        [made] = import_files(db, ADMIN, [table], Options(scenario="Simulated"), dry_run=False, assumed=None).outcomes
        with db.write() as tx:
            set_decisions(tx, ADMIN, made.id, [Decision(0, 80, "Act"), Decision(1, 4, "Stand down")])
            set_reader(tx, ADMIN, made.id, Reader(0.01, 0.01, 0.9))
        for page in PAGES:

            def fetch(address: str = f"/scenarios/{made.id}/{page}") -> None:
                if (status := client.get(address).status_code) != 200:
                    raise SystemExit(f"{address} answered {status}.")

            print(f"{1000 * min(timeit.repeat(fetch, timer=time.process_time, number=1, repeat=3)):6.0f} ms  {page}")
        db.close()


if __name__ == "__main__":
    main()
