"""Random sequences of everything that can be done to a scenario."""

from contextlib import contextmanager, nullcontext, suppress
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from pytest import approx

from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.accounts.users import set_active
from pipserver.db.migrating import open_database
from pipserver.errors import Conflict, Invalid
from pipserver.estimates.known import known_row, set_known
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.fitting.adopting import prepare_refit
from pipserver.fitting.pins import pin
from pipserver.imports.past_imports import withdraw_import
from pipserver.inference.panel import Pins
from pipserver.ledger.fits import team_of
from pipserver.ledger.history import as_of, posterior_after, read_entries
from pipserver.ledger.recording import record_aside
from pipserver.ledger.rows import Kind, read_data
from pipserver.ledger.setup import Decision, Hypothesis
from pipserver.ledger.terms import read_evidence, work_out
from pipserver.ledger.totals import Totals
from pipserver.queue.discussion import set_discussion
from pipserver.queue.outstanding import outstanding
from pipserver.queue.planning import ask_for_repeats
from pipserver.results.suspects import confirm_estimate, suspect_data, suspicions
from pipserver.scenarios import closing, exclusions, groups, hypotheses
from pipserver.scenarios.data import Wording, add_data, reword_datum
from pipserver.scenarios.decisions import set_decisions
from tests.ledger.naive_model import NaiveModel, Sitting
from tests.support.imported_rows import import_rows
from tests.support.scenarios import SAM, Case

ANALYSTS = ["ann", "bob", "cy"]
WHY = "A reason"
lrs = st.sampled_from([1, 2, 0.5, 3, 0.1, 1.1, 40, 1e-6, 1e30])
weights = st.sampled_from([1, 5, 0.01])
draws = st.data()
while_open = precondition(lambda self: not self.frozen)


def one_of(draw, choices):
    return draw.draw(st.sampled_from(sorted(choices)))


def recompute(conn, scenario):
    """Every datum's terms, afresh from its estimates."""
    return work_out(read_evidence(conn, scenario), team_of(conn, scenario.setup))[0]


