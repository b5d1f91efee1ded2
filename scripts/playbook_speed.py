"""Time playbooks on simulated cases: a large import, the home page and a save beside it, and ranking. POSIX only.

It needs pyAgrum. Times are processor times, so that other work on the machine disturbs them less.
"""

import csv
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pyagrum
from timing.floors import import_floor

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.credentials import Credential
from pipserver.accounts.people import add_people
from pipserver.app import create_app
from pipserver.config import Settings
from pipserver.imports.importing import import_files
from pipserver.imports.submission import Options, Upload
from pipserver.indicators.ranking import rank
from pipserver.ledger.format import term_type
from pipserver.ledger.indicators import Catalogue, Indicator, Result
from pipserver.ledger.scenario import BLANK
from pipserver.ledger.setup import Hypothesis, Setup
from pipserver.ledger.totals import Totals
from pipserver.playbooks.backlog import Triage, list_cases
from pipserver.playbooks.versions import playbook_named
from pipserver.web.cookies import COOKIE
from tests.support.clients import credential
from tests.support.crowd import write_table

CASES, FINDINGS = 10_000, 30
SAM = Actor("sam", Role.SUPERVISOR)


def write_cases(path: Path, cases: int, *, outcomes: bool) -> Path:
    """Findings with four results each, which overlap through a cause that they share."""
    draw = np.random.default_rng(cases)
    ill = draw.integers(2, size=cases)
    level = 0.7 * draw.normal(size=(cases, 1)) + draw.normal(size=(cases, FINDINGS))
    results = np.digitize(level + np.outer(ill, np.linspace(0.2, 1.2, FINDINGS)), [-0.5, 0.3, 1.1]).tolist()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["case", "outcome", *(f"sign {number}" for number in range(FINDINGS))])
        for number, row in enumerate(results):
            writer.writerow([f"c{number}", ("well", "ill")[ill[number]] if outcomes else "", *row])
    return path


def command(url: str, *arguments: object) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, line = spent(), [sys.executable, "-m", "pipserver", *map(str, arguments)]
    subprocess.run(line, env=os.environ | {"PIPSERVER_DATABASE_URL": url}, check=True, stdout=subprocess.DEVNULL)
    return spent() - before


def median_ms(work: Callable[[int], object], times: int = 31) -> float:
    took = []
    for turn in range(times):
        began = time.process_time()
        work(turn)
        took.append(time.process_time() - began)
    return 1000 * statistics.median(took)


def time_import(folder: Path, past: Path) -> None:
    write_table(million := folder / "million.csv", ["s0"], 40_000, analysts=5, hypotheses=6, seed=2)
    began = time.process_time()
    import_floor(million, folder)
    floor, url = time.process_time() - began, f"sqlite:///{folder / 'import.db'}"
    command(url, "playbook", "learn", "Simulated", past)
    took = command(url, "import", write_cases(folder / "cases.csv", CASES, outcomes=False), "--playbook", "Simulated")
    each_million = took / floor * 1e6 / (CASES * FINDINGS)
    print(
        f"Importing {CASES:,} cases: {took:.1f} s. The floor is {floor:.1f} s, so {each_million:.1f} a million ratios."
    )
    print(f"Exporting them: {command(url, 'playbook', 'cases', 'Simulated', '-o', folder / 'out.csv'):.1f} s.")


def time_everyday(folder: Path, past: Path, cases: int) -> None:
    url = f"sqlite:///{folder / f'{cases}.db'}"
    command(url, "playbook", "learn", "Simulated", past)
    app = create_app(Settings(database_url=url, data_dir=str(folder)))
    with closing(app.extensions["db"]) as db, closing(app.extensions["heavy_work"]):
        with db.write() as tx:
            add_people(tx, [SAM.name], SAM.role)
        table = Upload("cases.csv", write_cases(folder / "cases.csv", cases, outcomes=False).read_bytes())
        import_files(db, SAM, [table], Options(playbook="Simulated"))
        client, token = app.test_client(), {"Authorization": f"Bearer {credential(db, Credential.TOKEN, SAM.name)}"}
        client.set_cookie(COOKIE, credential(db, Credential.LOGIN, SAM.name))

        def ask(method: str, path: str, **options: object) -> None:
            reply = client.open(path, method=method, **options)
            assert reply.status_code < 300, reply.text

        def save(turn: int) -> None:
            ask("POST", "/api/v1/scenarios/1/findings", json={"findings": {"sign 0": str(turn % 2)}}, headers=token)

        def start(turn: int) -> None:
            ask("POST", "/api/v1/playbooks/1/cases", json={"name": f"new {turn}"}, headers=token)

        def triage(_: int) -> None:
            with db.read() as conn:
                list_cases(conn, SAM, playbook_named(conn, SAM, "Simulated"), Triage())

        print(f"Sorting {cases:,} cases: {median_ms(triage, 1):.0f} ms at first, then {median_ms(triage, 3):.0f} ms.")
        work = {
            "home": lambda _: ask("GET", "/"),
            "my work": lambda _: ask("GET", "/work"),
            "save": save,
            "start": start,
        }
        print(f"With {cases:,} cases:", ", ".join(f"{name} {median_ms(one):.1f} ms" for name, one in work.items()))


def time_ranking(indicators: int = 200, k: int = 6) -> None:
    chances = np.random.default_rng(0).uniform(0.05, 0.95, (indicators, k))
    catalogue = Catalogue.of(
        Indicator(
            f"i{n}",
            [Result("present", dict(enumerate(p.tolist()))), Result("absent", dict(enumerate((1 - p).tolist())))],
        )
        for n, p in enumerate(chances)
    )
    setup = Setup(hypotheses=[Hypothesis(f"h{n}") for n in range(k)], indicators=catalogue.digest)
    scenario = BLANK._replace(setup=setup, totals=Totals.zero(k))

    network = pyagrum.BayesNet()
    network.add("h", k)
    network.cpt("h").fillWith([1 / k] * k)
    for n, p in enumerate(chances):
        network.addArc("h", network.variable(network.add(f"i{n}", 2)).name())
        network.cpt(f"i{n}")[:] = np.column_stack([p, 1 - p])

    def ours(_: int) -> np.ndarray:
        return rank(scenario, catalogue, np.zeros(0, term_type(k))).bits

    def theirs(_: int) -> list[float]:
        engine = pyagrum.LazyPropagation(network)
        engine.addTarget("h")
        engine.makeInference()
        now, tables = engine.posterior("h"), (network.cpt(f"i{n}") for n in range(indicators))
        doubt, pairs = now.entropy(), (table * now for table in tables)
        return [doubt + pair.sumOut(["h"]).entropy() - pair.entropy() for pair in pairs]

    assert np.allclose(ours(0), theirs(0), atol=1e-6)
    print(f"Ranking {indicators} indicators: {median_ms(ours):.2f} ms, and with pyAgrum {median_ms(theirs):.1f} ms.")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        past = write_cases(Path(name, "past.csv"), 1_000, outcomes=True)
        time_ranking()
        time_import(Path(name), past)
        for cases in (100, CASES):
            time_everyday(Path(name), past, cases)


if __name__ == "__main__":
    main()
