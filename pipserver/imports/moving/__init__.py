"""Importing an exported document with its record, so that the scenario arrives with its trail and its hashes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

import msgspec
from sqlalchemy import Connection, select

from pipserver.accounts.actors import OPERATOR, SERVER, Actor
from pipserver.accounts.people import add_people, present_names, spellings
from pipserver.db.database import Database
from pipserver.db.tables import ledger as tables
from pipserver.errors import Conflict, Forbidden, Invalid
from pipserver.exports.document_shape import StoredRun
from pipserver.fitting.adopting import adoption, why_adopt
from pipserver.fitting.proposals import Proposal
from pipserver.imports.messages import quoted
from pipserver.imports.moving.checking import Sound, check
from pipserver.imports.moving.reading import Exported, Unpacker
from pipserver.imports.storing import Batch, fit_batch, importing, list_import, offer_to_bystanders, read_stored
from pipserver.imports.submission import Options, Progress
from pipserver.imports.summary import Outcome, Summary
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part
from pipserver.ledger.files import write_pieces
from pipserver.ledger.format import Entry
from pipserver.ledger.indicators import Catalogue
from pipserver.ledger.posting import Act, Rows
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.renamings import renamed, taken_up, with_renaming_due
from pipserver.ledger.rows import DatumRow, EstimateRow, Kind
from pipserver.ledger.scenario import BLANK, Scenario, find, load
from pipserver.ledger.staging import commit_staged, stage_catalogues, stage_fits, stage_rows, stage_scenarios
from pipserver.notation.display import count
from pipserver.notation.names import name_key

_WITHOUT_RECORD = "To import only what it says, without its trail, use the option --amend or delete its key “record”."


class WithoutRecord(Exception):
    """The importer has asked for the readable part alone. The message says so, for the summary."""


def move_in(
    db: Database,
    actor: Actor,
    documents: list[Exported],
    source: str,
    options: Options,
    dry_run: bool,
    assumed: float | None,
    progress: Progress,
) -> Summary:
    actor.must_be_supervisor()
    progress("Checking", 0, 0)
    for document in documents:
        _must_be_as_exported(document, options)
    if len({name_key(document.record.name) for document in documents}) < len(documents):
        raise Invalid({documents[-1].where: "Two of these documents are of one scenario. Import only the later one."})
    unpacker = Unpacker.of(actor)
    records = [check(document, unpacker.unpack(document)) for document in documents]

    with nullcontext() if dry_run else importing(db):
        with db.read() as conn:
            present = [_already_here(conn, actor, record, options) for record in records]
            new = [record for record, here in zip(records, present, strict=True) if not here]
            people = _strangers(conn, new)
            progress("Fitting", 0, 0)
            batch = _prepare_arrival(conn, actor, source, new, assumed)
        afters = _publish(db, new, batch, progress) if new and not dry_run else batch.outcomes
    arrived = map(_arrived, new, afters)
    outcomes = [
        _unchanged(record, here) if here else next(arrived) for record, here in zip(records, present, strict=True)
    ]
    return Summary(None, source, dry_run, outcomes, people, [])


def _must_be_as_exported(document: Exported, options: Options) -> None:
    name, told = options.scenario or document.name, quoted(document.record.name)
    lost = f"its {'attached files, ' if document.record.files else ''}trail and history are left behind."
    if not isinstance(name, str) or name_key(name) != name_key(document.record.name):
        raise WithoutRecord(f"Under another name this is a copy of {told}: {lost}")
    if edit := document.edited():
        if options.amend:
            raise WithoutRecord(f"{told} was edited after its export, so {lost}")
        cause = f"This document was edited after its export: {edit}, so it no longer matches its trail."
        raise Invalid({document.where: f"{cause} {_WITHOUT_RECORD}"})


def _already_here(conn: Connection, actor: Actor, record: Sound, options: Options) -> Scenario | None:
    """The scenario whose trail holds all of the record's, under whatever name it has now."""
    entries, scenarios, moved = tables.entries.c, tables.scenarios.c, record.scenario

    def sharing(entry: Entry) -> Scenario | None:
        visible = entries.scenario_id.in_(select(scenarios.id).where(scenarios.visible))
        found = conn.scalar(
            select(entries.scenario_id).where(visible, entries.seq == entry.seq, entries.hash == entry.hash)
        )
        return None if found is None else load(conn, found)

    same = sharing(record.stored.entries[-1])
    other = same or find(conn, moved.name) or sharing(record.stored.entries[0])
    if other and not other.is_supervised_by(actor):
        raise Forbidden(f"{quoted(moved.name)} is already here, or its name is taken, and you do not supervise it.")
    if other and not same:
        if options.amend and other.name == moved.name:
            raise WithoutRecord(f"{quoted(moved.name)} keeps its own trail: the document's is left behind.")
        raise Conflict(
            f"{quoted(other.name)} is already here with a different trail, and two trails cannot be joined. "
            f"{_WITHOUT_RECORD} To keep it apart, name it anew with the option --scenario."
        )
    return same


