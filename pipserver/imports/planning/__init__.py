"""Works out what a submission would add to the scenarios as they stand. Writes nothing.

The steps, a module each: find the `targets` and the `people`; apply the documents' `definitions`; number the `data`
and set their `relations`; take in `indicators` and their findings; part the rows into `sittings` and make `estimates`
of them. Where an analyst has estimated a datum before, `matching` finds the sitting that is meant, and `merging` weighs
the two.
"""

from hashlib import sha256
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import spellings
from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Conflict, Invalid
from pipserver.imports.messages import Messages, listed
from pipserver.imports.planning.data import number_data
from pipserver.imports.planning.definitions import apply_document, number_hypotheses
from pipserver.imports.planning.estimates import plan_estimates
from pipserver.imports.planning.indicators import add_known_ratios, plan_observations
from pipserver.imports.planning.merging import Merger
from pipserver.imports.planning.people import People, admit, check_own_work, match_analysts, named_in
from pipserver.imports.planning.relations import plan_relations
from pipserver.imports.planning.similar import MOST_NAMES, point_out
from pipserver.imports.planning.sittings import Matched
from pipserver.imports.planning.targets import Target, find_targets
from pipserver.imports.submission import Submission
from pipserver.ledger.rows import DatumRow
from pipserver.ledger.scenario import supervised_by
from pipserver.ledger.setup import plain, to_json
from pipserver.notation.names import name_key


class Outdated(Conflict):
    """The import would no longer do what its preview showed."""


class Plan(NamedTuple):
    targets: list[Target]
    people: list[str]  # who are new
    notices: list[str]

    @property
    def fingerprint(self) -> str:
        """Stands for all that the import would do. A colleague's estimate of something else leaves it the same."""
        digest = sha256(to_json(self.people).encode())
        for target in self.targets:
            setup, replaced = target.setup, [replacement.old for replacement in target.replacements]
            where = target.before.id, setup.name, setup.hypotheses, setup.imports, setup.withdrawn_imports
            digest.update(to_json((where, target.tally, target.changes, target.judgments, replaced)).encode())
        return digest.hexdigest()[:32]

    def must_match(self, fingerprint: str) -> None:
        """Refuses unless this is the plan that a preview with that fingerprint showed. A blank one matches any."""
        if fingerprint and fingerprint != self.fingerprint:
            raise Outdated("Nothing was stored: the scenario has changed since the preview. Check the import again.")


def plan(conn: Connection, actor: Actor, submission: Submission, amend: bool, source: str) -> Plan:
    """What the import would do. Refuses with every error found, those from reading included."""
    messages, people = submission.messages, People(spellings(conn))
    known_people = list(people.spellings.values())
    by_key, places = find_targets(conn, actor, submission)
    targets = list(by_key.values())

    analysts = match_analysts(submission, people)
    check_own_work(submission, actor, analysts, ~np.array([target.supervised for target in targets], bool)[places])
    named = dict(zip(by_key, named_in(targets, places, analysts), strict=True))
    for document in submission.documents:
        apply_document(by_key[name_key(document.name)], document, amend, messages)
        try:
            named[name_key(document.name)] += map(people.stored_name, document.members)
        except Invalid as reserved:
            messages.error(document.origin, None, "", reserved.fields["name"])

    hypothesis, versus = number_hypotheses(conn, submission, targets, places)
    data, had = number_data(conn, submission, targets, places, amend)
    matched = Matched(np.arange(len(places), dtype=np.int32), places, data, analysts.codes, hypothesis, versus)
    plan_observations(conn, by_key, submission.documents, amend, messages)
    plan_relations(conn, submission, by_key, places, data, amend)
    plan_estimates(conn, actor, targets, matched, analysts, Merger(submission, amend, source))
    messages.refuse_if_failed()

    for key, target in by_key.items():
        add_known_ratios(target)
        admit(target, named[key])
        if target.is_changed:
            target.details = plain(target.footprint(submission.readings, amend))
        if target.estimates:
            target.changes += submission.readings
    _point_out_equal_priors(messages, targets)
    _point_out_similar(conn, actor, messages, targets, had)
    point_out(messages, "analysts", [(people.new[:MOST_NAMES], known_people if people.new else [])])
    return Plan(targets, people.new, list(dict.fromkeys(messages.notices)))


def _point_out_equal_priors(messages: Messages, targets: list[Target]) -> None:
    if even := [target.setup.name for target in targets if target.tally["equal priors"]]:
        messages.notice(f"New scenarios get equal priors, which a supervisor can change: {listed(even, 5)}.")


def _point_out_similar(
    conn: Connection, actor: Actor, messages: Messages, targets: list[Target], had: list[list[str]]
) -> None:
    if new := [target.setup for target in targets if target.is_new][:MOST_NAMES]:
        others = conn.scalars(select(scenarios.c.name).where(scenarios.c.visible, supervised_by(actor)))
        point_out(messages, "scenarios", [([setup.name for setup in new], others)])
        point_out(messages, "hypotheses", [(names, ()) for names in dict.fromkeys(tuple(s.names) for s in new)])
    grown = [(target, old) for target, old in zip(targets, had, strict=True) if target.tally["data"]]
    if sum(target.setup.size for target, _ in grown) <= MOST_NAMES:
        name = DatumRow._fields.index("name")
        point_out(messages, "data", [([row[name] for row in target.data], old) for target, old in grown])
