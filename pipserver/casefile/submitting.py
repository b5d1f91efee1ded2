"""Members submit data and suggest hypotheses, and a supervisor accepts, edits or declines each."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace
from sqlalchemy import Connection

from pipserver.accounts.actors import SERVER, Actor
from pipserver.casefile.attaching import (
    Limits,
    Offered,
    adds_without_review,
    must_fit,
    record_attachments,
    uploading,
)
from pipserver.db.database import Database
from pipserver.db.holding import Hold, no_longer
from pipserver.errors import Conflict, Invalid
from pipserver.ledger.attachments import Attachment, read_attachments
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.recording import Overtaken, commit, record
from pipserver.ledger.rows import DatumRow
from pipserver.ledger.scenario import Scenario, load_as_member, load_as_supervisor
from pipserver.ledger.setup import Hypothesis
from pipserver.ledger.submissions import (
    Settled,
    Submission,
    Submitted,
    read_submission,
    read_submissions,
    takes_submissions,
    unsettled,
)
from pipserver.ledger.supervising import supervisors
from pipserver.notation.names import clean_reason, clean_text, name_key
from pipserver.notifications.notices import Notice, Topic, notify
from pipserver.scenarios.data import Wording, enter_data, new_data
from pipserver.scenarios.faults import fields_renamed
from pipserver.scenarios.hypotheses import clean_hypothesis, prepare_proposal

MOST_WAITING = 100  # of one person's, in one scenario


def submissions_for(conn: Connection, actor: Actor, scenario: Scenario) -> list[Submission]:
    """The oldest of those that wait first, then the rest from the newest.

    An analyst sees only their own, so that a colleague's argument does not colour their estimates.
    """
    author = _only_author(scenario, actor)
    theirs = [one for one in read_submissions(conn, scenario) if author in (None, one.author)]
    return sorted(theirs, key=lambda one: (1, -one.number) if one.settled else (0, one.number))


def submission_for(conn: Connection, actor: Actor, scenario: Scenario, number: int) -> Submission:
    return read_submission(conn, scenario, number, _only_author(scenario, actor))


def sent_with(conn: Connection, scenario: Scenario) -> dict[int | None, list[Attachment]]:
    """Attachments by the number of the submission that they came with."""
    found: dict[int | None, list[Attachment]] = {}
    for attachment in read_attachments(conn, scenario):
        found.setdefault(attachment.attached.submission, []).append(attachment)
    return found


def submit_datum(
    db: Database,
    actor: Actor,
    scenario_id: int,
    wording: Wording,
    note: str,
    offered: Sequence[Offered],
    limits: Limits,
    hold: Hold = no_longer,
) -> Submission:
    """It is accepted at once if the scenario allows that, or if its author is a supervisor."""

    def checked(conn: Connection, *, lock: bool) -> tuple[Scenario, Submitted]:
        scenario = load_as_member(conn, actor, scenario_id, lock=lock)
        submitted = _as_submitted(_new_datum(conn, scenario, wording))
        _must_be_welcome(conn, actor, scenario, submitted)
        must_fit(conn, scenario, offered, limits)
        return scenario, submitted

    with db.read() as conn:
        checked(conn, lock=False)
        note = clean_text(note, "note")
    with hold(uploading(db, scenario_id, offered)) as tx:
        scenario, submitted = checked(tx, lock=True)
        scenario = _record_submission(tx, actor, scenario, submitted, note)
        number = scenario.head
        sent = [one._replace(attached=replace(one.attached, submission=number)) for one in offered]
        scenario = record_attachments(tx, actor, scenario, sent, submitted.name)
        submission = read_submission(tx, scenario, number)
        if scenario.is_supervised_by(actor):
            return _accept_datum(tx, actor, scenario, submission, wording, "A supervisor's own datum needs no review.")
        if adds_without_review(scenario, actor):
            return _accept_datum(tx, SERVER, scenario, submission, wording, "This scenario accepts data at once.")
        _ask_for_review(tx, actor, scenario)
        return submission


def suggest_hypothesis(
    tx: Connection, actor: Actor, scenario_id: int, name: str, description: str = "", note: str = ""
) -> Submission:
    """It always waits for a supervisor, who must give it a prior."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    others = [one for one in scenario.setup.hypotheses if one.status != "retired"]
    hypothesis = clean_hypothesis(Hypothesis(name, description=description), others)
    submitted = Submitted("hypothesis", hypothesis.name, hypothesis.description)
    _must_be_welcome(tx, actor, scenario, submitted)
    scenario = _record_submission(tx, actor, scenario, submitted, clean_text(note, "note"))
    _ask_for_review(tx, actor, scenario)
    return read_submission(tx, scenario, scenario.head)