def _prepare_arrival(conn: Connection, actor: Actor, source: str, records: list[Sound], assumed: float | None) -> Batch:
    """The entries that follow each record here, so that a preview shows the figures that will be stored."""
    present = present_names(conn)
    welcomes = [list(_welcome(record, actor, source, present)) for record in records]
    parts = []
    for record, changes in zip(records, welcomes, strict=True):
        setup = (changes and changes[-1].setup) or record.scenario.setup
        parts.append(Part(*taken_up(setup, renamed(setup, record.stored.estimates), record.scenario.head)))

    def arrive(place: int, proposal: Proposal) -> Prepared:
        scenario, changes = records[place].scenario, list(welcomes[place])
        is_renamed = scenario.setup.status == "open" and proposal.setup.renamings != scenario.setup.renamings
        teams = {fit.digest: fit.team for fit in records[place].fits}
        in_force = teams[scenario.setup.fit.team] if scenario.setup.fit else None
        if is_renamed or why_adopt(conn, scenario, proposal, freely=True, in_force=in_force).reason:
            changes.append(adoption(SERVER, proposal, "It now learns from the scenarios on this server."))
        return prepare(conn, scenario, *changes)

    return fit_batch(actor, source, parts, read_stored(conn), assumed, arrive)


def _welcome(record: Sound, actor: Actor, source: str, present: dict[str, str]) -> Iterator[Change]:
    """Its claim, and an entry for each person whom it cites by a name that has been changed here."""
    scenario, setup = record.scenario, record.scenario.setup
    if claim := _claim(scenario, actor, source):
        setup = claim.setup or setup
        yield claim
    for old in record.people:
        if new := present.get(name_key(old)):
            setup = with_renaming_due(setup, old, new, scenario.head)
            yield Change(Act(SERVER, Event.RENAMED, f"Noted that “{old}” is “{new}” here.", analyst=new), setup)


def _claim(scenario: Scenario, actor: Actor, source: str) -> Change | None:
    """Nothing proves who wrote a record, so whoever brings it answers for it in its trail.

    The command line is exempt, since it could write to the database anyway.
    """
    if actor == OPERATOR:
        return None
    summary = (
        f"Moved the scenario here from {source}, as its supervisor. "
        f"Entries up to {scenario.head:,} came in that file, and were not made on this server."
    )
    members = scenario.setup.members | {actor.name: "supervisor"}
    return Change(Act(actor, Event.MOVED, summary, analyst=actor.name), scenario.setup.but(members=members))


