import pytest

from pipserver.ledger.rows import read_estimates


def post(client, case, lr=3, **more):
    body = {"datum": "d1", "ratios": [{"hypothesis": "war", "versus": "peace", "lr": lr}], **more}
    return client.post(f"/api/v1/scenarios/{case.id}/estimates", json=body)


@pytest.mark.parametrize("lr", [4, 4.0, "4:1", "8/2"])
def test_a_ratio_is_a_number_or_a_text(api, case, lr):
    reply = post(api("ann"), case, lr)
    assert (reply.status_code, reply.json["kind"], reply.json["blind"]) == (201, "first", True)
    assert case.odds("naive") == pytest.approx(4)
    assert not {"naive", "adjusted", "posterior"} & set(reply.json)


@pytest.mark.sqlite
@pytest.mark.parametrize("lr", [0, -1, "inf", "NaN", 1e101, "1,000", "", True, None, [4]])
def test_a_bad_ratio_is_refused_by_its_field(api, case, lr):
    reply = post(api("ann"), case, lr)
    assert (reply.status_code, list(reply.json["errors"])) == (422, ["ratios.0.lr"])
    assert not case.read(read_estimates)


def test_a_second_estimate_names_its_kind(api, case):
    ann = api("ann")
    post(ann, case, 4)
    assert post(ann, case, 9).status_code == 409
    assert post(ann, case, 9, kind="repeat").json["repeat"] == 2
    assert case.odds("naive") == pytest.approx(6)
    assert list(post(ann, case, 1, kind="correction").json["errors"]) == ["reason"]
    assert post(ann, case, 1, kind="correction", repeat=1, reason="A slip").status_code == 201
    assert case.odds("naive") == pytest.approx(3)
    assert post(ann, case, 5, kind="revision", reason="News").json["blind"] is False
    assert case.odds("naive") == pytest.approx(5)
    assert not case.findings()


def test_an_outsider_cannot_estimate(api, case):
    assert post(api("otto"), case).status_code == 404


def test_a_repeat_after_a_look_at_ones_answer_is_not_blind(api, case):
    ann = api("ann")
    post(ann, case, 4), post(ann, case, 4, datum="d2")
    [looked_at] = ann.get(f"/api/v1/scenarios/{case.id}/answers/1").json
    assert looked_at["ratios"][0]["typed"] == "4"
    assert post(ann, case, 4, kind="repeat").json["blind"] is False
    assert post(ann, case, 4, kind="repeat", datum="d2").json["blind"] is True


@pytest.mark.parametrize("name", ["sam", "ada"])
def test_a_supervisor_is_blind_until_shown_the_numbers(api, case, name):
    supervisor, posterior = api(name), f"/api/v1/scenarios/{case.id}/posterior"
    assert supervisor.get(posterior).status_code == 200  # there are none yet
    assert post(supervisor, case).json["blind"] is True
    assert post(supervisor, case, kind="repeat").json["blind"] is True
    supervisor.get(posterior)
    assert post(supervisor, case, kind="repeat").json["blind"] is False
    assert post(supervisor, case, datum="d2").json["blind"] is False
