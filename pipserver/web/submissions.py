"""Submitting data, suggesting hypotheses, and reviewing both."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from pipserver.casefile import submitting
from pipserver.casefile.attaching import Limits, adds_without_review
from pipserver.errors import Refusal
from pipserver.http import heavy
from pipserver.http.attachments import offered
from pipserver.ledger.scenario import Scenario, load_as_member, load_as_supervisor
from pipserver.ledger.setup import Hypothesis
from pipserver.ledger.submissions import Submission, read_submission, takes_submissions
from pipserver.scenarios.data import Wording
from pipserver.scenarios.priors import weight_for
from pipserver.web import actor, allow, db, settings, uploads
from pipserver.web.data import DatumForm, as_typed, typed_over
from pipserver.web.forms import Form, ReasonForm, Text, Ticked, show_again
from pipserver.web.hypotheses import ProposalForm
from pipserver.web.paging import CARDS, Page

blueprint = Blueprint("submissions", __name__, url_prefix="/scenarios/<int:scenario_id>/submissions")
blueprint.add_app_template_global(takes_submissions)


class SubmissionForm(DatumForm):
    note = Text()
    links = Text()


class SuggestionForm(Form):
    name = Text()
    description = Text()
    note = Text()


class ReviewForm(Form):
    at_once = Ticked()


@blueprint.get("")
@allow.member
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        submissions = submitting.submissions_for(conn, actor, scenario)
    return render_template(
        "casefile/submissions.html", scenario=scenario, submissions=submissions, page=Page.requested(CARDS)
    )


@blueprint.get("/datum")
@allow.member
def new_datum(scenario_id: int) -> str:
    scenario = _joined(scenario_id)
    return render_template("casefile/submit.html", scenario=scenario, at_once=adds_without_review(scenario, actor))


@blueprint.post("/datum")
@allow.member
@uploads
def submit(scenario_id: int) -> ResponseReturnValue:
    try:
        form = SubmissionForm.read()
        wording, attached = (
            Wording(form.name, form.description, form.source, form.time),
            offered(form.links.splitlines()),
        )
        made = submitting.submit_datum(db, actor, scenario_id, wording, form.note, attached, Limits.of(settings))
    except Refusal as refusal:
        return show_again(refusal, new_datum, scenario_id)
    return _sent(scenario_id, made)


@blueprint.get("/hypothesis")
@allow.member
def new_hypothesis(scenario_id: int) -> str:
    return render_template("casefile/suggest.html", scenario=_joined(scenario_id))


@blueprint.post("/hypothesis")
@allow.member
def suggest(scenario_id: int) -> ResponseReturnValue:
    try:
        form = SuggestionForm.read()
        with db.write() as tx:
            made = submitting.suggest_hypothesis(tx, actor, scenario_id, form.name, form.description, form.note)
    except Refusal as refusal:
        return show_again(refusal, new_hypothesis, scenario_id)
    return _sent(scenario_id, made)


@blueprint.get("/<int:number>")
@allow.member
def show(scenario_id: int, number: int) -> str:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        submission = submitting.submission_for(conn, actor, scenario, number)
        attachments = submitting.sent_with(conn, scenario).get(number, [])
    return render_template(
        "casefile/submission.html",
        scenario=scenario,
        submission=submission,
        wording=as_typed(submission.submitted),
        attachments=attachments,
    )


@blueprint.post("/<int:number>/datum")
@allow.scenario_supervisor
def accept_datum(scenario_id: int, number: int) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            submitted = read_submission(tx, load_as_supervisor(tx, actor, scenario_id), number).submitted
            reason = ReasonForm.read().reason
            settled = submitting.accept_datum(tx, actor, scenario_id, number, typed_over(submitted), reason)
    except Refusal as refusal:
        return show_again(refusal, show, scenario_id, number)
    return _settled(scenario_id, settled)


@blueprint.post("/<int:number>/hypothesis")
@allow.scenario_supervisor
@heavy("Proposing the hypothesis")
def accept_hypothesis(scenario_id: int, number: int) -> ResponseReturnValue:
    try:
        form = ProposalForm.read()
        hypothesis = Hypothesis(
            form.name, weight_for(_joined(scenario_id).setup, form.prior, "prior"), form.description
        )
        settled = submitting.accept_hypothesis(db, actor, scenario_id, number, hypothesis, form.reason)
    except Refusal as refusal:
        return show_again(refusal, show, scenario_id, number)
    return _settled(scenario_id, settled)


@blueprint.post("/<int:number>/refusal")
@allow.scenario_supervisor
def decline(scenario_id: int, number: int) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            settled = submitting.decline(tx, actor, scenario_id, number, ReasonForm.read().reason)
    except Refusal as refusal:
        return show_again(refusal, show, scenario_id, number)
    return _settled(scenario_id, settled)


@blueprint.post("/<int:number>/taking-back")
@allow.member
def take_back(scenario_id: int, number: int) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            settled = submitting.take_back(tx, actor, scenario_id, number)
    except Refusal as refusal:
        return show_again(refusal, show, scenario_id, number)
    return _settled(scenario_id, settled)


@blueprint.post("/review")
@allow.scenario_supervisor
def set_review(scenario_id: int) -> ResponseReturnValue:
    at_once = ReviewForm.read().at_once
    try:
        with db.write() as tx:
            submitting.set_accepting_at_once(tx, actor, scenario_id, at_once)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    flash("From now on, data are accepted at once." if at_once else "From now on, data wait for a supervisor.")
    return redirect(url_for(".index", scenario_id=scenario_id))


def _joined(scenario_id: int) -> Scenario:
    with db.read() as conn:
        return load_as_member(conn, actor, scenario_id)


def _sent(scenario_id: int, submission: Submission) -> ResponseReturnValue:
    flash("It is added." if submission.settled else "It is submitted. Your inbox will tell you what becomes of it.")
    return redirect(url_for(".show", scenario_id=scenario_id, number=submission.number))


def _settled(scenario_id: int, submission: Submission) -> ResponseReturnValue:
    flash(f"“{submission.submitted.name}” is {submission.status}.")
    return redirect(url_for(".index", scenario_id=scenario_id))
