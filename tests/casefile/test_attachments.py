import io
import json
import random
import re
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
from openpyxl import load_workbook
from sqlalchemy import delete, func, select, update

from pipserver.accounts.actors import OPERATOR
from pipserver.casefile import attaching
from pipserver.casefile.attaching import MB, Limits, Offered, clear_abandoned, copy_out, destroy, remove, standing_on
from pipserver.casefile.submitting import accept_datum, set_accepting_at_once
from pipserver.db import database
from pipserver.db.migrating import open_database
from pipserver.db.stamps import now
from pipserver.db.tables.files import files
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from pipserver.estimates.sightings import seen
from pipserver.exports import Export
from pipserver.imports import offline_workbook
from pipserver.ledger import files as stored_files
from pipserver.ledger.attachments import Attached, read_attachment, read_attachments
from pipserver.ledger.events import Event
from pipserver.ledger.files import PIECE, Piece, delete_file, write_file, write_pieces
from pipserver.ledger.history import as_of, read_entries
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import load, named
from pipserver.ledger.submissions import read_submissions
from pipserver.ledger.verification.verifying import verify
from pipserver.ops.backups import back_up, move, restore
from pipserver.scenarios.closing import sign_off
from tests.support.case_file import ADA, ANN, attach_to, file, png, submit
from tests.support.importing import import_text
from tests.support.scenarios import SAM, Case

LARGE = random.Random(1).randbytes(3 * PIECE + 17)


def content_of(db, number, name="Border"):
    with db.read() as conn, io.BytesIO() as copy:
        scenario = named(conn, name)
        copy_out(conn, scenario, read_attachment(conn, scenario, number), copy)
        return copy.getvalue()


def pieces(db):
    with db.read() as conn:
        return conn.scalar(select(func.count()).select_from(files))


def exported(case, at=None):
    with case.db.read() as conn, io.BytesIO() as document:
        scenario = load(conn, case.id)
        Export.of("json", None).write(conn, as_of(conn, scenario, at or scenario.head), document)
        return document.getvalue()


@pytest.fixture
def other(new_database):
    with closing(open_database(new_database())) as db:
        yield db


@pytest.mark.parametrize("size", [1, PIECE - 1, PIECE, PIECE + 1, 17 * PIECE])
def test_a_file_comes_back_as_it_was_sent_and_its_digest_is_in_the_trail(case, size):
    content = random.Random(size).randbytes(size)
    assert content_of(case.db, attach_to(case, 0, file(content))) == content
    assert sha256(content).hexdigest() in case.read(read_entries)[-1].summary
    assert case.findings() == []


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        "data:text/html,x",
        "//example.org",
        "example.org",
        "https://",
        "http://[",
        "file:///a",
        "https://ann:secret@example.org",
        "https://example.org\\@example.com",
        "https://example.org/\u202e",
    ],
)
def test_a_link_is_a_plain_web_address(url):
    with pytest.raises(Invalid):
        Offered.link(url)


def test_a_files_name_loses_its_folder_and_whatever_would_disguise_it():
    assert file(b"x", "C:\\Users\\ann\\re\u202efdp.exe").attached.name == "refdp.exe"
    with pytest.raises(Invalid, match="empty"):
        file(b"")


def test_past_a_limit_nothing_is_stored_and_a_file_counts_once(case):
    limits, full, head = Limits(file_mb=1, scenario_mb=2), b"a" * MB, case.now.head
    with pytest.raises(TooLarge, match="1 MB for a file"):
        attach_to(case, 0, file(b"small"), file(full + b"a"), limits=limits)
    assert (pieces(case.db), case.now.head) == (0, head)
    attach_to(case, 0, file(full), file(b"b" * MB), limits=limits)
    attach_to(case, 1, file(full), Offered.link("https://example.org"), limits=limits)
    with pytest.raises(TooLarge, match="2 MB together"):
        attach_to(case, 2, file(b"c"), limits=limits)
    with pytest.raises(Invalid, match="twice"):
        attach_to(case, 1, file(full, "again.txt"))


def test_an_analyst_adds_to_a_datum_only_where_data_are_accepted_at_once(case):
    with pytest.raises(Forbidden):
        attach_to(case, 0, file(b"a"), actor=ANN)
    case.do(set_accepting_at_once, True)
    assert content_of(case.db, attach_to(case, 0, file(b"a"), actor=ANN)) == b"a"


def test_estimates_are_saved_between_the_turns_of_an_upload_and_a_late_refusal_leaves_nothing(case, monkeypatch):
    turn, meanwhile = stored_files.write_turn, [lambda: case.rate("ann", 0, 4), lambda: case.do(sign_off)]

    def after_someone_else(db):
        if pieces(db) and meanwhile:
            meanwhile.pop(0)()
        return turn(db)

    monkeypatch.setattr(stored_files, "write_turn", after_someone_else)
    with pytest.raises(Conflict, match="signed off"):
        attach_to(case, 0, file(b"a" * 3 * MB))
    assert (meanwhile, pieces(case.db), case.findings()) == ([], 0, [])


