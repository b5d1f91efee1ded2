"""Renaming a person, and merging two that are one."""

import io
import math
import random
from contextlib import closing

import pytest

from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.accounts.links import invite
from pipserver.accounts.passwords import store_password
from pipserver.accounts.users import find_user
from pipserver.db.copying import all_tables
from pipserver.db.migrating import open_database
from pipserver.errors import Conflict, Invalid
from pipserver.estimates.own import look_at_own
from pipserver.exports.document import write_document
from pipserver.fitting.latest import latest
from pipserver.imports.past_imports import withdraw_import
from pipserver.ledger.history import as_of
from pipserver.ledger.rows import Kind, read_estimates
from pipserver.ledger.scenario import load_all
from pipserver.ledger.verification.verifying import verify
from pipserver.people import belongings, renaming
from pipserver.people.renaming import merge_people, rename_person
from pipserver.queue.assignments import standing
from pipserver.queue.planning import assign
from pipserver.queue.tasks import Task, read_tasks
from pipserver.results.scoring import own_record
from pipserver.scenarios.closing import reopen, resolve, sign_off
from pipserver.scenarios.exclusions import Subject, analysts_of, exclude
from tests.support.clients import PASSWORD
from tests.support.importing import import_text, table
from tests.support.notices import told
from tests.support.scenarios import Case

MAIL = "ann@example.org"
WHY = {"reason": "A second look."}


@pytest.fixture
def case(db):
    return Case(db, analysts=("ann", MAIL, "bob"))


def merge(case, old=MAIL, into="ann"):
    merge_people(case.db, OPERATOR, old, into, "One person.")
    assert case.findings() == []


def rename(case, old, new):
    rename_person(case.db, OPERATOR, old, new)
    assert case.findings() == []


def sittings(case, datum=0):
    return [(row.analyst, row.repeat, row.kind, row.blind) for row in case.read(read_estimates, [datum])]


def bring(case, *rows):
    return import_text(case.db, table(*rows), scenario="Border")


def rate_with_repeats(case, name):
    for datum, (first, second) in enumerate([(4, 9), (0.5, 2), (20, 6)]):
        case.rate(name, datum, first)
        case.rate(name, datum, second, kind=Kind.REPEAT)


def test_a_renaming_moves_no_figure_and_changes_no_hash(case):
    rate_with_repeats(case, "ann")
    case.rate("bob", 0, 3)
    case.refit()
    before = case.now
    rename(case, "ann", "Ann Lee")
    assert case.now.posterior().adjusted == pytest.approx(before.posterior().adjusted, abs=1e-12)
    assert case.read(analysts_of) == ["Ann Lee", "bob"]
    with case.db.read() as conn:
        assert verify(conn, hashes=[before.head_hash]).sound
        assert read_estimates(conn, as_of(conn, case.now, before.head))[0].analyst == "ann"


def test_a_renamed_person_keeps_their_tokens_their_inbox_and_their_place_in_the_queue(case, api):
    case.rate("ann", 0, 4)
    case.do(assign, "ann", ["d0", "d1"])
    case.do(assign, "ann", ["d2"])
    case.rate("ann", 2, 4)
    ann, inbox = api("ann"), told(case.db, "ann")
    rename(case, "ann", "Ann Lee")
    assert ann.get("/api/v1/me").json["name"] == "Ann Lee"
    assert told(case.db, "Ann Lee") == inbox
    assert [(one.name, one.datum) for one in case.read(standing)] == [("Ann Lee", 1)]
    assert [task == Task.DONE for task in case.read(read_tasks, "Ann Lee", range(3)).each] == [True, False, True]
    assert case.rate("Ann Lee", 0, 8, kind=Kind.CORRECTION, **WHY).repeat == 1
    assert case.odds("naive") == pytest.approx(8 * 4)


