from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from pipserver.accounts.people import find_person
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import replies

pytestmark = pytest.mark.usefixtures("sample_routes")
URL = "/api/v1/sample"
KEY = {"Idempotency-Key": "k1"}


def send(client, text):
    return client.post(URL, data=text, content_type="application/json")


@pytest.mark.sqlite
def test_every_error_has_one_shape(api, client, login):
    ann = api("ann")
    answers = [
        (400, send(ann, "{")),
        (401, client.post(URL)),
        (401, client.post(URL, headers={"Authorization": "Bearer wrong"})),
        (401, login("ada").post(URL, json={"name": "x"})),
        (403, ann.get(f"{URL}/1")),
        (404, ann.get("/api/v1/nothing")),
        (405, ann.delete(URL)),
        (409, ann.post(URL, json={"name": "bob"})),
        (413, send(ann, " " * 3_000_000)),
        (415, ann.post(URL, data={"name": "x"})),
        (422, ann.post(URL, json={"name": "x", "parts": [{"name": 3}]})),
    ]
    for status, answer in answers:
        assert (answer.status_code, answer.json["code"]) == (status, status)
        assert list(answer.json) == ["code", "status", "message", "errors"]
    assert answers[1][1].headers["WWW-Authenticate"] == "Bearer"
    assert "POST" in answers[6][1].headers["Allow"]
    assert answers[-1][1].json["errors"] == {"parts.0.name": "Not a valid string."}


@pytest.mark.sqlite
@pytest.mark.parametrize("number", ["1e-400", "1e400", "3", "2.50", "100000000000000000000", "NaN"])
def test_a_number_reaches_its_field_as_it_was_written(api, number):
    assert send(api("ann"), f'{{"name": "x", "ratio": {number}}}').json["ratio"] == number


def test_awkward_input_is_refused_and_is_never_a_fault(api):
    sam = api("sam")
    counts = ["NaN", "1e400", "2147483648", "1.5", "9" * 5000, "true"]
    bodies = ["null", "[]", "[" * 100_000, '{"parts": [' * 300 + "]}" * 300, b"\xff\xfe{", '{"name": "a", "name": "b"}']
    bodies += [r'{"name": "a\u0000"}', r'{"name": "\ud800"}', r'{"\ud800": 1}', '{"name": "a", "ratio": true}']
    for body in bodies + [f'{{"name": "a", "count": {count}}}' for count in counts]:
        assert send(sam, body).status_code in (400, 422), body[:40]
    for path in ["2147483648", "9" * 5000, "٣", "1?offset=2147483648", "1?limit=0", "1?limit=%00", "1%00"]:
        assert sam.get(f"{URL}/{path}").status_code in (400, 404, 422), path[:40]


@pytest.mark.sqlite
def test_an_unknown_query_parameter_is_refused_before_anything_is_written(api, case):
    sam, scenario, before = api("sam"), f"/api/v1/scenarios/{case.id}", case.now.head
    misspelt = sam.post(f"{scenario}/exclusions?dryrun=true", json={"number": 0, "reason": "Doubtful"})
    assert (misspelt.status_code, "takes dry_run" in misspelt.json["errors"]["dryrun"]) == (422, True)
    no_dry_run = sam.post(f"{scenario}/data?dry_run=true", json={"data": [{"name": "new"}]})
    assert (no_dry_run.status_code, "takes none" in no_dry_run.json["errors"]["dry_run"]) == (422, True)
    assert case.now.head == before
    assert sam.get(f"{scenario}/comparison?from=1&to=2").status_code == 200


def test_a_refused_call_stores_nothing(api, db):
    assert api("ann").post(URL, json={"name": "new", "parts": [{"name": "bob"}]}).status_code == 409
    with db.read() as conn:
        assert find_person(conn, "new") is None


def test_a_key_replays_its_reply_to_the_same_caller_and_request_for_a_day(api, db):
    ann = api("ann")
    first, again = (ann.post(URL, json={"name": "new"}, headers=KEY) for _ in range(2))
    assert (again.status_code, again.json, again.headers["Idempotent-Replayed"]) == (201, first.json, "true")
    assert "Idempotency-Key" in ann.post(URL, json={"name": "other"}, headers=KEY).json["errors"]
    assert api("bob").post(URL, json={"name": "new"}, headers=KEY).status_code == 409
    with db.write() as conn:
        conn.execute(update(replies).values(created=now(hours=-25)))
    assert ann.post(URL, json={"name": "other"}, headers=KEY).status_code == 201


def test_twin_calls_at_once_write_once_and_all_succeed(api):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda c: c.post(URL, json={"name": "x"}, headers=KEY), [api("ann") for _ in range(6)]))
    assert [answer.status_code for answer in answers] == [201] * 6
    assert sum("Idempotent-Replayed" not in answer.headers for answer in answers) == 1


@pytest.mark.sqlite
def test_following_next_gives_every_item_once(api):
    sam, names, path = api("sam"), [], f"{URL}/1?limit=2"
    while path:
        page = sam.get(path).json
        names, path = names + [item["name"] for item in page["items"]], page["next"]
    assert names == ["ada", "ann", "bob", "otto", "sam"]


@pytest.mark.sqlite
def test_the_description_is_valid_and_gives_every_route_its_errors(client):
    import schemathesis

    document = client.get("/api/v1/openapi.json").json
    schemathesis.openapi.from_dict(document).validate()
    for operations in document["paths"].values():
        for method in operations.keys() - {"parameters"}:
            assert {"401", "404", "422", "503"} <= operations[method]["responses"].keys()


def test_health_needs_no_login_and_no_known_host_name(client):
    assert client.get("/healthz", headers={"Host": "balancer.test"}).json == {"status": "ok"}


@pytest.mark.sqlite
def test_a_list_that_is_too_long_is_refused_for_its_length_before_its_items_are_read(api, case):
    answer = api("ann").post(f"/api/v1/scenarios/{case.id}/estimates", json={"datum": "d0", "ratios": [{}] * 400_000})
    assert answer.status_code == 422
    assert list(answer.json["errors"]) == ["ratios"]
    assert "400,000" in answer.json["errors"]["ratios"]


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("body", "first"),
    [
        ({"parts": [{}] * 400_000}, "parts.0.name"),
        ({"parts": [{"name": "x", "parts": [{"name": "x"}, *[1] * 400_000]}]}, "parts.0.parts.1"),
        ({"parts": [{"name": "x", "parts": [{}] * 99}] * 99}, "parts.0.parts.0.name"),
        (dict.fromkeys(map(str, range(50_000))), None),
    ],
)
def test_only_the_first_errors_are_sent(api, body, first):
    errors = api("ann").post(URL, json={"name": "x", **body}).json["errors"]
    assert (len(errors), errors["body"]) == (101, "Only the first 100 errors are shown.")
    assert first is None or next(iter(errors)) == first


@pytest.mark.sqlite
def test_errors_that_a_use_case_finds_are_capped_too(api, case):
    results = {"seen": {f"h{n}": 1 for n in range(5_000)}, "unseen": {}}
    body = {"indicators": [{"name": "Smoke", "results": results}]}
    answer = api("sam").post(f"/api/v1/scenarios/{case.id}/indicators", json=body)
    assert (len(answer.json["errors"]), answer.json["message"].count("\n")) == (101, 100)
