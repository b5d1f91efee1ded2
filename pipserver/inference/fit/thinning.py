"""Samples of a large panel. The team's few parameters need only so many estimates, and each round of EM reads them all.

Data are taken at even steps in an order that their content decides. So a sample is stratified, and is the same
whatever the order of entry, the order of the hypotheses or the direction of a pair.
"""

from dataclasses import replace

import numpy as np

from pipserver.inference.panel import Bools, Floats, Ints, Panel, mean_product, mean_square
from pipserver.inference.sums import runs, total

ESTIMATES = 25_000  # of each kind, shared among the analysts,
EACH = 200  # though every analyst keeps this many
SCENARIOS = 1_500
DATA = 15_000


def for_analysts(panel: Panel, typical: Floats) -> Panel:
    """Enough of each analyst's estimates of each kind: lone, repeated, shared with colleagues, with a known ratio."""
    if len(panel.y) * max(panel.k / 4, 1) <= ESTIMATES:
        return panel
    size, first = len(panel.scenario), runs(panel.datum, panel.analyst)[1]
    raters = np.bincount(panel.datum[first], minlength=size)
    kind = (raters > 1) + 2 * (np.bincount(panel.datum, minlength=size) > raters) + 4 * ~np.isnan(panel.known[:, 0])
    stratum = panel.analyst * 8 + kind[panel.datum]
    wanted = (
        max(EACH, ESTIMATES / np.count_nonzero(np.bincount(panel.analyst)))
        / max(panel.k / 4, 1)
        / np.bincount(stratum)[stratum]
    )
    chance = np.zeros(size)
    np.maximum.at(chance, panel.datum, np.minimum(wanted, 1))
    return _only(panel, _evenly(chance, _content(panel, typical)))


def for_scenarios(panel: Panel, typical: Floats) -> tuple[Panel, Ints]:
    """Enough data from enough scenarios, resolved and not, and which scenarios those are."""
    count = np.bincount(panel.scenario, minlength=len(typical))
    kind = (count > 0) * (1 + (panel.truth >= 0))
    chosen = _evenly(np.where(kind > 0, SCENARIOS / np.bincount(kind)[kind], 0), typical)
    limit = DATA / max(chosen.sum(), 1) if count[chosen].sum() > DATA else np.inf
    chance = np.where(chosen, max(limit, 20) / np.maximum(count, 1), 0)[panel.scenario]
    sample = _only(panel, _evenly(chance, _content(panel, typical)))
    kept = chosen.nonzero()[0]
    pins, scenario = [panel.pins[index] for index in kept.tolist()], np.searchsorted(kept, sample.scenario)
    return replace(sample, scenario=scenario, pins=pins, log_prior=panel.log_prior[kept], truth=panel.truth[kept]), kept


def _content(panel: Panel, typical: Floats) -> Floats:
    """A number for each datum that tells apart any two whose estimates differ."""
    size, who = len(panel.scenario), np.sqrt(2 + np.argsort(np.argsort(panel.analysts)))[panel.analyst]
    lean = total(panel.datum, panel.y * who[:, None], size)
    overall = total(panel.scenario, lean, len(typical))[panel.scenario]
    agreement = mean_product(lean, overall / np.sqrt(1 + mean_square(overall))[:, None] + np.nan_to_num(panel.known))
    return (
        total(panel.datum, (1 + mean_square(panel.y)) * who, size)
        + mean_square(lean)
        + agreement
        + typical[panel.scenario]
    )


def _evenly(chance: Floats, order_by: Floats) -> Bools:
    """Take each item with its chance, by systematic sampling."""
    taken, open_ = chance >= 1, ((chance > 0) & (chance < 1)).nonzero()[0]
    open_ = open_[np.argsort(order_by[open_])]
    taken[open_] = np.diff(np.floor(chance[open_].cumsum() + np.sqrt(0.3)), prepend=0) > 0
    return taken


def _only(panel: Panel, data: Bools) -> Panel:
    rows = data[panel.datum].nonzero()[0]
    datum = (data.cumsum() - 1)[panel.datum[rows]]
    return replace(panel, datum=datum, scenario=panel.scenario[data], known=panel.known[data], **panel.estimates(rows))