def test_what_a_killed_upload_left_is_cleared_once_it_is_old(case):
    kept = attach_to(case, 0, file(b"kept"))
    write_file(case.db, case.id, sha256(LARGE).hexdigest(), io.BytesIO(LARGE))
    clear_abandoned(case.db)
    assert (pieces(case.db), case.findings()) == (5, [])
    with case.db.write() as tx:
        tx.execute(update(files).values(time=now(hours=-2)))
    clear_abandoned(case.db)
    assert (pieces(case.db), content_of(case.db, kept)) == (1, b"kept")


def test_a_removed_file_leaves_the_datum_but_not_the_record_or_the_past(case):
    number = attach_to(case, 0, file(b"wrong"))
    case.do(remove, number, "Wrong datum.")
    assert (case.read(standing_on, [0]), content_of(case.db, number)) == ({}, b"wrong")
    assert case.read(lambda conn, scenario: standing_on(conn, as_of(conn, scenario, number), [0]))[0]
    with pytest.raises(NotFound):
        case.read(lambda conn, scenario: attaching.attachment_for(conn, ANN, scenario, number))


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (update(files).where(files.c.piece == 1).values(content=b"x" * PIECE), "was changed"),
        (delete(files).where(files.c.piece == 3), "was changed"),
        (update(files).where(files.c.piece == 0).values(piece=9), "was changed"),
        (delete(files), "was deleted"),
    ],
    ids=["altered", "cut short", "reordered", "removed"],
)
def test_a_file_that_was_touched_behind_the_servers_back_is_found_and_never_served(case, harm, said):
    number = attach_to(case, 1, file(LARGE))
    with case.db.write() as tx:
        tx.execute(harm)
    [finding] = case.findings()
    assert (finding.entry, finding.datum, said in finding.problem) == (number, "d1", True)
    with pytest.raises(Conflict, match="not the file that was attached"):
        content_of(case.db, number)


def test_an_admin_destroys_a_file_even_after_sign_off_and_the_trail_verifies_and_says_so(case):
    number, twin = attach_to(case, 0, file(LARGE)), attach_to(case, 1, file(LARGE, "copy.txt"))
    second = Case(case.db, "Second")
    elsewhere = attach_to(second, 0, file(LARGE))
    signed = case.do(sign_off)
    with pytest.raises(Forbidden):
        destroy(case.db, SAM, case.id, number, "Personal.")
    done = destroy(case.db, ADA, case.id, number, "Personal.")
    assert (done.erased, done.elsewhere, content_of(case.db, elsewhere, "Second")) == (True, ["Second"], LARGE)
    with pytest.raises(NotFound, match="destroyed"):
        content_of(case.db, twin)
    with case.db.read() as conn:
        verdict = verify(conn, case.id, [signed.head_hash])
    assert verdict.sound and "destroyed 1 attached file" in verdict.summary
    assert case.now.posterior() == signed.posterior()


def test_a_destroyed_file_frees_its_room_and_cannot_come_back(case):
    limits = Limits(1, 1)
    destroy(case.db, ADA, case.id, attach_to(case, 0, file(b"a" * MB), limits=limits), "Personal.")
    with pytest.raises(Invalid, match="destroyed"):
        submit(case, "Again", file(b"a" * MB))
    assert attach_to(case, 0, file(b"b" * MB), limits=limits)


def on_disk(db):
    """The bytes of the database's own files."""
    if isinstance(db, database.SQLite):
        return b"".join(path.read_bytes() for path in db.path.parent.glob(f"{db.path.name}*"))
    with db.write() as tx:
        tx.exec_driver_sql("CHECKPOINT")
        folder = Path(tx.exec_driver_sql("SHOW data_directory").scalar())
        own = "SELECT pg_relation_filepath(oid) FROM pg_class WHERE relkind IN ('r', 't') AND relfilenode > 0"
        return b"".join((folder / path).read_bytes() for path in tx.exec_driver_sql(own).scalars())


@pytest.mark.sqlite
def test_small_files_leave_no_stale_copy_where_sqlite_has_rearranged_their_rows(case):
    dice = random.Random(0)
    contents = {f"{number:064}": b"MARK%04d" % number * dice.randrange(3, 80) for number in range(600)}
    write_pieces(case.db, case.id, (Piece(digest, 0, content) for digest, content in contents.items()))
    doomed = dice.sample(sorted(contents), 450)
    with case.db.write() as tx:
        for digest in doomed:
            delete_file(tx, case.id, digest)
    assert case.db.erase_deleted(files)
    left = {int(number) for number in re.findall(rb"MARK(\d{4})", on_disk(case.db))}
    assert left == set(range(600)) - set(map(int, doomed))


