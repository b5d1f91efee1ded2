import re

import pytest

from pipserver.briefings.issuing import list_issued
from pipserver.scenarios.data import Wording, add_data
from tests.support.browser import assert_accessible
from tests.support.rated import rated
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite


def test_a_briefing_follows_the_whole_evidence_and_discloses_the_datum_that_points_the_wrong_way(db, page, sign_in):
    case = Case(db, data=0)
    speech = Wording("Peace speech", "The president promised calm.", "State radio")
    case.do(add_data, [speech, *(Wording(f"Convoy {n}") for n in range(1, 13))])
    for analyst in ("ann", "bob"):
        case.rate(analyst, 0, "1/40", note="He has never gone back on his word.")
        for datum in range(1, 13):
            case.rate(analyst, datum, 2 + datum / 10)
    case.refit()

    sign_in(page, "sam").goto(f"/scenarios/{case.id}")
    page.get_by_text("Decide for “war”").wait_for()
    page.get_by_role("link", name="Report", exact=True).click()
    page.get_by_role("link", name="Set the reader's profile").click()
    page.get_by_label("risk of a false alarm").fill("1%")
    page.get_by_label("Primacy").fill("0.8")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("The reader's profile is saved.").wait_for()
    page.get_by_text("The order of arrival would have stopped this reader on the wrong side.").wait_for()
    page.wait_for_load_state()
    assert page.locator(".plot:visible").count() == 2
    assert_accessible(page)

    page.get_by_role("link", name="Back to the briefing").click()
    page.get_by_label("To whom?").fill("The minister")
    page.get_by_role("button", name="Issue this briefing").click()
    page.get_by_role("heading", name="Issued to The minister").wait_for()
    assert page.locator(".briefing h2").inner_text() == "The evidence points to “war”"
    assert "Peace speech" not in page.locator(".briefing-for").inner_text()
    for disclosed in ("Peace speech", "likelier if “peace”", "State radio", "never gone back on his word"):
        assert disclosed in page.locator(".briefing-against").inner_text()
    assert "of 13 data" in page.locator(".briefing .facts").inner_text()
    assert_accessible(page)
    [copy] = case.read(list_issued, 10)
    assert (copy.briefing.verdict, copy.briefing.strongest_contrary.datum) == ("war", "Peace speech")
    assert case.findings() == []


@pytest.mark.parametrize(("ratio", "data", "shown"), [(1.2, 22, 13), (1.5, 11, 9), (3, 5, 4)])
def test_the_fullest_briefing_prints_on_one_page(db, page, sign_in, ratio, data, shown):
    prose = "Fuel was seen moving towards the northern crossing before dawn. " * 30
    leader, rival = "The neighbour invades before the end of spring", "The build-up is only a bargaining position"
    case = rated(db, [], priors={leader: 1, rival: 1, "A coup": 1e-3}, name=prose[:200])
    case.do(add_data, [Wording(f"{n} {prose}"[:200], prose, prose) for n in range(24)])
    for datum in range(data):
        for analyst in ("ann", "bob"):
            case.rate(analyst, datum, ratio if datum > 1 else 0.9, 1, note=prose)
    sign_in(page, "sam").goto(f"/scenarios/{case.id}/briefing")
    page.get_by_label("To whom?").fill("The minister")
    page.get_by_role("button", name="Issue this briefing").click()
    page.get_by_role("heading", name="Issued to The minister").wait_for()
    assert page.locator(".briefing li").count() == shown
    for paper in ("A4", "Letter"):
        printed = page.pdf(format=paper, margin=dict.fromkeys(("top", "right", "bottom", "left"), "1cm"))
        assert len(re.findall(rb"/Type\s*/Page\b", printed)) == 1
