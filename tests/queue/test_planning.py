"""The Work tab, and the same through the API."""

import pytest

from pipserver.ledger.rows import read_estimates
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite


def test_the_work_tab_plans_and_assigns(login, case):
    sam, url = login("sam"), f"/scenarios/{case.id}/work"
    case.rate("ann", 0, 4)

    def send(form, **fields):
        return sam.post(url, data={"_form": form, **fields}, follow_redirects=True).text

    send("plan", raters="2", repeat_share="12,5%")
    assert "Assigned 2 data" in send("assign", analyst="bob", count="5")
    assert "Asked for 1 repeat" in send("repeats", data="d0\n")
    assert "Took back 1 request" in send("take_back", analyst="bob", datum="1")
    setup = case.now.setup
    assert (setup.raters, setup.repeat_share) == (2, 0.125)
    assert not case.findings()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"_form": "plan", "raters": "0"}, "from 1 to 100"),
        ({"_form": "plan", "repeat_share": "90"}, "from 0% to 50%"),
        ({"_form": "assign", "analyst": "otto", "count": "1"}, "Choose a member"),
        ({"_form": "assign", "analyst": "ann", "data": "d1\nnone"}, "No datum is called “none”"),
        ({"_form": "assign", "analyst": "ann", "data": "d1", "count": "1"}, "either a number or"),
        ({"_form": "repeats", "count": "3"}, "No member has a blind estimate"),
    ],
)
def test_a_bad_request_changes_nothing(login, case, fields, message):
    head = case.now.head
    assert message in login("sam").post(f"/scenarios/{case.id}/work", data=fields).text
    assert case.now.head == head


def test_a_script_can_work_through_the_queue(db, api):
    case, ann = Case(db, data=12), api("ann")
    assert ann.get("/api/v1/queue").json["items"] == [
        {"id": case.id, "scenario": "Border", "waiting": 15, "assigned": 0, "due": None}
    ]
    while item := ann.get("/api/v1/queue/next").json["item"]:
        url = f"/api/v1/scenarios/{case.id}/work/{item['datum']['number']}/answer"
        body = {"ticket": item["ticket"], "ratios": [pair | {"lr": 2} for pair in item["pairs"]]}
        assert [ann.post(url, json=body).status_code for _ in range(2)] == [204, 204]
    assert len(case.read(read_estimates)) == 15
    assert ann.get(f"/api/v1/scenarios/{case.id}/answers?show=answered&q=D1").json["total"] == 3


def test_a_script_can_share_out_the_work(api, case):
    sam, ann, url = api("sam"), api("ann"), f"/api/v1/scenarios/{case.id}"
    assert sam.put(f"{url}/work", json={"raters": 1, "repeat_share": None}).status_code == 200
    assert sam.post(f"{url}/assignments", json={"analyst": "ann", "data": ["d1", "d2"]}).json == {"count": 2}
    ticket = ann.get("/api/v1/queue/next").json["item"]["ticket"]
    ann.post(f"{url}/work/1/decline", json={"ticket": ticket, "reason": "Not my field"})
    listed = sam.get(f"{url}/assignments").json["items"]
    assert [(one["number"], one["kind"], one["reason"]) for one in listed] == [
        (1, "declined", "Not my field"),
        (2, "estimate", ""),
    ]
    loads = {load["name"]: (load["waiting"], load["declined"]) for load in sam.get(f"{url}/work").json["members"]}
    assert loads == {"ann": (2, 1), "bob": (2, 0), "sam": (2, 0)}
    assert sam.delete(f"{url}/assignments?analyst=ann").json == {"count": 1}
