"""What changes to a scenario tell, and to whom."""

import re

import pytest

from pipserver.accounts.actors import OPERATOR, Role
from pipserver.accounts.users import set_role
from pipserver.casefile.comments import comment
from pipserver.ledger import news
from pipserver.ledger.setup import Decision
from pipserver.scenarios.closing import reopen, sign_off
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.members import set_member
from tests.support.notices import told

CROSSED = "The odds have crossed a decision's threshold in “Border”."


def import_scenarios(run, tmp_path, how_many, ratio):
    rows = [f"s{n},{datum},ann,war,peace,{lr}\n" for n in range(how_many) for datum, lr in (("a", 2), ("b", ratio))]
    (file := tmp_path / "cases.csv").write_text("scenario,datum,analyst,hypothesis,versus,lr\n" + "".join(rows))
    result = run("import", file)
    assert result.exit_code == 0, result.output


def test_members_hear_of_joining_and_of_new_data_but_not_of_their_own_acts(case):
    assert told(case.db, "ann") == ["sam made you a member of “Border”.", "There is new work in “Border”."]
    assert told(case.db, "sam") == []


def test_data_added_one_by_one_make_one_notice_and_estimates_make_none(case):
    before = told(case.db, "bob")
    for name in "abc":
        case.do(add_data, [Wording(name)])
    case.rate("ann", 0, 5)
    assert told(case.db, "bob") == before


def test_only_supervisors_hear_of_a_crossing_each_way_and_without_a_figure(case):
    case.do(set_decisions, [Decision(0, 10, "Mobilise")])
    case.rate("ann", 0, 3)
    assert told(case.db, "sam") == []
    case.rate("ann", 1, 100)
    case.rate("bob", 1, 100)
    assert told(case.db, "sam") == [CROSSED]
    case.rate("ann", 2, 0.001)
    assert told(case.db, "sam") == [CROSSED, CROSSED]
    assert told(case.db, "ann", "threshold") == []


def test_setting_a_threshold_that_is_already_met_crosses_nothing(case):
    case.rate("ann", 0, 100)
    case.do(set_decisions, [Decision(0, 10, "Mobilise")])
    assert told(case.db, "sam") == []


def test_notices_go_with_the_right_to_know_of_them(case):
    case.do(set_decisions, [Decision(0, 10, "Mobilise")])
    case.rate("ann", 0, 100)
    case.do(set_member, "ann", None)
    with case.db.write() as tx:
        set_role(tx, OPERATOR, "sam", Role.ANALYST)
    assert told(case.db, "ann") == told(case.db, "sam") == []


def test_every_sign_off_and_reopening_is_told_in_order(case):
    case.rate("ann", 0, 3)
    case.do(sign_off)
    case.do(reopen, "News.")
    case.do(sign_off)
    assert [text.split()[1] for text in told(case.db, "bob", "sign_off")] == ["signed", "reopened", "signed"]


def test_the_link_of_a_sign_off_leads_everyone_to_a_page_that_they_may_see(case, login):
    case.do(set_member, "bob", "reader")
    case.rate("ann", 0, 3)
    case.do(sign_off)
    pages = [login(name).get(f"/signed/{case.id}", follow_redirects=True) for name in ("sam", "bob", "ann")]
    assert {page.status_code for page in pages} == {200}
    assert [page.request.path.rpartition("/")[2] for page in pages] == ["sign-off", "sign-off", "dissent"]


def test_an_import_of_judged_data_is_no_news(db, cast, run, tmp_path):
    import_scenarios(run, tmp_path, 3, ratio=4)
    assert told(db, "ann") == []


@pytest.mark.parametrize(("how_many", "notices"), [(2, 2), (news.MOST_NOTICES + 1, 1)])
def test_work_in_many_scenarios_at_once_is_summed_up(db, cast, run, tmp_path, how_many, notices):
    import_scenarios(run, tmp_path, how_many, ratio="")
    assert len(told(db, "ann", "work")) == notices


def test_opening_an_item_marks_it_read_and_leads_to_its_page(case, login):
    ann = login("ann")
    page = ann.get("/inbox").text
    assert page.count(">New<") == 2
    newest = re.search(r'action="(/inbox/\d+)"', page)[1]
    assert login("otto").post(newest).location == "/inbox"
    assert ann.post(newest).location == "/work"
    assert ann.get("/inbox").text.count(">New<") == 1


def test_marking_all_as_read_spares_what_came_after_the_page_was_drawn(case, api):
    ann = api("ann")
    newer, older = ann.get("/api/v1/inbox").json["items"]
    assert ann.post("/api/v1/inbox/read", json={"up_to": older["id"]}).status_code == 204
    assert ann.get("/api/v1/inbox?unread=true").json["items"] == [newer]
    assert api("bob").get("/api/v1/inbox?unread=true").json["total"] == 2


def test_reading_the_inbox_leaves_a_supervisor_blind(case, login):
    case.rate("ann", 0, 3)
    login("sam").get("/inbox")
    assert case.rate("sam", 0, 4).blind


def test_the_admins_hear_of_a_comment_and_a_crossing_when_no_supervisor_is_left(case, cast):
    case.do(set_decisions, [Decision(0, 10, "Mobilise")])
    with case.db.write() as tx:
        set_role(tx, OPERATOR, "sam", Role.ANALYST)
    case.rate("ann", 0, 100)
    case.do(comment, None, "Is anyone there?", actor=cast.ann)
    assert told(case.db, "ada") == [CROSSED, "ann commented on “Border”."]
