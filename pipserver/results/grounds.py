"""What a result rests on, in sentences: the error that is allowed for, and what the range means."""

from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.model.repeats import AnalystError
from pipserver.ledger.fits import errors_of, team_of
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.display import count, figure
from pipserver.results.result import basis

_LABELS = {
    "pinned": "Error pinned",
    "measured": "Error measured",
    "assumed": "Error assumed",
    "none": "No error measured",
}


class Grounds(NamedTuple):
    basis: str  # as `result.basis` gives it
    label: str
    error: str  # what the error rests on, with counts
    range: str  # what the range means


def grounds(conn: Connection, scenario: Scenario) -> Grounds:
    setup, kind = scenario.setup, basis(conn, scenario)
    return Grounds(kind, _LABELS[kind], _error(conn, kind, setup), _range(setup))


def rests_on(error: AnalystError) -> str:
    """What one analyst's figures rest on."""
    own = _comparisons(error.repeats, error.overlaps, error.known)
    if error.basis == "assumed":
        return f"Mostly an assumption, beside {own}." if own else "An assumption."
    if error.basis == "none":
        return f"Too little so far: {own}." if own else "Nothing, so their estimates are taken as they stand."
    if error.basis == "team":
        return f"Mostly borrowed from the team, beside {own}." if own else "Borrowed from the team."
    return f"Their own work: {own}." if own else "Comparisons with colleagues or with known answers."


def _error(conn: Connection, kind: str, setup: Setup) -> str:
    if setup.pins.sigma_l2 is not None:
        return f"A supervisor has set the analysts' error, at σ_L² = {figure(setup.pins.sigma_l2)}."
    team = team_of(conn, setup)
    measures = _comparisons(team.repeats, team.overlaps, team.known)
    if not setup.follows(METHOD):  # an earlier method kept no counts
        kinds = {"blind repeats": team.df, "comparisons with colleagues or with known answers": team.compared}
        measures = " and ".join(words for words, amount in kinds.items() if amount)
    if kind == "none":
        if setup.fit is None:
            return "The scenario has not been fitted yet, so no error is allowed for."
        return (
            "There is no blind repeat, no datum with two blind raters and no known answer to compare with, "
            "so no ratio is corrected for error."
        )
    if kind == "assumed":
        value = "" if team.assumed is None else f" of σ_L² = {figure(team.assumed)}, set for this installation"
        measured = (
            f"Too little has been measured to replace it: {measures}." if measures else "Nothing has measured it."
        )
        return f"The adjustment rests on an assumed error{value}. {measured}"

    said = [f"It rests on {measures}, {'in this scenario' if setup.stands_alone else 'here and in related scenarios'}."]
    if team.phase < 0.95:
        said.append(f"On so little, {max(team.phase, 0.01):.0%} of the correction is applied.")
    if borrowing := sum(error.basis == "team" for error in errors_of(conn, setup, team.analysts).values()):
        said.append(f"For {count(borrowing, 'analyst')} it is mostly borrowed from the team.")
    return " ".join(said)


def _comparisons(repeats: int, overlaps: int, known: int) -> str:
    """Only the kinds of which there are any."""
    counts = [
        (repeats, count(repeats, "blind repeat")),
        (overlaps, count(overlaps, "datum", "data") + " rated blind by two or more"),
        (known, count(known, "known answer")),
    ]
    *others, last = [words for number, words in counts if number] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def _range(setup: Setup) -> str:
    if not setup.follows(METHOD):
        return (
            "These figures come from an earlier method. Its range allows only for doubt about the fitted parameters, "
            "and not for the errors in the ratios themselves, so it is narrower than today's would be."
        )
    return "The range shows where the figure could be if every ratio were right, with 95% probability."