def accept_datum(
    tx: Connection, actor: Actor, scenario_id: int, number: int, wording: Wording | None = None, reason: str = ""
) -> Submission:
    """In the author's words, or else in `wording`. An edit needs a reason."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    submission = _unsettled(tx, scenario, number, "datum")
    return _accept_datum(tx, actor, scenario, submission, wording or wording_of(submission.submitted), reason)


def accept_hypothesis(
    db: Database,
    actor: Actor,
    scenario_id: int,
    number: int,
    hypothesis: Hypothesis,
    reason: str = "",
    hold: Hold = no_longer,
) -> Submission:
    """Proposes it. That reworks every datum, so it is prepared before the lock is taken."""

    def plan(conn: Connection) -> Prepared:
        submission = _unsettled(conn, load_as_supervisor(conn, actor, scenario_id), number, "hypothesis")
        why = f"Suggested by {submission.author}. {reason}"
        return prepare_proposal(conn, actor, scenario_id, hypothesis, why)

    with db.read() as conn:
        prepared = plan(conn)
    with hold(db.write()) as tx:
        submission = _unsettled(tx, load_as_supervisor(tx, actor, scenario_id, lock=True), number, "hypothesis")
        try:
            scenario = commit(tx, prepared)
        except Overtaken:
            scenario = commit(tx, plan(tx))
        cleaned = clean_hypothesis(hypothesis, [])
        accepted = Submitted("hypothesis", cleaned.name, cleaned.description)
        return _record_acceptance(tx, actor, scenario, submission, accepted, reason)


def decline(tx: Connection, actor: Actor, scenario_id: int, number: int, reason: str) -> Submission:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    submission = _unsettled(tx, scenario, number)
    summary = f"Declined {_described(submission)}."
    act = Act(actor, Event.SUBMISSION_DECLINED, summary, clean_reason(reason), details=Settled(number))
    return _settle(tx, scenario, submission, act)


def take_back(tx: Connection, actor: Actor, scenario_id: int, number: int) -> Submission:
    """For its author alone."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    read_submission(tx, scenario, number, author=actor.name)
    submission = _unsettled(tx, scenario, number)
    act = Act(actor, Event.SUBMISSION_TAKEN_BACK, f"Took back {_described(submission)}.", details=Settled(number))
    return _settle(tx, scenario, submission, act)


