"""The report carries a dissent, and what was signed stays as it was."""

import io
from contextlib import closing

import pytest

from pipserver.accounts.actors import OPERATOR
from pipserver.casefile import comments
from pipserver.casefile.dissents import all_dissents, dissent, take_back_dissent
from pipserver.db.migrating import open_database
from pipserver.errors import Conflict, NotFound
from pipserver.exports import Export
from pipserver.imports.importing import import_files
from pipserver.imports.submission import Options, Upload
from pipserver.ledger.scenario import load_all
from pipserver.scenarios.closing import reopen, sign_off
from pipserver.scenarios.members import set_member
from tests.support.notices import told
from tests.support.pages import words
from tests.support.walking import MARKUP, Page


@pytest.fixture
def case(case, cast):
    case.rate("ann", 0, 4)
    return case


def test_the_report_carries_a_dissent_under_the_same_hash_and_figures(db, case, login):
    signed, sam, report = case.do(sign_off), login("sam"), f"/scenarios/{case.id}/report"
    before = sam.get(report).text.splitlines()
    for _ in range(2):
        login("ann").post(f"/scenarios/{case.id}/dissent", data={"text": MARKUP})
    page = Page(report, sam.get(report))
    assert "".join(page.words).count(MARKUP) == 1
    assert "planted" not in [tag for tag, _ in page.elements]
    assert signed.head_hash in page.answer.text
    after = iter(page.answer.text.splitlines())
    assert all(line in after for line in before if line.strip())  # lines were added, and none changed or moved
    assert (case.now.posterior(), case.now.setup, case.findings()) == (signed.posterior(), signed.setup, [])
    assert "ann dissented from the sign-off of “Border”." in told(db, "sam")


def test_a_dissent_stays_with_the_sign_off_that_it_was_made_against(case, cast, login):
    with pytest.raises(Conflict, match="not signed off"):
        case.do(dissent, "Too soon.", actor=cast.ann)
    first = case.do(sign_off).head
    case.do(dissent, "Too soon.", actor=cast.ann)
    case.do(reopen, "She is right")
    case.do(sign_off)
    late = login("bob").post(f"/scenarios/{case.id}/dissent", data={"signed": first, "text": "I agree with her."})
    assert (late.status_code, "I agree with her." in late.text) == (409, True)
    sam, report = login("sam"), f"/scenarios/{case.id}/report"
    assert ["Too soon." in sam.get(url).text for url in (report, f"{report}?at={first}")] == [False, True]


def test_only_its_author_takes_a_dissent_back_and_the_report_says_so(case, cast, login):
    case.do(sign_off)
    made = case.do(dissent, "Too soon.", actor=cast.ann)
    for other in (cast.sam, cast.ada, cast.bob):
        with pytest.raises(NotFound):
            case.do(take_back_dissent, made.entry, actor=other)
    case.do(take_back_dissent, made.entry, actor=cast.ann)
    report = words(login("sam").get(f"/scenarios/{case.id}/report"))
    assert ("Its author took it back" in report, "Too soon." in report) == (True, False)


def test_what_was_said_and_who_reads_travel_with_an_export(case, cast, new_database):
    case.do(set_member, "otto", "reader")
    said = [case.do(write, 0, "Which?", actor=cast.ann) for write in (comments.ask, comments.comment)]
    case.do(sign_off)
    made, file = case.do(dissent, "Too soon.", actor=cast.ann), io.BytesIO()
    case.read(Export.of("json").write, file)
    with closing(open_database(new_database())) as elsewhere:
        import_files(elsewhere, OPERATOR, [Upload("moved", file.getvalue())], Options())
        with elsewhere.read() as conn:
            [moved] = load_all(conn)
            assert (comments.all_said(conn, moved), all_dissents(conn, moved)) == (said, [made])
    assert moved.setup.members["otto"] == "reader"


@pytest.mark.parametrize("shared", [False, True])
def test_an_analyst_sees_a_signed_result_only_if_it_is_shared_and_they_accept_the_warning(case, cast, api, shared):
    case.do(sign_off, "It is war.", shared=shared)
    case.do(dissent, "Too soon.", actor=cast.ann)
    bob, url = api("bob"), f"/api/v1/scenarios/{case.id}/dissents"
    unseen = {"signed": case.now.setup.signed, "shared": shared, "dissents": []}
    assert bob.get(url).json == unseen
    assert bob.post(f"{url}/sighting").status_code == (204 if shared else 409)
    seen = bob.get(url).json
    if shared:
        assert (seen["statement"], seen["dissents"][0]["text"]) == ("It is war.", "Too soon.")
        assert seen["adjusted"]["war"] == pytest.approx(0.8)
    else:
        assert seen == unseen
    case.do(reopen, "More came in")
    assert "adjusted" not in bob.get(url).json
    assert case.rate("bob", 1, 2).blind == (not shared)
