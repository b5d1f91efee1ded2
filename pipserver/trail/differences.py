"""How a scenario's setup differs between two points, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.fitting.pins import describe_pins
from pipserver.inference.model.repeats import analyst_error
from pipserver.inference.posterior import log_odds
from pipserver.ledger.fits import team_of
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.display import figure, percent
from pipserver.scenarios.decisions import describe_decision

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
        yield f"Reliability of “{source.name}”", f"{was.reliability:g}" if was else "", f"{source.reliability:g}"


def _left_out(conn: Connection, old: Setup, scenario: Scenario) -> Iterator[tuple[str, str, str]]:
    new = scenario.setup

    def differing(field: str) -> list:  # type: ignore[type-arg]
        before, after = getattr(old, field), getattr(new, field)
        keys = sorted({key for key, _ in before.items() ^ after.items()})
        return [(key, before.get(key), after.get(key)) for key in keys]

    def counts(*reasons: str | None, verb: str = "excluded") -> list[str]:
        return ["counted" if reason is None else f"{verb}: {reason}" for reason in reasons]

    data, groups = differing("excluded_data"), differing("groups")
    estimates = [(key.split("/", 2), *reasons) for key, *reasons in differing("excluded_estimates")]
    named = read_data(conn, scenario, [key for key, *_ in data + groups] + [int(key[0]) for key, *_ in estimates])
    rows = [(f"Datum “{named[datum].name}”", *counts(*reasons)) for datum, *reasons in data]
    for (datum, repeat, analyst), *reasons in estimates:
        rows.append((f"{analyst}'s estimate {repeat} of “{named[int(datum)].name}”", *counts(*reasons)))
    rows += [(f"Estimates by {name}", *counts(*reasons)) for name, *reasons in differing("excluded_analysts")]
    rows += [(f"Import {n}", *counts(*reasons, verb="withdrawn")) for n, *reasons in differing("withdrawn_imports")]
    rows += [(f"Group of “{named[datum].name}”", was or "", now or "") for datum, was, now in groups]
    rows += [(f"Member {name}", was or "", now or "") for name, was, now in differing("members")]
    yield from rows  # type: ignore[misc]


def _parameters(conn: Connection, old: Setup, new: Setup) -> Iterator[tuple[str, str, str]]:
    yield "Pinned parameters", describe_pins(old.pins), describe_pins(new.pins)
    if old.fit == new.fit:
        return
    before, after = (figure(setup.strength.sigma_h2) if setup.fit else "" for setup in (old, new))
    yield "Fitted strength of the evidence (σ_h²)", before, after
    teams = team_of(conn, old), team_of(conn, new)
    for name in sorted(new.members):
        errors = [analyst_error(team, name) if name in team.analysts else None for team in teams]
        for label, field in (
            ("Noise (σ_L²)", "sigma_l2"),
            ("Stable error (ψ²)", "stable_error"),
            ("Scale (β)", "scale"),
        ):
            before, after = (figure(getattr(error, field)) if error else "" for error in errors)
            yield f"{label} of {name}", before, after
