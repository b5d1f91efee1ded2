"""Adding, changing and removing a scenario's indicators. Findings that were made already follow their indicators."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import astuple, replace
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid, NotFound
from pipserver.indicators.findings import Observations, in_brief, rows_of
from pipserver.indicators.stating import Stated, as_stated, check_together, clean_indicator, clean_indicators
from pipserver.ledger.events import Event
from pipserver.ledger.indicators import Catalogue, Indicator, catalogue_of
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Prepared, prepare
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Finding, Setup
from pipserver.notation.display import count
from pipserver.notation.excerpts import shorten
from pipserver.notation.lists import quoted_list
from pipserver.notation.names import clean_reason, clean_text, name_key
from pipserver.scenarios.faults import fields_renamed

_LONGEST_TOLD = 600  # characters on one indicator


def change_catalogue(observations: Observations, new: Catalogue, renamed: Mapping[str, str] = {}) -> list[str]:
    """Puts `new` in the place of the catalogue, and returns sentences on what that does to the findings.

    Indicators and results are matched by name. `renamed` gives the new names of indicators by their old ones.
    """
    old, findings, lost, rerated = observations.catalogue, {}, [], 0
    for number, (place, datum) in [(number, astuple(one)) for number, one in observations.findings.items()]:
        indicator, before = old.indicators[number], rows_of(old)[number][place]
        match = find_result(new, renamed.get(indicator.name, indicator.name), indicator.results[place].name)
        if match is None:
            observations.take_back(number)
            lost.append(before.wording.name)
            continue
        new_number, new_place = match
        findings[new_number], after = Finding(new_place, datum), rows_of(new)[new_number][new_place]
        if after.wording != before.wording:
            namesake = observations.find and observations.find(after.wording.name)
            if namesake and namesake.datum != datum:
                raise Invalid({"name": f"There is already a datum called “{namesake.name}”."})
            observations.wordings[datum] = after.wording
        if after.known != before.known:
            observations.known[datum] = after.known
            rerated += 1
        if (group := new.indicators[new_number].group) != indicator.group:
            observations.regrouped[datum] = group
    observations.catalogue, observations.findings = new, findings
    told = [f"That gives new ratios to {count(rerated, 'finding')}."] if rerated else []
    return [*told, f"That takes back {_few(lost)}."] if lost else told


def find_result(catalogue: Catalogue, indicator: str, result: str) -> tuple[int, int] | None:
    if (number := catalogue.find(indicator)) is None:
        return None
    keys = [name_key(one.name) for one in catalogue.indicators[number].results]
    return (number, keys.index(name_key(result))) if name_key(result) in keys else None


def with_indicators(catalogue: Catalogue, stated: Iterable[Indicator]) -> Catalogue:
    """With these in the places of their namesakes, or else at the end.

    What past cases showed of an indicator stays, unless the new one says otherwise. A group keeps its first spelling.
    """
    indicators = list(catalogue.indicators)
    labels = {name_key(one.group): one.group for one in indicators}
    for new in stated:
        new = replace(new, group=labels.setdefault(name_key(new.group), new.group))
        if (number := catalogue.find(new.name)) is None:
            indicators.append(new)
        else:
            indicators[number] = replace(new, repeats=new.repeats or indicators[number].repeats)
    check_together(indicators)
    return Catalogue.of(indicators)


def with_indicator(catalogue: Catalogue, indicator: Indicator, replacing: str = "") -> Catalogue:
    """With one more, or with this one in the place of the one that `replacing` names."""
    if catalogue.find(indicator.name) not in (None, catalogue.find(replacing)):
        raise Invalid({"name": f"There is already an indicator called “{indicator.name}”."})
    if replacing:
        renamed = {existing(catalogue, replacing).name: indicator.name}
        catalogue = Catalogue.of(_renaming(one, renamed) for one in catalogue.indicators)
    with fields_renamed({f"indicators.{place}.name": "name" for place in range(len(catalogue.indicators) + 1)}):
        return with_indicators(catalogue, [indicator])


def _renaming(indicator: Indicator, renamed: Mapping[str, str]) -> Indicator:
    repeats = {renamed.get(name, name): correlation for name, correlation in indicator.repeats.items()}
    return replace(indicator, name=renamed.get(indicator.name, indicator.name), repeats=repeats)


def without_indicator(catalogue: Catalogue, name: str) -> Catalogue:
    gone = existing(catalogue, name)
    return Catalogue.of(one for one in catalogue.indicators if one is not gone)


def describe_changes(old: Catalogue, new: Catalogue) -> list[str]:
    """Sentences for the trail."""
    before, after = ({name_key(one.name): one for one in each.indicators} for each in (old, new))
    names = {
        "Added": [one.name for key, one in after.items() if key not in before],
        "Changed": [one.name for key, one in after.items() if before.get(key, one) != one],
        "Removed": [one.name for key, one in before.items() if key not in after],
    }
    return [
        f"{verb} the indicator “{some[0]}”." if len(some) == 1 else f"{verb} {len(some):,} indicators: {_few(some)}."
        for verb, some in names.items()
        if some
    ]


def _few(names: Sequence[str]) -> str:
    return quoted_list(names) if len(names) <= 8 else "“" + "”, “".join(names[:7]) + "” and others"


def _new_figures(setup: Setup, old: Catalogue, new: Catalogue, renamed: Mapping[str, str]) -> list[str]:
    """For the trail, each figure or detail that an indicator now gives otherwise."""
    told = []
    for was in old.indicators:
        if (number := new.find(renamed.get(was.name, was.name))) is not None and (now := new.indicators[number]) != was:
            before, after = _by_label(setup, was), _by_label(setup, now)
            changes = [
                f"{label} from {before.get(label) or 'none'} to {after.get(label) or 'none'}"
                for label in before | after
                if before.get(label, "") != after.get(label, "")
            ]
            told += [shorten(f"For “{now.name}”: {'; '.join(changes)}.", _LONGEST_TOLD)] if changes else []
    return told


def _by_label(setup: Setup, indicator: Indicator) -> dict[str, str]:
    stated = as_stated(setup, indicator)
    labels = {"LR+": stated.lr_positive, "LR−": stated.lr_negative}
    labels |= {field: getattr(stated, field) for field in ("sensitivity", "specificity", "cost", "source", "group")}
    return labels | {
        f"the chance of “{result}” if “{hypothesis}”": text
        for result, cells in stated.results.items()
        for hypothesis, text in cells.items()
    }


def prepare_indicators(
    conn: Connection, actor: Actor, scenario_id: int, stated: Sequence[Stated], reason: str = ""
) -> Prepared:
    """Adds indicators, and replaces those that have the same names."""
    indicators = clean_indicators(load_as_supervisor(conn, actor, scenario_id).setup, stated)
    return prepare_catalogue(conn, actor, scenario_id, indicators, reason)


def prepare_catalogue(
    conn: Connection, actor: Actor, scenario_id: int, indicators: Sequence[Indicator], reason: str = ""
) -> Prepared:
    """The same, for indicators that have been read already."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    old = catalogue_of(conn, scenario.setup)
    new = with_indicators(old, indicators)
    return _prepare(conn, actor, scenario, new, describe_changes(old, new), reason)


