"""The indicators and findings that a scenario would have had without its withdrawn imports.

It goes along the trail and takes in what everyone else said of them, in turn.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from pipserver.db.tables.ledger import entries
from pipserver.estimates.known import known_answer
from pipserver.imports.messages import listed
from pipserver.imports.planning.footprint import Footprint, ImportEntry
from pipserver.indicators.changing import describe_changes, find_result
from pipserver.indicators.findings import Observations, Stored, rows_of
from pipserver.ledger.events import Event
from pipserver.ledger.history import read_entries
from pipserver.ledger.indicators import NO_INDICATORS, Catalogue, Indicator, catalogue_of, read_catalogue
from pipserver.ledger.renamings import Sitting
from pipserver.ledger.rows import DatumRow, EstimateRow, pack, read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Finding, Setup, apply_patch, ranges
from pipserver.notation.names import name_key

# The fields of a setup that bear on findings.
_FIELDS = ("indicators", "findings", "taken_back", "size", "imports")


class PutBack(NamedTuple):
    setup: Setup
    catalogue: Catalogue | None
    wordings: list[DatumRow]
    known: list[EstimateRow]  # for findings whose indicators now give other ratios, and blanks for those that go
    sentences: list[str]


class _Found(NamedTuple):
    result: str
    datum: int


class _Stage(NamedTuple):
    """Indicators and findings at one point in the trail, by the keys of the indicators' names."""

    indicators: dict[str, Indicator]
    found: dict[str, _Found]
    made: dict[int, Stored]  # the rows that each finding's indicator gave it, by datum
    taken_back: set[int]
    size: int


class _Replay:
    def __init__(self) -> None:
        self.indicators: dict[str, Indicator] = {}
        self.found: dict[str, _Found] = {}
        self.found_with: dict[str, Indicator] = {}  # as it stood when the finding was made
        self.taken_back: set[int] = set()
        self.brought: set[int] = set()  # data that only the findings of withdrawn imports brought
        self.made: dict[int, list[Stored]] = defaultdict(list)  # all that indicators have given each datum
        self.groups = {""}  # every label that an indicator has had

    def take_in(self, before: _Stage, after: _Stage, event: str, footprint: Footprint) -> None:
        if event in (Event.INDICATORS, Event.PLAYBOOK):  # these make no finding, but may rename its indicator
            keys = {one.datum: key for key, one in after.found.items()}
            for key, one in before.found.items():
                if one.datum in keys and self.found.get(key) == one:
                    self.found[keys[one.datum]] = self.found.pop(key)
        else:
            for key in [*_differing(before.found, after.found), *footprint.spoke_of("findings")]:
                self._set_finding(key, after)
            self.taken_back -= before.taken_back - after.taken_back
            self.brought -= before.taken_back - after.taken_back
        for key in [*_differing(before.indicators, after.indicators), *footprint.spoke_of("indicators")]:
            self._set_indicator(key, after)

    def pass_over(self, before: _Stage, after: _Stage, footprint: Footprint) -> None:
        """A case has its indicators from its playbook, and not from the withdrawn table that started it."""
        own = footprint.spoke_of("indicators")
        for key in _differing(before.indicators, after.indicators):
            if key not in own:
                self._set_indicator(key, after)
        self.brought.update(datum for datum in after.made if datum >= before.size)

    def note(self, stage: _Stage) -> None:
        self.groups.update(one.group for one in stage.indicators.values())
        for datum, rows in stage.made.items():
            if rows not in self.made[datum]:
                self.made[datum].append(rows)

    def _set_indicator(self, key: str, stage: _Stage) -> None:
        if key in stage.indicators:
            self.indicators[key] = stage.indicators[key]
        else:
            self.indicators.pop(key, None)
        if key in self.found and not _has_result(self.indicators.get(key), self.found[key]):
            self.taken_back.add(self.found.pop(key).datum)

    def _set_finding(self, key: str, stage: _Stage) -> None:
        if key in self.found:
            self.taken_back.add(self.found.pop(key).datum)
        if key in stage.found:
            self.found[key], self.found_with[key] = stage.found[key], stage.indicators[key]

    def catalogue(self, present: Catalogue) -> tuple[Catalogue, list[str]]:
        """And the names of the indicators that only a withdrawn import gave, but that a finding needs."""
        needed = {
            key: self.found_with[key]
            for key, one in self.found.items()
            if not _has_result(self.indicators.get(key), one)
        }
        indicators = self.indicators | needed
        order = dict.fromkeys([*(name_key(one.name) for one in present.indicators), *indicators])
        catalogue = Catalogue.of(indicators[key] for key in order if key in indicators)
        return catalogue, [one.name for one in needed.values()]


