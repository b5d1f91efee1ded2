"""A large scenario and thousands of small ones: first requests, a small import, and saves during other work."""

import json
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from threading import Event

from tests.support.servers import until
from timing import duration, times
from timing.commands import installation
from timing.floors import write_floor
from timing.site import API, FIRST_ANALYST, WHY, served

DATA, SCENARIOS = 100_000, 5_000


def large(database, scale):
    data, names = round(DATA * scale), [f"s{n}" for n in range(round(SCENARIOS * scale))]
    with installation(database, 60) as small, served(small) as site:
        into_small = _small_imports(site)
        with write_floor(small.folder) as timed:
            floor = median(timed() for _ in range(500))
    with installation(database, data) as made, served(made) as site:
        site.set_up()
        made.run("refit")  # so that none runs beside the pages
        site.restart()
        took, pattern = _slowest_page(site)
        work = f"The slowest page at {data:,} data that shows no progress, first request (`{pattern}`)"
        yield work, duration(took), times(took, floor, "write floors")
        into_large = _small_imports(site)
        work, measured = f"Importing 15 ratios into 60 and into {data:,} data", (into_small, into_large)
        yield work, " and ".join(map(duration, measured)), times(into_large, into_small, "times")
        yield from _longest_saves(site, _jobs_on_one(site, data), floor)
    with installation(database, 60) as made, served(made) as site:
        site.set_up()
        yield from _longest_saves(site, _jobs_on_many(site, names), floor)


def _slowest_page(site):
    pages = [page for page in site.pages() if not site.shows_progress(page[1])]
    took, pattern = max((by.time_if_there(url) or 0, pattern) for pattern, url, by in pages)
    return took, pattern.replace("<int:scenario_id>", "ID")


def _small_imports(site):
    """The median of nine, each with three analysts' ratios for a new datum."""

    def upload(n):
        whose = ({"scenario": "Simulated", "datum": f"New {n}", "analyst": f"simulated-{a}"} for a in range(3))
        rows = json.dumps([who | ratio for who in whose for ratio in site.ratios()])
        return site.ada.time("POST", "/api/v1/imports", data=rows, content_type="application/json")

    return median(map(upload, range(9)))


def _jobs_on_one(site, data):
    call, made = site.call, site.installation
    more = made.table(data // 10, seed=2).read_bytes()

    def import_and_withdraw():
        batch = call("POST", "/api/v1/imports", data=more, content_type="text/csv")
        call("POST", f"/api/v1/imports/{batch['id']}/withdrawal", WHY)

    return {
        f"uploading {data // 10:,} more data, and withdrawing them": import_and_withdraw,
        "pinning a parameter": lambda: call("PUT", f"{API}/pins", {"sigma_h2": 0.5} | WHY),
        "excluding an analyst": lambda: call("POST", f"{API}/exclusions", {"analyst": FIRST_ANALYST} | WHY),
        "proposing a hypothesis": lambda: call("POST", f"{API}/hypotheses", {"name": "h6", "prior": 1} | WHY),
        "opening a discussion round": lambda: call("PUT", f"{API}/discussion", {"open": True}),
        "merging two of its analysts": lambda: _merge(site),
        "verifying": lambda: call("GET", f"{API}/verification"),
        "a backup": lambda: made.run("backup", made.folder),
    }


def _jobs_on_many(site, names):
    table = site.installation.table(40, scenarios=names, hypotheses=2)
    return {
        f"importing {len(names):,} scenarios": lambda: site.installation.run("import", table),
        "merging two analysts who are in all of them": lambda: _merge(site),
    }


def _merge(site):
    people = {one["name"]: one["id"] for one in site.call("GET", "/api/v1/users")["items"]}
    site.call("POST", f"/api/v1/users/{people['simulated-4']}/merge", {"into": "simulated-3"} | WHY)


def _longest_saves(site, jobs, floor):
    """Ann saves throughout, in the first scenario, with a pause of 20 ms."""
    waits, stop = [], Event()

    def keep_saving():
        while not stop.wait(0.02):
            lap, datum = divmod(len(waits), 50)
            body = {"datum": f"1-{5 + datum}", "ratios": site.ratios(), "kind": "repeat" if lap else "first"}
            waits.append(site.ann.time("POST", f"{API}/estimates", json=body))

    def saves(more):
        goal = len(waits) + more
        until(lambda: len(waits) >= goal or (saving.done() and saving.result()), "more saves")

    with ThreadPoolExecutor(1) as thread:
        saving = thread.submit(keep_saving)
        try:
            saves(20)
            for name, job in jobs.items():
                first = len(waits)
                job()
                saves(2)
                longest = max(waits[first:])
                yield f"The longest save during {name}", duration(longest), times(longest, floor, "write floors")
        finally:
            stop.set()
