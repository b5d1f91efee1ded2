"""Everything that can happen to a scenario. The values are stored, so they never change."""

from enum import StrEnum


class Cause(StrEnum):
    """Why an event can move a posterior."""

    EVIDENCE = "evidence"
    REFITTING = "refitting"
    REVIEW = "review"  # a supervisor's judgment: priors, pins, exclusions, groups, hypotheses
    NONE = "none"


class Event(StrEnum):
    label: str
    cause: Cause

    def __new__(cls, value: str, label: str = "", cause: Cause = Cause.NONE) -> "Event":
        event = str.__new__(cls, value)
        event._value_, event.label, event.cause = value, label, cause
        return event

    CREATED = "created", "Scenario created"
    DESCRIBED = "described", "Scenario reworded"
    MEMBERS = "members", "Members changed"
    MOVED = "moved", "Moved here"
    DATA_ADDED = "data_added", "Data added"
    DATUM_REWORDED = "datum_reworded", "Datum reworded"

    ESTIMATE = "estimate", "Estimate", Cause.EVIDENCE
    REPEAT = "repeat", "Repeat", Cause.EVIDENCE
    CORRECTION = "correction", "Correction", Cause.EVIDENCE
    REVISION = "revision", "Revision", Cause.EVIDENCE
    COMPLETION = "completion", "Missing ratios added", Cause.EVIDENCE
    KNOWN = "known", "Known ratio", Cause.EVIDENCE
    FINDING = "finding", "Finding", Cause.EVIDENCE
    IMPORTED = "imported", "Import", Cause.EVIDENCE

    ADOPTED = "adopted", "Refit", Cause.REFITTING

    PINNED = "pinned", "Parameters pinned", Cause.REVIEW
    PRIORS = "priors", "Priors changed", Cause.REVIEW
    HYPOTHESIS_REWORDED = "hypothesis_reworded", "Hypothesis reworded"
    HYPOTHESIS_PROPOSED = "hypothesis_proposed", "Hypothesis proposed"
    HYPOTHESIS_ADMITTED = "hypothesis_admitted", "Hypothesis admitted", Cause.REVIEW
    HYPOTHESIS_RETIRED = "hypothesis_retired", "Hypothesis retired", Cause.REVIEW
    EXCLUDED = "excluded", "Exclusion", Cause.REVIEW
    RESTORED = "restored", "Exclusion lifted", Cause.REVIEW
    GROUPED = "grouped", "Grouping changed", Cause.REVIEW
    SOURCE = "source", "Source changed", Cause.REVIEW
    INDICATORS = "indicators", "Indicators changed", Cause.REVIEW
    PLAYBOOK = "playbook", "Playbook version changed", Cause.REVIEW
    GIVEN = "given", "Judged given other data"
    STANDS_ALONE = "stands_alone", "Learning from other scenarios"
    RENAMED = "renamed", "Person renamed or merged", Cause.REVIEW
    WITHDRAWN = "withdrawn", "Import withdrawn", Cause.REVIEW

    CONFIRMED = "confirmed", "Odd estimate confirmed"
    DECISIONS = "decisions", "Decisions changed"
    WORK_PLANNED = "work_planned", "Work planned"
    DECLINED = "declined", "Could not judge"
    DISCUSSION = "discussion", "Discussion round"
    READER = "reader", "Reader's profile"
    BRIEFED = "briefed", "Briefing issued"

    SUBMITTED = "submitted", "Submitted for review"
    SUBMISSION_ACCEPTED = "submission_accepted", "Submission accepted"
    SUBMISSION_DECLINED = "submission_declined", "Submission declined"
    SUBMISSION_TAKEN_BACK = "submission_taken_back", "Submission taken back"
    SUBMITTING = "submitting", "Review of submissions"
    ATTACHED = "attached", "Link or file attached"
    DETACHED = "detached", "Link or file removed"
    DESTROYED = "destroyed", "File destroyed"
    DUE = "due", "Due date"
    QUESTION = "question", "Question to the supervisors"
    ANSWER = "answer", "Answer to a question"
    CLARIFICATION = "clarification", "Clarification"
    COMMENT = "comment", "Comment"
    RETRACTED = "retracted", "Words taken back"
    STOOD_BY = "stood_by", "Estimate confirmed in a round"
    DISSENT = "dissent", "Dissent"

    SIGNED = "signed", "Signed off"
    RESOLVED = "resolved", "Resolved"
    REOPENED = "reopened", "Reopened"
    ARCHIVED = "archived", "Archive"


# None of these can move a posterior, so they may follow sign-off.
AFTER_CLOSING = frozenset(
    {
        Event.MEMBERS,
        Event.MOVED,
        Event.DISCUSSION,
        Event.SUBMISSION_DECLINED,
        Event.SUBMISSION_TAKEN_BACK,
        Event.DESTROYED,
        Event.ANSWER,
        Event.CLARIFICATION,
        Event.COMMENT,
        Event.RETRACTED,
        Event.DISSENT,
        Event.RENAMED,
        Event.READER,
        Event.BRIEFED,
        Event.SIGNED,
        Event.RESOLVED,
        Event.REOPENED,
        Event.ARCHIVED,
    }
)