def set_accepting_at_once(tx: Connection, actor: Actor, scenario_id: int, at_once: bool) -> Scenario:
    """Those that are waiting already go on waiting."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if at_once == scenario.setup.accepts_at_once:
        return scenario
    summary = "Let members add data without review." if at_once else "Asked to review the data that members submit."
    return record(tx, scenario, Act(actor, Event.SUBMITTING, summary), scenario.setup.but(accepts_at_once=at_once))


def wording_of(submitted: Submitted) -> Wording:
    time = datetime.fromisoformat(submitted.time) if submitted.time else None
    return Wording(submitted.name, submitted.description, submitted.source, time)


def _only_author(scenario: Scenario, actor: Actor) -> str | None:
    return None if scenario.is_supervised_by(actor) else actor.name


def _new_datum(conn: Connection, scenario: Scenario, wording: Wording) -> DatumRow:
    with fields_renamed({f"data.0.{field}": field for field in Wording._fields}):
        return new_data(conn, scenario, [wording])[0]


def _as_submitted(row: DatumRow) -> Submitted:
    return Submitted("datum", row.name, row.description, row.source, row.time)


def _must_be_welcome(conn: Connection, actor: Actor, scenario: Scenario, submitted: Submitted) -> None:
    scenario.must_be_open()
    if not takes_submissions(scenario):
        raise Conflict(f"“{scenario.name}” is in the archive, so nobody would see this. A supervisor can take it out.")
    theirs = [one.submitted for one in unsettled(conn, scenario) if one.author == actor.name]
    if any(one.kind == submitted.kind and name_key(one.name) == name_key(submitted.name) for one in theirs):
        raise Invalid({"name": f"You have submitted “{submitted.name}” already. To change it, take that one back."})
    if len(theirs) >= MOST_WAITING and (submitted.kind == "hypothesis" or not adds_without_review(scenario, actor)):
        raise Conflict(f"{MOST_WAITING} of your submissions are waiting here, which is the limit.")


def _record_submission(tx: Connection, actor: Actor, scenario: Scenario, submitted: Submitted, note: str) -> Scenario:
    summary = f"{'Submitted' if submitted.kind == 'datum' else 'Suggested'} the {submitted.kind} “{submitted.name}”."
    return record(tx, scenario, Act(actor, Event.SUBMITTED, summary, note, analyst=actor.name, details=submitted))


def _ask_for_review(tx: Connection, actor: Actor, scenario: Scenario) -> None:
    text = f"There are submissions to review in “{scenario.name}”."
    notice = Notice(Topic.SUBMISSION, scenario.id, text, f"/scenarios/{scenario.id}/submissions")
    notify(tx, notice, supervisors(tx, scenario.setup), but=actor.name)


def _unsettled(conn: Connection, scenario: Scenario, number: int, kind: str | None = None) -> Submission:
    submission = read_submission(conn, scenario, number)
    if submission.settled:
        raise Conflict(f"This submission has been {submission.status} already, by {submission.settled.actor}.")
    if kind not in (None, submission.submitted.kind):
        raise Conflict(f"This submission is not a {kind}.")
    return submission


def _accept_datum(
    tx: Connection, actor: Actor, scenario: Scenario, submission: Submission, wording: Wording, reason: str
) -> Submission:
    row = _new_datum(tx, scenario, wording)
    summary = f"Added the datum “{row.name}”, which {submission.author} submitted."
    scenario = enter_data(tx, actor, scenario, [row], summary)
    return _record_acceptance(tx, actor, scenario, submission, _as_submitted(row), reason, row.datum)


def _record_acceptance(
    tx: Connection,
    actor: Actor,
    scenario: Scenario,
    submission: Submission,
    accepted: Submitted,
    reason: str,
    datum: int | None = None,
) -> Submission:
    edited, reason = accepted != submission.submitted, clean_text(reason, "reason")
    if edited and not reason:
        raise Invalid({"reason": f"Say why you changed it. {submission.author} will read this."})
    attachments = [one.number for one in sent_with(tx, scenario).get(submission.number, [])]
    details = Settled(submission.number, accepted if edited else None, attachments)
    summary = f"{'Edited and accepted' if edited else 'Accepted'} {_described(submission)}."
    act = Act(actor, Event.SUBMISSION_ACCEPTED, summary, reason, datum, details=details)
    return _settle(tx, scenario, submission, act)


def _settle(tx: Connection, scenario: Scenario, submission: Submission, act: Act) -> Submission:
    """Records what became of it, and tells its author, unless they are there to see it."""
    scenario = record(tx, scenario, act._replace(analyst=submission.author))
    settled = read_submission(tx, scenario, submission.number)
    if act.actor.name not in (submission.author, SERVER.name):
        text = f"{act.actor.name} {settled.status} your submission “{submission.submitted.name}” in “{scenario.name}”."
        path = f"/scenarios/{scenario.id}/submissions/{submission.number}"
        notify(tx, Notice(Topic.SUBMISSION, scenario.id, text, path), [submission.author])
    return settled


def _described(submission: Submission) -> str:
    return f"the {submission.submitted.kind} “{submission.submitted.name}”, which {submission.author} submitted"
