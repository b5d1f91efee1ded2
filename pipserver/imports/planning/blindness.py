"""Which imported estimates are blind, by the rules for forms."""

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.estimates.sightings import Sight, Sightings, read_sightings
from pipserver.imports.columns import Column, Mask
from pipserver.imports.planning.sittings import AMENDING, Matched
from pipserver.imports.planning.targets import Target
from pipserver.ledger.rows import EstimateRow, Kind

_ANALYST, _KIND, _BLIND = map(EstimateRow._fields.index, ("analyst", "kind", "blind"))


def find_sightings(conn: Connection, actor: Actor, targets: list[Target]) -> None:
    lately = read_sightings(conn, actor.name)
    for target in targets:
        if target.setup.discussion or target.before.id in lately:
            target.sightings = Sightings(target.setup.discussion, lately[target.before.id])


def discussed(targets: list[Target], rows: Matched, analysts: Column) -> Mask:
    """Whether each row's datum is in a discussion round, or was lately with its analyst present."""
    found = np.array([target.setup.discussion for target in targets])[rows.place]
    for place, target in enumerate(targets):
        if target.sightings and not target.sightings.discussion:
            lately = target.sightings.lately.items()
            if sizes := {name: size for (name, what), size in lately if what == Sight.DISCUSSION}:
                on_the_table = np.array([sizes.get(name, 0) for name in analysts.values])
                found |= (rows.place == place) & (rows.datum < on_the_table[rows.analyst])
    return found


def mark_what_was_seen(actor: Actor, target: Target) -> None:
    """The importer cannot vouch for their own rows. An analyst's repeat is never blind: they have the earlier file."""
    if target.supervised and not target.sightings:
        return
    for place, fields in enumerate(target.estimates):
        if fields[_ANALYST] != actor.name and (fields[_BLIND] or fields[_KIND] != Kind.REPEAT):
            continue
        row = EstimateRow._make(fields)
        sights = target.sightings.of(row.analyst or "", row.datum) if target.sightings else set()
        if row.kind in AMENDING:
            sights.discard(Sight.OWN_ANSWER)
        if sights or (not target.supervised and row.repeat > 1 and row.kind not in AMENDING):
            row = row._replace(blind=0)
        if row.kind == Kind.REPEAT and Sight.DISCUSSION in sights:
            row = row._replace(kind=Kind.REVISION.value)
            target.tally["repeats"] -= 1
        target.estimates[place] = row