def without_its_findings(
    conn: Connection,
    scenario: Scenario,
    setup: Setup,
    imports: dict[int, ImportEntry],
    standing: dict[Sitting, EstimateRow],
) -> PutBack:
    """`setup` and `standing` are the settings and the rows without the import."""
    if not (setup.indicators or setup.taken_back):
        return PutBack(setup, None, [], [], [])
    replay, present = _replayed(conn, scenario, setup, imports), catalogue_of(conn, setup)
    catalogue, needed = replay.catalogue(present)
    findings, due = {}, {}
    for key, one in replay.found.items():
        if match := find_result(catalogue, key, one.result):
            findings[match[0]], due[one.datum] = Finding(match[1], one.datum), rows_of(catalogue)[match[0]][match[1]]

    # Words and ratios that no indicator gave were typed by somebody, and stay.
    known, typed = [], {datum for datum, analyst, _ in standing if analyst}
    for datum, made in replay.made.items():
        blank = known_answer(datum, pack([]))
        stands, should = standing.get((datum, None, 1), blank), due[datum].known if datum in due else blank
        if stands.ratios and _ratios(stands) not in [_ratios(rows.known) for rows in made]:
            typed.add(datum)
        elif _ratios(stands) != _ratios(should):
            known.append(should._replace(datum=datum, entry=scenario.head + 1))
    wordings = [
        due[datum].wording._replace(datum=datum, entry=scenario.head + 1)
        for datum, stands in sorted(read_data(conn, scenario._replace(setup=setup), list(due)).items())
        if _words(stands) != _words(due[datum].wording)
        and _words(stands) in [_words(rows.wording) for rows in replay.made[datum]]
    ]

    taken_back = (replay.taken_back | (replay.brought - typed)) - due.keys()
    withdrawn = taken_back.union(*(range(start, stop) for start, stop in setup.withdrawn_data)) - due.keys()
    setup = setup.but(findings=findings, taken_back=sorted(taken_back), withdrawn_data=ranges(sorted(withdrawn)))
    sentences = describe_changes(present, catalogue)
    if needed:
        sentences.append(f"These indicators stay, since findings were recorded with them: {listed(needed)}.")
    return PutBack(_regrouped(setup, catalogue, replay), catalogue, wordings, known, sentences)


def _replayed(conn: Connection, scenario: Scenario, setup: Setup, imports: dict[int, ImportEntry]) -> _Replay:
    footprints = {entry.seq: entry.footprint for entry in imports.values()}
    withdrawn = {imports[batch].seq for batch in setup.withdrawn_imports}
    replay, before = _Replay(), _Stage({}, {}, {}, set(), 0)
    for seq, event, after in _stages(conn, scenario):
        replay.note(after)
        if seq in withdrawn:
            replay.pass_over(before, after, footprints[seq])
        elif event != Event.WITHDRAWN:  # the server put that together, from what others had said
            replay.take_in(before, after, event, footprints.get(seq, Footprint()))
        before = after
    return replay


def _stages(conn: Connection, scenario: Scenario) -> Iterator[tuple[int, str, _Stage]]:
    """After each entry that changed one of those fields, with its number and event."""
    document: dict[str, Any] = {}
    for entry in read_entries(conn, scenario, entries.c.change.is_not(None)):
        change = msgspec.json.decode(entry.change or "{}")
        if not (change := {field: change[field] for field in _FIELDS if field in change}):
            continue
        apply_patch(document, change)
        digest = document.get("indicators")
        catalogue = read_catalogue(conn, digest) if digest else NO_INDICATORS
        found, made = {}, {}
        for number, (place, datum) in document.get("findings", {}).items():
            indicator = catalogue.indicators[int(number)]
            found[name_key(indicator.name)] = _Found(indicator.results[place].name, datum)
            made[datum] = rows_of(catalogue)[int(number)][place]
        indicators = {name_key(one.name): one for one in catalogue.indicators}
        taken_back, size = set(document.get("taken_back", [])), document.get("size", 0)
        yield entry.seq, entry.event, _Stage(indicators, found, made, taken_back, size)


def _regrouped(setup: Setup, catalogue: Catalogue, replay: _Replay) -> Setup:
    """With each finding in its indicator's group, unless a supervisor has put it in one of their own."""
    labels = dict.fromkeys(setup.taken_back, "")
    labels |= {one.datum: catalogue.indicators[number].group for number, one in setup.findings.items()}
    observations = Observations(setup, catalogue)
    observations.regrouped = {
        datum: label for datum, label in labels.items() if setup.groups.get(datum, "") in replay.groups
    }
    return observations.setup()


def _differing(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [key for key in before | after if before.get(key) != after.get(key)]


def _has_result(indicator: Indicator | None, found: _Found) -> bool:
    return indicator is not None and name_key(found.result) in [name_key(one.name) for one in indicator.results]


def _ratios(row: EstimateRow) -> tuple[bytes, bytes | None]:
    return row.ratios, row.intervals


def _words(row: DatumRow) -> tuple[str, str, str]:
    return row.name, row.description, row.source
