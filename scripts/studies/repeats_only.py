"""The baseline: equation 4 with weights from repeats alone, and one σ_h² for each scenario."""

import numpy as np

from pipserver.inference.fit.fitting import fit_team
from pipserver.inference.model.equation4 import equation_4, fit_sigma_h2
from pipserver.inference.model.error_model import parameters_of
from pipserver.inference.model.repeats import assumed_error, pooled_error
from pipserver.inference.panel import Floats, Panel, mean_square
from pipserver.inference.sums import total


def repeats_only(panel: Panel) -> Floats:
    """Each datum's L″, for a panel of blind estimates in which every datum is rated."""
    team, size, scenario = fit_team([panel]), len(panel.scenario), panel.scenario[panel.datum]
    mean_q = np.bincount(scenario, mean_square(panel.y)) / np.bincount(scenario)
    squares, df = parameters_of(team, panel.analysts, "squares", "df")[:, panel.analyst]
    weight = 1 / pooled_error(team, squares, df, assumed_error(team, mean_q)[scenario])
    variance = 1 / total(panel.datum, weight, size)
    z = total(panel.datum, panel.y * weight[:, None], size) * variance[:, None]
    sigma_h2 = fit_sigma_h2(panel.scenario, mean_square(z), variance, len(panel.pins), panel.k)
    return equation_4(z, sigma_h2[panel.scenario, None], variance[:, None])
