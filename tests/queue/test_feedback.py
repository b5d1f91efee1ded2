import math
from random import Random

import pytest

from pipserver.ledger.rows import Kind
from pipserver.queue.feedback import Feedback, Noise
from pipserver.scenarios.closing import resolve
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite


def test_analysts_learn_how_their_noise_and_scale_compare_with_the_teams(db, login, api):
    habits = {"ann": (0.4, 0.05), "bob": (1, 0.7), "cy": (1, 0.4)}
    case, dice = Case(db, data=20, analysts=habits), Random(0)
    for datum in range(20):
        worth = dice.gauss(0, 2)
        for name, (scale, noise) in habits.items():
            for kind in (Kind.FIRST, Kind.REPEAT):
                case.rate(name, datum, math.exp(dice.gauss(scale * worth, noise)), kind=kind)
    case.refit()
    ann = login("ann")
    page = ann.get("/record").text
    assert "steadier than the team" in page
    assert "closer to 1 than the team" in page
    assert ">The team</text>" in ann.get("/record/team.svg").text
    record = api("ann").get("/api/v1/record").json
    assert (record["error"]["basis"], len(record["repeat_pairs"])) == ("measured", 20)
    assert record["error"]["sigma_l2_high"] < record["team_variance"]


def test_steadiness_sets_repeats_beside_repeats_even_where_the_fit_is_for_weaker_evidence():
    fitted, repeated = Noise(0.1, 0.06, 0.18), Noise(0.7, 0.45, 1.3)
    feedback = Feedback(600, 7, "measured", fitted, team_variance=0.3, scale=1, in_repeats=repeated)
    assert feedback.steadiness == "noisier"
    assert feedback._replace(in_repeats=None).steadiness is None


def test_a_scale_from_few_estimates_is_withheld(case, api):
    case.rate("ann", 0, 2), case.rate("bob", 0, 50)
    case.refit()
    assert api("ann").get("/api/v1/record").json["scale"] is None


def test_noise_from_few_estimates_rests_on_the_analysts_own_repeats_alone(case, api):
    for datum in range(3):
        case.rate("ann", datum, 1), case.rate("ann", datum, math.e, kind=Kind.REPEAT), case.rate("bob", datum, 50)
    case.refit()
    assert api("ann").get("/api/v1/record").json["error"]["sigma_l2"] == pytest.approx(0.5)
    assert api("bob").get("/api/v1/record").json["error"]["sigma_l2"] is None


def test_only_resolved_scenarios_are_on_the_record(case, login):
    case.rate("ann", 0, 4), case.rate("bob", 0, 50)
    ann = login("ann")
    assert "80.0%" not in ann.get("/record").text
    case.do(resolve, 0)
    page = ann.get("/record").text
    assert "80.0%" in page
    assert "towards the truth in 1 of 1 scenario" in page
