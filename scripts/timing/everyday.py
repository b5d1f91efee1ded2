"""Scenarios of an everyday size: saving, memory, and leaving out each analyst."""

import sys
from pathlib import Path
from statistics import median

from tests.support.forms import opened
from timing import duration, times
from timing.commands import installation
from timing.floors import write_floor
from timing.site import API, SCENARIO, served

DATA, ROUNDS, SAVES = 1_000, 8, 25


def everyday(database, _scale):
    with installation(database, 60) as small, served(small) as site:
        site.set_up()
        yield from memory(site)
    with installation(database, DATA) as made, served(made) as site:
        site.set_up()
        yield from saving(site)
    yield without_each_analyst(database)


def memory(site):
    for _, url, by in site.pages():
        by.time_if_there(url)
    if sys.platform == "linux":
        lines = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in site.server.living()).splitlines()
        rss, pss = (sum(int(line.split()[1]) for line in lines if line.startswith(kind)) for kind in ("Rss:", "Pss:"))
        work = "The server's memory, all processes, after every page and chart of 60 data"
        yield work, f"{rss * 1024 / 1e6:.0f} MB resident", f"{pss * 1024 / 1e6:.0f} MB with shared pages counted once"


def saving(site):
    """The floor and the work take turns, so that both meet the machine in the same state."""
    floors, trips, before = [], [], site.installation.bytes_on_disk()
    with write_floor(site.installation.folder) as floor:
        for _ in range(ROUNDS):
            floors += [floor() for _ in range(4 * SAVES)]
            trips += [_save_by_form(site) for _ in range(SAVES)]
    floor, grown = median(floors), site.installation.bytes_on_disk() - before
    by_api = ({"datum": f"1-{n}", "ratios": site.ratios()} for n in range(1, 4 * SAVES))
    yield "The write floor", duration(floor), ""
    for work, each in {
        "Saving through the form, with its read-back": [read_back + save for _, read_back, save in trips],
        "The save alone": [save for *_, save in trips],
        "The next item": [shown for shown, *_ in trips],
        "Saving through the API": [site.ann.time("POST", f"{API}/estimates", json=body) for body in by_api],
        "The scenario page, with its charts": [site.ada.time("GET", SCENARIO) for _ in range(SAVES)],
    }.items():
        yield work, duration(median(each)), times(median(each), floor, "write floors")
    yield "Disk for each saved estimate, with its trail entry and the refits", f"{grown / len(trips):,.0f} bytes", ""


def _save_by_form(site):
    """The three requests that a browser makes: for the item, for the read-back, and to save."""
    bob = site.bob
    page = opened(bob.client)
    shown, fields = bob.trips[-1], dict(page.fields)
    for n in range(1, len(page.pairs) + 1):
        fields |= {f"_side_{n}": site.draw.choice(["left", "right"]), f"times_{n}": f"{site.draw.uniform(1, 5):.1f}"}
    read_back = bob.time("POST", page.action, data=fields | {"_do": "read"})
    save = bob.time("POST", page.action, data=fields | {"_read": bob.reply.json["token"]})
    assert bob.reply.status_code == 303, bob.reply.text
    return shown, read_back, save


def without_each_analyst(database):
    """The first request starts a helper process, so the quicker of two counts."""
    took = []
    for analysts in (50, 500):
        with installation(database, 100, analysts=analysts) as made, served(made) as site:
            took.append(min(site.ada.time("GET", f"{API}/challenge/analysts") for _ in range(2)))
    compared = times(took[1], took[0], "times, for 10 times the estimates")
    return "Without each analyst, 100 data rated by 50 and by 500", " and ".join(map(duration, took)), compared
