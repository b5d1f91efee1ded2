"""When a file is recorded in a scenario for which it has nothing new.

A mended file repeats much of its draft. Recording that keeps those rows if the draft is withdrawn. The same file again
is not recorded, and nor are rows that a second import has repeated already.
"""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import estimates
from pipserver.estimates import rules
from pipserver.imports.planning.footprint import Footprint, import_entries
from pipserver.imports.planning.targets import Target
from pipserver.ledger.renamings import Sitting, sitting_of
from pipserver.ledger.rows import EstimateRow, read_estimates
from pipserver.ledger.scenario import Scenario


def confirm(conn: Connection, targets: list[Target], stored: list[list[EstimateRow]]) -> None:
    """`stored` has each target's standing rows, of the data that the file names."""
    is_another_file = any(target.is_changed for target in targets)
    for target, rows in zip(targets, stored, strict=True):
        if target.is_changed or not target.supervised or target.setup.status != "open":
            continue
        if _keeps_estimates(conn, target, rows, is_another_file) or _keeps_findings(conn, target, is_another_file):
            target.tally["confirmed"] = target.tally["skipped"] + len(_observations_in(target.stated))


def _keeps_estimates(conn: Connection, target: Target, stored: list[EstimateRow], is_another_file: bool) -> bool:
    gives_all = len(target.identical) == len(stored) and target.named_data == [(0, target.before.setup.size)]
    if not target.tally["skipped"] or (gives_all and not is_another_file):
        return False
    restated = {*target.identical, *(said.sitting for said in target.statements)}
    imported = [row for row in stored if row.batch and sitting_of(row) in restated and row.kind not in rules.AMENDING]
    batches = {row.batch for row in imported}
    if not is_another_file:  # then it is one only if it is a single import with estimates taken out
        if len(batches) != 1 or not any(analyst for _, analyst, _ in restated):
            return False
        if restated.issuperset(_brought_by(conn, target.before, *batches)):
            return False
    repeated = (footprint.sittings() for footprint in _standing_imports(conn, target.before))
    return bool(set(map(sitting_of, imported)).difference(*repeated))


def _keeps_findings(conn: Connection, target: Target, is_another_file: bool) -> bool:
    if not (given := _observations_in(target.stated)):
        return False
    earlier = [_observations_in(footprint.stated) for footprint in _standing_imports(conn, target.before)]
    with_all_of_them = [theirs for theirs in earlier if given <= theirs]
    return len(with_all_of_them) == 1 and (is_another_file or given not in earlier)


def _observations_in(stated: Iterable[str]) -> set[str]:
    return {one for one in stated if one.startswith(("indicators.", "findings."))}


def _standing_imports(conn: Connection, scenario: Scenario) -> list[Footprint]:
    imports = enumerate(import_entries(conn, scenario.id), 1)
    return [entry.footprint for batch, entry in imports if batch not in scenario.setup.withdrawn_imports]


def _brought_by(conn: Connection, scenario: Scenario, batch: int) -> list[Sitting]:
    if scenario.setup.renamings:
        return [sitting_of(row) for row in read_estimates(conn, scenario) if row.batch == batch and row.analyst]
    theirs = estimates.c.scenario_id == scenario.id, estimates.c.batch == batch, estimates.c.analyst.is_not(None)
    return fetch(conn, select(estimates.c.datum, estimates.c.analyst, estimates.c.repeat).where(*theirs))