class AnyHistory(RuleBasedStateMachine):
    def __init__(self, url):
        super().__init__()
        self.db = open_database(url)
        self.seen = {}  # the scenario as it stood after each step, by its head
        self.frozen = None  # the posterior at closing
        self.imports = 0
        self.deactivated = set()
        self.discussed = 0  # the data below this number were in a discussion round

    @initialize(priors=st.lists(weights, min_size=2, max_size=3), draw=draws)
    def begin(self, priors, draw):
        self.case = Case(self.db, priors={f"h{n}": prior for n, prior in enumerate(priors)}, analysts=ANALYSTS)
        self.elsewhere = Case(self.db, "Elsewhere", data=1, analysts=ANALYSTS)
        self.elsewhere.rate("ann", 0, 2)
        self.model = NaiveModel(priors, ["active"] * len(priors), size=3)
        for datum in (0, 1):
            self.save(Sitting(datum, "ann", 1, self.ratios(draw, complete=True)), Kind.FIRST)
        self.import_estimates(draw, "bob")

    def save(self, sitting, kind, typed=None):
        amended = sitting.repeat if kind in (Kind.CORRECTION, Kind.COMPLETION) else None
        answer = Answer(sitting.datum, self.given(typed or sitting.ratios), kind, amended, reason=WHY)
        self.case.do(save_estimate, answer, actor=Actor(sitting.analyst, Role.ANALYST))
        self.model.sittings.append(self.as_stored(sitting) if kind is Kind.REPEAT else sitting)
        self.model.admit()

    def as_stored(self, sitting):
        """In or after a discussion, a repeat is a revision."""
        discussed = self.case.now.setup.discussion or sitting.datum < self.discussed
        return sitting._replace(revises=discussed and bool(self.model.repeats(*sitting[:2])))

    def note_what_is_proposed_again(self):
        """An undo may take back an admission. When it must is for the rules on undoing to check."""
        for number in self.case.now.setup.numbers("proposed"):
            assert self.model.statuses[number] == "proposed" or number in self.model.admitted
            self.model.statuses[number] = "proposed"

    def given(self, ratios):
        names = [hypothesis.name for hypothesis in self.case.now.setup.hypotheses]
        return [Given(names[one], names[other], str(lr)) for (one, other), lr in ratios.items()]

    def datum(self, draw):
        setup = self.case.now.setup
        return one_of(draw, [number for number in range(self.model.size) if not setup.is_withdrawn(number)])

    def pairs(self):
        return list(combinations(self.model.having("active", "proposed"), 2))

    def ratios(self, draw, complete=False):
        """Mostly a chain through the hypotheses; otherwise any pairs, which may be too few or too many."""
        if complete or draw.draw(st.integers(0, 2)) < 2:
            chain = draw.draw(st.permutations(self.model.having("active", "proposed")))
            return {pair: draw.draw(lrs) for pair in pairwise(chain)}
        return draw.draw(st.dictionaries(st.sampled_from(self.pairs()), lrs, min_size=1))

    # Evidence

    @while_open
    @rule(draw=draws, analyst=st.sampled_from(ANALYSTS), times=st.integers(1, 3))
    def estimate(self, draw, analyst, times):
        for _ in range(times):
            datum = self.datum(draw)
            repeat = max(self.model.repeats(datum, analyst), default=0) + 1
            self.save(Sitting(datum, analyst, repeat, self.ratios(draw)), Kind.REPEAT if repeat > 1 else Kind.FIRST)

    def sitting(self, draw):
        latest = self.model.latest()
        return latest[one_of(draw, [key for key in latest if key[1]])]

    @while_open
    @rule(draw=draws)
    def correct(self, draw):
        new = Sitting(*self.sitting(draw)[:3], self.ratios(draw))
        replaced = any(s.revises and s[:2] == new[:2] and s.repeat > new.repeat for s in self.model.sittings)
        with pytest.raises(Conflict, match="revision has replaced") if replaced else nullcontext():
            self.save(new, Kind.CORRECTION)

    @while_open
    @rule(draw=draws)
    def revise(self, draw):
        datum, analyst, *_ = self.sitting(draw)
        repeat = self.model.repeats(datum, analyst)[-1] + 1
        self.save(Sitting(datum, analyst, repeat, self.ratios(draw), revises=True), Kind.REVISION)

    @while_open
    @rule(lr=lrs, most=st.integers(1, 9))
    def add_missing_ratios(self, lr, most):
        for old in [sitting for sitting in self.model.latest().values() if sitting.analyst][:most]:
            if missing := {pair: lr for pair in self.pairs() if old.ratios.keys().isdisjoint({pair, pair[::-1]})}:
                self.save(Sitting(*old[:3], old.ratios | missing, completes=old), Kind.COMPLETION, missing)

    @while_open
    @rule(draw=draws, take_back=st.booleans())
    def know(self, draw, take_back):
        datum, ratios = self.datum(draw), {} if take_back else self.ratios(draw, complete=True)
        self.case.do(set_known, datum, self.given(ratios))
        self.model.sittings.append(Sitting(datum, None, 1, ratios))
        self.note_what_is_proposed_again()

    @while_open
    @rule()
    def add_a_datum(self):
        self.case.do(add_data, [Wording(f"d{self.model.size}")])
        self.model.size += 1

    @while_open
    @rule(draw=draws, analyst=st.sampled_from(ANALYSTS))
    def import_estimates(self, draw, analyst):
        """Of one old datum and one new."""
        self.imports += 1
        new = []
        for datum in (self.datum(draw), self.model.size):
            repeat = max(self.model.repeats(datum, analyst), default=0) + 1
            new.append(Sitting(datum, analyst, repeat, self.ratios(draw, complete=True), batch=self.imports))
        names = [row.name for row in self.case.read(read_data).values()] + [f"d{self.model.size}"]
        import_rows(self.case, [(names[s.datum], analyst, s.repeat, *one) for s in new for one in self.given(s.ratios)])
        self.model.sittings += [self.as_stored(sitting) for sitting in new]
        self.model.size += 1

    # A supervisor's judgment

    @while_open
    @rule(draw=draws)
    def withdraw(self, draw):
        batch = one_of(draw, range(1, self.imports + 1))
        self.case.do(withdraw_import, batch, WHY)
        self.model.withdraw(batch)
        self.note_what_is_proposed_again()

    @while_open
    @rule(draw=draws, what=st.sampled_from(["datum", "estimate", "analyst"]))
    def exclude_or_restore(self, draw, what):
        self.toggle_exclusion(self.sitting(draw), what)

    def toggle_exclusion(self, sitting, what):
        key = {"datum": sitting.datum, "estimate": sitting[:3], "analyst": sitting.analyst}[what]
        subject = exclusions.Subject(*key) if what == "estimate" else exclusions.Subject(**{what: key})
        self.case.do(exclusions.exclude, subject, WHY, restore=key in self.model.excluded)
        self.model.excluded ^= {key}
        self.note_what_is_proposed_again()

    @while_open
    @rule(draw=draws, label=st.sampled_from(["one source", "another"]), dissolve=st.booleans())
    def group_or_dissolve(self, draw, label, dissolve):
        grouped = self.model.groups
        free = [number for number in range(self.model.size) if number not in grouped]
        if dissolve and label in grouped.values():
            self.case.do(groups.dissolve_group, label, WHY)
            self.model.groups = {number: other for number, other in grouped.items() if other != label}
        elif len(free) >= 2:
            chosen = draw.draw(st.permutations(free))[:2]
            self.case.do(groups.group_data, label, chosen, WHY)
            grouped.update(dict.fromkeys(chosen, label))

    @while_open
    @rule(draw=draws, prior=weights)
    def change_a_prior(self, draw, prior):
        number = one_of(draw, self.model.having("active", "proposed"))
        self.case.do(hypotheses.set_priors, {number: prior}, WHY)
        self.model.priors[number] = prior

    @while_open
    @rule(draw=draws)
    def reword(self, draw):
        head = self.case.now.head
        self.case.do(reword_datum, self.datum(draw), Wording(f"datum as of {head}"), WHY)
        self.case.do(
            hypotheses.reword_hypothesis, one_of(draw, self.model.having("active")), f"h as of {head}", "", WHY
        )

    @while_open
    @rule(draw=draws, prior=weights)
    def propose_a_hypothesis(self, draw, prior):
        """A new one, or one that was retired."""
        model, known = self.model, self.case.now.setup.hypotheses
        number = one_of(draw, [*model.having("retired"), len(known)])
        name = known[number].name if number < len(known) else f"h{number}"
        self.case.do(hypotheses.propose_hypothesis, Hypothesis(name, prior), WHY)
        model.priors[number : number + 1], model.statuses[number : number + 1] = [prior], ["proposed"]

    @while_open
    @rule(draw=draws)
    def retire_a_hypothesis(self, draw):
        active = self.model.having("active")
        if spare := self.model.having("proposed") + (active if len(active) > 2 else []):
            number = one_of(draw, spare)
            self.case.do(hypotheses.retire_hypothesis, number, WHY)
            self.model.statuses[number] = "retired"

    @while_open
    @rule(mu=st.sampled_from([None, 0.1]), strength=st.sampled_from([None, 0.5]), error=st.sampled_from([None, 0, 0.2]))
    def pin_parameters(self, mu, strength, error):
        self.case.do(pin, Pins(mu if len(self.model.having("active")) == 2 else None, strength, error), WHY)

    @while_open
    @rule(draw=draws)
    def decide(self, draw):
        self.case.do(set_decisions, [Decision(one_of(draw, self.model.having("active")), 3, "Act")])

    @while_open
    @rule()
    def confirm_what_looks_inverted(self):
        for suspicion in self.case.read(suspicions, self.case.read(suspect_data)[:1]):
            row = suspicion.suspects[0]
            self.case.do(confirm_estimate, row.datum, row.analyst, row.repeat, WHY)

    # The people

    @rule(analyst=st.sampled_from(ANALYSTS))
    def deactivate_or_reactivate(self, analyst):
        with self.db.write() as tx:
            set_active(tx, OPERATOR, analyst, analyst in self.deactivated)
        self.deactivated ^= {analyst}

    @while_open
    @rule()
    def open_or_end_a_round(self):
        if not self.case.do(set_discussion, not self.case.now.setup.discussion).setup.discussion:
            self.discussed = self.model.size

    @while_open
    @rule(draw=draws)
    def ask_for_a_repeat(self, draw):
        with suppress(Conflict, Invalid):  # nobody may be left who could repeat it blind
            self.case.do(ask_for_repeats, [self.case.read(read_data)[self.datum(draw)].name])

    # Every undo restores the naive posterior

    @contextmanager
    def undone(self):
        before = self.case.now.posterior()
        yield
        after = self.case.now.posterior()
        assert (after.hypotheses, after.naive) == (before.hypotheses, approx(before.naive, abs=1e-7))

    @while_open
    @rule(draw=draws, what=st.sampled_from(["datum", "estimate", "analyst"]))
    def exclude_and_restore(self, draw, what):
        if self.model.excluded.isdisjoint({*(sitting := self.sitting(draw))[:2], sitting[:3]}):
            with self.undone():
                self.toggle_exclusion(sitting, what)
                self.model.admit()
                self.toggle_exclusion(sitting, what)

    @while_open
    @rule(draw=draws, analyst=st.sampled_from(ANALYSTS))
    def import_and_withdraw(self, draw, analyst):
        with self.undone():
            self.import_estimates(draw, analyst)
            self.model.admit()
            self.case.do(withdraw_import, self.imports, WHY)
        self.model.withdraw(self.imports)
        self.note_what_is_proposed_again()

    @while_open
    @rule(draw=draws)
    def know_and_take_back(self, draw):
        if self.case.read(known_row, datum := self.datum(draw)) is None:
            with self.undone():
                self.case.do(set_known, datum, self.given(self.ratios(draw, complete=True)))
                self.case.do(set_known, datum, [])

    @while_open
    @rule(prior=weights)
    def propose_and_retire(self, prior):
        number = len(self.model.statuses)
        with self.undone():
            self.case.do(hypotheses.propose_hypothesis, Hypothesis(f"h{number}", prior), WHY)
            self.case.do(hypotheses.retire_hypothesis, number, WHY)
        self.model.priors.append(prior)
        self.model.statuses.append("retired")

    # Refits and closing

    @rule(lr=lrs, on_request=st.booleans())
    def repeat_elsewhere_and_refit(self, lr, on_request):
        self.elsewhere.rate("ann", 0, lr, kind=Kind.REPEAT)
        self.case.refit()
        if on_request and not self.frozen:
            record_aside(self.case.db, lambda conn: prepare_refit(conn, SAM, self.case.id))

    @while_open
    @rule(draw=draws, resolve=st.booleans(), archived=st.booleans())
    def close(self, draw, resolve, archived):
        self.case.do(closing.archive, archived=archived)
        self.frozen = self.case.now.posterior()
        if resolve:
            self.case.do(closing.resolve, one_of(draw, self.model.having("active")))
        else:
            self.case.do(closing.sign_off)

    @precondition(lambda self: self.frozen)
    @rule(draw=draws)
    def fail_to_change_it_then_reopen(self, draw):
        head = self.case.now.head
        with pytest.raises(Conflict):
            self.save(Sitting(*self.sitting(draw)[:3], self.ratios(draw)), Kind.CORRECTION)
        with suppress(Conflict):
            self.case.do(exclusions.exclude, exclusions.Subject(self.datum(draw)), WHY)
        assert self.case.now.head == head
        self.case.do(closing.reopen, WHY)
        self.frozen = None

    @invariant()
    def the_running_posterior_is_right(self):
        now = self.case.now
        self.seen[now.head] = now
        self.model.admit()
        assert now.setup.active == self.model.having("active")
        assert now.posterior().naive == approx(self.model.posterior(), abs=1e-7)
        assert now.totals.sums == approx(Totals.of(self.case.read(recompute), now.setup).sums, rel=1e-5, abs=1e-5)
        assert np.isfinite(now.interval()).all()
        assert self.frozen in (None, now.posterior())

    @invariant()
    def every_estimate_counts_or_visibly_waits_for_someone(self):
        self.model.admit()
        if self.frozen or self.case.now.setup.archived:
            return
        work = self.case.read(outstanding)
        for datum, analyst, *_ in self.model.waiting():
            assert analyst is None or datum in work.incomplete[analyst]
            if analyst is None or analyst in self.deactivated:
                assert datum in work.stuck  # which is put to the supervisor
            else:
                assert analyst in work.waits_for(datum)
        assert self.deactivated.isdisjoint(work.waiting)

    def teardown(self):
        try:
            if self.seen:
                self.case.read(self.check_the_past)
                assert self.case.findings() == []
        finally:
            self.db.close()

    def check_the_past(self, conn, scenario):
        for entry in read_entries(conn, scenario):
            past, told = as_of(conn, scenario, entry.seq), posterior_after(entry)
            replayed = past.posterior()
            assert replayed.hypotheses == told.hypotheses
            assert replayed.naive + replayed.adjusted == approx(told.naive + told.adjusted, abs=1e-7)
            assert Totals.of(recompute(conn, past), past.setup).both == approx(past.totals.both, abs=1e-7)
            if then := self.seen.get(entry.seq):
                assert (past.setup, past.head_hash) == (then.setup, then.head_hash)


def test_after_any_history_replay_matches_and_verify_passes(new_database, backend):
    examples = 20 if backend == "sqlite" else 6
    chosen = settings(
        max_examples=examples, stateful_step_count=30, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    run_state_machine_as_test(lambda: AnyHistory(new_database()), settings=chosen)
