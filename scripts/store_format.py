"""Writes tests/formats/FORMAT.json: a small simulated database with every kind of row and event, and its posteriors.

The same scenarios go into tests/formats/documents/FORMAT.json, as exported documents.

    .venv/bin/python scripts/store_format.py

Run it before a release. The file of a format that has been released is never written again: later releases are
tested against it.
"""

import json
import sys
from contextlib import closing
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from pyotp import TOTP

sys.path.insert(0, str(Path(__file__).parents[1]))

from pipserver.accounts import second_factor
from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.accounts.credentials import revoke
from pipserver.accounts.links import invite
from pipserver.accounts.passwords import store_password
from pipserver.accounts.throttle import spend_a_try
from pipserver.accounts.tokens import create_token
from pipserver.app import create_app
from pipserver.briefings.issuing import issue_briefing
from pipserver.briefings.reader import set_reader
from pipserver.casefile import attaching, comments, dissents, submitting
from pipserver.casefile.due import set_due
from pipserver.config import Settings
from pipserver.db.migrating import formats, open_database
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.exports import Export
from pipserver.fitting.pins import pin
from pipserver.imports.importing import import_files
from pipserver.imports.mapping import Choices
from pipserver.imports.past_imports import withdraw_import
from pipserver.imports.submission import Options, Upload
from pipserver.indicators.findings import prepare_findings
from pipserver.indicators.stating import clean_indicator
from pipserver.inference.panel import Pins
from pipserver.ledger.recording import commit
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import load_all
from pipserver.ledger.setup import Decision, Hypothesis, Reader
from pipserver.notifications.mailboxes import set_mailbox
from pipserver.notifications.notices import Topic
from pipserver.notifications.webhooks import add_webhook, send_test
from pipserver.people.renaming import rename_person
from pipserver.playbooks.cases import start_case
from pipserver.playbooks.moving import prepare_move
from pipserver.playbooks.versions import create_from_scenario, revise_playbook
from pipserver.queue.answering import decline
from pipserver.queue.discussion import confirm, set_discussion
from pipserver.queue.planning import assign, plan_work
from pipserver.queue.skips import skip
from pipserver.results.suspects import confirm_estimate
from pipserver.scenarios import closing as closure
from pipserver.scenarios import exclusions, groups, hypotheses
from pipserver.scenarios.data import Wording, add_data, reword_datum
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.defining import describe_scenario, set_stands_alone
from pipserver.scenarios.given import set_given
from pipserver.scenarios.sources import parse_reliability, prepare_source
from tests.support import stored
from tests.support.case_file import ADA, attach_to, file, png, submit
from tests.support.indicators import FEVER, RASH, Patient
from tests.support.scenarios import SAM, Case

ANN, BOB = Actor("ann", Role.ANALYST), Actor("bob", Role.ANALYST)
WHY = "To show how it is stored."
TABLE = (
    "datum,analyst,hypothesis,versus,lr,repeat\n007,cy,war,peace,{0},1\n007,cy,war,peace,3,2\n008,cy,war,peace,{0},1\n"
)


def estimated(db):
    """Stays open, with work outstanding."""
    case = Case(db, "Border", {"war": 1, "peace": 5}, data=6)
    case.do(describe_scenario, "Border (simulated)", "Ünïcode, “quotes”\nand a second line.")
    case.do(reword_datum, 0, Wording("Troops move", "Seen twice.", "Patrol", datetime(2020, 1, 2, tzinfo=UTC)), WHY)
    case.do(set_decisions, [Decision(0, 3, "Raise the alert")])
    for datum, (ann, bob) in enumerate([(12, 8), ("1/3", 0.5), (20, 9), (4, 6)]):
        case.rate("ann", datum, ann, note="A rationale.")
        case.rate("bob", datum, bob)
    case.rate("ann", 0, 9, kind=Kind.REPEAT)
    case.rate("ann", 1, 0.4, kind=Kind.CORRECTION, reason=WHY)
    case.rate("bob", 2, 15, kind=Kind.REVISION, reason=WHY)
    case.do(set_known, 3, [Given("war", "peace", "5")], WHY)
    case.refit()
    case.do(hypotheses.set_priors, {0: 1, 1: 4}, WHY)
    case.do(hypotheses.reword_hypothesis, 0, "war", "Within a year.", WHY)
    case.do(exclusions.exclude, exclusions.Subject(0, "bob", 1), WHY)
    case.do(exclusions.exclude, exclusions.Subject(1), WHY)
    case.do(exclusions.exclude, exclusions.Subject(analyst="bob"), WHY)
    case.do(exclusions.exclude, exclusions.Subject(analyst="bob"), WHY, restore=True)
    case.do(groups.group_data, "One source", [0, 2], WHY)
    case.do(plan_work, 2, 0.2)
    case.do(assign, "ann", ["d4"])
    case.do(skip, 5, actor=ANN)
    case.do(decline, 4, f"{case.now.head}.0", WHY, actor=BOB)
    case.do(set_reader, Reader(0.05, 0.1, 0.2))
    case.do(issue_briefing, "The duty officer")
    case.do(set_discussion, True, WHY)
    case.do(set_discussion, False, WHY)


