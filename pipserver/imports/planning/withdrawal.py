"""What a scenario would have been without one of its imports. Writes nothing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from pipserver.db.tables.ledger import data
from pipserver.estimates.comparing import completed, merged, with_ratios, without_outdated
from pipserver.estimates.ratios import pair_of
from pipserver.imports.messages import listed
from pipserver.imports.planning.footprint import SETTINGS, ImportEntry, import_entries
from pipserver.imports.planning.withdrawn_findings import without_its_findings
from pipserver.ledger.admissions import describe_proposed_again, without_premature_admissions
from pipserver.ledger.evidence import Part
from pipserver.ledger.indicators import Catalogue
from pipserver.ledger.renamings import Sitting, sitting_of, steps_of
from pipserver.ledger.rows import DatumRow, EstimateRow, Kind, bounds, read_as_stored, read_estimates, visible
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Hypothesis, Setup, Source, estimate_key, plain, ranges
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.display import count

Imports = dict[int, ImportEntry]  # by number


class Without(NamedTuple):
    entry: ImportEntry  # of the import
    setup: Setup
    wordings: list[DatumRow]  # of findings, as their indicators now have them
    estimates: list[EstimateRow]  # to store again, since somebody else said them too
    evidence_lost: list[str]  # in sentences
    setup_changes: list[str]  # likewise
    catalogue: Catalogue | None  # that the setup cites


def without_import(conn: Connection, scenario: Scenario, batch: int, reason: str) -> Without:
    old, imports = scenario.setup, _imports_of(conn, scenario)
    rows = read_estimates(conn, scenario)
    setup = old.but(
        withdrawn_imports=old.withdrawn_imports | {batch: reason},
        withdrawn_at=old.withdrawn_at | {batch: (scenario.head, old.imports)},
    )
    kept = [row._replace(entry=scenario.head + 1) for row in _said_by_others(setup, imports, batch, rows)]
    before, after = _latest(not_withdrawn(old, rows)), _latest([*not_withdrawn(setup, rows), *kept])

    setup = setup.but(withdrawn_data=_orphans(conn, scenario, setup, imports, after))
    setup = _without_spent_rulings(setup, after)
    setup = _without_its_settings(setup, imports, batch, after)
    setup = without_premature_admissions(Part(old, rows), Part(setup, [*rows, *kept]), imports[batch].seq)
    put_back = without_its_findings(conn, scenario, setup, imports, after)
    setup, kept = put_back.setup, sorted([*kept, *put_back.known], key=lambda row: row.datum)
    after = {sitting: row for sitting, row in (after | _latest(put_back.known)).items() if row.ratios}
    own = {sitting_of(row) for row in rows if row.batch == batch}
    lost = list(_evidence_lost(old, setup, before, after, own))
    changes = [*_setup_changes(old, setup), *put_back.sentences]
    return Without(imports[batch], setup, put_back.wordings, kept, lost, changes, put_back.catalogue)


def _imports_of(conn: Connection, scenario: Scenario) -> Imports:
    """They cite people as the rows now do."""
    imports = dict(enumerate(import_entries(conn, scenario.id), 1))
    for step in steps_of(scenario.setup, read_as_stored(conn, scenario)) if scenario.setup.renamings else ():
        for entry in imports.values():
            if entry.seq <= step.renaming.head:
                entry.footprint.rename(step.sitting)
    return imports


def _latest(rows: list[EstimateRow]) -> dict[Sitting, EstimateRow]:
    return {sitting_of(row): row for row in rows}


def _content(row: EstimateRow) -> tuple[Any, ...]:
    return row.ratios, row.intervals, row.note


def _said_by_others(setup: Setup, imports: Imports, batch: int, rows: list[EstimateRow]) -> list[EstimateRow]:
    """The rows that give each sitting which the import touched what all the others have said of it."""
    stored = defaultdict(list)
    for row in rows:
        stored[sitting_of(row)].append(row)
    restated = _restatements(setup, imports, stored)
    touched = {sitting_of(row) for row in rows if row.batch == batch}
    touched.update(sitting for sitting, by_import in restated.items() if batch in by_import)
    kept = []
    for sitting in touched:
        versions = stored[sitting]
        if len(versions) == 1 and sitting not in restated:  # the usual case: nobody else has spoken
            continue
        said = _in_turn(setup, imports, versions, restated.get(sitting, {}))
        should_be, left = _replayed(said, imports, versions[0]), not_withdrawn(setup, versions)
        if should_be and not (left and _content(left[-1]) == _content(should_be[-1])):
            kind = Kind.CORRECTION.value if left and versions[0].analyst else should_be[0].kind
            kept.append(should_be[-1]._replace(kind=kind, submission=None))
    return sorted(kept, key=lambda row: (row.datum, row.analyst or "", row.repeat))


def _restatements(
    setup: Setup, imports: Imports, stored: dict[Sitting, list[EstimateRow]]
) -> dict[Sitting, dict[int, list[EstimateRow]]]:
    """What files said of sittings that were stored already, by sitting and then by import.

    A row has a blank kind if its file merely restated the sitting.
    """
    found: dict[Sitting, dict[int, list[EstimateRow]]] = defaultdict(lambda: defaultdict(list))
    for batch, entry in imports.items():
        then = _as_at(setup, entry.seq)
        for identical in entry.footprint.identical:
            for sitting in identical.sittings():
                stood = not_withdrawn(then, [row for row in stored[sitting] if _when(row, imports) < entry.seq])[-1]
                found[sitting][batch].append(stood._replace(batch=batch, kind=""))
        for said in entry.footprint.statements:
            row = stored[said.sitting][-1]._replace(batch=batch, **msgspec.structs.asdict(said))
            found[said.sitting][batch].append(row)
    return found


def _as_at(setup: Setup, seq: int) -> Setup:
    """With only those imports withdrawn that were by that entry."""
    withdrawn = {batch: (head, imports) for batch, (head, imports) in setup.withdrawn_at.items() if head < seq}
    return setup.but(withdrawn_imports=dict.fromkeys(withdrawn, ""), withdrawn_at=withdrawn)


def _when(row: EstimateRow, imports: Imports) -> int:
    return row.entry or imports[row.batch].seq


def _in_turn(
    setup: Setup, imports: Imports, versions: list[EstimateRow], restated: dict[int, list[EstimateRow]]
) -> list[EstimateRow]:
    """All that was said of one sitting and is not withdrawn, in order. A completion holds only what it added."""
    withdrawals = {head + 1 for head, _ in setup.withdrawn_at.values()}
    said = [(imports[batch].seq, row) for batch, rows in restated.items() for row in rows]
    for place, row in enumerate(versions):
        if row.batch in restated or row.entry in withdrawals:  # the server put these together
            continue
        when, words = _when(row, imports), row
        if row.kind == Kind.COMPLETION:
            base = not_withdrawn(_as_at(setup, when), versions[:place])[-1]
            words = with_ratios(row, row.unpacked()[len(base.unpacked()) :])
            words = words._replace(note="") if row.note == base.note else words
        said.append((when, words))
    return [row for _, row in sorted(said, key=lambda pair: pair[0]) if row.batch not in setup.withdrawn_imports]


def _replayed(said: list[EstimateRow], imports: Imports, opener: EstimateRow) -> list[EstimateRow]:
    """The versions that a sitting would have had, had only this been said."""
    versions: list[EstimateRow] = []
    for row in said:
        if row.kind == Kind.COMPLETION:
            if versions:  # or else there was nothing to complete
                old = versions[-1]
                whole = with_ratios(row, completed(old, row.unpacked()))
                versions.append(whole._replace(note=row.note or old.note, batch=row.batch or old.batch))
        elif row.kind:
            versions.append(row)
        elif not versions:
            versions.append(row._replace(kind=opener.kind, reason=opener.reason, time=opener.time))
        else:
            given = without_outdated(row, versions, amending=imports[row.batch].footprint.amending)
            if amended := merged(given, versions[-1]):
                versions.append(amended)
    return versions


def _orphans(
    conn: Connection, scenario: Scenario, setup: Setup, imports: Imports, standing: dict[Sitting, EstimateRow]
) -> list[tuple[int, int]]:
    """The data that only withdrawn imports spoke of."""
    orphans = set(range(setup.size)).difference(row.datum for row in standing.values())
    worded = select(data.c.datum).distinct().where(visible(data), data.c.batch.not_in(setup.withdrawn_imports))
    orphans.difference_update(conn.scalars(worded, bounds(scenario)))
    for batch, entry in imports.items():
        if batch not in setup.withdrawn_imports:
            orphans.difference_update(*(range(*span) for span in entry.footprint.named_data))
    return ranges(sorted(orphans))


def _without_spent_rulings(setup: Setup, standing: dict[Sitting, EstimateRow]) -> Setup:
    """The next estimate takes a withdrawn one's number, and must not take its exclusion or confirmation too."""
    if not (setup.excluded_estimates or setup.confirmed_estimates):
        return setup
    keys = {estimate_key(datum, analyst, repeat) for datum, analyst, repeat in standing if analyst}
    return setup.but(
        excluded_estimates={key: why for key, why in setup.excluded_estimates.items() if key in keys},
        confirmed_estimates={key: why for key, why in setup.confirmed_estimates.items() if key in keys},
    )


