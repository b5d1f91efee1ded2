"""The scenario under other assumptions. Nothing is stored."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.challenge.foresight import Foresight, fit_is_idle
from pipserver.errors import Invalid
from pipserver.estimates.ratios import Given, clean_ratios
from pipserver.fitting.pins import check_pins
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.rows import EstimateRow, Kind, Ratio, pack, read_estimates
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.names import LONGEST_NAME
from pipserver.scenarios.exclusions import analysts_of
from pipserver.scenarios.hypotheses import with_priors

MOST_LEFT_OUT = 1000
MOST_RATIOS = 50


class OtherRatio(NamedTuple):
    """Another value for one of a datum's ratios. The other hypotheses keep theirs against `given.versus`."""

    datum: int
    given: Given
    # Whose estimates it corrects. By default it replaces the published or measured ratio, or else everyone's.
    analyst: str = ""


class Supposition(NamedTuple):
    priors: Mapping[int, float] = MappingProxyType({})  # weights, by hypothesis number
    sigma_l2: float | None = None
    sigma_h2: float | None = None
    without_data: Collection[int] = ()
    without_analysts: Collection[str] = ()
    ratios: Sequence[OtherRatio] = ()


class Supposed(NamedTuple):
    scenario: Scenario  # it exists only in memory, for `results.result` to read
    exact: bool  # it is what making those changes would give, refit included
    unchanged: bool


def suppose(foresight: Foresight, supposition: Supposition) -> Supposed:
    """The question is about the hypotheses that count now, so no proposed one is admitted."""
    conn, scenario = foresight.conn, foresight.scenario
    setup = _supposed_setup(scenario.setup, supposition)
    if supposition.without_analysts:
        for name in set(supposition.without_analysts).difference(analysts_of(conn, scenario)):
            raise Invalid({"without_analysts": f"Nobody called “{name[:LONGEST_NAME]}” has made an estimate here."})
    corrections = _corrections(conn, scenario, supposition.ratios)
    if setup == scenario.setup and not corrections:
        return Supposed(scenario, exact=True, unchanged=True)
    everywhere = (setup.pins, setup.excluded_analysts) != (scenario.setup.pins, scenario.setup.excluded_analysts)
    touched = {*supposition.without_data, *(row.datum for row in corrections)}
    after = foresight.after(setup, "all" if everywhere else touched, corrections)
    # Priors bear on no fit, but changing them makes an open scenario catch up with the latest one.
    only_priors = not (everywhere or touched) and (foresight.frozen or foresight.leaving_out_changes_no_fit)
    return Supposed(after, exact=foresight.refits or fit_is_idle(setup) or only_priors, unchanged=False)


def _corrections(conn: Connection, scenario: Scenario, others: Sequence[OtherRatio]) -> list[EstimateRow]:
    """The rows that would put these ratios in force."""
    if len(others) > MOST_RATIOS:
        raise Invalid({"ratios": f"Change at most {MOST_RATIOS} ratios at once."})
    made: list[EstimateRow] = []
    for place, (other, ratio) in enumerate(zip(others, _clean(scenario.setup, others), strict=True)):
        if not 0 <= other.datum < scenario.setup.size:
            raise Invalid({f"ratios.{place}.datum": "This scenario has no such datum."})
        rows = [*read_estimates(conn, scenario, [other.datum]), *(row for row in made if row.datum == other.datum)]
        if not (corrected := _corrected(scenario, rows, other, ratio)):
            whose = f"by “{other.analyst[:LONGEST_NAME]}” " if other.analyst else ""
            raise Invalid(
                {f"ratios.{place}.datum": f"No ratio {whose}counts for this datum, so there is none to change."}
            )
        made += corrected
    return sorted(made, key=lambda row: row.datum)


def _clean(setup: Setup, others: Sequence[OtherRatio]) -> Iterator[Ratio]:
    for place, other in enumerate(others):
        try:
            [ratio] = clean_ratios(setup, [other.given])
        except Invalid as fault:
            raise Invalid({name.replace(".0.", f".{place}."): text for name, text in fault.fields.items()}) from None
        if not {ratio.hypothesis, ratio.versus}.issubset(setup.active):
            raise Invalid({f"ratios.{place}.hypothesis": "A hypothesis that is only proposed has no posterior yet."})
        yield ratio


def _corrected(scenario: Scenario, rows: list[EstimateRow], other: OtherRatio, ratio: Ratio) -> list[EstimateRow]:
    """A correction for each of one datum's rows that the ratio is meant to replace."""
    active, evidence = scenario.setup.active, gather([Part(scenario.setup, rows, [other.datum])])
    counting = [place for place in range(len(rows)) if evidence.standing[place] == Standing.COUNTED]
    if evidence.excluded[0]:
        return []
    if other.analyst:
        chosen = [place for place in counting if rows[place].analyst == other.analyst]
    else:
        chosen = [place for place in counting if rows[place].analyst is None] or counting

    corrections = []
    for place in chosen:
        row, said = rows[place], dict(zip(active, evidence.y[place].tolist(), strict=True))
        kept = [
            Ratio(number, ratio.versus, said[number] - said[ratio.versus], "")
            for number in active
            if number not in (ratio.hypothesis, ratio.versus)
        ]
        kind = Kind.CORRECTION if row.analyst else Kind.KNOWN
        corrections.append(
            row._replace(batch=0, entry=scenario.head + 1, kind=kind.value, **pack([ratio, *kept])._asdict())
        )
    return corrections


def _supposed_setup(setup: Setup, supposition: Supposition) -> Setup:
    pinned = {name: value for name in ("sigma_l2", "sigma_h2") if (value := getattr(supposition, name)) is not None}
    pins = replace(setup.pins, **pinned)
    check_pins(pins, len(setup.active))
    if len(supposition.without_data) > MOST_LEFT_OUT:
        raise Invalid({"without_data": f"Leave out at most {MOST_LEFT_OUT:,} data at once."})
    if not all(0 <= number < setup.size for number in supposition.without_data):
        raise Invalid({"without_data": "This scenario has no such datum."})
    return with_priors(setup, supposition.priors).but(
        pins=pins,
        excluded_data=dict.fromkeys(supposition.without_data, "") | setup.excluded_data,
        excluded_analysts=dict.fromkeys(supposition.without_analysts, "") | setup.excluded_analysts,
    )
