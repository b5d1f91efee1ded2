"""A scenario as it would read after changes that are not stored yet: the database, with those laid over it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection

from pipserver.ledger.evidence import Part, gather
from pipserver.ledger.fits import Fit, team_of
from pipserver.ledger.format import term_type
from pipserver.ledger.renamings import renamed
from pipserver.ledger.rows import DatumRow, read_numbers, read_wordings
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import read_some_terms, read_terms, work_out
from pipserver.ledger.totals import Numbers, TermArray


class Draft:
    def __init__(self, conn: Connection, stored: Scenario) -> None:
        self.conn, self.stored = conn, stored
        self.scenario = stored  # with the changes so far
        self._data: list[Any] = []
        self._estimates: list[Any] = []
        self._fits: dict[str, Fit] = {}
        self._all_terms: TermArray | None = None  # once a change has given every datum's
        self._some_terms: list[tuple[Sequence[int], TermArray]] = []  # given since

    def add(self, data: Sequence[Any], estimates: Sequence[Any] = (), fit: Fit | None = None) -> None:
        self._data += data
        self._estimates += estimates
        if fit:
            self._fits[fit.digest] = fit

    def set_terms(self, numbers: Numbers, terms: TermArray) -> None:
        if numbers is None:
            self._all_terms, self._some_terms = terms, []
        else:
            self._some_terms.append((numbers, terms))

    def wordings(self) -> list[DatumRow]:
        stored = read_wordings(self.conn, self.stored) if self.stored.setup.size else []
        return [*stored, *map(DatumRow._make, self._data)]

    def estimates(self, setup: Setup, numbers: Numbers = None) -> list[Any]:
        """Rows that begin with the fields in NUMBERS, each datum's in order of entry."""
        new = self._estimates
        if numbers is not None:
            wanted = set(numbers)
            new = [row for row in new if row[0] in wanted]
        not_stored = setup.renamings[len(self.stored.setup.renamings) :]
        return renamed(setup, [*read_numbers(self.conn, self.stored, numbers), *new], not_stored)

    def work_out(self, setup: Setup, numbers: Numbers) -> TermArray:
        """These data's terms from their estimates, under this setup and its fit."""
        new_fit = self._fits.get(setup.fit.team) if setup.fit else None
        team = new_fit.team if new_fit else team_of(self.conn, setup)
        return work_out(gather([Part(setup, self.estimates(setup, numbers), numbers)]), team)[0]

    def terms(self, numbers: Numbers, size: int) -> TermArray:
        """The terms in force, when the scenario has grown to `size` data."""
        if self._all_terms is not None:
            found = np.zeros(size, term_type(len(self.scenario.setup.active)))
            found[: len(self._all_terms)] = self._all_terms
            found = found if numbers is None else found[list(numbers)]
        elif numbers is None:
            found = read_terms(self.conn, self.stored, 0, size)
        else:
            found = read_some_terms(self.conn, self.stored, numbers)
        for changed, terms in self._some_terms:
            wanted = np.arange(size) if numbers is None else numbers
            _, here, there = np.intersect1d(wanted, changed, assume_unique=True, return_indices=True)
            found[here] = terms[there]
        return found
