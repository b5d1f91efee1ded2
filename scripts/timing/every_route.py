"""Every page and API route on one large scenario, for finding the next thing to speed up."""

import json
from statistics import median

from tests.support.walking import routes
from timing import duration
from timing.commands import installation
from timing.large import DATA
from timing.site import API, FIRST_ANALYST, PASSWORD, WHY, served

SIGN = {"name": "Sign", "results": {"seen": {f"h{n}": 0.1 * (n + 1) for n in range(6)}}}
SIGN["results"]["unseen"] = {name: 1 - chance for name, chance in SIGN["results"]["seen"].items()}


def every_route(database, scale):
    with installation(database, round(DATA * scale)) as made, served(made) as site:
        site.set_up()
        _furnish(site)
        made.run("refit")  # so that none runs beside the pages
        site.restart()
        untimed = []
        for pattern, url, by in site.addresses():
            if (first := by.time_if_there(url.replace("/briefings/2", f"/briefings/{site.briefed}"))) is None:
                untimed.append(f"GET {pattern}")
                continue
            again = [by.time_if_there(url) or 0 for _ in range(3 if first < 0.3 else 0)]
            yield f"GET {pattern}", duration(first), f"then {duration(median(again))}" if any(again) else ""
        for change in (_work, _judgments, _closing, _accounts):
            change(site)
        yield from ((name, duration(took), "") for name, took in site.changes.items() if not name.startswith("GET"))
        changes = (route for route in routes(site.app) if route.is_api and route.method != "GET")
        for name in untimed + [str(route) for route in changes if str(route) not in site.changes]:
            yield name, "Not timed", ""


def _furnish(site):
    """So that the pages of indicators, playbooks and the case file have something to show."""
    call = site.call
    site.briefed = call("POST", f"{API}/briefings", {"recipient": "The board"})["entry"]
    call("POST", f"{API}/indicators", {"indicators": [SIGN, SIGN | {"name": "Other sign"}]} | WHY)
    call("POST", f"{API}/findings", {"findings": {"Sign": "seen"}})
    call("POST", f"{API}/playbooks", {"name": "Routine"})
    call("POST", "/api/v1/playbooks/1/cases", {"name": "A case"})
    call("POST", f"{API}/data/0/attachments", {"links": ["https://example.org/"]})
    site.submitted = call("POST", f"{API}/submissions/datum", {"name": "Submitted"}, by=site.ann)["number"]
    call("POST", f"{API}/comments", {"datum": 0, "text": "A remark"})


def _work(site):
    call = site.call
    for action, body in (("skip", None), ("decline", WHY), ("answer", {"ratios": site.ratios()})):
        item = call("GET", "/api/v1/queue/next", by=site.ann)["item"]
        url = f"{API}/work/{item['datum']['number']}/{action}"
        call("POST", url, body and body | {"ticket": item["ticket"]}, by=site.ann)
    call("POST", f"{API}/data", {"data": [{"name": "One more"}]})
    call("POST", f"{API}/assignments", {"analyst": "bob", "data": ["One more"]})
    call("DELETE", f"{API}/assignments?analyst=bob")
    call("POST", f"{API}/repeat-requests", {"count": 3})
    call("PUT", f"{API}/due", {"due": "2100-01-01"})
    call("POST", f"{API}/submissions/{site.submitted}/datum", {})
    call("PUT", f"{API}/discussion", {"open": True})
    call("PUT", f"{API}/discussion", {"open": False})


def _judgments(site):
    call, estimate = site.call, {"analyst": FIRST_ANALYST, "repeat": 1}
    call("POST", f"{API}/challenge/what-if", {"sigma_l2": 0.5})
    call("PATCH", f"{API}/data/0", {"description": "Reworded"} | WHY)
    call("PUT", f"{API}/data/9/known", {"ratios": site.ratios()})
    call("PUT", f"{API}/data/10/given", {"given": [11]} | WHY)
    for path in ("exclusions", "restorations"):
        call("POST", f"{API}/{path}", {"number": 0} | estimate | WHY)
    call("POST", f"{API}/groups/dissolutions", {"label": "Pair"} | WHY)
    call("POST", f"{API}/indicators/remove", {"name": "Other sign"} | WHY)
    call("PATCH", f"{API}/priors", {"priors": {"h0": 2}} | WHY)
    call("PATCH", API, {"description": "Reworded"})
    call("PATCH", f"{API}/hypotheses/1", {"description": "Reworded"} | WHY)
    call("POST", f"{API}/hypotheses", {"name": "h6", "prior": 1} | WHY)
    call("POST", f"{API}/hypotheses/6/retirement", WHY)
    call("POST", f"{API}/adoptions")
    call("DELETE", f"{API}/reader")
    more = [
        one | {"scenario": "Simulated", "datum": "Uploaded", "analyst": f"simulated-{n}", "lr": lr}
        for n, lr in enumerate([0.01, 100, 100])  # the first looks inverted
        for one in site.ratios()
    ]
    batch = call("POST", "/api/v1/imports", data=json.dumps(more), content_type="application/json")
    call("POST", f"{API}/confirmations", {"datum": "Uploaded"} | estimate | WHY)
    call("POST", f"/api/v1/imports/{batch['id']}/withdrawal", WHY)
    call("PUT", f"{API}/pins", {"sigma_h2": 0.5} | WHY)


def _closing(site):
    call = site.call
    call("POST", f"{API}/sign-off", {})
    call("POST", f"{API}/resolution", {"hypothesis": "h0"})
    call("POST", f"{API}/reopening", WHY)
    call("POST", f"{API}/copies", {"name": "A copy", "data": False})
    call("PUT", f"{API}/archive", {"archived": True})
    call("POST", "/api/v1/scenarios", {"name": "Second", "hypotheses": [{"name": "A"}, {"name": "B"}]})


def _accounts(site):
    call, proof = site.call, {"current_password": PASSWORD}
    call("POST", "/api/v1/users", {"name": "newcomer"})
    call("PATCH", "/api/v1/users/1", {"role": "supervisor"})
    call("POST", "/api/v1/users/1/link")
    call("POST", "/api/v1/users/1/rename", {"name": "Renamed"})
    call("POST", "/api/v1/users/2/merge", {"into": "Renamed"} | WHY)
    call("DELETE", f"/api/v1/tokens/{call('POST', '/api/v1/tokens', proof, by=site.ann)['id']}", by=site.ann)
    call("PUT", "/api/v1/me/password", proof | {"password": f"{PASSWORD} again", "revoke_tokens": False}, by=site.ann)