def test_no_part_of_a_destroyed_file_stays_on_the_disk(case):
    dice, count = random.Random(2), 6
    marks = [dice.randbytes(6).hex().encode() for _ in range(count)]
    sizes = [dice.choice([3, 20, 60, 150, 300, 3000, 9000]) + dice.randrange(30) for _ in marks]
    # Between random bytes, so that PostgreSQL cannot hide a mark by compressing it.
    contents = [
        b"".join(mark + dice.randbytes(20) for _ in range(size)) for mark, size in zip(marks, sizes, strict=True)
    ]
    numbers = [attach_to(case, place % 3, file(content)) for place, content in enumerate(contents)]
    assert all(map(on_disk(case.db).__contains__, marks))
    for place in dice.sample(range(count), count):
        assert destroy(case.db, ADA, case.id, numbers[place], "Personal.").erased
        assert marks[place] not in on_disk(case.db)


def test_a_long_read_delays_the_wiping_and_the_admin_is_told(case, monkeypatch):
    number = attach_to(case, 0, file(LARGE))
    monkeypatch.setattr(database, "PATIENCE", 0.2)
    with case.db.read() as conn:
        load(conn, case.id)
        assert not destroy(case.db, ADA, case.id, number, "Personal.").erased
        case.rate("ann", 0, 4)
    monkeypatch.undo()
    head = case.now.head
    assert destroy(case.db, ADA, case.id, number, "").erased
    assert case.now.head == head and LARGE[100:130] not in on_disk(case.db)


@pytest.mark.parametrize("way", ["backup", "move", "export"])
def test_files_links_and_submissions_travel(case, other, way, tmp_path):
    number = attach_to(case, 0, file(LARGE), Offered.link("https://example.org", "Paper"))
    case.do(accept_datum, submit(case, "Convoy", file(png(), "convoy.png")).number)
    waiting = submit(case, "Rumour", file(b"heard")).number
    destroy(case.db, ADA, case.id, attach_to(case, 1, file(b"personal")), "Personal.")
    if way == "backup":
        restore(other, back_up(case.db, tmp_path / "copy"), keep_in=None, check=True)
    elif way == "move":
        move(case.db, other, check=True)
    else:
        import_text(other, exported(case), name="border.json")
    assert (content_of(other, number), content_of(other, waiting + 1)) == (LARGE, b"heard")
    with other.read() as conn:
        arrived = named(conn, "Border")
        assert read_attachments(conn, arrived) == case.read(read_attachments)
        assert read_submissions(conn, arrived) == case.read(read_submissions)
        assert verify(conn).sound


@pytest.mark.sqlite
def test_an_export_that_lost_a_file_or_has_one_too_many_is_refused(case, other):
    attach_to(case, 0, file(LARGE))
    document = json.loads(exported(case))
    whole = document["record"]["files"]
    for harmed in (whole[:-1], [], whole + whole[:1]):
        document["record"]["files"] = harmed
        with pytest.raises(Invalid, match="damaged"):
            import_text(other, json.dumps(document), name="border.json")
    assert pieces(other) == 0


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("event", "details"),
    [
        (Event.ATTACHED, Attached("Paper", url="javascript:alert(1)")),
        (Event.ATTACHED, Attached("Nothing")),
        (Event.SUBMITTED, {"kind": "datum", "name": "x", "time": "soon"}),
        (Event.SUBMISSION_DECLINED, {"submission": 1}),
        (Event.DETACHED, {"attachment": 1}),
        (Event.DESTROYED, {"digest": "0"}),
    ],
)
def test_a_well_hashed_record_cannot_bring_what_the_server_would_refuse(case, other, event, details, monkeypatch):
    with case.db.write() as tx:
        record(tx, load(tx, case.id), Act(OPERATOR, event, "Made by hand.", datum=0, details=details))
    monkeypatch.setattr("pipserver.exports.document.read_files_kept", lambda *_: {})
    with pytest.raises(Invalid, match="damaged"):
        import_text(other, exported(case), name="border.json")


