"""Where a scenario stands, in plain text."""

from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.ledger.scenario import Scenario
from pipserver.notation.display import columns, count, figure, odds, percent, times
from pipserver.results.breakdown import break_down
from pipserver.results.grounds import grounds
from pipserver.results.result import Odds, leading, odds_from_mu, standing
from pipserver.results.tolerance import tolerances
from pipserver.results.turning import has_overlap


class OverviewText(NamedTuple):
    title: str
    grounds: str  # how many data count, and what the error rests on
    table: list[tuple[str, ...]]  # the headings, then a row for each hypothesis
    remarks: list[str]  # on the range, μ, overlap and each decision

    def __str__(self) -> str:
        return "\n".join([self.title, self.grounds, columns(self.table), *self.remarks])


def overview_text(conn: Connection, scenario: Scenario) -> OverviewText:
    setup, every, rests = scenario.setup, standing(scenario), grounds(conn, scenario)
    remarks = [rests.range]
    if drift := odds_from_mu(conn, scenario):
        favoured = every[drift < 0].name
        remarks.append(f"A factor of {times(drift)} for {favoured} comes from pinning μ, not from evidence.")
    if has_overlap(setup):
        leader = leading(every)[0]
        line = break_down(conn, scenario, leader).lines[-1]
        effect = f"{'divides' if line.change < 0 else 'multiplies'} the odds on {every[leader].name}"
        remarks.append(f"Overlap, {line.note}: τ = {figure(setup.overlap.tau)}. It {effect} by {times(line.change)}.")
    for one in tolerances(conn, scenario) if setup.live_decisions else []:
        assert one.call
        remarks.append(f"“{one.call.decision.action}”: {one.verdict} {one.margin} {one.overlap_margin}".strip())
    counted = f"{scenario.totals.counted:,} of {count(setup.size, 'datum', 'data')}"
    return OverviewText(
        title=f"{setup.name} ({setup.status})",
        grounds=f"{counted} counted. {rests.label}. {rests.error}",
        table=[("Hypothesis", "Prior", "Naive", "Adjusted", "Range"), *map(_row, every)],
        remarks=remarks,
    )


def _row(one: Odds) -> tuple[str, ...]:
    naive, adjusted = (f"{percent(value)} ({odds(value)})" for value in (one.naive, one.adjusted))
    return one.name, percent(one.prior), naive, adjusted, f"{percent(one.low)} to {percent(one.high)}"
