"""Puts back the indicators and findings that a withdrawn import changed, unless somebody has changed them since."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.imports.findings import listed
from pipserver.imports.planning.footprint import Sitting
from pipserver.indicators.changing import describe_changes, find_result
from pipserver.indicators.findings import Observations, rows_of
from pipserver.ledger.history import outline_at
from pipserver.ledger.indicators import Catalogue, Indicator, catalogue_of
from pipserver.ledger.rows import EstimateRow
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Finding, Setup, ranges
from pipserver.notation.names import name_key


class PutBack(NamedTuple):
    setup: Setup
    catalogue: Catalogue | None
    known: list[EstimateRow]  # for findings whose indicators now give other ratios
    sentences: list[str]


class _Found(NamedTuple):
    result: str
    datum: int


class _Stage(NamedTuple):
    """Indicators and findings at one point in the trail, by the keys of the indicators' names."""

    catalogue: Catalogue
    indicators: dict[str, Indicator]
    found: dict[str, _Found]

    @classmethod
    def of(cls, conn: Connection, setup: Setup) -> "_Stage":
        catalogue = catalogue_of(conn, setup)
        pairs = ((catalogue.indicators[number], one) for number, one in setup.standing_findings.items())
        found = {name_key(of.name): _Found(of.results[one.result].name, one.datum) for of, one in pairs}
        return cls(catalogue, {name_key(one.name): one for one in catalogue.indicators}, found)


def without_its_findings(
    conn: Connection,
    scenario: Scenario,
    setup: Setup,
    seq: int,
    restated: bool,
    standing: Mapping[Sitting, EstimateRow],
) -> PutBack:
    """`setup` and `standing` are the settings and the rows without the import, which is entry `seq`.

    `restated` says that a later import gave indicators too.
    """
    if not (setup.indicators or setup.taken_back):
        return PutBack(setup, None, [], [])
    imported = outline_at(conn, scenario, seq).setup
    # A case has its indicators from its playbook, and not from the table that started it.
    at_first = Setup(indicators=imported.indicators if imported.playbook else "")
    earlier = outline_at(conn, scenario, seq - 1).setup if seq > 1 else at_first
    before, after, present = (_Stage.of(conn, one) for one in (earlier, imported, scenario.setup))
    known = {datum: row for (datum, analyst, _), row in standing.items() if analyst is None and row.ratios}

    # For a finding that the import made, ratios from before it are those of an older one, which had gone.
    for _, made in after.found.items() - before.found.items():
        if (row := known.get(made.datum)) and row.entry < seq and row.batch < imported.imports:
            del known[made.datum]
    # A finding stands if its ratios do. One that the import corrected or took back has its ratios again.
    untouched = {key: one for key, one in before.found.items() if present.found.get(key) == after.found.get(key)}
    found = {key: one for key, one in [*untouched.items(), *present.found.items()] if one.datum in known}
    catalogue, staying = (present.catalogue, []) if restated else _indicators_without(before, after, present, found)

    findings, rerated = {}, []
    for key, one in found.items():
        if match := find_result(catalogue, key, one.result):
            findings[match[0]] = Finding(match[1], one.datum)
            # Ratios that came from none of these were typed by a supervisor, and stay.
            due, *others = (_known(each, key, one) for each in (catalogue, before.catalogue, after.catalogue))
            if due and not _same(due, known[one.datum]) and any(_same(row, known[one.datum]) for row in others):
                rerated.append(due._replace(datum=one.datum, entry=scenario.head + 1))

    gone = {one.datum for one in present.found.values()}.intersection(earlier.taken_back)
    back = {one.datum for one in findings.values()}
    taken_back = gone.union(setup.taken_back) - back
    withdrawn = taken_back.union(*(range(start, stop) for start, stop in setup.withdrawn_data)) - back
    setup = setup.but(
        indicators=catalogue.digest,
        findings=findings,
        taken_back=sorted(taken_back),
        withdrawn_data=ranges(sorted(withdrawn)),
    )
    if (before.catalogue, before.found) != (after.catalogue, after.found):
        setup = _regrouped(setup, catalogue, [before, after, present])
    sentences = describe_changes(present.catalogue, catalogue)
    if staying:
        sentences.append(f"These indicators stay, since findings were recorded with them: {listed(staying)}.")
    return PutBack(setup, catalogue, rerated, sentences)


def _indicators_without(
    before: _Stage, after: _Stage, present: _Stage, found: dict[str, _Found]
) -> tuple[Catalogue, list[str]]:
    """The catalogue, and the names of those that the import brought but that a finding needs."""
    indicators, staying = [], []
    for key, indicator in present.indicators.items():
        if indicator != after.indicators.get(key):
            indicators.append(indicator)
        elif key in found and not find_result(before.catalogue, key, found[key].result):
            indicators.append(indicator)
            staying.append(indicator.name)
        elif key in before.indicators:
            indicators.append(before.indicators[key])
    return Catalogue.of(indicators), staying


def _regrouped(setup: Setup, catalogue: Catalogue, stages: list[_Stage]) -> Setup:
    """With each finding in its indicator's group, unless a supervisor has put it in one of their own."""
    of_indicators = {"", *(one.group for stage in stages for one in stage.catalogue.indicators)}
    observations = Observations(setup, catalogue)
    observations.regrouped = {
        finding.datum: catalogue.indicators[number].group
        for number, finding in setup.findings.items()
        if setup.groups.get(finding.datum, "") in of_indicators
    }
    return observations.setup()


def _known(catalogue: Catalogue, indicator: str, found: _Found) -> EstimateRow | None:
    match = find_result(catalogue, indicator, found.result)
    return rows_of(catalogue)[match[0]][match[1]].known if match else None


def _same(row: EstimateRow | None, other: EstimateRow) -> bool:
    return row is not None and (row.ratios, row.intervals) == (other.ratios, other.intervals)