def test_a_former_name_is_nobody_elses_and_can_be_taken_back(case):
    case.rate("ann", 0, 4)
    rename(case, "ann", "Ann Lee")
    case.rate("Ann Lee", 1, 2)
    with pytest.raises(Invalid, match="former name"), case.db.write() as tx:
        invite(tx, OPERATOR, "ANN")
    with pytest.raises(Invalid, match="former name"):
        rename(case, "bob", "ann")
    with pytest.raises(Invalid, match="merge them"):
        rename(case, "bob", "ann lee")
    rename(case, "Ann Lee", "ann")
    rename(case, "ann", "Ann")
    assert {row.analyst for row in case.read(read_estimates)} == {"Ann"}


def test_two_estimates_of_one_datum_become_two_sittings_of_one_analyst(case):
    case.rate(MAIL, 0, 2)
    case.rate("ann", 0, 8)
    case.rate("bob", 0, 16)
    merge(case)
    assert sittings(case) == [("ann", 1, "first", 1), ("ann", 2, "repeat", 0), ("bob", 1, "first", 1)]
    assert case.odds("naive") == pytest.approx(math.sqrt(4 * 16))
    assert case.now.setup.members.keys() == {"sam", "ann", "bob"}
    assert case.rate("ann", 0, 4, kind=Kind.REPEAT).repeat == 3


def test_one_file_imported_under_both_names_measures_no_error(case):
    for name in ("ann", MAIL):
        bring(case, *(f"d{n},{name},war,peace,{n + 2}" for n in range(3)))
    merge(case)
    case.refit()
    with case.db.read() as conn:
        team = latest(conn).team
    assert (team.analysts.keys(), team.df, team.overlaps) == ({"ann"}, 0, 0)
    assert case.odds("naive") == pytest.approx(2 * 3 * 4)


@pytest.mark.parametrize("seed", range(6))
def test_any_history_under_two_names_counts_as_it_would_have_under_one(db, seed):
    draw, split, whole = random.Random(seed), Case(db, analysts=("ann", MAIL)), Case(db, "Whole", analysts=("cleo",))
    made = {datum: [] for datum in range(3)}  # who opened each sitting
    for step in range(24):
        if step == 16:
            merge(split)
            made = {datum: ["ann"] * len(names) for datum, names in made.items()}
        datum, name, lr = draw.randrange(3), draw.choice(["ann", MAIL][: 1 + (step < 16)]), draw.randint(2, 50)
        names = made[datum]
        kind = draw.choice([Kind.REPEAT, Kind.REVISION, *[Kind.CORRECTION] * (names[-1:] == [name])])
        kind = kind if name in names else Kind.REPEAT
        split.rate(name, datum, lr, kind=kind if name in names else Kind.FIRST, **WHY)
        whole.rate("cleo", datum, lr, kind=kind if names else Kind.FIRST, **WHY)
        names += [name] * (kind is not Kind.CORRECTION)
    assert split.odds("naive") == pytest.approx(whole.odds("naive"))
    assert [row[1:3] for row in sittings(split)] == [row[1:3] for row in sittings(whole)]
    assert split.findings() == []


@pytest.mark.parametrize("left_out", [Subject(analyst=MAIL), Subject(0, MAIL, 1)])
def test_just_the_same_estimates_stay_excluded(case, left_out):
    case.rate("ann", 0, 2)
    case.rate(MAIL, 0, 50)
    case.do(exclude, left_out, "A duplicate.")
    merge(case)
    assert case.odds("naive") == pytest.approx(2)
    assert (case.now.setup.excluded_analysts, case.now.setup.excluded_estimates) == ({}, {"0/2/ann": "A duplicate."})


def test_an_excluded_analyst_stays_excluded_under_a_new_name(case):
    case.rate("ann", 0, 50)
    case.do(exclude, Subject(analyst="ann"), "Biased.")
    rename(case, "ann", "Ann Lee")
    assert (case.odds("naive"), case.now.setup.excluded_analysts) == (pytest.approx(1), {"Ann Lee": "Biased."})


def test_what_was_seen_under_one_name_ends_blindness_under_the_other(case):
    case.rate(MAIL, 0, 4)
    case.do(look_at_own, 0, actor=Actor(MAIL, Role.ANALYST))
    merge(case)
    assert not case.rate("ann", 0, 4, kind=Kind.REPEAT).blind