def reshaped(db):
    """Its hypotheses change, and it is closed."""
    case = Case(db, "Outage (simulated)", {"disk": 1, "network": 2}, data=1, analysts=["ann"])
    case.rate("ann", 0, 4)
    case.do(hypotheses.propose_hypothesis, Hypothesis("power", 0.2), WHY)
    case.do(save_estimate, Answer(0, [Given("power", "network", "1e-30")], Kind.COMPLETION), actor=ANN)
    case.do(hypotheses.retire_hypothesis, 1, WHY)
    case.do(pin, Pins(sigma_l2=0.1), WHY)
    case.do(closure.sign_off, "Agreed.")
    case.do(closure.reopen, WHY)
    case.do(closure.resolve, 0, WHY)
    case.do(closure.archive)


def slipped(db):
    """Two estimates look inverted, and one of them is confirmed."""
    case = Case(db, "Slips (simulated)", data=2, analysts=["ann", "bob", "cy"])
    case.do(pin, Pins(sigma_l2=0.05, sigma_h2=9), WHY)
    for datum in range(2):
        for analyst, lr in [("ann", 50), ("bob", 40), ("cy", "1/45")]:
            case.rate(analyst, datum, lr)
    case.do(confirm_estimate, 0, "cy", 1, WHY)


def imported(db):
    for table in (TABLE.format(2), TABLE.format(7).replace("00", "10")):
        summary = import_files(db, SAM, [Upload("table.csv", table.encode())], Options(scenario="Imported (simulated)"))
    with db.write() as tx:
        withdraw_import(tx, SAM, summary.outcomes[0].id, 2, WHY)
    mapped = Options(scenario="Imported (simulated)", choices=Choices.from_words(["Who=analyst"]))
    import_files(db, SAM, [Upload("mapped.csv", TABLE.format(2).replace("analyst", "Who").encode())], mapped)


def moved(db, folder):
    """It comes from another server, with its trail."""
    with closing(open_database(f"sqlite:///{folder}/elsewhere.db")) as elsewhere:
        case = Case(elsewhere, "Moved (simulated)", data=1)
        case.rate("ann", 0, 4)
        document = case.read(exported)
    import_files(db, SAM, [Upload("moved.json", document)])


def exported(conn, scenario):
    document = BytesIO()
    Export.of("json").write(conn, scenario, document)
    return document.getvalue()


def sourced(db):
    """It has a doubtful source, a published ratio, and a datum that is judged given another."""
    case = Case(db, "Defector (simulated)", data=0)
    case.do(add_data, [Wording("First report", source="Defector"), Wording("Second report", source="Defector")])
    case.do(add_data, [Wording("Assay")])
    case.rate("ann", 0, 5)
    case.rate("ann", 1, 3)
    case.do(set_known, 2, [Given("war", "peace", "3.4", "2.4", "4.8")], WHY)
    prepared(case, prepare_source, "Defector", parse_reliability("60%"), WHY)
    case.do(set_given, 1, [0], WHY)
    case.do(set_stands_alone, True, WHY)
    case.refit()
    case.do(closure.sign_off, "Agreed.")


