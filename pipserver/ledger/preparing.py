"""Works out all that a change would do to a scenario, and writes nothing. A preview is this step alone."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.fit.fitting import METHOD
from pipserver.ledger.consequences import (
    NEW_METHOD,
    consequence_of,
    goes_beyond_findings,
    renaming_due,
    with_overlap_resized,
    with_reports,
)
from pipserver.ledger.draft import Draft
from pipserver.ledger.events import AFTER_CLOSING, Event
from pipserver.ledger.fits import Fit
from pipserver.ledger.format import Run, Seal, seal_rows
from pipserver.ledger.indicators import Catalogue
from pipserver.ledger.posting import Act, Posting, post
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import as_runs, differing
from pipserver.ledger.totals import TermArray, Totals, affected_data

Touches = Collection[int] | Literal["all"]

# Whoever records findings acts on the posterior at once, so the allowance for overlap cannot wait for a refit.
_OF_FINDINGS = (Event.FINDING, Event.INDICATORS, Event.PLAYBOOK)


class Change(NamedTuple):
    """What one trail entry does."""

    act: Act
    setup: Setup | None = None  # None leaves it as it is
    # New rows, in order of datum. Their `entry` is the scenario's head plus one, or 0 if an import brings them.
    data: Sequence[tuple[Any, ...]] = ()
    estimates: Sequence[tuple[Any, ...]] = ()
    touches: Touches = ()  # the data whose own terms change. Groups and sources are looked after
    terms: TermArray | None = None  # those terms, in order of datum, if they have been worked out already
    fit: Fit | None = None  # the one that the new setup cites
    seal: Seal | None = None  # of the rows, likewise
    catalogue: Catalogue | None = None  # the one that the new setup cites, unless it is stored already


class Prepared(NamedTuple):
    before: Scenario
    after: Scenario
    changes: list[Change]  # those asked for, with their terms and seals filled in
    postings: list[Posting]  # one for each, and one for each consequence
    staged: bool = False  # its data and estimates have been written ahead, unseen

    @classmethod
    def nothing(cls, scenario: Scenario) -> "Prepared":
        """For a request that changes nothing."""
        return cls(scenario, scenario, [], [])

    @property
    def preview(self) -> Scenario:
        """The figures as they would be, at a point in the trail that can still be read."""
        return self.before._replace(setup=self.after.setup, totals=self.after.totals)


def prepare(conn: Connection, scenario: Scenario, *changes: Change, supposing: bool = False) -> Prepared:
    """One entry for each change, then for whatever follows from them, such as admitting a proposed hypothesis.

    `supposing` asks "what if?": the scenario may be closed, and nothing follows.
    """
    draft, done, postings = Draft(conn, scenario), [], []
    for change in changes:
        if not supposing and change.act.event not in AFTER_CLOSING:
            draft.scenario.must_be_open()
        change, posting = _apply(draft, change)
        done.append(change)
        postings.append(posting)
    while not supposing and (due := renaming_due(draft) or consequence_of(draft.scenario)):
        postings.append(_apply(draft, Change(due.act, due.setup, touches="all"))[1])
    return Prepared(scenario, draft.scenario, done, postings)


def _apply(draft: Draft, change: Change) -> tuple[Change, Posting]:
    before = draft.scenario
    draft.add(change.data, change.estimates, change.fit)
    setup = with_reports(draft, change.setup or before.setup, change.data)
    if setup.method != before.setup.method:  # the change was planned before an earlier one redid all the terms
        setup = setup.but(method=before.setup.method)
    if before.setup.beyond_findings and not setup.beyond_findings:  # likewise
        setup = setup.but(beyond_findings=True)
    touched = None if change.touches == "all" else sorted(set(change.touches))
    terms = change.terms
    if terms is None and touched != []:
        terms = draft.work_out(setup, touched)
    if touched is None:
        after, runs = _with_all_terms(draft, setup.but(method=METHOD), terms)
    else:
        after, runs = _with_some_terms(draft, setup, touched, terms)
    if change.act.event in _OF_FINDINGS:
        draft.scenario = after
        after = after._replace(setup=with_overlap_resized(draft, after.setup))
    if goes_beyond_findings(change.act.event, after):
        after = after._replace(setup=after.setup.but(beyond_findings=True))
    if change.act.event is Event.ADOPTED and not before.setup.follows(METHOD):
        change = change._replace(act=change.act._replace(summary=NEW_METHOD.summary))
    seal = change.seal or seal_rows([*change.data, *change.estimates])
    draft.scenario, posting = post(before, after, change.act, seal, runs)
    return change._replace(terms=terms, seal=seal), posting


def _with_all_terms(draft: Draft, setup: Setup, terms: Any) -> tuple[Scenario, list[Run]]:
    """Stores the terms that differ. If those are most of them, it starts a new base, which leaves out only blanks."""
    before = draft.scenario
    base, written = before.head + 1, differing(terms, np.zeros(len(terms), terms.dtype))
    if before.id and before.head and setup.active == before.setup.active:
        changed = differing(terms, draft.terms(None, setup.size))
        if 2 * len(changed) < len(written):
            base, written = before.base, changed
    draft.set_terms(None, terms)
    after = before._replace(setup=setup, totals=Totals.of(terms, setup), base=base)
    return after, as_runs(terms if len(written) == len(terms) else terms[written], written)


def _with_some_terms(draft: Draft, setup: Setup, touched: list[int], terms: Any) -> tuple[Scenario, list[Run]]:
    """Reads only those data and their groups, so it costs the same in a scenario of any size."""
    before = draft.scenario
    numbers = affected_data(before.setup, setup, touched)
    if not numbers and setup.sources is before.setup.sources:
        return before._replace(setup=setup), []
    old = draft.terms(numbers, setup.size)
    new = old.copy()
    if touched:
        new[np.searchsorted(numbers, touched)] = terms
        draft.set_terms(touched, terms)
    totals = before.totals.changed(numbers, (before.setup, old), (setup, new))
    return before._replace(setup=setup, totals=totals), as_runs(terms, touched) if touched else []
