import math

import pytest
from scipy.special import logit

from pipserver.ledger.rows import Kind
from tests.support.scenarios import Case

WHY = {"reason": "Because"}


@pytest.fixture
def sam(api):
    return api("sam")


def test_a_scenario_is_built_and_listed_through_the_api(sam, api):
    hypotheses = [{"name": "war", "prior": 1}, {"name": "peace", "prior": "4"}]
    made = sam.post("/api/v1/scenarios", json={"name": "Border", "hypotheses": hypotheses})
    assert (made.status_code, [one["prior"] for one in made.json["hypotheses"]]) == (201, pytest.approx([0.2, 0.8]))
    base = f"/api/v1/scenarios/{made.json['id']}"
    sam.post(f"{base}/members", json={"name": "Ann", "role": "analyst"})
    sam.post(f"{base}/data", json={"data": [{"name": "007", "source": "Radar", "time": "2026-04-03"}, {"name": "b"}]})
    assert sam.patch(base, json={"description": "Will it hold?"}).json["name"] == "Border"
    assert sam.patch(f"{base}/hypotheses/0", json={"name": "conflict", **WHY}).status_code == 200
    datum = sam.patch(f"{base}/data/0", json={"description": "An echo", **WHY}).json
    assert (datum["name"], datum["source"], datum["time"]) == ("007", "Radar", "2026-04-03T00:00:00.000000Z")

    page = api("ann").get(f"{base}/data?limit=1").json
    assert ([one["name"] for one in api("ann").get(page["next"]).json["items"]], page["total"]) == (["b"], 2)
    totals = {name: api(name).get("/api/v1/scenarios?name=BORDER").json["total"] for name in ("ann", "otto", "ada")}
    assert totals == {"ann": 1, "otto": 0, "ada": 1}
    assert sam.get("/api/v1/scenarios?status=signed&archived=false").json["items"] == []


@pytest.mark.sqlite
def test_an_analyst_reads_the_wording_and_no_numbers(case, sam, api):
    base, ann = f"/api/v1/scenarios/{case.id}", api("ann")
    ratios = [{"hypothesis": "war", "versus": "peace", "lr": "4:1"}]
    sam.put(f"{base}/data/0/known", json={"ratios": ratios})
    assert sam.get(f"{base}/data/0/known").json["ratios"][0]["ln_lr"] == pytest.approx(math.log(4))
    for scenario in (ann.get(base).json, *ann.get("/api/v1/scenarios").json["items"]):
        wording = {"id", "name", "description", "hypotheses", "data"}
        assert set(scenario) == wording | {"status", "archived", "role", "due", "accepts_at_once"}
        assert set(scenario["hypotheses"][0]) == {"number", "name", "description", "status"}
    assert set(ann.get(f"{base}/data").json["items"][0]) == {
        "given",
        "number",
        "name",
        "description",
        "source",
        "time",
        "withdrawn",
    }
    assert ann.get(f"{base}/data/0/known").status_code == 403


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "priors", {"priors": {"A": 3}}),
        ("POST", "hypotheses/1/retirement", {}),
        ("POST", "exclusions", {"number": 0}),
        ("POST", "exclusions", {"analyst": "bob"}),
        ("POST", "exclusions", {"number": 0, "analyst": "ann", "repeat": 2}),
        ("POST", "restorations", {"number": 3}),
        ("POST", "groups", {"label": "one", "data": [0]}),
        ("POST", "groups/dissolutions", {"label": "One"}),
        ("PUT", "pins", {"sigma_l2": 2}),
        ("POST", "adoptions", None),
    ],
)
@pytest.mark.sqlite
def test_a_dry_run_stores_nothing_and_foretells_the_change(db, sam, method, path, body):
    case = Case(db, priors=dict.fromkeys("abc", 1), data=4)
    base = f"/api/v1/scenarios/{case.id}"
    for datum in range(4):
        case.rate("ann", datum, datum + 2, 0.5)
    case.rate("ann", 0, 9, 1, kind=Kind.REPEAT)
    case.rate("bob", 1, 7, 2)
    sam.post(f"{base}/exclusions", json={"number": 3, **WHY})
    sam.post(f"{base}/groups", json={"label": "One", "data": [1, 2], **WHY})
    head, body = case.now.head, None if body is None else body | WHY

    trial = sam.open(f"{base}/{path}?dry_run=true", method=method, json=body).json
    assert (trial["entry"], case.now.head) == (None, head)
    made = sam.open(f"{base}/{path}", method=method, json=body).json
    assert made["entry"] == case.now.head == head + 1 and made["after"] != made["before"]
    case.refit()
    assert [one["naive"] for one in trial["after"]] == pytest.approx(case.probabilities("naive"))
    # A refit that would move the log odds by less than 0.03 is not adopted.
    foretold = logit([one["adjusted"] for one in trial["after"]])
    assert foretold == pytest.approx(logit(case.probabilities("adjusted")), abs=0.03)


