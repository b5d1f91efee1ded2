"""The refit that follows writes by itself. It reads a snapshot, and takes the write lock only to adopt."""

from collections.abc import Iterable
from contextlib import suppress
from threading import Event

from sqlalchemy import Connection

from pipserver.accounts.actors import SERVER
from pipserver.db.database import Database
from pipserver.db.recurring import repeat
from pipserver.db.tables import ledger as tables
from pipserver.fitting.adopting import adoption, why_adopt
from pipserver.fitting.latest import inputs, is_stale, last_fitted, latest, set_latest
from pipserver.fitting.proposals import Proposal, fit_all, fit_shared
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.model.parameters import Team
from pipserver.ledger.evidence import Part, gather_all
from pipserver.ledger.fits import Fit
from pipserver.ledger.preparing import prepare
from pipserver.ledger.recording import Overtaken, commit
from pipserver.ledger.renamings import taken_up
from pipserver.ledger.rows import read_all_numbers
from pipserver.ledger.scenario import Scenario, load_all
from pipserver.ledger.staging import discard_staged

REFITTING = "refitting"  # the lock for a whole refit
JOB = "fitting"  # the lock for storing a fit. An import holds it throughout, since an adoption would overtake it
SHARE = 0.2  # of one core, at most


def refit(db: Database, assumed: float | None = None, *, wait: bool = True) -> bool:
    """Fits, if anything has changed since the last fit, and says whether it did."""
    with db.exclusive(REFITTING, wait=wait):
        with db.exclusive(JOB, wait=wait):
            discard_staged(db)
        with db.read() as conn:
            if not is_stale(conn, assumed):
                return False
            scenarios, fitted, previous = load_all(conn), inputs(conn, assumed), last_fitted(conn)
            parts = _parts(conn, scenarios)
        fit, proposals = fit_all(parts, assumed)
        with db.exclusive(JOB):
            with db.read() as conn:
                is_newest = last_fitted(conn) == previous  # or else an import has ended with a fit meanwhile
            if is_newest:
                offer(db, fit, zip(scenarios, proposals, strict=True), fitted)
        return True


def take_up_method(db: Database, assumed: float | None) -> None:
    """Refits if an open scenario still has the figures of an earlier method. Each such scenario gets an entry."""
    with db.read() as conn:
        if not is_stale(conn, assumed):
            return
        still_open = load_all(conn, tables.scenarios.c.status == "open")
    if any(not scenario.setup.follows(METHOD) for scenario in still_open):
        refit(db, assumed)


def fresh_team(conn: Connection, assumed: float | None) -> Team:
    """Every analyst's figures, up to date even when no server is running to refit. It stores nothing."""
    if is_stale(conn, assumed):
        return fit_shared(gather_all(_parts(conn, load_all(conn))), assumed)
    return latest(conn).team


def _parts(conn: Connection, scenarios: list[Scenario]) -> list[Part]:
    """Each scenario with its estimates, under people's present names, though a closed one keeps their old ones."""
    rows = read_all_numbers(conn, scenarios)
    return [Part(*taken_up(s.setup, own)) for s, own in zip(scenarios, rows, strict=True)]


def offer(db: Database, fit: Fit, proposals: Iterable[tuple[Scenario, Proposal]], fitted_inputs: str) -> None:
    """Has each scenario that would move adopt the fit, which then stands as the latest."""
    waiting = False
    for seen, proposal in proposals:
        with db.read() as conn:
            decided = why_adopt(conn, seen, proposal)
            prepared = decided.reason and prepare(conn, seen, adoption(SERVER, proposal, decided.reason))
        waiting |= decided.soon
        if prepared:
            with suppress(Overtaken), db.write() as tx:  # if it has changed meanwhile, that calls for another fit
                commit(tx, prepared)
    with db.write() as tx:
        set_latest(tx, fit, fitted_inputs + ", not yet adopted" * waiting)


def keep_fitted(db: Database, assumed: float | None, stop: Event) -> None:
    """The background job: refits after every change until `stop` is set."""
    repeat("refit", lambda: refit(db, assumed, wait=False), stop, share=SHARE)
