"""A simulated scenario behind a real server, and every request that can be made of it."""

import json
import random
import statistics
from contextlib import closing

from pipserver.accounts.actors import Role
from pipserver.accounts.credentials import Credential
from pipserver.accounts.passwords import store_password
from pipserver.accounts.people import add_people
from pipserver.app import create_app
from pipserver.config import Settings
from pipserver.web.cookies import COOKIE
from tests.support.clients import credential
from tests.support.forms import opened
from tests.support.walking import routes
from timing.remote import Remote

HYPOTHESES, ANALYSTS = 6, 5
SAVES = 50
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
    f"{SCENARIO}/export/file": "format=csv",
    f"{API}/export": "format=csv",
    f"{API}/trail/at": "time=2100-01-01",
}
REPLAY = f"{SCENARIO}?at=1"


def ratios(draw):
    return [{"hypothesis": f"h{n}", "versus": "h0", "lr": round(draw.lognormvariate(0, 1), 3)} for n in range(1, 6)]


class Site:
    """Ada is an admin. Ann saves through the API, and Bob through the form."""

    def __init__(self, url, port, folder):
        self.app = create_app(Settings(database_url=url, data_dir=str(folder)))
        self.times, self.draw = {}, random.Random(0)
        with closing(self.app.extensions["db"]) as db:
            with db.write() as tx:
                add_people(tx, ["ada"], Role.ADMIN)
                add_people(tx, ["ann", "bob"])
                store_password(tx, "ann", PASSWORD)
            self.ada, self.ann, self.bob = (
                Remote(
                    port,
                    Authorization=f"Bearer {credential(db, Credential.TOKEN, name)}",
                    Cookie=f"{COOKIE}={credential(db, Credential.LOGIN, name)}",
                )
                for name in ("ada", "ann", "bob")
            )

    def close(self):
        for person in (self.ada, self.ann, self.bob):
            person.close()

    def call(self, method, url, body=None, *, by=None, **options):
        """Times a request once, and keeps the first time for its route."""
        by = by or self.ada
        took = by.time(method, url, **({"json": body} if body is not None else options))
        rule, _ = self.app.url_map.bind("localhost").match(url.partition("?")[0], method, return_rule=True)
        self.times.setdefault(f"{method} {rule.rule}", (took, None))
        return by.reply.get_json(silent=True)

    def set_up(self):
        for name in ("ann", "bob"):
            self.call("POST", f"{API}/members", {"name": name, "role": "analyst"})
        self.call("PUT", f"{API}/work", {"raters": ANALYSTS + 2, "repeat_share": 0.15})
        self.call("PUT", f"{API}/decisions", {"decisions": [{"hypothesis": "h0", "odds": 80, "action": "Act"}]})
        self.call("PUT", f"{API}/reader", {"false_alarm": 0.01, "miss": 0.01, "primacy": 0.9})
        self.call("POST", f"{API}/groups", {"label": "Pair", "data": [1, 2]} | WHY)
        self.briefed = self.call("POST", f"{API}/briefings", {"recipient": "The board"})["entry"]
        self.call("POST", f"{API}/estimates", {"datum": "1-0", "ratios": ratios(self.draw)}, by=self.ann)
        # A process loads the chart library once. That belongs to no one chart.
        self.ada.time("GET", "/track-record/reliability.svg")

    def everyday(self, floor):
        """Medians of the most frequent work. The floor runs in tight loops between, where it is at its quickest."""

        def save_by_api(n):
            body = {"datum": f"1-{n + 3}", "ratios": ratios(self.draw)}
            return self.ann.time("POST", f"{API}/estimates", json=body)

        def save_by_form(_):
            page = opened(self.bob.client)
            shown.append(self.bob.trips[-1])
            read_back = page.filled(*(round(self.draw.uniform(1, 5), 1) for _ in range(HYPOTHESES)))
            reply = self.bob.client.post(read_back.action, data=read_back.fields)
            assert reply.status_code == 303, reply.text
            return self.bob.trips[-1]

        def overview_after_a_save(n):
            body = {"datum": f"1-{n + 3}", "ratios": ratios(self.draw), "kind": "correction", "reason": "To time it"}
            self.ann.time("POST", f"{API}/estimates", json=body)
            return self.ada.time("GET", SCENARIO)

        shown, floors, medians = [], [], {}
        for name, task in {
            "Saving an estimate, API": save_by_api,
            "Saving an estimate, form": save_by_form,
            "The scenario page": lambda _: self.ada.time("GET", SCENARIO),
            "The scenario page, just after a save": overview_after_a_save,
            "The trail": lambda _: self.ada.time("GET", f"{SCENARIO}/trail"),
        }.items():
            floors += [floor() for _ in range(4 * SAVES)]
            medians[name] = statistics.median(map(task, range(SAVES)))
        return medians | {"The next item": statistics.median(shown), "The write floor": statistics.median(floors)}

    def read_everything(self):
        """Every GET route: the first time, with nothing cached, and then the median of a few more."""
        addresses = [(str(route), route.url) for route in routes(self.app) if route.method == "GET"]
        for name, url in [*addresses, ("GET the scenario as it stood", REPLAY)]:
            if url.startswith(("/static", "/welcome", "/metrics")) or "/discussion/" in url:
                continue
            url = url.replace("/briefings/2", f"/briefings/{self.briefed}")
            url = url.replace("/0/new", "/1/new") + (f"?{QUERIES[url]}" if url in QUERIES else "")
            by = self.ann if any(part in url for part in ("/answers", "/queue", "/work/", "/record")) else self.ada
            first = by.time("GET", url)
            again = [by.time("GET", url) for _ in range(5 if first < 0.3 else 0)]
            self.times[name] = first, statistics.median(again) if again else None

    def write_everything(self):
        """Every other route of the API, once. Each form reaches the same use case as one of these."""
        call, estimate = self.call, {"analyst": FIRST_ANALYST, "repeat": 1}
        for action, body in (("skip", None), ("decline", WHY), ("answer", {"ratios": ratios(self.draw)})):
            item = call("GET", "/api/v1/queue/next", by=self.ann)["item"]
            call(
                "POST",
                f"{API}/work/{item['datum']['number']}/{action}",
                body and body | {"ticket": item["ticket"]},
                by=self.ann,
            )
        call("POST", f"{API}/challenge/what-if", {"sigma_l2": 0.5})
        call("POST", f"{API}/data", {"data": [{"name": "One more"}]})
        call("POST", f"{API}/assignments", {"analyst": "bob", "data": ["One more"]})
        call("DELETE", f"{API}/assignments?analyst=bob")
        call("POST", f"{API}/repeat-requests", {"count": 3})
        call("PATCH", f"{API}/data/0", {"description": "Reworded"} | WHY)
        call("PUT", f"{API}/data/9/known", {"ratios": ratios(self.draw)})
        for path in ("exclusions", "restorations"):
            call("POST", f"{API}/{path}", {"number": 0} | estimate | WHY)
        call("POST", f"{API}/groups/dissolutions", {"label": "Pair"} | WHY)
        call("PATCH", f"{API}/priors", {"priors": {"h0": 2}} | WHY)
        call("PATCH", API, {"description": "Reworded"})
        call("PATCH", f"{API}/hypotheses/1", {"description": "Reworded"} | WHY)
        call("POST", f"{API}/hypotheses", {"name": "h6", "prior": 1} | WHY)
        call("POST", f"{API}/hypotheses/6/retirement", WHY)
        call("POST", f"{API}/adoptions")
        call("DELETE", f"{API}/reader")
        call("PUT", f"{API}/discussion", {"open": True})
        call("GET", f"{API}/discussion/0", by=self.ann)
        call("PUT", f"{API}/discussion", {"open": False})
        more = [
            one | {"scenario": "Simulated", "datum": "Uploaded", "analyst": f"simulated-{n}", "lr": lr}
            for n, lr in enumerate([0.01, 100, 100])  # the first looks inverted
            for one in ratios(self.draw)
        ]
        batch = call("POST", "/api/v1/imports", data=json.dumps(more), content_type="application/json")
        call("POST", f"{API}/confirmations", {"datum": "Uploaded"} | estimate | WHY)
        call("POST", f"/api/v1/imports/{batch['id']}/withdrawal", WHY)
        call("PUT", f"{API}/pins", {"sigma_h2": 0.5} | WHY)
        call("POST", f"{API}/sign-off", {})
        call("POST", f"{API}/resolution", {"hypothesis": "h0"})
        call("POST", f"{API}/reopening", WHY)
        call("PUT", f"{API}/archive", {"archived": True})
        call("POST", "/api/v1/scenarios", {"name": "Second", "hypotheses": [{"name": "A"}, {"name": "B"}]})
        call("POST", "/api/v1/users", {"name": "newcomer"})
        call("PATCH", "/api/v1/users/1", {"role": "supervisor"})
        call("POST", "/api/v1/users/1/link")
        proof = {"current_password": PASSWORD}
        call("DELETE", f"/api/v1/tokens/{call('POST', '/api/v1/tokens', proof, by=self.ann)['id']}", by=self.ann)
        changed = {"password": f"{PASSWORD} again", "revoke_tokens": False}
        call("PUT", "/api/v1/me/password", proof | changed, by=self.ann)

    def untimed(self):
        return [str(route) for route in routes(self.app) if route.is_api and str(route) not in self.times]