def prepare_indicator(
    conn: Connection, actor: Actor, scenario_id: int, stated: Stated, reason: str = "", replacing: str = ""
) -> Prepared:
    """Adds one indicator, or puts it in the place of the one that `replacing` names."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    old, indicator = catalogue_of(conn, scenario.setup), clean_indicator(scenario.setup, stated)
    new = with_indicator(old, indicator, replacing)
    if not replacing or (was := existing(old, replacing).name) == indicator.name:
        return _prepare(conn, actor, scenario, new, describe_changes(old, new), reason)
    told = [f"Changed the indicator “{was}”, which is now called “{indicator.name}”."]
    return _prepare(conn, actor, scenario, new, told, reason, {was: indicator.name})


def prepare_removal(conn: Connection, actor: Actor, scenario_id: int, name: str, reason: str = "") -> Prepared:
    """Its finding, if it has one, is taken back."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    old = catalogue_of(conn, scenario.setup)
    new = without_indicator(old, name)
    return _prepare(conn, actor, scenario, new, describe_changes(old, new), reason)


def existing(catalogue: Catalogue, name: str) -> Indicator:
    if (number := catalogue.find(name)) is None:
        raise NotFound("This scenario has no such indicator.")
    return catalogue.indicators[number]


def _prepare(
    conn: Connection,
    actor: Actor,
    scenario: Scenario,
    new: Catalogue,
    told: list[str],
    reason: str,
    renamed: Mapping[str, str] = {},
) -> Prepared:
    if new.digest == scenario.setup.indicators:
        return Prepared.nothing(scenario)
    observations = Observations.on(conn, scenario, catalogue_of(conn, scenario.setup))
    told = told + _new_figures(scenario.setup, observations.catalogue, new, renamed)
    told += change_catalogue(observations, new, renamed)
    # A reason is needed only where a finding, and so perhaps the posterior, is affected.
    affected = observations.known or observations.wordings or observations.regrouped
    act = Act(
        actor, Event.INDICATORS, in_brief(told), clean_reason(reason) if affected else clean_text(reason, "reason")
    )
    return prepare(conn, scenario, observations.as_change(scenario, act))
