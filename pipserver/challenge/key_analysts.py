"""The adjusted posterior without each analyst."""

from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from pipserver.challenge.key_data import Without, without
from pipserver.inference.panel import Ints
from pipserver.inference.posterior import log_odds
from pipserver.ledger.evidence import Evidence, Part
from pipserver.ledger.fits import team_of
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_evidence, work_out
from pipserver.ledger.totals import affected_data
from pipserver.results.result import Odds


def without_each_analyst(conn: Connection, scenario: Scenario, on: Odds) -> list[Without]:
    """As excluding them would leave it, until the next refit. Those who move `on` most come first."""
    setup, evidence, team = scenario.setup, read_evidence(conn, scenario), team_of(conn, scenario.setup)
    panel, [terms] = evidence.panel, work_out(evidence, team)
    counts = panel.counted & ~evidence.excluded[panel.datum]
    found = []
    for analyst in np.unique(panel.analyst[counts]):
        rated = np.unique(panel.datum[counts & (panel.analyst == analyst)]).tolist()
        touched = affected_data(setup, setup, rated)
        [rest] = work_out(_only(evidence, np.array(touched), analyst), team)
        after = scenario.totals.changed(touched, (setup, terms[touched]), (setup, rest)).adjusted
        found.append(without(scenario, on, panel.analysts[analyst], rated, log_odds(setup.log_prior + after).tolist()))
    return sorted(found, key=lambda one: -abs(one.effect))


def _only(evidence: Evidence, data: Ints, left_out: int) -> Evidence:
    """Just these data, without one analyst, so that each analyst costs only as much as the data that they rated."""
    place = np.full(len(evidence.excluded), -1)
    place[data] = np.arange(len(data))
    panel = evidence.panel
    keep = (place[panel.datum] >= 0) & (panel.analyst != left_out)
    kept = panel.estimates(keep)
    return replace(
        evidence,
        parts=[Part(evidence.parts[0].setup, (), data.tolist())],
        panel=replace(
            panel, datum=place[panel.datum[keep]], scenario=panel.scenario[data], known=panel.known[data], **kept
        ),
        spans=[slice(0, len(data))],
        excluded=evidence.excluded[data],
        covered=evidence.covered[data],
    )
