"""What a file's indicators and findings do to a scenario."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import itemgetter

from sqlalchemy import Connection

from pipserver.errors import Invalid
from pipserver.imports.messages import Messages, Origin, nearest, quoted
from pipserver.imports.planning.targets import TO_AMEND, Target
from pipserver.imports.submission import Document, IndicatorGiven
from pipserver.indicators.changing import change_catalogue, describe_changes, with_indicators
from pipserver.indicators.findings import Observations, describe_finding, result_named
from pipserver.indicators.stating import check_count, clean_indicator
from pipserver.ledger.indicators import Indicator, catalogue_of
from pipserver.ledger.rows import DatumRow, EstimateRow, in_force, read_wordings
from pipserver.ledger.setup import Setup
from pipserver.notation.names import appearance, name_key

_DATUM = itemgetter(0)


def clean_given(setup: Setup, given: Sequence[IndicatorGiven], messages: Messages) -> list[Indicator]:
    """Those that are sound. Each fault is noted under its cell."""
    check_count(len(given))
    cleaned: dict[str, Indicator] = {}
    for one in given:
        try:
            indicator = clean_indicator(setup, one.stated)
            if cleaned.setdefault(appearance(indicator.name), indicator) != indicator:
                raise Invalid({"name": f"{quoted(indicator.name)} is given twice, and not alike."})
        except Invalid as invalid:
            for field, message in invalid.fields.items():
                messages.error(Origin(one.cite(field)), None, "", message)
    return list(cleaned.values())


def plan_observations(
    conn: Connection, by_key: Mapping[str, Target], documents: Sequence[Document], amend: bool, messages: Messages
) -> None:
    """Takes in the indicators, and adds the findings' data. Their ratios wait for `add_known_ratios`."""
    own = defaultdict(list)
    for document in documents:
        if document.indicators or document.findings:
            own[name_key(document.name)].append(document)
    for key, some in own.items():
        if len((target := by_key[key]).setup.active) >= 2:  # or else that has been refused
            _plan(conn, target, some, amend, messages)


def _plan(conn: Connection, target: Target, documents: list[Document], amend: bool, messages: Messages) -> None:
    stored = [] if target.is_new else read_wordings(conn, target.before)
    data = in_force(target.setup, [*stored, *map(DatumRow._make, target.data)])
    by_key = {row.key: row for row in data.values()}
    observations = Observations(target.setup, catalogue_of(conn, target.setup), lambda name: by_key.get(name_key(name)))

    if given := [one for document in documents for one in document.indicators]:
        if not _take_indicators(target, observations, given, amend, messages):
            return
        target.stated.update(f"indicators.{name_key(one.stated.name)}" for one in given)
    results = [(one.cite("result"), one.stated.name, one.result) for one in given if one.result]
    for document in documents:
        where = ", ".join(filter(None, (document.origin.label, "findings")))
        results += [(f"{where}, {name}", name, result) for name, result in document.findings.items()]
    said: dict[int, int | None] = {}
    for where, name, result in results:
        try:
            _take_finding(target, observations, said, name, result, amend)
        except ValueError as fault:
            messages.error(Origin(where), None, "", str(fault))

    wordings, target.known = observations.rows(batch=target.batch)
    # The file's own rows may have named a finding's datum already.
    target.data = sorted({row[0]: row for row in (*target.data, *wordings)}.values(), key=_DATUM)
    target.setup, target.catalogue = observations.setup(), observations.catalogue


def _take_indicators(
    target: Target, observations: Observations, given: list[IndicatorGiven], amend: bool, messages: Messages
) -> bool:
    """Whether all were sound."""
    old, cleaned = observations.catalogue, clean_given(target.setup, given, messages)
    new = with_indicators(old, cleaned)
    changed = {name_key(was.name) for was, now in zip(old.indicators, new.indicators, strict=False) if was != now}
    for one in given:
        if name_key(one.stated.name) in changed and not amend:
            problem = f"{quoted(one.stated.name)} is stored with other figures or details. {TO_AMEND}"
            messages.error(Origin(one.cite("name")), None, "", problem)
    target.tally["indicators"] += len(new.indicators) - len(old.indicators)
    target.changes += [sentence for sentence in describe_changes(old, new) if not sentence.startswith("Added")]
    target.changes += change_catalogue(observations, new)
    if new != old and any(one.stated_as != "table" for one in cleaned):
        first, second = map(quoted, target.setup.names)
        messages.notice(f"Sensitivity and likelihood ratios were read as being for {first}, against {second}.")
    return len(cleaned) == len({appearance(one.stated.name) for one in given})


def _take_finding(
    target: Target, observations: Observations, said: dict[int, int | None], name: str, result: str, amend: bool
) -> None:
    """A blank says nothing. “Not done” takes a stored finding back."""
    catalogue = observations.catalogue
    if (number := catalogue.find(name)) is None:
        near = nearest(name, (one.name for one in catalogue.indicators), at_least=80)
        raise ValueError(f"No indicator is called {quoted(name)}." + (f" Did you mean {quoted(near)}?" if near else ""))
    if not result.strip():
        return
    indicator, stored = catalogue.indicators[number], observations.findings.get(number)
    place = result_named(indicator, result)
    if number in said and said[number] != place:
        raise ValueError(f"{quoted(indicator.name)} is given two results.")
    said[number] = place
    target.stated.add(f"findings.{name_key(indicator.name)}")
    if place == (stored.result if stored else None):
        return
    if stored:
        old, new = indicator.results[stored.result].name, "" if place is None else indicator.results[place].name
        if not amend:
            raise ValueError(f"{quoted(indicator.name)} is stored as {quoted(old)}. {TO_AMEND}")
        target.changes.append(describe_finding(indicator.name, old, new))
    if place is None:
        observations.take_back(number)
    else:
        observations.record(number, place)
        target.tally["findings"] += not stored


def add_known_ratios(target: Target) -> None:
    """Those of its findings, unless the file's rows give that datum a known ratio themselves, as an export's do."""
    analyst = EstimateRow._fields.index("analyst")
    if not target.catalogue:
        return
    given = {row[0] for row in target.estimates if row[analyst] is None}
    known = [row for row in target.known if row.datum not in given or not row.ratios]
    target.estimates = sorted([*target.estimates, *known], key=_DATUM)
