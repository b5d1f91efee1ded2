"""Playbooks from files: a document, a table of indicators, or a table of past cases."""

from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from pipserver.errors import Invalid
from pipserver.imports import limits
from pipserver.imports.indicator_files import read_indicator_file
from pipserver.imports.messages import Messages, Origin, quoted
from pipserver.imports.planning.indicators import clean_given
from pipserver.imports.reading import encoding_of, format_of, is_workbook
from pipserver.imports.reading.cases import read_past_cases
from pipserver.imports.reading.documents import read_playbook_document
from pipserver.imports.submission import Upload
from pipserver.indicators.changing import with_indicators
from pipserver.ledger.indicators import Indicator
from pipserver.ledger.setup import ADMIRALTY, MOST_SOURCES, Decision, HeldOut, Hypothesis, Setup, Source
from pipserver.notation.display import count
from pipserver.notation.names import clean_name, name_key
from pipserver.playbooks.contents import Contents
from pipserver.playbooks.learning import learn
from pipserver.scenarios.decisions import clean_decisions

_DOCUMENT_BYTES = 32 * 2**20


class Read(NamedTuple):
    contents: Contents
    notices: list[str]


class Learned(NamedTuple):
    contents: Contents
    notices: list[str]
    how: str  # as in “Made from 400 past cases in clinic.csv.”


def learn_from(name: str, upload: Upload, ignored: Collection[str] = ()) -> Learned:
    name = clean_name(name)
    past, notices = read_past_cases(upload, ignored)
    return Learned(learn(name, past), notices, f"from {count(len(past.outcomes), 'past case')} in {upload.name}")


def with_indicators_from(contents: Contents, upload: Upload) -> Read:
    """They are added, or take the places of their namesakes."""
    indicators, notices = read_indicator_file(upload, contents.setup)
    changed = contents.with_indicators(with_indicators(contents.catalogue, indicators).indicators)
    return Read(changed, [*notices, *_which_way_round(contents.setup, indicators)])


def read_playbook(upload: Upload, name: str = "") -> Read:
    """`name` takes the place of the document's own."""
    messages, origin = Messages(), Origin()
    start = "" if is_workbook(upload, origin) else upload.content[:4096].decode(errors="ignore").lstrip("\ufeff")
    if (format := format_of(upload.name, start)) not in ("json", "toml"):
        raise Invalid({"file": "A playbook's file is JSON or TOML. To make one from a table of past cases, learn it."})
    most = limits.TOML_BYTES if format == "toml" else _DOCUMENT_BYTES
    limits.check(len(upload.content), most, "bytes", "Is it a playbook?")
    document = read_playbook_document(upload.content.decode(encoding_of(upload.content, origin)), format, messages)

    hypotheses = [Hypothesis(one["name"], one["prior"] or 1.0, one["description"]) for one in document["hypotheses"]]
    contents = Contents.new(name or document["name"], hypotheses, document.get("description", ""))
    indicators = clean_given(contents.setup, document["indicators"], messages)
    messages.refuse_if_failed()
    contents = contents.with_indicators(indicators).but(
        decisions=_decisions(contents.setup, document.get("decisions", [])),
        sources=_sources(document.get("sources", [])),
    )
    if held_out := document.get("held_out"):
        contents = contents.with_held_out(msgspec.convert(held_out, HeldOut))
    return Read(contents, messages.notices)


def _which_way_round(setup: Setup, indicators: list[Indicator]) -> list[str]:
    if all(indicator.stated_as == "table" for indicator in indicators):
        return []
    first, second = map(quoted, setup.names)
    return [f"Sensitivity and likelihood ratios were read as being for {first}, against {second}."]


def _decisions(setup: Setup, given: list[dict[str, Any]]) -> list[Decision]:
    decisions = [
        Decision(setup.hypothesis_named(one["hypothesis"], f"decisions, item {place}"), one["odds"], one["action"])
        for place, one in enumerate(given, 1)
    ]
    return clean_decisions(setup, decisions)


def _sources(given: list[dict[str, Any]]) -> dict[int, Source]:
    limits.check(len(given), MOST_SOURCES, "sources", "Rate only those that indicators name.")
    if len({name_key(one["name"]) for one in given}) < len(given):
        raise Invalid({"sources": "A source is given twice."})
    return {
        number: Source(one["name"], ADMIRALTY.get(one["reliability"], one["reliability"]), "", one["description"])
        for number, one in enumerate(given)
    }
