import pytest

from pipserver.inference.model.explain import Reason, explain, inverted
from pipserver.inference.model.parameters import Analyst, Strength, Team
from pipserver.inference.model.terms import terms
from pipserver.inference.panel import Pins
from tests.inference.panels import panel, say

SURE = Analyst(noise=0.02, phase=1)
TEAM = Team(
    {
        "a": SURE,
        "b": SURE,
        "c": SURE,
        "loose": Analyst(noise=1, phase=1),
        "timid": Analyst(noise=0.001, phase=1, scale=0.5),
    },
    phase=1,
)
STRENGTH = Strength(sigma_h2=0.5)


@pytest.mark.parametrize(
    ("datum", "options", "reason"),
    [
        ([], {}, Reason.NO_ESTIMATES),
        ([say("a", 1)], {"known": {0: 2}}, Reason.KNOWN),
        ([say("a", 0)], {}, Reason.UNCHANGED),
        ([say("a", 1)], {"pins": Pins(sigma_l2=0)}, Reason.UNCHANGED),
        ([say("a", 0)], {"pins": Pins(0.103, 0.0253, 0.01)}, Reason.PINNED_MU),
        ([say("a", 2), say("b", 2), say("c", -2)], {}, Reason.SLIP),
        ([say("a", 1), say("b", 1), say("c", 6)], {}, Reason.OUTLIER),
        ([say("a", 0.5), say("loose", 2)], {}, Reason.WEIGHTS),
        ([say("timid", 0.5)], {}, Reason.SCALE),
        ([say("loose", 14)], {}, Reason.DECISIVE),
        ([say("loose", 1)], {}, Reason.NOISE),
    ],
)
def test_the_main_reason_is_named_and_the_figures_are_the_posteriors_own(datum, options, reason):
    one = panel([datum], **options)
    explanation = explain(one, TEAM, STRENGTH)
    assert explanation.reason is reason
    assert explanation.adjusted == pytest.approx(terms(one, TEAM, [STRENGTH]).adjusted[0])


def test_shares_follow_precision_unless_the_error_is_pinned():
    datum = [say("a", 0.5), say("loose", 0.4), say("loose", 0.6)]
    a, loose = explain(panel([datum]), TEAM, STRENGTH).raters
    assert (a.share, loose.share) == pytest.approx((50 / 52, 2 / 52), abs=0.002)
    assert (loose.estimates, loose.mean[0] - loose.mean[1]) == (2, pytest.approx(0.5))
    assert [rater.share for rater in explain(panel([datum], pins=Pins(sigma_l2=1)), TEAM, STRENGTH).raters] == [
        0.5,
        0.5,
    ]


def test_an_estimate_is_flagged_only_on_the_word_of_colleagues_repeats_or_a_known_ratio():
    data = [
        [say("a", 2), say("b", -2), say("c", 2)],
        [say("a", 2), say("a", 2), say("a", -2)],
        [say("a", -2)],
        [say("a", -14)],
        [say("a", -2, counted=False), say("a", 2, revision=1), say("b", 2)],
    ]
    assert inverted(panel(data, known={2: 2}), TEAM, [STRENGTH]).nonzero()[0].tolist() == [1, 5, 6]