@pytest.mark.sqlite
def test_the_past_is_not_exported_without_a_file_that_its_trail_would_vouch_for(case):
    number = attach_to(case, 0, file(b"personal"))
    destroy(case.db, ADA, case.id, number, "Personal.")
    with pytest.raises(Conflict, match="since destroyed"):
        exported(case, at=number)
    assert exported(case, at=number - 1)


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("name", "content", "shown_as"),
    [
        ("photo.html", png(), "image/png"),
        ("photo.png", b"<script>alert(1)</script>", None),
        ("drawing.svg", b"<svg xmlns='http://www.w3.org/2000/svg'/>", None),
        ("отчёт.pdf", b"%PDF-1.7", None),
    ],
    ids=["picture", "page", "svg", "pdf"],
)
def test_only_a_files_own_bytes_can_make_it_a_preview(case, login, name, content, shown_as):
    address, ann = f"/scenarios/{case.id}/attachments/{attach_to(case, 0, file(content, name))}", login("ann")
    for path, media_type in (("file", None), ("picture", shown_as)):
        answer = ann.get(f"{address}/{path}", buffered=True)
        assert (answer.data, answer.mimetype) == (content, media_type or "application/octet-stream")
        assert answer.headers["Content-Disposition"].startswith("inline" if media_type else "attachment")
        assert "sandbox" in answer.headers["Content-Security-Policy"] and answer.cache_control.no_store


@pytest.mark.sqlite
def test_attachments_stand_beside_the_question_wherever_it_is_put(db, login, api):
    case = Case(db, data=1)
    form = {"files": (io.BytesIO(png()), "convoy.png"), "links": "https://example.org/a The paper\r\n"}
    assert login("sam").post(f"/scenarios/{case.id}/data/0/attachments", data=form).status_code == 302
    ann = login("ann")
    for address in ("/work/next", f"/scenarios/{case.id}/answers/0/new", f"/scenarios/{case.id}/answers/matrix"):
        page = ann.get(address).text
        assert "convoy.png" in page and "The paper" in page and "link to example.org" in page, address
    item = api("ann").get("/api/v1/queue/next").json["item"]
    assert [one["name"] for one in item["attachments"]] == ["convoy.png", "The paper"]


@pytest.mark.sqlite
def test_the_api_attaches_lists_removes_and_destroys(case, api):
    base, sam = f"/api/v1/scenarios/{case.id}", api("sam")
    added = sam.post(f"{base}/data/1/attachments", data={"files": (io.BytesIO(LARGE), "lab.bin")}).json
    [number] = [one["number"] for one in added["attachments"]]
    assert sam.post(f"{base}/data/2/attachments", json={"links": ["https://example.org"]}).status_code == 201
    assert [one["digest"] for one in sam.get(f"{base}/attachments?datum=1").json["items"]] == [
        sha256(LARGE).hexdigest()
    ]
    assert sam.post(f"{base}/attachments/{number}/removal", json={"reason": "Wrong."}).json["removed"]
    assert api("ann").get(f"{base}/attachments").json["total"] == 1
    destruction = f"/api/v1/admin/scenarios/{case.id}/attachments/{number}/destruction"
    assert api("ada").post(destruction, json={"reason": "Personal."}).json["erased"]
    assert sam.get(f"{base}/attachments/{number}/file").status_code == 404
    assert sam.get(f"{base}/verification").json["destroyed"] == 1


@pytest.mark.sqlite
def test_destroying_on_the_page_needs_a_reason_and_a_tick(case, login):
    address = f"/admin/scenarios/{case.id}/attachments/{attach_to(case, 0, file(b'personal'))}/destruction"
    ada = login("ada")
    assert [ada.post(address, data=form).status_code for form in ({"reason": "x"}, {"sure": "yes"})] == [422, 422]
    assert pieces(case.db) == 1
    assert "bytes are wiped" in ada.post(address, data={"reason": "x", "sure": "yes"}, follow_redirects=True).text
    assert pieces(case.db) == 0


@pytest.mark.sqlite
def test_an_offline_workbook_names_a_datums_attachments_and_still_comes_back(case):
    attach_to(case, 1, file(b"seen", "patrol.txt"))
    workbook = load_workbook(io.BytesIO(case.read(lambda conn, _: offline_workbook.template(conn, ANN, case.id))))
    sheet = workbook["Estimates"]
    assert sheet["A2"].comment is None and "patrol.txt" in sheet["A3"].comment.text
    sheet["D3"], sheet["E3"] = "4", "1"
    workbook.save(filled := io.BytesIO())
    import_text(case.db, filled.getvalue(), name="filled.xlsx")
    assert case.odds("naive") == pytest.approx(4)


@pytest.mark.sqlite
def test_a_supervisor_who_reviews_and_opens_files_stays_blind(case, login):
    number = submit(case, "Convoy", file(b"seen")).number
    for path in ("submissions", f"submissions/{number}", "attachments", f"attachments/{number + 1}/file"):
        assert login("sam").get(f"/scenarios/{case.id}/{path}", buffered=True).status_code == 200
    assert not case.read(lambda conn, scenario: seen(conn, "sam", scenario, 0))