def _without_its_settings(setup: Setup, imports: Imports, batch: int, standing: dict[Sitting, EstimateRow]) -> Setup:
    """Puts back what the import set, unless somebody has changed it since or a later file says the same."""
    own, given = imports[batch].footprint, setup.given
    for field in (field for field in SETTINGS if field in own.changed or field in own.stated):
        for number, entry in reversed(imports.items()):
            footprint, change = entry.footprint, entry.footprint.changed.get(field)
            if number not in setup.withdrawn_imports:
                if field in footprint.stated:
                    break
            elif change and field == "members":
                setup = _without_members(setup, change.after.keys() - change.before.keys(), standing)
            elif change and plain(getattr(setup, field)) == change.after:
                setup = _put_back(setup, field, change.before, standing)
    # Ratios that came after the import were judged beside its givens, and may not fit those that have come back.
    later = {row.datum for row in standing.values() if row.batch > batch or row.entry > imports[batch].seq}
    unconfirmed = {datum for datum in later if given.get(datum) != setup.given.get(datum)}
    return setup.but(given_unconfirmed=sorted(unconfirmed.union(setup.given_unconfirmed)))


def _put_back(setup: Setup, field: str, before: Any, standing: dict[Sitting, EstimateRow]) -> Setup:
    value = getattr(msgspec.convert({field: before}, Setup, str_keys=True), field)
    if field == "sources":  # a source keeps its number for good
        value = {number: value.get(number, Source(source.name)) for number, source in setup.sources.items()}
    if field == "hypotheses" and not value:
        value = _still_named(setup, standing)
    return setup.but(**{field: value})


