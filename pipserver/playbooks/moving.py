"""Moving cases to another version of their playbook."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.db.database import Database
from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Conflict, Invalid, NotFound
from pipserver.indicators.changing import change_catalogue
from pipserver.indicators.findings import Observations
from pipserver.indicators.stating import check_together, lacking
from pipserver.ledger.events import Event
from pipserver.ledger.indicators import Catalogue, catalogue_of
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Prepared, prepare
from pipserver.ledger.recording import record_aside
from pipserver.ledger.rows import find_datum
from pipserver.ledger.scenario import Scenario, load_all, load_as_supervisor, supervised_by
from pipserver.ledger.setup import Hypothesis, Setup, Source
from pipserver.notation.lists import quoted_list
from pipserver.notation.names import clean_reason, name_key
from pipserver.playbooks.backlog import actions_called_for
from pipserver.playbooks.cases import UNFITTED, learned_overlap, with_learned
from pipserver.playbooks.contents import (
    Contents,
    describe_differences,
    matching_numbers,
    renumbered,
    renumbered_decisions,
    same_priors,
)
from pipserver.playbooks.versions import Playbook, find_playbook, load_playbook
from pipserver.scenarios.hypotheses import clean_hypotheses


def playbook_of(conn: Connection, scenario: Scenario) -> Playbook:
    """The latest version of the playbook that a case follows."""
    if not (mark := scenario.setup.playbook):
        raise NotFound("This scenario is not a case of a playbook.")
    if not (playbook := find_playbook(conn, mark.name)):
        raise NotFound(f"This case came from another installation. Import its playbook, “{mark.name}”, too.")
    return playbook


def prepare_move(conn: Connection, actor: Actor, scenario_id: int, version: int | None, reason: str) -> Prepared:
    """Moves a case to another version of its playbook, by default the latest. Findings get that version's ratios.

    What the case has of its own stays: priors or decisions that were changed in it, and indicators that were added.
    """
    scenario = load_as_supervisor(conn, actor, scenario_id)
    target = load_playbook(conn, actor, playbook_of(conn, scenario).id, version)
    now = Contents(scenario.setup, catalogue_of(conn, scenario.setup))
    if now.mark == target.contents.mark:
        return Prepared.nothing(scenario)
    scenario.must_be_open()
    followed = find_playbook(conn, now.mark.name, now.mark.version)
    moved, kept = _merged(now, followed.contents if followed else now, target.contents)
    if now.mark.held_out != moved.mark.held_out:
        moved = moved._replace(setup=with_learned(moved.setup, learned_overlap(conn, target)))

    observations = Observations(moved.setup, now.catalogue, partial(find_datum, conn, scenario))
    consequences = change_catalogue(observations, moved.catalogue)
    _must_cover_the_hypotheses(scenario, observations.setup(), moved.catalogue)
    told = [
        f"Moved from version {now.mark.version} to version {moved.mark.version} of the playbook “{target.name}”.",
        *describe_differences(now, moved),
        *consequences,
        *kept,
    ]
    change = observations.as_change(scenario, Act(actor, Event.PLAYBOOK, " ".join(told), clean_reason(reason)))
    first_fit = UNFITTED if moved.setup.fit and not now.setup.fit else None
    return prepare(conn, scenario, change._replace(touches="all", catalogue=moved.catalogue, fit=first_fit))


class Remark(NamedTuple):
    id: int
    case: str
    sentence: str


class Moves(NamedTuple):
    """What moving a playbook's open cases to one version does."""

    moved: int
    turned: list[Remark]  # on cases whose decisions change
    refused: list[Remark]  # on cases that stay


def move_all(db: Database, actor: Actor, playbook: Playbook, reason: str, *, dry_run: bool = False) -> Moves:
    """Each of the actor's open cases moves in a transaction of its own, so if this is cut short, repeat it."""
    reason = "What if?" if dry_run else clean_reason(reason)
    with db.read() as conn:
        cases = load_all(conn, playbook.its_cases, scenarios.c.status == "open", supervised_by(actor))
    moved, turned, refused = 0, [], []
    for case in (case for case in cases if case.setup.playbook != playbook.contents.mark):
        plan = partial(prepare_move, actor=actor, scenario_id=case.id, version=playbook.version.number, reason=reason)
        try:
            if dry_run:
                with db.read() as conn:
                    prepared = plan(conn)
            else:
                prepared = record_aside(db, plan)
        except (Conflict, Invalid) as refusal:
            refused.append(Remark(case.id, case.name, f"It cannot move. {refusal}"))
            continue
        moved += 1
        if (before := actions_called_for(prepared.before)) != (after := actions_called_for(prepared.after)):
            was, becomes = (quoted_list(actions) or "none" for actions in (before, after))
            turned.append(Remark(case.id, case.name, f"The decision goes from {was} to {becomes}."))
    return Moves(moved, turned, refused)


