"""Times every page, API route and command on simulated scenarios, beside the two floors. POSIX only.

.venv/bin/python scripts/benchmark.py [--database sqlite postgresql] [--data 60 5400 100000] [--part site bulk]
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from timing.floors import import_floor, write_floor
from timing.site import ANALYSTS, HYPOTHESES, Site

from pipserver.notation.display import columns, figure
from tests.support.crowd import write_table
from tests.support.installations import empty_installation
from tests.support.servers import Server, launch

# Scenarios, data in each, analysts and hypotheses: a million ratios every time.
SHAPES = {"6 hypotheses": (1, 40_000, 5, 6), "2 hypotheses": (1, 200_000, 5, 2), "5,000 scenarios": (5_000, 40, 5, 2)}
LARGEST_WORKBOOK = 10_000  # data; far more would be past the limit on a workbook's size


@contextmanager
def installation(database):
    with empty_installation(database) as (folder, url):
        command(url, "report")  # creates the tables
        yield folder, url


def command(url, *arguments):
    """Seconds from start to exit, and the most memory in megabytes."""
    began = time.perf_counter()
    with launch(url, *arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        complaint = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{arguments}: {complaint}"
    return time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def time_site(database, size, tables, everyday_only):
    with installation(database) as (folder, url), ExitStack() as stack:
        write_table(folder / "table.csv", ["Simulated"], size, analysts=ANALYSTS, hypotheses=HYPOTHESES, seed=1)

        def time_command(line, url=url):
            arguments = [word.replace("@", f"{folder}/") for word in line.split()]
            tables["Commands, seconds"][line.replace("@", "")].append(figure(command(url, *arguments)[0]))

        time_command("import @table.csv")
        server = Server(folder, url).start()
        stack.callback(server.kill)
        site = stack.enter_context(closing(Site(url, server.ready().port, folder)))
        site.set_up()
        with write_floor(folder) as floor:
            medians = site.everyday(floor)
        for name, took in medians.items():
            cell = f"{figure(1000 * took)} ({took / medians['The write floor']:.1f})"
            tables["Everyday work, median ms (times the write floor)"][name].append(cell)
        if everyday_only:
            return
        command(url, "refit")  # so that no refit runs beside the rest
        site.read_everything()
        site.write_everything()
        assert not site.untimed(), f"Add these routes to the benchmark: {site.untimed()}"
        for name, times in sorted(site.times.items(), key=lambda item: item[0].split()[::-1]):
            cell = " / ".join(figure(1000 * took) for took in times if took)
            tables["Every route, ms the first time / after that"][name.replace("<int:scenario_id>", "ID")].append(cell)
        server.stop()
        for line in "export Simulated --output @export.xlsx", "import @export.xlsx --dry-run":
            if size <= LARGEST_WORKBOOK:
                time_command(line)
            else:
                tables["Commands, seconds"][line.replace("@", "")].append("")
        for line in (
            "--help",
            "refit",
            "report --json",
            "analysts --json",
            "brief Simulated",
            "document Simulated --output @report.html",
            "template Simulated --analyst ann --output @template.xlsx",
            "export Simulated --output @export.csv",
            "export Simulated --output @export.json",
            "import @table.csv --dry-run",
            "verify",
            "imports",
            "withdraw 1 --reason Timing",
            "user add another --role analyst",
            "token create another",
            "backup @backup.db",
        ):
            time_command(line)
        time_command("restore @backup.db", f"sqlite:///{folder}/restored.db")
        time_command("move sqlite:///@moved.db")


def time_bulk(database, shape, tables):
    scenarios, data, analysts, hypotheses = SHAPES[shape]
    with installation(database) as (folder, url):
        table, names = folder / "table.csv", [f"s{n}" for n in range(scenarios)]
        write_table(table, names, data, analysts=analysts, hypotheses=hypotheses, seed=2)
        floor, rows = import_floor(table, folder), tables["A million ratios, seconds (times the import floor), MB"]
        rows["The import floor"].append(figure(floor))
        work = {"import": [table], "verify": [], "report": ["--json"], "export": ["s0", "--output", folder / "out.csv"]}
        for name, arguments in work.items():
            took, memory = command(url, name, *arguments)
            rows[name].append(f"{figure(took)} ({took / floor:.1f}), {memory:.0f}")


def show(database, headings, tables):
    for title, rows in tables.items():
        print(f"\n{database}: {title}\n{columns([('', *headings), *((name, *row) for name, row in rows.items())])}")
    sys.stdout.flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", nargs="+", choices=["sqlite", "postgresql"], default=["sqlite", "postgresql"])
    parser.add_argument("--data", nargs="+", type=int, default=[60, 5_400, 100_000], help="at least 60 each")
    parser.add_argument("--part", nargs="+", choices=["everyday", "site", "bulk"], default=["site", "bulk"])
    options = parser.parse_args()
    for database in options.database:
        if {"everyday", "site"} & set(options.part):
            tables = defaultdict(lambda: defaultdict(list))
            for size in options.data:
                time_site(database, size, tables, everyday_only="site" not in options.part)
            show(database, [f"{size:,} data" for size in options.data], tables)
        if "bulk" in options.part:
            tables = defaultdict(lambda: defaultdict(list))
            for shape in SHAPES:
                time_bulk(database, shape, tables)
            show(database, SHAPES, tables)
