"""Questions leave everyone blind. Comments end blindness, but only after a warning."""

import pytest
from sqlalchemy import update

from pipserver.casefile import comments
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import users
from pipserver.db.tables.ledger import entries
from pipserver.db.tables.queue import sightings
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.estimates.saving import Reworded, ticket
from pipserver.ledger.history import read_events
from pipserver.ledger.rows import Kind, read_estimates
from pipserver.results.attention import Matter, survey
from pipserver.scenarios.closing import archive
from pipserver.scenarios.data import Wording, add_data
from tests.support.importing import import_text
from tests.support.notices import told
from tests.support.pages import faults, words
from tests.support.scenarios import Case
from tests.support.walking import MARKUP, Page, crawl


def waiting(db, actor):
    with db.read() as conn:
        return [one.sentence for one in survey(conn, actor)[Matter.QUESTION]]


@pytest.mark.parametrize("to_all", [False, True])
def test_a_question_and_its_answer_unblind_nobody(db, case, cast, login, to_all):
    case.rate("bob", 1, 3)
    ann, bob, sam, url = login("ann"), login("bob"), login("sam"), f"/scenarios/{case.id}/discussion/0"
    asked = ann.post(url, data={"_form": "question", "text": "Which convoy?"}, follow_redirects=True)
    assert "Waiting for sam" in words(asked)
    assert waiting(db, cast.sam) == ["1 question is unanswered, from ann."]
    assert "ann asked a question about “d0” in “Border”." in told(db, "sam")

    [form] = [one for one in Page(url, sam.get(url)).forms if "question" in one.fields]
    sam.post(url, data=form.fields | {"text": "The northern one.", "to_all": "yes" if to_all else ""})
    assert waiting(db, cast.sam) == []
    assert "The northern one." in ann.get(url).text
    url_of_matrix = f"/scenarios/{case.id}/answers/matrix"
    for page in (url, f"/scenarios/{case.id}/answers/0/new", url_of_matrix):
        assert ("The northern one." in bob.get(page).text, "Which convoy" in bob.get(page).text) == (to_all, False)
    assert all(case.rate(name, 0, 2).blind for name in ("ann", "bob", "sam"))


def test_a_question_goes_to_the_admins_when_no_supervisor_is_left(db, case, cast):
    with db.write() as tx:
        tx.execute(update(users).where(users.c.name == "sam").values(active=False))
    case.do(comments.ask, None, "Which border?", actor=cast.ann)
    assert told(db, "ada") == ["ann asked a question about “Border”."]
    assert len(waiting(db, cast.ada)) == 1
    case.do(archive, actor=cast.ada)
    with pytest.raises(Conflict, match="nobody would see"):
        case.do(comments.ask, None, "Anyone?", actor=cast.ann)


def test_a_question_waits_again_if_its_answer_is_taken_back(db, case, cast):
    question = case.do(comments.ask, 0, "Which?", actor=cast.ann)
    reply = case.do(comments.answer, question.entry, "Wrong one.", to_all=True)
    with pytest.raises(Forbidden):
        case.do(comments.take_back, reply.entry, actor=cast.ann)
    with pytest.raises(NotFound):
        case.do(comments.take_back, question.entry, actor=cast.bob)
    case.do(comments.take_back, reply.entry)
    assert case.read(comments.said_on, 0) == case.read(comments.unanswered) == [question]
    assert [entry.reason for entry in case.read(read_events, "clarification")] == ["Wrong one."]
    case.do(comments.take_back, question.entry)
    assert "sam removed your question from the discussion of “Border”." in told(db, "ann")


def test_a_script_is_given_the_clarifications_with_its_item(db, api):
    Case(db, data=1).do(comments.clarify, 0, "The northern one.")
    assert api("ann").get("/api/v1/queue/next").json["item"]["clarifications"] == ["The northern one."]


