"""The first look through many scenarios shows its progress, and comes to an end."""

from pipserver.results import attention
from pipserver.scenarios.data import Wording, add_data
from pipserver.web import home
from tests.support.scenarios import Case

BROWSER = {"Accept": "text/html"}


def test_a_browser_sees_progress_until_every_scenario_has_been_looked_at(db, login, monkeypatch):
    sam, cases = login("sam"), [Case(db, f"Case {n}") for n in range(3)]
    monkeypatch.setattr(attention, "_known", {})
    monkeypatch.setattr(home, "PAGE_WAITS", -1)
    for share in ("33%", "66%"):
        reply = sam.get("/", headers=BROWSER)
        assert (reply.status_code, reply.headers["Refresh"], share in reply.text) == (202, "0", True)
        cases[0].do(add_data, [Wording(share)])  # colleagues' work does not hold it back
    reply = sam.get("/", headers=BROWSER)
    assert reply.status_code == 200
    assert reply.text.count("3 data await a first estimate") == 2


def test_a_script_waits_for_the_whole_page(db, login, monkeypatch):
    sam, _ = login("sam"), [Case(db, f"Case {n}") for n in range(3)]
    monkeypatch.setattr(attention, "_known", {})
    monkeypatch.setattr(home, "PAGE_WAITS", -1)
    assert sam.get("/").text.count("3 data await a first estimate") == 3