@pytest.mark.sqlite
def test_what_was_set_can_be_read_back(case, sam):
    base = f"/api/v1/scenarios/{case.id}"
    case.rate("ann", 1, 4)
    sam.post(f"{base}/data", json={"data": [{"name": "Radar echo"}, {"name": "radar-echo"}]})
    assert sam.get(f"{base}/duplicates").json["items"] == [{"data": [3, 4], "likeness": 100}]
    sam.post(f"{base}/groups", json={"label": "Echo", "data": [3, 4], **WHY})
    assert sam.get(f"{base}/groups").json["items"] == [{"label": "Echo", "data": [3, 4]}]
    sam.post(f"{base}/exclusions", json={"number": 0, **WHY})
    assert sam.get(f"{base}/exclusions").json["items"] == [{"number": 0, "analyst": None, "repeat": None, **WHY}]
    sam.put(f"{base}/pins", json={"sigma_l2": 0, **WHY})
    assert sam.get(f"{base}/pins").json == {"sigma_l2": 0, "sigma_h2": None, "mu": None, "overlap": None}
    assert sam.post(f"{base}/hypotheses", json={"name": "truce", "prior": 1, **WHY}).status_code == 201
    assert [one["name"] for one in sam.get(f"{base}/data?uncovered=true").json["items"]] == ["d1"]


@pytest.mark.sqlite
def test_bad_input_names_its_field(case, sam):
    base, head = f"/api/v1/scenarios/{case.id}", case.now.head
    hypotheses = [{"name": "a", "prior": 0}, {"name": "b"}]
    for method, url, body, fields in [
        ("POST", "/api/v1/scenarios", {"name": "x", "hypotheses": hypotheses}, "hypotheses.0.prior hypotheses.1.prior"),
        ("PATCH", f"{base}/priors", {"priors": {"wra": 1}, **WHY}, "priors.wra"),
        ("PATCH", f"{base}/priors", {"priors": {"war": "1e-400"}, **WHY}, "priors.war"),
        ("POST", f"{base}/data", {"data": [{"name": "x"}, {"name": "D1"}]}, "data.1.name"),
        ("POST", f"{base}/data", {"data": [{"name": "x", "time": "soon"}]}, "data.0.time"),
        ("POST", f"{base}/exclusions", {"number": 0, "analyst": "ann", **WHY}, "body"),
        ("PUT", f"{base}/pins", {"mu": "nan", **WHY}, "mu"),
    ]:
        reply = sam.open(url, method=method, json=body)
        assert (reply.status_code, " ".join(reply.json["errors"])) == (422, fields)
    assert case.now.head == head


def test_a_character_that_cannot_be_seen_makes_no_second_datum_or_scenario(case, sam, api):
    url = f"/api/v1/scenarios/{case.id}"
    for refused in (
        sam.post(f"{url}/data", json={"data": [{"name": "d0\u200b"}]}),
        sam.patch(f"{url}/data/1", json={"name": "\ufeffd0"} | WHY),
        api("ann").post(f"{url}/submissions/datum", json={"name": "d\u00ad0"}),
    ):
        assert "already a datum called “d0”" in refused.json["message"]
    twin = {"name": "Border\u200b", "hypotheses": [{"name": "a"}, {"name": "b"}]}
    assert "looks the same" in sam.post("/api/v1/scenarios", json=twin).json["message"]
    assert sam.post(f"{url}/data", json={"data": [{"name": "שלום\u200f"}]}).status_code == 201