@pytest.mark.sqlite
@pytest.mark.parametrize("datum", [0, None])
def test_no_page_shows_a_colleagues_words_before_the_warning_is_accepted(app, db, case, cast, login, api, datum):
    case.do(comments.comment, datum, "Zqxjvk, @ann", actor=cast.bob)
    case.do(comments.ask, datum, "Zqxjvk?", actor=cast.bob)
    assert [page.url for page in crawl(login("ann"), app, each=3) if b"Zqxjvk" in page.answer.data] == []
    about = {} if datum is None else {"datum": datum}
    ann, url = api("ann"), f"/api/v1/scenarios/{case.id}/comments"
    assert ann.get(url, query_string=about).json == {"items": [], "total": 0, "next": None, "hidden": 1}
    assert case.rate("ann", 0, 2).blind

    ann.post(f"{url}/sighting", json=about)
    assert [one["text"] for one in ann.get(url, query_string=about).json["items"]] == ["Zqxjvk, @ann"]
    repeat = case.rate("ann", 0, 3, kind=Kind.REPEAT)
    assert (repeat.kind, repeat.blind) == (Kind.REVISION, False)
    assert case.rate("ann", 1, 2).blind == (datum is not None)


def test_an_imported_estimate_is_no_more_blind_than_a_typed_one(db, case, cast):
    case.do(comments.agree_to_read, 1, actor=cast.ann)
    rows = "".join(f"\nBorder,{datum},ann,war,peace,2" for datum in ("d0", "d1"))
    import_text(db, f"scenario,datum,analyst,hypothesis,versus,lr{rows}", actor=cast.ann)
    assert [row.blind for row in case.read(read_estimates)] == [True, False]


def test_the_warning_comes_again_after_a_day_and_for_data_added_since(db, case, cast, login):
    case.do(comments.comment, None, "Surely war.", actor=cast.bob)
    ann, url = login("ann"), f"/scenarios/{case.id}/discussion"

    def agree():
        assert "1 comment is hidden" in words(ann.get(url))
        assert "Surely war." in ann.post(url, data={"_form": "read"}, follow_redirects=True).text

    agree()
    case.do(add_data, [Wording("new")])
    assert case.rate("ann", 3, 2).blind
    agree()
    with db.write() as tx:
        tx.execute(update(sightings).values(time=now(hours=-1)))
    assert "Surely war." not in ann.get(url).text
    assert not case.rate("ann", 0, 2).blind


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("@ANN, look", ["ann"]),
        ("ask @ann  lee.", ["Ann Lee"]),
        ("@ann leeway", ["ann"]),
        ("(@a+b@x.example) and @ann and @ann", ["a+b@x.example", "ann"]),
        ("mail bob@ann or @anna or @ann-marie", []),
    ],
)
def test_a_mention_is_a_whole_name_after_an_at_sign(text, meant):
    assert comments.mentioned_in(text, ["ann", "Ann Lee", "a+b@x.example"]) == meant


def test_a_mention_tells_whoever_can_read_it_without_its_words(db, case, cast):
    case.do(comments.comment, 0, "I say 9:1, @bob", actor=cast.ann)
    assert [text for text in told(db, "bob") if "ann" in text] == ["ann mentioned you on “d0” in “Border”."]
    with pytest.raises(Invalid, match="bob cannot read this question"):
        case.do(comments.ask, 0, "@bob?", actor=cast.ann)


def test_words_stay_text_are_stored_once_and_come_back_if_refused(case, login):
    ann, url, head = login("ann"), f"/scenarios/{case.id}/discussion/0", case.now.head
    for _ in range(2):
        page = Page(url, ann.post(url, data={"_form": "comment", "text": MARKUP}, follow_redirects=True))
    assert MARKUP in "".join(page.words)
    assert "planted" not in [tag for tag, _ in page.elements]
    refused = ann.post(url, data={"_form": "comment", "text": "x" * 20_001})
    assert "the limit is 20,000" in faults(refused)["text"]
    assert "x" * 20_001 in refused.text
    assert case.now.head == head + 1


def test_altered_words_are_noticed(db, case, cast):
    said = case.do(comments.comment, 0, "Doubtful.", actor=cast.ann)
    assert not case.findings()
    with db.write() as tx:
        tx.execute(update(entries).where(entries.c.seq == said.entry).values(reason="Certain."))
    assert case.findings()


def test_an_answer_is_held_back_if_its_datum_was_clarified_meanwhile(case):
    opened = ticket(case.now)
    case.do(comments.clarify, 0, "It means the northern border.")
    case.rate("ann", 1, 3, ticket=opened)
    with pytest.raises(Reworded, match="“d0” was clarified after this form was opened"):
        case.rate("ann", 0, 3, ticket=opened)
    case.rate("ann", 0, 3, ticket=ticket(case.now))
    assert case.odds("naive") == pytest.approx(9)
