"""A dissent from a sign-off. It is a later entry of the trail, so the signed hash and figures stay as they were."""

from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.casefile.retractions import retract, retractions
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.estimates.sightings import Sight, agree_to_see, has_agreed_to_see
from pipserver.ledger.events import Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import read_entry, read_events
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load, load_as_member
from pipserver.ledger.supervising import supervisors
from pipserver.notation.names import clean_text
from pipserver.notifications.notices import Notice, Topic, notify
from pipserver.scenarios.closing import Sharing


class _Details(msgspec.Struct):
    signed: int


class Dissent(NamedTuple):
    entry: int
    signed: int  # the entry of the sign-off
    author: str
    time: str
    text: str  # empty once it is taken back
    taken_back: str | None  # when


class SignOff(NamedTuple):
    """What one member of the team may know of the sign-off in force."""

    signing: Entry
    is_shared: bool  # the analysts may look at its statement and figures
    is_shown: bool  # this person has chosen to
    dissents: list[Dissent]  # from this sign-off: everyone's if it is shown, or else their own


def dissent(tx: Connection, actor: Actor, scenario_id: int, text: str, signed: int | None = None) -> Dissent:
    """`signed` is the sign-off that they mean, so that their words are never attached to a later one."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    signing = _in_force(tx, scenario)
    if signed not in (None, signing.seq):
        raise Conflict("The scenario has been signed off again since you looked. Check it, then send this again.")
    if actor.name not in scenario.team:
        raise Forbidden("Only someone on this scenario's team can dissent.")
    if actor.name == scenario.setup.present_name(signing.actor, signing.seq):
        raise Conflict("You signed this yourself. To take that back, reopen the scenario.")
    if not (text := clean_text(text, "text")):
        raise Invalid({"text": "Say what you disagree with, and why."})
    for earlier in dissents_from(tx, scenario_id, signing.seq):
        if (earlier.author, earlier.text) == (actor.name, text):
            return earlier  # it was sent twice
    summary = f"Dissented from the sign-off in entry {signing.seq}."
    record(tx, scenario, Act(actor, Event.DISSENT, summary, text, analyst=actor.name, details=_Details(signing.seq)))
    _tell(tx, actor, scenario, "dissented from")
    return dissents_from(tx, scenario_id, signing.seq)[-1]


def take_back_dissent(tx: Connection, actor: Actor, scenario_id: int, entry: int) -> None:
    """Only its author can. The report then says that there was one, without its words."""
    scenario = load_as_member(tx, actor, scenario_id, lock=True)
    own = [one for one in all_dissents(tx, scenario) if (one.entry, one.author) == (entry, actor.name)]
    if not own:
        raise NotFound("You have made no such dissent. Only its author can take one back.")
    if not own[0].taken_back:
        retract(tx, actor, scenario, entry, "the dissent")
        _tell(tx, actor, scenario, "took back a dissent from")


def agree_to_see_result(tx: Connection, actor: Actor, scenario_id: int) -> None:
    """They accept the warning: the signed result is shown for a day, and counts as a sighting."""
    scenario = load_as_member(tx, actor, scenario_id)
    if not _is_shared(scenario, actor, _in_force(tx, scenario)):
        raise Conflict("This result was signed without being shared with the analysts.")
    agree_to_see(tx, actor.name, scenario, Sight.SUPERVISING.value)


def sign_off_for(conn: Connection, actor: Actor, scenario: Scenario) -> SignOff | None:
    if not scenario.setup.signed:
        return None
    signing = _in_force(conn, scenario)
    is_shared = _is_shared(scenario, actor, signing)
    is_shown = is_shared and has_agreed_to_see(conn, actor.name, scenario, Sight.SUPERVISING)
    every = dissents_from(conn, scenario.id, signing.seq)
    return SignOff(signing, is_shared, is_shown, [one for one in every if is_shown or one.author == actor.name])


def dissents_from(conn: Connection, scenario_id: int, signed: int | None) -> list[Dissent]:
    """All that have been made to this day, since a report stands at its sign-off and they came after it."""
    return [one for one in all_dissents(conn, load(conn, scenario_id)) if one.signed == signed] if signed else []


def all_dissents(conn: Connection, scenario: Scenario) -> list[Dissent]:
    """From any of its sign-offs, oldest first."""
    found, taken_back = [], retractions(conn, scenario)
    for entry in read_events(conn, scenario, Event.DISSENT):
        signed, when = msgspec.json.decode(entry.details or "", type=_Details).signed, taken_back.get(entry.seq)
        author = scenario.setup.present_name(entry.actor, entry.seq)
        found.append(Dissent(entry.seq, signed, author, entry.time, "" if when else entry.reason, when))
    return found


def _in_force(conn: Connection, scenario: Scenario) -> Entry:
    if not scenario.setup.signed:
        raise Conflict(f"“{scenario.name}” is not signed off, so there is nothing to dissent from.")
    return read_entry(conn, scenario, scenario.setup.signed)


def _is_shared(scenario: Scenario, actor: Actor, signing: Entry) -> bool:
    return scenario.is_supervised_by(actor) or msgspec.json.decode(signing.details or "{}", type=Sharing).shared


def _tell(tx: Connection, actor: Actor, scenario: Scenario, did: str) -> None:
    """Readers are told too: a copy of the report that they hold is now out of date."""
    readers = [name for name, role in scenario.setup.members.items() if role == "reader"]
    text = f"{actor.name} {did} the sign-off of “{scenario.name}”."
    notice = Notice(Topic.DISSENT, scenario.id, text, f"/scenarios/{scenario.id}/sign-off")
    notify(tx, notice, [*supervisors(tx, scenario.setup), *readers], but=actor.name)
