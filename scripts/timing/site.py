"""A real server on an installation, with three people signed in."""

import random
from contextlib import ExitStack, closing, contextmanager

from flask import g

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.credentials import Credential
from pipserver.accounts.passwords import store_password
from pipserver.accounts.people import add_people
from pipserver.app import create_app
from pipserver.config import Settings
from pipserver.web.cookies import COOKIE
from tests.support.clients import credential
from tests.support.servers import Server
from tests.support.walking import routes
from timing.commands import ANALYSTS, HYPOTHESES
from timing.remote import Remote

SCENARIO, API = "/scenarios/1", "/api/v1/scenarios/1"
PASSWORD = "simulated benchmark passphrase 4172"
WHY = {"reason": "To time it"}
FIRST_ANALYST = "simulated-0"
QUERIES = {
    "/search": "q=1-1",
    "/api/v1/search": "q=1-1",
    "/analyst": f"name={FIRST_ANALYST}",
    "/analyst/repeats.svg": f"name={FIRST_ANALYST}",
    f"{SCENARIO}/analyst-exclusion": f"analyst={FIRST_ANALYST}",
    f"{SCENARIO}/data/0/estimate-exclusion": f"analyst={FIRST_ANALYST}&repeat=1",
    f"{SCENARIO}/groups/new": "datum=5&datum=6",
    f"{SCENARIO}/groups/dissolve": "label=Pair",
    f"{SCENARIO}/challenge/what-if": f"without_analysts={FIRST_ANALYST}",
    f"{SCENARIO}/sources/show": "name=Informant",
    f"{API}/sources/worth": "name=Informant",
    f"{SCENARIO}/indicators/remove": "indicator=Sign",
    f"{SCENARIO}/export/file": "format=csv",
    f"{API}/export": "format=csv",
    f"{API}/trail/at": "time=2100-01-01",
}
_AN_ANALYSTS = ("/answers", "/queue", "/work/", "/record")


class Site:
    """Ada is an admin. Ann saves through the API, and Bob through the form."""

    def __init__(self, installation, server):
        self.installation, self.server, self.draw = installation, server, random.Random(0)
        self.app = create_app(Settings(database_url=installation.url, data_dir=str(installation.folder)))
        self.db = self.app.extensions["db"]
        self.changes = {}  # the first time that each route took
        with self.db.write() as tx:
            add_people(tx, ["ada"], Role.ADMIN)
            add_people(tx, ["ann", "bob"])
            store_password(tx, "ann", PASSWORD)
        self.ada, self.ann, self.bob = map(self._signed_in, ("ada", "ann", "bob"))

    def _signed_in(self, name):
        token, login = (credential(self.db, kind, name) for kind in (Credential.TOKEN, Credential.LOGIN))
        return Remote(self.server.port, Authorization=f"Bearer {token}", Cookie=f"{COOKIE}={login}")

    def close(self):
        for opened in (self.ada, self.ann, self.bob, self.db):
            opened.close()

    def call(self, method, url, body=None, *, by=None, **options):
        by = by or self.ada
        took = by.time(method, url, **({"json": body} if body is not None else options))
        self.changes.setdefault(f"{method} {self._rule(url, method).rule}", took)
        return by.reply.get_json(silent=True)

    def _rule(self, url, method="GET"):
        return self.app.url_map.bind("localhost").match(url.partition("?")[0], method, return_rule=True)[0]

    def ratios(self):
        lrs = (round(self.draw.lognormvariate(0, 1), 3) for _ in range(1, HYPOTHESES))
        return [{"hypothesis": f"h{n}", "versus": "h0", "lr": lr} for n, lr in enumerate(lrs, 1)]

    def set_up(self):
        """Gives the first scenario what makes pages work hardest: a backlog, a decision, a group and a source."""
        for name in ("ann", "bob"):
            self.call("POST", f"{API}/members", {"name": name, "role": "analyst"})
        self.call("PUT", f"{API}/work", {"raters": ANALYSTS + 2, "repeat_share": 0.15})
        self.call("PUT", f"{API}/decisions", {"decisions": [{"hypothesis": "h0", "odds": 80, "action": "Act"}]})
        self.call("PUT", f"{API}/reader", {"false_alarm": 0.01, "miss": 0.01, "primacy": 0.9})
        self.call("POST", f"{API}/groups", {"label": "Pair", "data": [1, 2]} | WHY)
        self.call("PATCH", f"{API}/data/4", {"source": "Informant"} | WHY)
        self.call("POST", f"{API}/sources", {"name": "Informant", "reliability": 0.8} | WHY)
        self.call("POST", f"{API}/estimates", {"datum": "1-0", "ratios": self.ratios()}, by=self.ann)

    def addresses(self):
        """Every route that can be read, the home page first: its pattern, its address, and who opens it."""
        found = [route for route in routes(self.app) if route.method == "GET" and not route.url.startswith("/static")]
        for route in sorted(found, key=lambda route: route.url != "/"):
            url = route.url.replace("/answers/0/new", "/answers/1/new").replace("/leave/0", "/leave/1")
            url += f"?{QUERIES[url]}" if url in QUERIES else ""
            yield route.pattern, url, self.ann if any(part in url for part in _AN_ANALYSTS) else self.ada
        yield "/scenarios/<int:scenario_id>?at=1", f"{SCENARIO}?at=1", self.ada

    def pages(self):
        return [address for address in self.addresses() if not address[1].startswith("/api/")]

    def shows_progress(self, url):
        """Whether, on these data, a helper answers it and a browser is shown a waiting page after a second."""
        view = self.app.view_functions[self._rule(url).endpoint]
        with self.app.test_request_context(url):
            g.actor, g.rule = Actor("ada", Role.ADMIN), view.rule
            return hasattr(view, "heavy") and view.heavy.when()

    def restart(self):
        """So that nothing is cached."""
        self.server.stop()
        self.server.start().ready()
        self.server.pids("worker")
        self.server.pids("refitter")
        for person in (self.ada, self.ann, self.bob):
            person.close()


@contextmanager
def served(installation):
    with ExitStack() as stack:
        server = Server(installation.folder, installation.url).start()
        stack.callback(server.kill)
        yield stack.enter_context(closing(Site(installation, server.ready())))