def test_an_assignment_that_the_other_name_has_answered_is_done(case):
    case.do(assign, MAIL, ["d0", "d1"])
    case.rate("ann", 0, 4)
    merge(case)
    assert [(one.name, one.datum) for one in case.read(standing)] == [("ann", 1)]


def test_a_signed_figure_stays_until_the_scenario_is_reopened(case):
    for name, lr in ((MAIL, 2), ("ann", 8), ("bob", 16)):
        case.rate(name, 0, lr)
    case.refit()
    case.do(sign_off)
    signed = case.now.posterior()
    merge(case)
    rename(case, "ann", "Ann Lee")
    case.refit()
    assert case.now.posterior() == signed and "Ann Lee" in case.now.setup.members
    assert case.read(analysts_of) == ["ann", MAIL, "bob"]
    case.do(reopen, "News.")
    assert case.odds("naive") == pytest.approx(8)
    assert (case.read(analysts_of), case.findings()) == (["Ann Lee", "bob"], [])


@pytest.mark.parametrize("name", ["Robert", "Bob"])
def test_a_signed_report_reads_the_same_after_a_renaming(case, api, name):
    for analyst, lr in (("ann", 8), ("bob", 2)):
        case.rate(analyst, 0, lr)
    case.refit()
    case.do(sign_off)
    signed = api("sam").get(f"/api/v1/scenarios/{case.id}/report").text
    rename(case, "bob", name)
    assert api("sam").get(f"/api/v1/scenarios/{case.id}/report").text == signed


def test_a_resolved_scenario_teaches_under_the_present_name(case):
    rate_with_repeats(case, MAIL)
    case.do(resolve, 0)
    merge(case)
    case.refit()
    with case.db.read() as conn:
        assert {name: one.df for name, one in latest(conn).team.analysts.items()} == {"ann": 3}
        assert len(own_record(conn, Actor("ann", Role.ANALYST))) == 1


def test_a_later_file_with_the_old_name_is_the_same_analysts(case):
    bring(case, f"d0,{MAIL},war,peace,4")
    merge(case)
    assert not bring(case, f"d0,{MAIL},war,peace,4").changed
    bring(case, f"d0,{MAIL},war,peace,4", f"d1,{MAIL.upper()},war,peace,3")
    assert [row.analyst for row in case.read(read_estimates)] == ["ann", "ann"]


def test_withdrawing_an_import_after_a_merge_keeps_what_a_later_file_said_too(case):
    case.rate("ann", 0, 2)
    bring(case, f"d0,{MAIL},war,peace,8", f"d1,{MAIL},war,peace,7")
    bring(case, f"d0,{MAIL},war,peace,8", f"d2,{MAIL},war,peace,3")
    merge(case)
    case.do(withdraw_import, 1, "A draft.")
    assert (case.odds("naive"), case.findings()) == (pytest.approx(4 * 3), [])


def test_a_duplicate_that_was_withdrawn_costs_the_other_estimate_nothing(case):
    bring(case, f"d0,{MAIL},war,peace,8")
    case.do(withdraw_import, 1, "A draft.")
    case.rate("ann", 0, 2)
    merge(case)
    assert sittings(case)[-1] == ("ann", 1, "first", 1)
    assert case.rate("ann", 0, 8, kind=Kind.REPEAT).repeat == 2
    assert case.odds("naive") == pytest.approx(4)


@pytest.mark.parametrize("where", ["here", "there"])
@pytest.mark.parametrize("signed", [False, True])
def test_a_scenario_moves_whether_they_were_merged_before_or_at_its_destination(case, new_database, where, signed):
    for name, lr in ((MAIL, 2), ("ann", 8), ("bob", 16)):
        case.rate(name, 0, lr)
    if signed:
        case.do(sign_off)
    with closing(open_database(new_database())) as there:
        merge(case if where == "here" else Case(there, "Other", analysts=("ann", MAIL)))
        case.read(write_document, document := io.BytesIO())
        import_text(there, document.getvalue(), name="border.json")
        with there.read() as conn:
            moved = load_all(conn)[-1]
            assert verify(conn, hashes=[case.now.head_hash]).sound and not find_user(conn, MAIL)
    war, peace = moved.posterior().naive
    assert math.exp(war - peace) == pytest.approx(256 ** (1 / 3) if signed else 8)
    assert moved.setup.members.keys() == {"sam", "ann", "bob"}