def _strangers(conn: Connection, records: list[Sound]) -> list[str]:
    """The people to create. A trail cites them by name, so each must be spelt here as it is there."""
    known, present = spellings(conn), present_names(conn)
    names = sorted({name for record in records for name in record.people if name_key(name) not in present})
    new = [name for name in names if name_key(name) not in known]
    for name in names:
        if (spelt := known.setdefault(name_key(name), name)) != name:
            raise Conflict(
                f"The document's {quoted(name)} is spelt {quoted(spelt)} here, and a trail cannot be respelt. "
                "To import only what it says, without its trail, delete its key “record”."
            )
    return new


def _publish(db: Database, records: list[Sound], batch: Batch, progress: Progress) -> list[Scenario]:
    """Each record is staged unseen as it came. One last commit adds what follows it here, and makes it visible."""
    ids = stage_scenarios(db, [record.scenario for record in records])
    rows = [(id, own) for id, record in zip(ids, records, strict=True) for own in _rows(record)]
    stage_rows(db, rows, partial(progress, "Storing"))
    stage_fits(db, (fit for record in records for fit in record.fits))
    stage_catalogues(db, (Catalogue.read(text) for record in records for text in record.stored.catalogues))
    for scenario_id, record in zip(ids, records, strict=True):
        write_pieces(db, scenario_id, record.stored.files)
    placed = [
        one._replace(before=one.before._replace(id=id), after=one.after._replace(id=id))
        for id, one in zip(ids, batch.prepared, strict=True)
    ]
    with db.write() as tx:
        # Whatever they were there, they arrive as analysts without a login: a file confers no rights.
        add_people(tx, _strangers(tx, records))
        for scenario_id, record in zip(ids, records, strict=True):
            _list_its_imports(tx, scenario_id, record.stored.entries)
        afters = commit_staged(tx, placed)
    offer_to_bystanders(db, batch)
    return afters


def _rows(record: Sound) -> Iterator[Rows]:
    yield Rows(tables.data, DatumRow._fields, record.stored.data)
    yield Rows(tables.estimates, EstimateRow._fields, record.stored.estimates)
    yield Rows(tables.entries, Entry._fields, record.stored.entries)
    yield Rows(tables.terms, StoredRun._fields, record.stored.runs)
    yield Rows(tables.members, ("name", "role"), list(record.scenario.setup.members.items()))


def _list_its_imports(tx: Connection, scenario_id: int, entries: list[Entry]) -> None:
    """So that they can be withdrawn here too."""
    for entry in entries:
        if entry.event == Event.IMPORTED:
            details = msgspec.json.decode(entry.details or "")
            list_import(tx, entry.time, entry.actor, details["source"], [(scenario_id, details["batch"])])


def _tally(record: Sound) -> Counter[str]:
    kinds, setup = Counter(row.kind for row in record.stored.estimates), record.scenario.setup
    return Counter(
        data=setup.size,
        estimates=kinds[Kind.FIRST] + kinds[Kind.REPEAT] + kinds[Kind.REVISION],
        repeats=kinds[Kind.REPEAT],
        corrections=kinds[Kind.CORRECTION],
        completions=kinds[Kind.COMPLETION],
        known=kinds[Kind.KNOWN],
        members=len(setup.members),
    )


def _arrived(record: Sound, scenario: Scenario) -> Outcome:
    moved = record.scenario
    told = [f"Its trail has {count(moved.head, 'entry', 'entries')}, all checked, and ends in {moved.head_hash}."]
    if moved.setup.signed:
        signed = record.stored.entries[moved.setup.signed - 1]
        told.append(f"It was signed off at entry {signed.seq}. The hash on that signed report is {signed.hash}.")
    if moved.setup.status != "open":
        told.append(f"It is {'signed off' if moved.setup.status == 'signed' else 'resolved'}, so it does not move.")
    return Outcome(BLANK, scenario, _tally(record), told, supervised=True)


def _unchanged(record: Sound, here: Scenario) -> Outcome:
    return Outcome(here, here, Counter(skipped=_tally(record)["estimates"]), [], supervised=True)
