import json
import logging

import pytest

from pipserver.app import create_app
from pipserver.http import allow
from pipserver.ops.logs import JsonLines, PlainLines

pytestmark = pytest.mark.sqlite
SCRAPER = {"Authorization": "Bearer " + "m" * 16}


@pytest.fixture
def entries(caplog):
    caplog.set_level(logging.INFO, "pipserver")
    caplog.handler.setFormatter(JsonLines())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


@pytest.fixture
def client_with(settings):
    apps = []

    def make(**changes):
        apps.append(create_app(settings.but(**changes)))
        return apps[-1].test_client()

    yield make
    for app in apps:
        app.extensions["db"].close()


def test_a_request_is_logged_with_its_id_and_without_what_it_carried(case, api, entries):
    client, path = api("ann"), f"/api/v1/scenarios/{case.id}/estimates"
    body = {"datum": "d0", "ratios": [{"hypothesis": "war", "versus": "peace", "lr": "31.4159"}], "note": "hush"}
    reply = client.post(path, json=body)
    client.get("/api/v1/scenarios?q=hush")
    entry, search = entries()
    wanted = {"request_id": reply.headers["X-Request-ID"], "user": "ann", "method": "POST", "path": path, "status": 201}
    assert entry.items() >= wanted.items()
    for private in ("31.4159", "hush", client.environ_base["HTTP_AUTHORIZATION"].split()[1]):
        assert private not in str([entry, search])


def test_a_failure_is_logged_by_its_place_and_not_by_its_text(client_with, entries):
    client = client_with()

    @client.application.get("/fails/<secret>")
    @allow.public
    def fails(secret):
        raise ValueError(secret)

    reply = client.get("/fails/hush")
    client.get("/mistyped/hush")
    failure, answer, _ = entries()
    assert reply.status_code == 500
    assert failure["request_id"] == answer["request_id"]
    assert failure["request_id"] in reply.text
    assert failure["error"][-1] == "ValueError" and failure["error"][-2].endswith("in fails")
    assert "hush" not in str(entries())


def test_a_terminal_gets_one_short_line_a_request(client, caplog):
    caplog.set_level(logging.INFO, "pipserver")
    caplog.handler.setFormatter(PlainLines())
    reply = client.get("/sign-in")
    [line] = caplog.text.splitlines()
    assert "GET /sign-in 200" in line and reply.headers["X-Request-ID"] in line


@pytest.mark.parametrize(
    ("proxies", "given", "kept"),
    [(["127.0.0.1"], "0123-abcd", True), (["127.0.0.1"], "<b>0123-abcd", False), ([], "0123-abcd", False)],
)
def test_only_a_plain_id_from_behind_a_proxy_is_kept(client_with, proxies, given, kept):
    reply = client_with(trusted_proxies=proxies).get("/healthz", headers={"X-Request-ID": given})
    assert (reply.headers["X-Request-ID"] == given) is kept


def test_metrics_need_the_setting_and_its_token(client_with):
    assert client_with().get("/metrics", headers=SCRAPER).status_code == 404
    client = client_with(metrics_token="m" * 16)
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers={"Authorization": "Bearer é"}).status_code == 401
    assert client.get("/metrics", headers=SCRAPER).status_code == 200


def test_visitors_cannot_invent_series(client_with, case):
    client = client_with(metrics_token="m" * 16)
    client.get("/one")
    client.open("/healthz", method="TWO")
    text = client.get("/metrics", headers=SCRAPER).text
    assert 'pipserver_request_seconds_count{method="-",route="(no route)"} 2.0' in text
    assert "pipserver_scenarios 1.0" in text and f"pipserver_trail_entries {case.now.head}.0" in text
