"""What the team says about a datum or the scenario. Each comment is an entry of the trail, and is plain text.

| Kind | From | Read by | Ends blindness |
|---|---|---|---|
| Question | an analyst | its asker and the supervisors | no |
| Answer | a supervisor | the same | no |
| Clarification | a supervisor | the whole team | no |
| Comment | anyone on the team | whoever accepts the warning | yes: it may hold a view |
"""

import re
from functools import partial
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.casefile.retractions import retract, retractions
from pipserver.db.stamps import now
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.estimates.sightings import Sight, agree_to_see, discussion_of, has_agreed_to_see, saw_own_answer
from pipserver.ledger.events import Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import read_events, read_numbered
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import Scenario, load_as_member, load_as_supervisor
from pipserver.ledger.supervising import supervisors
from pipserver.notation.names import clean_text, name_key
from pipserver.notifications.notices import Notice, Topic, notify

_VERBS = {
    Event.QUESTION: "asked a question about",
    Event.ANSWER: "answered a question about",
    Event.CLARIFICATION: "clarified",
    Event.COMMENT: "commented on",
}
KINDS = tuple(_VERBS)
_PRIVATE = (Event.QUESTION, Event.ANSWER)


class _Details(msgspec.Struct, omit_defaults=True):
    question: int | None = None
    mentioned: list[str] = []


class Comment(NamedTuple):
    entry: int
    kind: Event
    author: str
    time: str
    datum: int | None  # None if it is about the scenario
    text: str
    asker: str | None  # of this question, or of the one that it answers
    question: int | None  # the entry that it answers
    mentioned: list[str]


class Thread(NamedTuple):
    """What one person may read of what was said about a datum, or about the scenario."""

    comments: list[Comment]  # oldest first
    hidden: int  # comments that they are shown only after the warning


def ask(tx: Connection, actor: Actor, scenario_id: int, datum: int | None, text: str) -> Comment:
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    if scenario.is_supervised_by(actor):
        raise Conflict("Questions go to the supervisors, and you are one. Write a comment or a clarification.")
    if scenario.setup.archived:
        raise Conflict(f"“{scenario.name}” is in the archive, where nobody would see your question.")
    act = Act(actor, Event.QUESTION, "", text, datum, actor.name)
    return _say(tx, scenario, act, supervisors(tx, scenario.setup))


def answer(tx: Connection, actor: Actor, scenario_id: int, entry: int, text: str, *, to_all: bool = False) -> Comment:
    """With `to_all` the answer is a clarification. The question itself stays private, as it may hold a view."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    question = _find(tx, scenario, actor, entry)
    if question.kind is not Event.QUESTION:
        raise NotFound("There is no such question.")
    act = Act(actor, Event.CLARIFICATION if to_all else Event.ANSWER, "", text, question.datum, question.author)
    return _say(tx, scenario, act, scenario.team if to_all else [question.author], entry)


def clarify(tx: Connection, actor: Actor, scenario_id: int, datum: int | None, text: str) -> Comment:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    return _say(tx, scenario, Act(actor, Event.CLARIFICATION, "", text, datum), scenario.team)


def comment(tx: Connection, actor: Actor, scenario_id: int, datum: int | None, text: str) -> Comment:
    """The supervisors are told, and whoever has commented on the same thing. In a round, the whole team is."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    earlier = {one.author for one in said_on(tx, scenario, datum) if one.kind is Event.COMMENT}
    told = [name for name in scenario.team if scenario.setup.discussion or name in earlier]
    said = _say(tx, scenario, Act(actor, Event.COMMENT, "", text, datum), [*told, *supervisors(tx, scenario.setup)])
    if datum is not None:
        saw_own_answer(tx, actor.name, scenario, datum)  # putting a view into words keeps it in mind
    return said


# What can be written without answering anything, by the name of its kind.
WRITERS = {Event.COMMENT.value: comment, Event.QUESTION.value: ask, Event.CLARIFICATION.value: clarify}


