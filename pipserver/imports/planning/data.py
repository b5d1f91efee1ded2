"""Which datum each row means: a stored one, or a new one."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection

from pipserver.imports.columns import Indices, Zipped, group, rank_within
from pipserver.imports.messages import nearest, quoted
from pipserver.imports.planning.matching import as_stored
from pipserver.imports.planning.similar import MOST_NAMES
from pipserver.imports.planning.targets import TO_AMEND, Target, spans
from pipserver.imports.submission import Submission
from pipserver.ledger.rows import DatumRow, ever_named, in_force, read_wordings
from pipserver.ledger.setup import ranges

_WORDING = {"description": "description", "source": "source", "time": "datum_time"}  # a row's field, and its column


def number_data(
    conn: Connection, submission: Submission, targets: list[Target], places: Indices, amend: bool
) -> tuple[Indices, list[list[str]]]:
    """Each row's datum by its number in its scenario; and for each target, the stored names that were read."""
    names = submission.rows.datum
    keys = names.by_name()
    data, first = group(places, keys.codes)
    order = np.argsort(places[first], kind="stable")
    wording = [submission.agreed(column, data, len(first)).take(order).tolist() for column in _WORDING.values()]
    wording[-1] = [time or None for time in wording[-1]]
    columns = [names.take(first[order]).tolist(), keys.take(first[order]).tolist(), *wording]

    numbers, had = rank_within(places[first]), []
    for target, span in zip(targets, spans(places[first], len(targets)), strict=True):
        size = span.stop - span.start
        given = Zipped(range(size), [target.batch] * size, [0] * size, *(column[span] for column in columns))
        wordings = _stored_wordings(conn, target, columns[1][span])
        had.append([row.name for row in wordings])
        if target.before.setup.size or not target.supervised:
            rows = first[order[span]].tolist()
            numbers[order[span]] = _match(submission, target, wordings, given, rows, amend)
        else:
            target.data, target.setup = given, target.setup.but(size=size)
            target.tally["data"] = size
    return numbers[data], had


def _stored_wordings(conn: Connection, target: Target, keys: list[str]) -> list[DatumRow]:
    """All of them, unless the file names few of very many. Then only those that it can mean are looked up."""
    scenario = target.before
    if scenario.setup.size > max(MOST_NAMES, 10 * len(keys)):
        found = read_wordings(conn, scenario, ever_named(conn, scenario, keys))
        # An analyst cannot add a datum, so for an unknown name they are told the nearest of all.
        if target.supervised or {row.key for row in found}.issuperset(keys):
            return found
    return read_wordings(conn, scenario) if scenario.setup.size else []


def _match(
    submission: Submission, target: Target, wordings: list[DatumRow], given: Zipped, rows: list[int], amend: bool
) -> list[int]:
    """The number of each given datum, in a scenario that has some already."""
    setup = target.setup
    current = in_force(setup, wordings)
    # An earlier name still finds its datum, so that a file imported before a renaming is not counted twice.
    by_key = {row.key: row.datum for row in (*wordings, *current.values())}
    history = defaultdict(list)
    for wording in wordings:
        history[wording.datum].append(wording)
    withdrawn = {number for start, stop in setup.withdrawn_data for number in range(start, stop)}

    numbers, written, size = [], {}, setup.size
    for new, row in zip(map(DatumRow._make, given), rows, strict=True):
        number = by_key.get(new.key)
        if number is None or number in withdrawn:
            if not target.supervised:
                near = (
                    nearest(new.name, (each.name for each in current.values()), at_least=80) if number is None else ""
                )
                fix = f"Did you mean {quoted(near)}?" if near else "Only a supervisor can add one."
                submission.error(row, "datum", f"This scenario has no datum called {quoted(new.name)}. {fix}")
            if number is None:
                number, size = size, size + 1
            written[number] = new._replace(datum=number)
            target.tally["data"] += 1
        elif target.supervised and (
            reworded := _reworded(submission, row, new, history[number], current[number], amend)
        ):
            written[number] = reworded
            target.tally["reworded"] += 1
        numbers.append(number)
    target.data = sorted(written.values())
    target.named_data = ranges(sorted({number for number in numbers if number < setup.size}))
    target.setup = setup.but(size=size).reviving(written)
    return numbers


def _reworded(
    submission: Submission, row: int, new: DatumRow, history: list[DatumRow], old: DatumRow, amend: bool
) -> DatumRow | None:
    """A blank in the file changes nothing, and a blank in the store is filled."""
    if new.time and new.time != old.time:
        new = new._replace(time=as_stored(new.time, [wording.time for wording in history], submission.zone))
    changes = {}
    for field, column in _WORDING.items():
        given, stored = getattr(new, field), getattr(old, field)
        if not given or given == stored:
            continue
        successors = [later for earlier, later in pairwise(history) if getattr(earlier, field) == given]
        # A file that is older than a rewording must not undo it. Amending can go back only on another import's.
        if successors and not (amend and successors[-1].batch):
            continue
        if stored and not amend:
            submission.error(row, column, f"{quoted(old.name)} is stored with {quoted(stored)}. {TO_AMEND}")
        else:
            changes[field] = given
    return old._replace(batch=new.batch, entry=0, **changes) if changes else None
