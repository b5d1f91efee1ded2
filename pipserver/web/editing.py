"""What the forms that change a scenario share. Above all, one that was left open never undoes a colleague's change.

Each form carries `_seen`, the last trail entry when it was drawn. When it comes back, the trail tells what it showed.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flask import flash, redirect, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection
from werkzeug.datastructures import CombinedMultiDict, ImmutableMultiDict

from pipserver.challenge.previews import after_its_refit
from pipserver.errors import Conflict, Invalid
from pipserver.http.heavy_views import heavy, large_installation
from pipserver.ledger.history import outline_at
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.recording import record_aside
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.web import actor, db, whole_number
from pipserver.web.forms import ReasonForm
from pipserver.web.viewing import link

LONGEST_QUOTED = 300  # characters of a colleague's text


Plan = Callable[[Connection, str], Prepared]  # prepares a change, given its reason

# Marks a view that may fit the related scenarios again, as every preview does.
may_refit = heavy("Working out the figures", when=large_installation)


class Clash(Invalid):
    """Somebody else changed these fields while the form was open."""

    status = 409


def supervised(scenario_id: int) -> Scenario:
    """The scenario as it stands, if the visitor supervises it."""
    with db.read() as conn:
        return load_as_supervisor(conn, actor, scenario_id)


@contextmanager
def locked(scenario_id: int) -> Iterator[Connection]:
    """A write transaction in which nobody else can change the scenario."""
    with db.write() as tx:
        load_as_supervisor(tx, actor, scenario_id, lock=True)
        yield tx


def effect_of(plan: Plan) -> Scenario:
    """The scenario as a change would leave it, once refitted. Nothing is stored."""
    with db.read() as conn:
        return after_its_refit(conn, plan(conn, "What if?"))


def store(plan: Plan, endpoint: str, **values: object) -> ResponseReturnValue:
    """Makes a change, with the form's reason, and leads on to a page that says what the trail says of it."""
    stored = record_aside(db, lambda conn: plan(conn, ReasonForm.read().reason))
    summary = " ".join(posting.entry.summary for posting in stored.postings)
    return done(stored.before, stored.after, _shortened(summary), endpoint, **values)


def catch_up(conn: Connection, scenario_id: int, filled_in: Callable[[Scenario], dict[str, str]]) -> Scenario:
    """Loads the scenario, and brings the form that was sent up to date with it. Call it before reading the form.

    `filled_in` gives the text that each field starts with. A field that the sender left alone takes its present
    text. If they and a colleague both changed one, the form is refused, and can then be sent again knowingly.
    """
    seen, scenario = _then_and_now(conn, scenario_id)
    then, now = filled_in(seen), filled_in(scenario)
    clashes = {}
    for field, text in now.items():
        shown, typed = _plain(then.get(field, "")), _plain(request.form.get(field, ""))
        if _plain(text) in (shown, typed):
            continue
        if typed == shown:
            _overwrite(field, text)
        else:
            change = f"changed this to “{_shortened(text)}”" if text else "cleared this"
            clashes[field] = f"Someone {change} while the page was open. To replace that, send the form again."
    if clashes:
        raise Clash(clashes)
    return scenario


def must_be_as_seen(conn: Connection, scenario_id: int, describe: Callable[[Scenario], str]) -> Scenario:
    """Like `catch_up`, for a change that is one whole and cannot be merged.

    `describe` says in a sentence how the thing to be changed stands. If that is no longer what the sender saw, the
    form is refused.
    """
    seen, scenario = _then_and_now(conn, scenario_id)
    if (now := describe(scenario)) != describe(seen):
        raise Conflict(
            f"Someone changed this while the page was open, so nothing was saved. {_shortened(now)} "
            "If you still mean it, send the form again."
        )
    return scenario


def done(before: Scenario, after: Scenario, message: str, endpoint: str, **values: object) -> ResponseReturnValue:
    """Says what was done, if anything was, and leads on to another page of the scenario."""
    if after.head == before.head:
        flash("Nothing has changed.", "info")
    else:
        flash(message)
    return redirect(link(endpoint, at=None, **values))


def _then_and_now(conn: Connection, scenario_id: int) -> tuple[Scenario, Scenario]:
    scenario = load_as_supervisor(conn, actor, scenario_id)
    seen = min(whole_number("_seen", scenario.head), scenario.head)
    _overwrite("_seen", str(scenario.head))  # if the form is shown again, the sender is told of all up to here
    return outline_at(conn, scenario, seen), scenario


def _overwrite(field: str, text: str) -> None:
    form = request.form.copy()
    form[field] = text
    request.form = ImmutableMultiDict(form)
    request.values = CombinedMultiDict([request.args, request.form])


def _plain(text: str) -> str:
    """Browsers send their own line breaks, whichever were stored."""
    return "\n".join(text.strip().splitlines())


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_QUOTED else f"{text[:LONGEST_QUOTED]}…"
