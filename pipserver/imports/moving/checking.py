"""Trusts nothing in a record. Anybody can write a chain whose hashes follow, so its contents are checked as well."""

import math
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pipserver.accounts.people import clean_person
from pipserver.errors import Invalid
from pipserver.fitting.pins import check_pins
from pipserver.imports.messages import quoted
from pipserver.imports.moving.case_file import check_case_file
from pipserver.imports.moving.reading import Exported, Stored, damaged
from pipserver.indicators.soundness import fits_setup, is_sound
from pipserver.indicators.stating import check_together
from pipserver.inference.panel import Pins
from pipserver.ledger.events import Event
from pipserver.ledger.fits import Fit
from pipserver.ledger.format import RATIO, fit_digest
from pipserver.ledger.history import replay_setup
from pipserver.ledger.indicators import NO_INDICATORS, Catalogue
from pipserver.ledger.rows import Kind, in_force
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import MOST_SOURCES, Setup
from pipserver.ledger.totals import TermArray
from pipserver.ledger.verification.audit import Record, audit, recompute_all
from pipserver.ledger.verification.replaying import Discrepancy, close
from pipserver.notation.names import LONGEST_NAME, LONGEST_TEXT, clean_name, clean_text, name_key, tidy
from pipserver.notation.ratios import LARGEST_LOG, parse_ratio
from pipserver.scenarios.decisions import clean_decisions
from pipserver.scenarios.exclusions import excluded
from pipserver.scenarios.hypotheses import clean_hypotheses

_NO_SUCH_FINDING = "Its findings, indicators and hypotheses do not belong together."
_UNREADABLE = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError, Invalid)


class Sound(NamedTuple):
    """A record that has passed."""

    scenario: Scenario  # without an id
    stored: Stored
    fits: list[Fit]
    people: list[str]  # its members and analysts


def check(exported: Exported, stored: Stored) -> Sound:
    try:
        with np.errstate(over="raise", invalid="raise"):
            return _checked(exported, stored)
    except Discrepancy as found:
        name = next((row.name for row in stored.data if row.datum == found.datum), None)
        place = exported.where, f"entry {found.entry}" if found.entry else "", name and f"datum {quoted(name)}"
        raise damaged(", ".join(filter(None, place)), found.problem) from None
    except (*_UNREADABLE, msgspec.MsgspecError) as fault:
        raise damaged(exported.where, f"Its record holds what no scenario can ({quoted(fault)}).") from None


def _checked(exported: Exported, stored: Stored) -> Sound:
    fits = {fit_digest(text): text for text in stored.fits}
    catalogues = {catalogue.digest: catalogue for catalogue in map(Catalogue.read, stored.catalogues)}
    for catalogue in catalogues.values():
        _need(all(map(is_sound, catalogue.indicators)), "It holds an indicator that cannot be.")
        check_together(catalogue.indicators)
    _check_entries(stored, catalogues)
    record = Record(exported.record.head_hash, stored.entries, stored.data, stored.estimates, stored.runs)
    audited = audit(record, fits, catalogues)
    scenario, setup = audited.scenario, audited.scenario.setup
    _need(setup.name == exported.record.name, "Its name is not the one that its trail leads to.")
    _check_data(setup, stored)
    _check_estimates(setup, stored)
    _check_terms(audited.terms)
    check_case_file(stored)
    for _, discrepancy in recompute_all([audited], fits):
        raise discrepancy

    analysts = set(map(attrgetter("analyst"), stored.estimates)) - {None}
    people = sorted({*setup.members, *map(setup.present_name, analysts)})
    _need(all(clean_person(name) == name for name in people), "A person's name is not a clean one.")
    _need(len(set(map(name_key, people))) == len(people), "Two people have one name.")
    return Sound(scenario, stored, list(map(Fit.read, stored.fits)), people)


def _need(holds: Any, problem: str, entry: int | None = None) -> None:
    if not holds:
        raise Discrepancy(problem, entry)


def _check_entries(stored: Stored, catalogues: dict[str, Catalogue]) -> None:
    """Every setup along the trail, before any array is sized by one."""
    document: dict[str, Any] = {}
    setup, imports = Setup(), 0
    for entry in stored.entries:
        imports += Event(entry.event) is Event.IMPORTED
        if entry.change:
            before, setup = setup, replay_setup([entry.change], document)
            _need(before.size <= setup.size <= len(stored.data), "It speaks of data that it lacks.", entry.seq)
            _need(len(before.hypotheses) <= len(setup.hypotheses), "A hypothesis has vanished.", entry.seq)
            _need(setup.signed in (None, before.signed, entry.seq), "It cites another's signature.", entry.seq)
            if entry.event != Event.ADOPTED or msgspec.json.decode(entry.change).keys() - {"fit", "method"}:
                _check_setup(setup)
                _need(fits_setup(catalogues.get(setup.indicators, NO_INDICATORS), setup), _NO_SUCH_FINDING, entry.seq)
        _need(setup.name and setup.imports == imports, "Its settings are not those of a scenario.", entry.seq)
        _need(entry.datum is None or 0 <= entry.datum < setup.size, "It speaks of data that it lacks.", entry.seq)
        _need(1 <= entry.base <= entry.seq, "It rests on an entry that was not yet made.", entry.seq)
        if entry.event == Event.IMPORTED:
            details = msgspec.json.decode(entry.details or "")
            _need(details["batch"] == imports, "Its imports are not numbered in order.", entry.seq)
            _check_texts([details["source"]])
        elif entry.details:
            msgspec.json.decode(entry.details)
    _check_times(map(attrgetter("time"), stored.entries))
    for field in ("actor", "analyst", "summary", "reason"):
        _check_texts(map(attrgetter(field), stored.entries), longest=math.inf)


