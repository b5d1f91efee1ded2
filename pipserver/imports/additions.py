"""What an import brings to one scenario, and the entries that tell of it."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from pipserver.accounts.actors import SERVER
from pipserver.fitting.adopting import adoption
from pipserver.fitting.pins import describe_pins
from pipserver.fitting.proposals import Proposal
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act, NewTerms, Posting, post
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import with_their_groups
from pipserver.ledger.totals import TermArray
from pipserver.scenarios.hypotheses import describe_priors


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

    @property
    def evidence_setup(self) -> Setup:
        """Still with the old priors and pins, so that the import's entry shows the effect of its evidence alone."""
        old, new = self.before.setup, self.setup
        hypotheses = [replace(h, prior=was.prior) for h, was in zip(new.hypotheses, old.hypotheses, strict=True)]
        return new.but(hypotheses=hypotheses, pins=old.pins)


class Ready(NamedTuple):
    """An addition with all that its entries need."""

    addition: Addition
    act: Act
    seal: tuple[str | None, bytes | None]
    proposal: Proposal
    # For an existing scenario, every datum's terms under its old fit: before the import, after, and under new pins.
    old: TermArray | None = None
    new: TermArray | None = None
    pinned: TermArray | None = None

    def postings(self) -> list[Posting]:
        before, setup = self.addition.before, self.addition.setup
        if self.old is None or self.new is None:  # a new scenario has nothing that a refit could move
            return [post(before, self.act, self.proposal.setup, NewTerms(self.proposal.terms), self.seal)]
        rows = (*self.addition.data, *self.addition.estimates)
        touched = with_their_groups(setup, map(itemgetter(0), rows))
        terms = NewTerms(self.new[touched], touched, self.old[touched])
        postings = [post(before, self.act, self.addition.evidence_setup, terms, self.seal)]
        reason = f"Amended by importing {self.act.details['source']}."
        if setup.hypotheses != postings[-1].after.setup.hypotheses:
            act = Act(self.act.actor, Event.PRIORS, f"Set the priors to {describe_priors(setup)}.", reason)
            postings.append(post(postings[-1].after, act, setup.but(pins=before.setup.pins)))
        if self.pinned is not None:
            act = Act(self.act.actor, Event.PINNED, f"Pinned {describe_pins(setup.pins)}.", reason)
            postings.append(post(postings[-1].after, act, setup, NewTerms(self.pinned)))
        return [*postings, adoption(postings[-1].after, SERVER, self.proposal, "An import ends with a fit.")]