def worked_on(db):
    """A case file, with all that people can submit, attach and say."""
    case = Case(db, "Fire (simulated)", {"arson": 1, "accident": 3}, data=1, analysts=["ann", "bob", "dee"])
    case.do(set_due, datetime(2100, 1, 1, tzinfo=UTC))
    case.do(submitting.accept_datum, submit(case, "Petrol can", file(png(), "can.png")).number)
    case.do(submitting.decline, submit(case, "A rumour").number, WHY)
    case.do(submitting.take_back, case.do(submitting.suggest_hypothesis, "lightning", actor=ANN).number, actor=ANN)
    case.do(submitting.set_accepting_at_once, True)
    case.do(attaching.remove, attach_to(case, 0, attaching.Offered.link("https://example.org/report")), WHY)
    attaching.destroy(db, ADA, case.id, attach_to(case, 0, file(b"Uploaded by mistake.")), WHY)

    case.do(comments.answer, case.do(comments.ask, 0, "Which door?", actor=ANN).entry, "The front one.")
    case.do(comments.clarify, 0, "It was found at noon.")
    for analyst, lr in [("ann", 8), ("bob", 2), ("dee", 3)]:
        case.rate(analyst, 0, lr)
    case.do(set_discussion, True, WHY)
    case.do(comments.take_back, case.do(comments.comment, 0, "Too strong, @ann?").entry)
    case.do(confirm, 0, actor=ANN)
    case.do(set_discussion, False, WHY)
    rename_person(db, OPERATOR, "dee", "dee.b", WHY)
    case.do(closure.sign_off, "Agreed.", shared=True)
    case.do(dissents.agree_to_see_result, actor=BOB)
    case.do(dissents.dissent, WHY, actor=BOB)


def diagnosed(db):
    """A scenario with indicators becomes a playbook, whose case moves to its second version."""
    first = Patient(db, FEVER, RASH, name="Bed 4 (simulated)")
    first.find(Fever="absent")
    first.find(Fever="present", Rash="present")
    with db.write() as tx:
        playbook = create_from_scenario(tx, SAM, "Ward (simulated)", first.id)
        case_id = start_case(tx, SAM, playbook.id, "Bed 5 (simulated)").id
        commit(tx, prepare_findings(tx, SAM, case_id, {"Fever": "present"}))
        newer = clean_indicator(playbook.setup, FEVER._replace(specificity="0.9"))
        revise_playbook(tx, SAM, playbook.id, lambda contents: contents.with_indicators([newer]), WHY)
        commit(tx, prepare_move(tx, SAM, case_id, None, WHY))


def prepared(case, prepare, *arguments):
    with case.db.write() as tx:
        commit(tx, prepare(tx, SAM, case.id, *arguments))


def listeners(db):
    """Comes first, so that they hear of the rest. Nothing is ever sent."""
    with db.write() as tx:
        invite(tx, OPERATOR, "ada", Role.ADMIN)
        set_mailbox(tx, ADA, "ada", "ada@example.org")
        send_test(tx, ADA, add_webhook(tx, ADA, "https://example.org/hook", list(Topic)[:1]).id)


def accounts(app, db):
    with db.write() as tx:
        store_password(tx, "ann", stored.PASSWORD)
        key = second_factor.new_key()
        second_factor.set_up(tx, "ada", key, TOTP(key).now())
        second_factor.replace_recovery_codes(tx, "ada", WHY)
        second_factor.require(tx, ADA, second_factor.Required.ADMINS)
        _, token = create_token(tx, OPERATOR, days=1, owner="bob")
    spend_a_try(db, "ann", "127.0.0.1")
    body = {"datum": "d5", "ratios": [{"hypothesis": "war", "versus": "peace", "lr": 2}]}
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": "one"}
    assert app.test_client().post("/api/v1/scenarios/1/estimates", json=body, headers=headers).status_code == 201
    with db.write() as tx:
        revoke(tx)


def build():
    with TemporaryDirectory() as folder:
        app = create_app(Settings(data_dir=folder))
        with closing(app.extensions["db"]) as db:
            for fill in (listeners, estimated, reshaped, imported, slipped, sourced, worked_on, diagnosed):
                fill(db)
            moved(db, folder)
            accounts(app, db)
            with db.read() as conn:
                documents = [exported(conn, scenario) for scenario in load_all(conn)]
                return {"posteriors": stored.posteriors(conn), "tables": stored.dump(conn)}, documents


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "tests" / "formats" / f"{formats()[-1]}.json"
    database, documents = build()
    path.write_text(json.dumps(database).replace("], [", "],\n[") + "\n")  # a row a line
    (path.parent / "documents" / path.name).write_bytes(b"[" + b",".join(documents) + b"]\n")
    print(path)
