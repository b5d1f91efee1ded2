"""How a scenario's setup differs between two points, in words."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from pipserver.fitting.pins import describe_pins
from pipserver.inference.posterior import log_odds
from pipserver.ledger.fits import errors_of, team_of
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.display import figure, percent
from pipserver.scenarios.decisions import describe_decision
from pipserver.scenarios.sources import describe_reliability

Key = TypeVar("Key", int, str)

_STATUS = {"open": "open", "signed": "signed off", "resolved": "resolved"}


class Difference(NamedTuple):
    what: str
    before: str
    after: str


def differences(conn: Connection, old: Scenario, new: Scenario) -> list[Difference]:
    """`old` is the earlier. Hypotheses and data go by the names that they have in `new`."""
    found = [
        *_general(old.setup, new.setup),
        *_hypotheses(old.setup, new.setup),
        *_sources(old.setup, new.setup),
        *_left_out(conn, old.setup, new),
        *_parameters(conn, old.setup, new.setup),
    ]
    return [Difference(what, before or "–", after or "–") for what, before, after in found if before != after]


def left_out(conn: Connection, scenario: Scenario) -> list[Difference]:
    """Every exclusion, withdrawal and grouping in force."""
    return list(map(Difference._make, _left_out(conn, Setup(members=scenario.setup.members), scenario)))


def _general(old: Setup, new: Setup) -> Iterator[tuple[str, str, str]]:
    def facts(setup: Setup) -> dict[str, str]:
        reader = setup.reader
        return {
            "Name": setup.name,
            "Description": setup.description,
            "Status": _STATUS[setup.status] + (", archived" if setup.archived else ""),
            "True hypothesis": (setup.unscored or "") if setup.truth is None else new.hypotheses[setup.truth].name,
            "Stands alone": "yes" if setup.stands_alone else "",
            "Number of data": f"{setup.size:,}",
            "Analysts wanted for each datum": str(setup.raters or ""),
            "Share of repeats": "" if setup.repeat_share is None else f"{setup.repeat_share:.0%}",
            "Discussion round": "open" if setup.discussion else "",
            "Reader": f"false alarms {reader.false_alarm:g}, misses {reader.miss:g}, primacy {reader.primacy:g}"
            if reader
            else "",
        }

    return zip(facts(old), facts(old).values(), facts(new).values(), strict=True)


def _hypotheses(old: Setup, new: Setup) -> Iterator[tuple[str, str, str]]:
    def facts(setup: Setup, number: int) -> tuple[str, str, str]:
        if number >= len(setup.hypotheses):
            return "", "", ""
        one = setup.hypotheses[number]
        prior = percent(log_odds(setup.log_prior)[setup.active.index(number)]) if one.status == "active" else one.status
        return one.name, one.description, prior

    for number, hypothesis in enumerate(new.hypotheses):
        labels = [f"{part} of “{hypothesis.name}”" for part in ("Name", "Description", "Prior")]
        yield from zip(labels, facts(old, number), facts(new, number), strict=True)
    for decision in dict.fromkeys([*old.decisions, *new.decisions]):
        told = describe_decision(new, decision)
        yield "Decision", told * (decision in old.decisions), told * (decision in new.decisions)


def _sources(old: Setup, new: Setup) -> Iterator[tuple[str, str, str]]:
    for number, source in new.sources.items():
        was = old.sources.get(number)
        yield f"Name of the source “{source.name}”", was.name if was else source.name, source.name
        yield f"Reliability of “{source.name}”", describe_reliability(was) if was else "", describe_reliability(source)


def _left_out(conn: Connection, old: Setup, scenario: Scenario) -> Iterator[tuple[str, str, str]]:
    new = scenario.setup
    data, groups = _changed(old.excluded_data, new.excluded_data), _changed(old.groups, new.groups)
    estimates = {key: key.split("/", 2) for key in _changed(old.excluded_estimates, new.excluded_estimates)}
    named = read_data(conn, scenario, [*data, *groups, *(int(datum) for datum, _, _ in estimates.values())])

    for number in data:
        yield f"Datum “{named[number].name}”", *_counted(number, old.excluded_data, new.excluded_data)
    for key, (datum, repeat, analyst) in estimates.items():
        what = f"{analyst}'s estimate {repeat} of “{named[int(datum)].name}”"
        yield what, *_counted(key, old.excluded_estimates, new.excluded_estimates)
    for name in _changed(old.excluded_analysts, new.excluded_analysts):
        yield f"Estimates by {name}", *_counted(name, old.excluded_analysts, new.excluded_analysts)
    for batch in _changed(old.withdrawn_imports, new.withdrawn_imports):
        yield f"Import {batch}", *_counted(batch, old.withdrawn_imports, new.withdrawn_imports, "withdrawn")
    for number in groups:
        yield f"Group of “{named[number].name}”", old.groups.get(number, ""), new.groups.get(number, "")
    for name in _changed(old.members, new.members):
        yield f"Member {name}", old.members.get(name, ""), new.members.get(name, "")


def _changed(before: Mapping[Key, str], after: Mapping[Key, str]) -> list[Key]:
    return sorted({key for key, _ in before.items() ^ after.items()})


def _counted(key: Key, before: Mapping[Key, str], after: Mapping[Key, str], verb: str = "excluded") -> tuple[str, str]:
    """Whether something counted before and after, given the reasons for what was left out."""
    was, now = (f"{verb}: {reasons[key]}" if key in reasons else "counted" for reasons in (before, after))
    return was, now


def _parameters(conn: Connection, old: Setup, new: Setup) -> Iterator[tuple[str, str, str]]:
    yield "Pinned parameters", describe_pins(old.pins), describe_pins(new.pins)
    yield "Share of the evidence that is not overlap (τ)", figure(old.overlap.tau), figure(new.overlap.tau)
    if old.fit == new.fit:
        return
    before, after = (figure(setup.strength.sigma_h2) if setup.fit else "" for setup in (old, new))
    yield "Fitted strength of the evidence (σ_h²)", before, after
    fits = [errors_of(conn, setup, team_of(conn, setup).analysts.keys() & new.members) for setup in (old, new)]
    for name in sorted(new.members):
        errors = [fit.get(name) for fit in fits]
        for label, field in (
            ("Noise (σ_L²)", "sigma_l2"),
            ("Stable error (ψ²)", "stable_error"),
            ("Scale (β)", "scale"),
        ):
            before, after = (figure(getattr(error, field)) if error else "" for error in errors)
            yield f"{label} of {name}", before, after