def test_an_estimate_saved_while_a_merge_is_worked_out_is_merged_too(case, monkeypatch):
    carry_out = renaming._carry_out

    def after_a_save(*arguments):
        case.rate(MAIL, 0, 4)
        return carry_out(*arguments)

    monkeypatch.setattr(renaming, "_carry_out", after_a_save)
    merge(case)
    assert sittings(case) == [("ann", 1, "first", 1)]


def test_a_colleagues_save_is_taken_in_without_working_a_merge_out_again(case, monkeypatch):
    carry_out = renaming._carry_out

    def after_a_save(*arguments):
        case.rate("bob", 0, 9)
        monkeypatch.delattr(renaming, "_prepare")
        return carry_out(*arguments)

    case.rate("ann", 0, 2)
    case.rate(MAIL, 0, 8)
    monkeypatch.setattr(renaming, "_carry_out", after_a_save)
    merge(case)
    assert case.odds("naive") == pytest.approx(math.sqrt(4 * 9))
    assert case.findings() == []


def test_the_account_that_can_sign_in_lasts_whichever_name_is_kept(case, api, client):
    with case.db.write() as tx:
        store_password(tx, MAIL, PASSWORD)
    lasting, ending = api(MAIL), api("ann")
    merge(case)
    assert (lasting.get("/api/v1/me").json["name"], ending.get("/api/v1/me").status_code) == ("ann", 401)
    assert client.post("/sign-in", data={"name": "ann", "password": PASSWORD}).status_code in (302, 303)


def test_a_merge_gives_no_account_more_rights_and_ends_no_admins_own(case, cast, api):
    ann = api("ann")
    with pytest.raises(Conflict, match="your own account"):
        merge_people(case.db, cast.ada, "ada", "ann", "One person.")
    merge(case, "ada", "ann")
    assert ann.get("/api/v1/me").json["role"] == "analyst"


def test_a_merge_deals_with_every_table_that_refers_to_an_account():
    referring = {key.parent for one in all_tables() for key in one.foreign_keys if key.target_fullname == "users.id"}
    assert referring == {*belongings.ENDS_WITH_AN_ACCOUNT, *belongings.PASSES_TO_THE_OTHER}


def test_a_merge_is_previewed_by_page_api_and_command_and_needs_a_reason(case, login, api, run):
    for name, lr in ((MAIL, 2), ("ann", 8), ("bob", 16)):
        case.rate(name, 0, lr)
    with case.db.read() as conn:
        user_id, head = find_user(conn, MAIL).id, case.now.head
    wish, moves = {"into": "ann", "reason": "One person."}, "That moves the figures of 1 scenario."
    page = f"/admin/people/{user_id}/merge"
    assert moves in login("ada").post(page, data=wish | {"preview": "yes"}).text
    assert moves in api("ada").post(f"/api/v1/users/{user_id}/merge?dry_run=true", json=wish).json["effects"]
    assert moves in run("user", "merge", MAIL, "ann", "--dry-run").stderr
    assert "Give a reason" in run("user", "merge", MAIL, "ann").stderr
    assert case.now.head == head

    assert f"Formerly {MAIL}" in login("ada").post(page, data=wish, follow_redirects=True).text
    assert run("user", "rename", "ann", "Ann Lee").exit_code == 0
    assert case.read(analysts_of) == ["Ann Lee", "bob"]


def test_an_admin_who_renames_themselves_stays_signed_in(case, login):
    ada = login("ada")
    with case.db.read() as conn:
        page = f"/admin/people/{find_user(conn, 'ada').id}/name"
    assert "Formerly ada" in ada.post(page, data={"name": "Ada King"}, follow_redirects=True).text
