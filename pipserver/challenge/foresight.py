"""What a change would give once the refit that follows it has run.

Leaving out an estimate also changes what is known of the analysts' error, and so every other datum. Only a refit shows
that. Where the refits would take too long, or can no longer happen, the fit is held and the figure is approximate.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from pipserver.accounts.actors import SERVER
from pipserver.fitting.proposals import Relatives, read_relatives
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.panel import Pins
from pipserver.ledger.events import Event
from pipserver.ledger.fits import team_of
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Touches, prepare
from pipserver.ledger.rows import NUMBERS, EstimateRow
from pipserver.ledger.scenario import Scenario, load
from pipserver.ledger.setup import Setup
from pipserver.ledger.totals import Totals
from pipserver.results.result import basis

# Work is counted in estimates fitted, and not in seconds, so that the same question always gets the same answer.
ORDINARY_WORK = 60_000
REQUESTED_WORK = 1_500_000
OVERHEAD = 1_000  # of each fit, however small
FEWEST_ON_REQUEST = 20  # trials

Progress = Callable[[str], None]


class Foresight:
    """Tries changes on one scenario.

    `on_request` allows far more work. `held` never refits, as for a report, which must read the same for good.
    """

    def __init__(
        self,
        conn: Connection,
        scenario: Scenario,
        *,
        on_request: bool = False,
        held: bool = False,
        progress: Progress = lambda stage: None,
    ) -> None:
        self.conn, self.scenario, self._progress, self._made = conn, scenario, progress, 0
        self._tried: dict[frozenset[int], Scenario] = {}
        # A closed scenario is never refitted, and today's fit knows things that the past did not.
        self.frozen = held or scenario.setup.status != "open" or scenario.head != load(conn, scenario.id).head
        self._on_request = on_request

    @cached_property
    def trials(self) -> int:
        """How many changes may be tried for one question."""
        scenario, work = self.scenario, REQUESTED_WORK if self._on_request else ORDINARY_WORK
        if self.frozen and not scenario.setup.follows(METHOD):
            return 0  # today's method cannot work from an earlier one's fit
        estimates = scenario.totals.ratings
        if not self.frozen:
            # Its own analysts' work is a lower bound, which may spare reading the related scenarios at all.
            theirs = sum(analyst.estimates for analyst in team_of(self.conn, scenario.setup).analysts.values())
            if (estimates := max(estimates, theirs)) < work:
                estimates = sum(len(part.rows) for part in (self._relatives.own, *self._relatives.others))
        return max(work // (OVERHEAD + estimates), FEWEST_ON_REQUEST if self._on_request else 0)

    @property
    def refits(self) -> bool:
        return not self.frozen and self.trials > 0

    @cached_property
    def leaving_out_changes_no_fit(self) -> bool:
        """So it is where everything is pinned, and where no error has been measured: less data measure none either."""
        setup = self.scenario.setup
        fitted_freely = setup.fit is not None and replace(setup.pins, overlap=None) == Pins()
        if learns_overlap(setup):
            return False
        return fit_is_idle(setup) or (fitted_freely and basis(self.conn, self.scenario) == "none")

    @property
    def exact(self) -> bool:
        """Whether a trial of leaving something out gives what the real change would."""
        return self.refits or self.leaving_out_changes_no_fit

    def after(self, setup: Setup, touches: Touches = (), rows: Sequence[EstimateRow] = ()) -> Scenario:
        """The scenario with this setup and these further estimates. `touches` are the data that they bear on."""
        self._made += 1
        self._progress(f"Trial {self._made:,}")
        if self.refits:
            return refitted(self.scenario._replace(setup=setup), self._relatives, rows)
        change = Change(Act(SERVER, Event.DESCRIBED, "What if?"), setup, estimates=rows, touches=touches)
        return prepare(self.conn, self.scenario, change, supposing=True).after

    def without_data(self, numbers: Collection[int]) -> Scenario:
        if (key := frozenset(numbers)) not in self._tried:
            setup = self.scenario.setup
            self._tried[key] = self.after(setup.but(excluded_data=dict.fromkeys(key, "") | setup.excluded_data), key)
        return self._tried[key]

    def without_analyst(self, name: str) -> Scenario:
        setup = self.scenario.setup
        return self.after(setup.but(excluded_analysts=setup.excluded_analysts | {name: ""}), "all")

    @cached_property
    def _relatives(self) -> Relatives:
        return read_relatives(self.conn, self.scenario)


def fit_is_idle(setup: Setup) -> bool:
    """Whether the pins leave a refit nothing to change."""
    return setup.pins.sigma_l2 is not None and setup.pins.sigma_h2 is not None and not learns_overlap(setup)


def learns_overlap(setup: Setup) -> bool:
    """Learned overlap depends on how many data there are, so leaving some out changes it."""
    return setup.pins.overlap is None and setup.overlap.cases > 0


def refitted(supposed: Scenario, relatives: Relatives, rows: Sequence[Sequence[Any]] = ()) -> Scenario:
    """A scenario that exists only in memory, under the fit that it would then get."""
    proposal = relatives.refit(supposed.setup, [*relatives.own.rows, *(row[: len(NUMBERS)] for row in rows)])
    return supposed._replace(setup=proposal.setup, totals=Totals.of(proposal.terms, proposal.setup))