def take_back(tx: Connection, actor: Actor, scenario_id: int, entry: int) -> Comment:
    """It leaves the discussion, and stays in the trail."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    said = _find(tx, scenario, actor, entry)
    if said.author != actor.name and not scenario.is_supervised_by(actor):
        raise Forbidden("Only its author or a supervisor can take this back.")
    retract(tx, actor, scenario, entry, f"{said.author}'s {said.kind}", said.datum)
    if said.author != actor.name and said.author in scenario.team:  # or an asker would go on waiting
        text = f"{actor.name} removed your {said.kind} from the discussion of “{scenario.name}”."
        notify(tx, Notice(Topic.COMMENT, scenario.id, text, _path(scenario, said.datum)), [said.author])
    return said


def agree_to_read(tx: Connection, actor: Actor, scenario_id: int, datum: int | None) -> None:
    """They accept the warning: the comments are shown for a day, and count as a sighting."""
    scenario = load_as_member(tx, actor, scenario_id)
    if datum is not None:
        read_datum(tx, scenario, datum)
    agree_to_see(tx, actor.name, scenario, discussion_of(datum))


def thread(conn: Connection, actor: Actor, scenario: Scenario, datum: int | None) -> Thread:
    meant = [_as_told(scenario, actor, one) for one in said_on(conn, scenario, datum) if _is_for(scenario, actor, one)]
    if _may_see_views(conn, actor, scenario, datum):
        return Thread(meant, 0)
    # One's own older comments are held back too, since they would bring an earlier answer to mind.
    lately = now(days=-1)
    shown = [one for one in meant if one.kind is not Event.COMMENT or (one.author == actor.name and one.time > lately)]
    return Thread(shown, len(meant) - len(shown))


def said_on(conn: Connection, scenario: Scenario, datum: int | None) -> list[Comment]:
    """All that stands on a datum, or on the scenario itself, whoever may read it."""
    if datum is None:
        return [one for one in all_said(conn, scenario) if one.datum is None]
    return _standing(conn, scenario, read_events(conn, scenario, *KINDS, datum=datum))


def clarifications(conn: Connection, scenario: Scenario, datum: int) -> list[Comment]:
    """What is shown beside a datum wherever it is judged."""
    return _standing(conn, scenario, read_events(conn, scenario, Event.CLARIFICATION, datum=datum))


def all_said(conn: Connection, scenario: Scenario) -> list[Comment]:
    return _standing(conn, scenario, read_events(conn, scenario, *KINDS))


def threads_on_data(conn: Connection, actor: Actor, scenario: Scenario) -> dict[int, list[Comment]]:
    """By datum, the latest first: all that is meant for this person, without its words."""
    found: dict[int, list[Comment]] = {}
    for one in reversed(all_said(conn, scenario)):
        if one.datum is not None and _is_for(scenario, actor, one):
            found.setdefault(one.datum, []).append(one._replace(text=""))
    return found


def unanswered(conn: Connection, scenario: Scenario, actor: Actor | None = None) -> list[Comment]:
    """The questions that someone on the team is waiting on, oldest first. With an actor, those that they may read."""
    if not (questions := read_events(conn, scenario, Event.QUESTION)):
        return []
    replies = _standing(conn, scenario, read_events(conn, scenario, Event.ANSWER, Event.CLARIFICATION))
    answered, team = {one.question for one in replies}, set(scenario.team)
    waiting = [one for one in _standing(conn, scenario, questions) if one.entry not in answered and one.author in team]
    return [one for one in waiting if actor is None or _is_for(scenario, actor, one)]


def mentioned_in(text: str, names: list[str]) -> list[str]:
    """Those named after an @, in any case. Names may hold spaces, so the longest one that fits is meant."""
    by_key = {name_key(name): name for name in names}
    longest_first = "|".join(map(re.escape, sorted(by_key, key=len, reverse=True)))
    found = re.findall(rf"(?<!\w)@({longest_first})(?![\w@]|[-.]\w)", name_key(text)) if names else []
    return [by_key[key] for key in dict.fromkeys(found)]


def _say(tx: Connection, scenario: Scenario, act: Act, told: list[str], question: int | None = None) -> Comment:
    """Stores the words in `act.reason`, and tells people. What is sent twice running is stored once."""
    author, kind = act.actor.name, act.event
    about = "the scenario" if act.datum is None else f"“{read_datum(tx, scenario, act.datum).name}”"
    if not (text := clean_text(act.reason, "text")):
        raise Invalid({"text": "Write something first."})
    for last in said_on(tx, scenario, act.datum)[-1:]:
        if (last.author, last.kind, last.text, last.question) == (author, kind, text, question):
            return last
    if kind is Event.QUESTION and not told:
        raise Conflict("This scenario has no supervisor, and the server no admin, so nobody could answer.")

    mentioned = mentioned_in(text, list(scenario.setup.members))
    audience = [*supervisors(tx, scenario.setup), act.analyst] if kind in _PRIVATE else scenario.team
    if left_out := [name for name in mentioned if name not in audience]:
        raise Invalid({"text": f"{left_out[0]} cannot read this {kind}. Leave out the @ before their name."})

    summary = f"{_VERBS[kind].capitalize()} {about}."
    after = record(tx, scenario, act._replace(summary=summary, reason=text, details=_Details(question, mentioned)))

    path = _path(scenario, act.datum)
    where = f"“{scenario.name}”" if act.datum is None else f"{about} in “{scenario.name}”"
    if mentioned:
        mention = Notice(Topic.MENTION, scenario.id, f"{author} mentioned you on {where}.", path)
        notify(tx, mention, mentioned, but=author)
    news = Notice(Topic.COMMENT, scenario.id, f"{author} {_VERBS[kind]} {where}.", path)
    notify(tx, news, set(told) - set(mentioned), but=author)
    return _comment(after, read_numbered(tx, after, [scenario.head + 1])[0])


def _path(scenario: Scenario, datum: int | None) -> str:
    return f"/scenarios/{scenario.id}/discussion" + ("" if datum is None else f"/{datum}")


def _find(conn: Connection, scenario: Scenario, actor: Actor, entry: int) -> Comment:
    found = [one for one in read_numbered(conn, scenario, [entry]) if one.event in KINDS]
    for said in _standing(conn, scenario, found):
        if _is_for(scenario, actor, said):
            return said
    raise NotFound("There is no such comment or question. It may have been taken back.")


def _standing(conn: Connection, scenario: Scenario, found: list[Entry]) -> list[Comment]:
    taken_back = retractions(conn, scenario) if found else {}
    return [_comment(scenario, entry) for entry in found if entry.seq not in taken_back]


def _comment(scenario: Scenario, entry: Entry) -> Comment:
    called = partial(scenario.setup.present_name, seq=entry.seq)
    details = msgspec.json.decode(entry.details or "{}", type=_Details)
    return Comment(
        entry=entry.seq,
        kind=Event(entry.event),
        author=called(entry.actor),
        time=entry.time,
        datum=entry.datum,
        text=entry.reason,
        asker=entry.analyst and called(entry.analyst),
        question=details.question,
        mentioned=list(map(called, details.mentioned)),
    )


def _is_for(scenario: Scenario, actor: Actor, said: Comment) -> bool:
    return said.kind not in _PRIVATE or said.asker == actor.name or scenario.is_supervised_by(actor)


def _as_told(scenario: Scenario, actor: Actor, said: Comment) -> Comment:
    """A clarification does not tell the other analysts who asked for it."""
    knows = said.asker == actor.name or scenario.is_supervised_by(actor)
    return said if knows else said._replace(asker=None, question=None)


def _may_see_views(conn: Connection, actor: Actor, scenario: Scenario, datum: int | None) -> bool:
    """Only those who have already given up their blindness on what the comments are about."""
    if scenario.setup.discussion:
        return True
    enough = {discussion_of(datum), discussion_of(None)}
    if scenario.is_supervised_by(actor):
        enough.add(Sight.SUPERVISING)
    return any(has_agreed_to_see(conn, actor.name, scenario, what) for what in enough)
