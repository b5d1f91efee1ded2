"""Large files, through the command."""

import sys
from statistics import median

from timing import duration, times
from timing.commands import ANALYSTS, HYPOTHESES, installation
from timing.floors import import_floor

MILLION = 1_000_000
PANDAS = "import sqlite3, sys, pandas; pandas.read_csv(sys.argv[1]).to_sql('ratios', sqlite3.connect(sys.argv[2]))"


def bulk(database, scale):
    ratios = round(MILLION * scale)
    yield from _beside_pandas(database, ratios // 10)
    with installation(database) as made, installation(database) as other:
        row, imported = _import(made, ratios, 1)
        yield row
        yield _disk(made, 2, ratios)
        document = made.folder / "scenario.json"
        for work, run in {
            "Exporting that scenario as a document": made.run("export", "s0", "--output", document),
            "Importing the document": other.run("import", document),
        }.items():
            yield work, _cost(run), times(run.seconds, imported.seconds, "times the CSV import")
    with installation(database) as made:
        yield _import(made, ratios, ratios // (40 * ANALYSTS))[0]


def _beside_pandas(database, ratios):
    """Medians of five runs, which take turns."""
    estimates, ours, theirs = ratios // (HYPOTHESES - 1), [], []
    for _ in range(5):
        with installation(database) as made:
            table, empty = made.table(estimates // ANALYSTS), made.bytes_on_disk()
            ours.append(made.run("import", table).seconds)
            theirs.append(made.run(table, made.folder / "pandas.db", program=(sys.executable, "-c", PANDAS)).seconds)
            disk = _disk(made, HYPOTHESES, estimates, empty)
    compared = times(median(ours), median(theirs), f"times pandas, which takes {duration(median(theirs))}")
    yield f"Importing {ratios:,} ratios by command", duration(median(ours)), compared
    yield disk


def _import(made, ratios, scenarios):
    names = [f"s{n}" for n in range(scenarios)]
    table = made.table(ratios // ANALYSTS // scenarios, scenarios=names, hypotheses=2)
    floor, run = import_floor(table, made.folder), made.run("import", table)
    where = f"{scenarios:,} scenarios" if scenarios > 1 else "one scenario"
    compared = times(run.seconds, floor, f"import floors of {duration(floor)}")
    return (f"Importing {ratios:,} ratios of two hypotheses into {where}", _cost(run), compared), run


def _cost(run):
    return f"{duration(run.seconds)}, {run.megabytes:,.0f} MB"


def _disk(made, hypotheses, estimates, empty=0):
    each = (made.bytes_on_disk() - empty) / estimates
    return f"Disk for each imported estimate of {hypotheses} hypotheses", f"{each:,.0f} bytes", ""
