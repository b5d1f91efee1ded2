"""Starting a case from a playbook."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.tables.accounts import users
from pipserver.db.tables.ledger import scenarios
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.fit.outcomes import learn_overlaps
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.overlap import NO_OVERLAP, Overlap
from pipserver.ledger.events import Event
from pipserver.ledger.fits import Fit, keep
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import begin
from pipserver.ledger.scenario import Scenario, load_all
from pipserver.ledger.setup import Adoption, Setup, plain
from pipserver.notation.display import count
from pipserver.notation.names import clean_name, name_key
from pipserver.playbooks.versions import Playbook, load_playbook
from pipserver.scenarios.defining import founders
from pipserver.scenarios.faults import fields_renamed
from pipserver.scenarios.hypotheses import describe_priors
from pipserver.scenarios.members import set_member

_RECENT = 20  # cases that are asked what has been learned of overlap
UNFITTED = Fit.of(Team())


def start_case(tx: Connection, actor: Actor, playbook_id: int, name: str, analysts: Iterable[str] = ()) -> Scenario:
    """A new scenario that follows the latest version. The `analysts` become members, and so can record findings."""
    playbook = load_playbook(tx, actor, playbook_id, lock=True)
    setup = playbook.setup.but(name=clean_name(name), members=founders(actor))
    setup = with_learned(setup, learned_overlap(tx, playbook))
    keep(tx, UNFITTED)
    scenario = begin(tx, Act(actor, Event.CREATED, f"Started “{setup.name}” {describe_start(playbook)}"), setup)
    for analyst in analysts:
        if name_key(analyst) != name_key(actor.name):
            with fields_renamed({"name": "analyst"}):
                scenario = set_member(tx, actor, scenario.id, analyst, "analyst")
    return scenario


def possible_analysts(conn: Connection, actor: Actor) -> list[str]:
    return list(
        conn.scalars(select(users.c.name).where(users.c.active, users.c.name != actor.name).order_by(users.c.key))
    )


def describe_start(playbook: Playbook) -> str:
    """The end of a sentence for the trail."""
    version = f"version {playbook.version.number} of the playbook “{playbook.name}”"
    return f"from {version}, with priors of {describe_priors(playbook.setup)}."


def learned_overlap(conn: Connection, playbook: Playbook) -> Overlap:
    """What its past and resolved cases show, as far as that is known without a fit. The next fit brings it up to date.

    It takes the same time however many cases there are.
    """
    held_out = playbook.contents.mark.held_out
    known = learn_overlaps(np.array([held_out.cases]), np.array([held_out.support])) if held_out else [NO_OVERLAP]
    for status in ("open", "resolved"):
        alike = select(scenarios.c.id).where(playbook.its_cases, scenarios.c.status == status)
        for case in load_all(conn, scenarios.c.id.in_(alike.order_by(scenarios.c.id.desc()).limit(_RECENT))):
            if case.setup.playbook and case.setup.playbook.held_out == held_out and not case.setup.stands_alone:
                known.append(case.setup.strength.overlap)
    best = max(known, key=lambda overlap: overlap.cases)
    return Overlap(cases=best.cases, exponents=best.exponents)


def describe_overlap(overlap: Overlap, playbook: Playbook) -> str:
    """In a sentence or two."""
    if not overlap.cases:
        return "No case with a known outcome has shown yet whether findings overlap, so each counts in full."
    size = len(playbook.catalogue.indicators)
    shown = f"{count(overlap.cases, 'case')} with a known outcome"
    if (share := overlap.at_size(size).tau) > 0.95:
        return f"In {shown}, the findings as a whole show little overlap, so they count about in full."
    worth = f"{size:,} equally strong findings together count for about {share:.0%} of their sum"
    return f"In {shown}, the findings partly repeat each other. The adjusted posterior allows for that: {worth}."


def with_learned(setup: Setup, overlap: Overlap) -> Setup:
    """With this overlap in force. A case that has no fit yet then cites `UNFITTED`."""
    if setup.fit:
        return setup.but(fit=replace(setup.fit, strength=setup.fit.strength | {"overlap": plain(overlap)}))
    if not overlap.exponents:
        return setup
    return setup.but(fit=Adoption(METHOD, UNFITTED.digest, plain(Strength(overlap=overlap))))