def _merged(case: Contents, followed: Contents, target: Contents) -> tuple[Contents, list[str]]:
    """The case under `target`, with what it had changed since it `followed` a version; and that, in sentences."""
    setup, kept = case.setup, []
    same_hypotheses = set(map(name_key, setup.names)) == set(map(name_key, target.setup.names))
    if same_hypotheses and not same_priors(setup, followed.setup):
        kept.append("It keeps its own priors.")
    else:
        setup = setup.but(hypotheses=_hypotheses_of(setup, target.setup))
    numbers = matching_numbers(target.setup, setup)

    inherited = renumbered_decisions(followed.setup.decisions, matching_numbers(followed.setup, case.setup))
    if case.setup.decisions != inherited:
        kept.append("It keeps its own decisions.")
    else:
        setup = setup.but(decisions=renumbered_decisions(target.setup.decisions, numbers))

    own = [
        indicator
        for indicator in case.catalogue.indicators
        if followed.catalogue.find(indicator.name) is None and target.catalogue.find(indicator.name) is None
    ]
    if own:
        kept.append(f"It keeps {quoted_list(indicator.name for indicator in own)}, which the playbook lacks.")
    catalogue = Catalogue.of([*(renumbered(indicator, numbers) for indicator in target.catalogue.indicators), *own])
    check_together(catalogue.indicators)
    setup = setup.but(sources=_sources_of(setup, followed.setup, target.setup), playbook=target.mark)
    return Contents(setup, catalogue), kept


def _hypotheses_of(case: Setup, target: Setup) -> list[Hypothesis]:
    """The target's, under the case's numbers. One that the target lacks retires."""
    if case.numbers("proposed"):
        raise Conflict("A proposed hypothesis is waiting for ratios. Let it be admitted, or retire it, and then move.")
    hypotheses = [replace(one, status="retired") for one in case.hypotheses]
    for hypothesis in target.hypotheses:
        if (number := case.find_hypothesis(hypothesis.name)) is None:
            hypotheses.append(hypothesis)
        else:
            hypotheses[number] = hypothesis
    return clean_hypotheses(hypotheses)


def _sources_of(case: Setup, followed: Setup, target: Setup) -> dict[int, Source]:
    """A source keeps its number for good, so one that the playbook no longer rates is taken at its word."""
    sources = dict(case.sources)
    for source in [*(Source(one.name) for one in followed.sources.values()), *target.sources.values()]:
        namesakes = (number for number, one in sources.items() if name_key(one.name) == name_key(source.name))
        sources[next(namesakes, len(sources))] = source
    return case.sources if sources == case.sources else sources


def _must_cover_the_hypotheses(before: Scenario, setup: Setup, catalogue: Catalogue) -> None:
    """No evidence may stop counting unnoticed for want of a hypothesis's ratios."""
    for number in setup.findings:
        if missing := lacking(indicator := catalogue.indicators[number], setup.active):
            names = quoted_list(setup.hypotheses[one].name for one in missing)
            raise Conflict(f"“{indicator.name}” has a finding here, and would have no chances for {names}. Add them.")
    if setup.active == before.setup.active:
        return
    if setup.pins.mu is not None:
        raise Conflict("This version has other hypotheses, for which the pinned μ would not hold. Unpin it first.")
    of_findings = {finding.datum for finding in setup.findings.values()}
    has_other_data = any(not setup.is_withdrawn(datum) for datum in set(range(setup.size)) - of_findings)
    added = [setup.hypotheses[number].name for number in setup.active if number not in before.setup.active]
    if added and (has_other_data or before.totals.ratings):
        raise Conflict(
            f"This version adds {quoted_list(added)}, for which the case's other evidence has no ratios. "
            "Add that to the case under Set-up first, so that the analysts are asked for them."
        )