def _still_named(setup: Setup, standing: dict[Sitting, EstimateRow]) -> list[Hypothesis]:
    """For hypotheses that the import made up: with equal priors, and retired if no other estimate names them."""
    named = {number for row in standing.values() for ratio in row.unpacked() for number in pair_of(ratio)}
    if len(named.intersection(setup.active)) < 2:  # with nothing left, the next import starts afresh
        named = set(setup.active)
    plain_ones = [Hypothesis(one.name, status=one.status) for one in setup.hypotheses]
    return [one if number in named else replace(one, status="retired") for number, one in enumerate(plain_ones)]


def _without_members(setup: Setup, joined: set[str], standing: dict[Sitting, EstimateRow]) -> Setup:
    idle = joined.difference(row.analyst for row in standing.values())
    return setup.but(
        members={name: role for name, role in setup.members.items() if name not in idle or role != "analyst"}
    )


def _evidence_lost(
    old: Setup, new: Setup, before: dict[Sitting, EstimateRow], after: dict[Sitting, EstimateRow], own: set[Sitting]
) -> Iterator[str]:
    gone = [row for sitting, row in before.items() if sitting not in after and row.ratios]
    changed = {
        sitting for sitting in before.keys() & after.keys() if _content(before[sitting]) != _content(after[sitting])
    }
    data_gone = sum(stop - start for start, stop in new.withdrawn_data)
    data_gone -= sum(stop - start for start, stop in old.withdrawn_data)
    if estimates := sum(bool(row.analyst) for row in gone):
        yield f"{count(estimates, 'estimate stops', 'estimates stop')} counting."
    if known := len(gone) - estimates:
        yield f"{count(known, 'known ratio stops', 'known ratios stop')} counting."
    if data_gone > 0:
        them = "it" if data_gone == 1 else "them"
        yield f"{count(data_gone, 'datum goes', 'data go')}, since nobody else has named or estimated {them}."
    if changed:
        yield f"{count(len(changed), 'estimate keeps', 'estimates keep')} only what was said elsewhere."
    if stay := len((own & after.keys()) - changed):
        yield f"{count(stay, 'estimate stays', 'estimates stay')}, as given by a later import or correction."


def _setup_changes(old: Setup, new: Setup) -> Iterator[str]:
    if retired := [new.hypotheses[number].name for number in new.numbers("retired") if number in old.active]:
        yield f"Only this import named {listed(retired)}, which {'retires' if len(retired) == 1 else 'retire'}."
    if proposed := describe_proposed_again(old, new):
        yield proposed
    if left := sorted(old.members.keys() - new.members.keys()):
        yield f"{listed(left)} {'is no longer a member' if len(left) == 1 else 'are no longer members'}."
    if fields := dict.fromkeys(
        words for field, words in SETTINGS.items() if _setting(old, field) != _setting(new, field)
    ):
        yield f"These go back to what they were without it: {', '.join(fields)}."


def _setting(setup: Setup, field: str) -> Any:
    """Apart from what has a sentence of its own."""
    if field == "hypotheses":
        return [(one.prior, one.description) for one in setup.hypotheses]
    return None if field == "members" else getattr(setup, field)