def _check_setup(setup: Setup) -> None:
    subjects = excluded(setup)
    related = [*setup.groups, *setup.reports, *setup.given, *chain.from_iterable(setup.given.values())]
    data = [*related, *(one.datum for one in subjects if one.datum is not None)]
    sound = (
        (clean_name(setup.name), clean_text(setup.description, "description")) == (setup.name, setup.description),
        all(clean_name(name) == name for name in setup.former_names),
        clean_hypotheses(setup.hypotheses) == setup.hypotheses and len(setup.active) >= 2,
        clean_decisions(setup, setup.decisions) == setup.decisions,
        setup.truth is None or setup.truth in setup.active,
        all(0 <= number < setup.size for number in data),
        all(0 <= start < stop <= setup.size for start, stop in setup.withdrawn_data),
        list(setup.sources) == list(range(len(setup.sources))) and len(setup.sources) <= MOST_SOURCES,
        all(0 <= source.reliability <= 1 and clean_name(source.name) for source in setup.sources.values()),
        set(setup.reports.values()) <= setup.sources.keys(),
        1 <= (setup.raters or 1) <= 1000 and 0 <= (setup.repeat_share or 0) <= 1,
    )
    _need(all(sound), "Its settings are not those of a scenario.")
    _check_times([setup.due])
    if setup.pins != Pins():
        check_pins(setup.pins, len(setup.active))


def _check_data(setup: Setup, stored: Stored) -> None:
    data = in_force(setup, stored.data)
    _need(list(data) == list(range(setup.size)), "Its data are not numbered in order.")
    _need(len({row.key for row in data.values()}) == setup.size, "Two data have one name.")
    for row in stored.data:
        if not 0 < len(row.name) <= LONGEST_NAME or (row.name, row.key) != (tidy(row.name), name_key(row.name)):
            raise Discrepancy("Its name is not a clean one.", datum=row.datum)
    for field in ("name", "description", "source"):
        _check_texts(map(attrgetter(field), stored.data))
    _check_times(map(attrgetter("time"), stored.data))


def _check_estimates(setup: Setup, stored: Stored) -> None:
    """These join the fit that every scenario shares, so one impossible ratio would spoil them all."""
    rows = stored.estimates

    def column(field: str) -> list[Any]:
        return list(map(attrgetter(field), rows))

    data = np.array(column("datum"), np.int64)
    _need(((data >= 0) & (data < setup.size)).all() and (np.diff(data) >= 0).all(), "Its estimates are out of order.")
    for analyst, kind, repeat, blind in set(map(attrgetter("analyst", "kind", "repeat", "blind"), rows)):
        sound = (analyst is None) == (Kind(kind) is Kind.KNOWN) and 1 <= repeat <= 10**6 and blind in (0, 1)
        _need(sound, "An estimate is of no known kind.")

    packed, typed = column("ratios"), column("typed")
    sizes = [RATIO.itemsize * (text.count("\t") + 1) if text else 0 for text in typed]
    _need(sizes == list(map(len, packed)), "An estimate's ratios are not those that were typed.")
    ratios = np.frombuffer(b"".join(packed), RATIO)
    pairs = ratios["hypothesis"], ratios["versus"]
    _need((np.maximum(*pairs) < len(setup.hypotheses)).all() and (pairs[0] != pairs[1]).all(), "A ratio has no pair.")
    _need((np.abs(ratios["ln"]) <= LARGEST_LOG).all(), "A ratio is out of range.")
    texts = "\t".join(filter(None, typed)).split("\t") if len(ratios) else []
    logs = np.fromiter(map(_log_of, texts), float, len(texts))
    _need(close(ratios["ln"], logs).all(), "An estimate's ratios are not those that were typed.")
    for field in ("note", "reason", "submission"):
        _check_texts(column(field), longest=math.inf)
    _check_times(column("time"))


def _log_of(typed: str) -> float:
    try:
        return math.log(float(typed))  # most are bare numbers, and this is ten times as quick
    except ValueError:
        return parse_ratio(typed)


def _check_texts(texts: Iterable[str | None], longest: float = LONGEST_TEXT) -> None:
    distinct = set(filter(None, texts))
    _need(all(len(text) <= longest and "\0" not in text for text in distinct), "It holds text that cannot be stored.")


def _check_times(stamps: Iterable[str | None]) -> None:
    for text in set(stamps) - {None}:
        _need(text and len(text) == 27 and text.endswith("Z") and datetime.fromisoformat(text), "A time is not one.")


def _check_terms(terms: TermArray) -> None:
    finite = all(np.isfinite(terms[name]).all() for name in terms.dtype.names or ())
    _need(finite and ((terms["share"] >= 0) & (terms["share"] <= 1)).all(), "It holds a value that is not a number.")
