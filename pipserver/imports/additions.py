"""What an import brings to one scenario, and the entries that tell of it."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from pipserver.accounts.actors import SERVER, Actor
from pipserver.fitting.adopting import adoption, under
from pipserver.fitting.pins import describe_pins
from pipserver.fitting.proposals import Proposal
from pipserver.inference.fit.fitting import METHOD
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, gather
from pipserver.ledger.fits import team_of
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change
from pipserver.ledger.rows import EstimateRow
from pipserver.ledger.scenario import BLANK, Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import work_out
from pipserver.notation.display import count
from pipserver.scenarios.hypotheses import describe_priors

_ANALYST = itemgetter(EstimateRow._fields.index("analyst"))


class Addition(NamedTuple):
    """What an import brings to one scenario.

    Rows are tuples of every field of DatumRow or EstimateRow, in order of datum and then of entry. Their `entry` is 0
    and their `batch` is `setup.imports`.
    """

    before: Scenario  # BLANK for a new one
    setup: Setup  # as the import leaves it: with its members and size, and `imports` one higher
    data: Sequence[tuple[Any, ...]]
    estimates: Sequence[tuple[Any, ...]]
    summary: str
    details: Mapping[str, Any] = MappingProxyType({})  # more for its entry to keep

    @property
    def touched(self) -> list[int]:
        return sorted({row[0] for row in (*self.data, *self.estimates)})

    @property
    def is_slight(self) -> bool:
        """Whether it only adds evidence to a fitted scenario, on a tenth as many data as count there or fewer."""
        old, new = self.before.setup, self.setup
        only_evidence = new == old.but(size=new.size, imports=new.imports, members=new.members)
        is_fitted = old.fit is not None and old.follows(METHOD)
        return is_fitted and only_evidence and 10 * len(self.touched) <= self.before.totals.counted


def as_if_saved(actor: Actor, source: str, addition: Addition) -> Change:
    """The one entry of a slight addition that is left under the fit in force."""
    return Change(_act(actor, source, addition), addition.setup, addition.data, addition.estimates, addition.touched)


def changes_of(
    conn: Connection, actor: Actor, source: str, addition: Addition, part: Part, proposal: Proposal
) -> Iterator[Change]:
    """Evidence, each judgment and the fit get entries of their own, so that the trail can tell their effects apart.

    `part` is the scenario with all its estimates, old and new, and `proposal` is its fit.
    """
    before, setup = addition.before.setup, addition.setup
    act = _act(actor, source, addition)
    # An outcome comes last, since nothing can change after it.
    unresolved = proposal._replace(setup=proposal.setup.but(truth=before.truth, unscored=before.unscored))
    if addition.before is BLANK:  # a new scenario has nothing that a refit could move
        yield under(unresolved, act)._replace(data=addition.data, estimates=addition.estimates)
    else:
        evidence = _evidence_alone(conn, act, addition, part)
        yield evidence
        yield from _judgments(Act(actor, act.event, "", f"Amended by importing {source}."), evidence.setup, setup)
        yield adoption(SERVER, unresolved, "An import ends with a fit.")
    if unresolved.setup != proposal.setup:
        outcome = f"“{setup.hypotheses[setup.truth].name}”" if setup.truth is not None else setup.unscored
        yield Change(Act(actor, Event.RESOLVED, f"Recorded the outcome: {outcome}.", f"From {source}."), proposal.setup)


def _act(actor: Actor, source: str, addition: Addition) -> Act:
    analysts = sorted(set(map(_ANALYST, addition.estimates)) - {None})
    details = {"source": source, "batch": addition.setup.imports, "analysts": analysts, **addition.details}
    return Act(actor, Event.IMPORTED, addition.summary, details=details)


def _evidence_alone(conn: Connection, act: Act, addition: Addition, part: Part) -> Change:
    """The rows, under the old fit and the old judgments."""
    old, new = addition.before.setup, addition.setup
    kept = ("pins", "groups", "sources", "stands_alone", "truth", "unscored")
    setup = new.but(**{field: getattr(old, field) for field in kept})
    change = Change(act, setup, addition.data, addition.estimates, touches="all")
    if [h.status for h in old.hypotheses] != [h.status for h in new.hypotheses]:
        return change._replace(setup=setup.but(pins=new.pins))
    priors = zip(new.hypotheses, old.hypotheses, strict=True)
    setup = setup.but(hypotheses=[replace(hypothesis, prior=was.prior) for hypothesis, was in priors])
    touched = addition.touched
    wanted = set(touched)
    rows = [row for row in part.rows if row[0] in wanted]
    terms = work_out(gather([Part(setup, rows, touched)]), team_of(conn, setup))[0] if touched else None
    return change._replace(setup=setup, touches=touched, terms=terms)


def _judgments(act: Act, setup: Any, wanted: Setup) -> Iterator[Change]:
    """One change for each kind of setting in which the import amends the scenario."""
    steps = (
        ("hypotheses", Event.PRIORS, f"Set the priors to {describe_priors(wanted)}."),
        ("pins", Event.PINNED, f"Pinned {describe_pins(wanted.pins)}."),
        ("groups", Event.GROUPED, f"Grouped data to count once, in {count(len(wanted.members_of), 'group')} in all."),
        ("sources", Event.SOURCE, f"Set the sources' reliability, for {count(len(wanted.sources), 'source')} in all."),
        ("stands_alone", Event.STANDS_ALONE, f"It {'now' if wanted.stands_alone else 'no longer'} stands alone."),
    )
    for field, event, summary in steps:
        if getattr(setup, field) != getattr(wanted, field):
            setup = setup.but(**{field: getattr(wanted, field)})
            yield Change(act._replace(event=event, summary=summary), setup, touches="all" if field == "pins" else ())
