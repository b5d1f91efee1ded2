"""β: how timid or extreme each analyst is, relative to the typical one."""

import numpy as np

from pipserver.inference.fit.comparisons import Slopes
from pipserver.inference.panel import Floats

SPREAD = 0.25  # how far a scale is expected to be from 1, before the data say
CAUTION = 3  # One person's errors on related data are not independent, so their slope counts for this much less.


def fit_scales(slopes: Slopes, signal_share: float) -> tuple[Floats, Floats]:
    """Each analyst's β and its variance. Someone who shares no data with anyone has 1."""
    product, precision = slopes.product, slopes.precision
    common, spread = 1.0, SPREAD**2
    for _ in range(20):  # the mean and the variance of β over analysts, as random effects
        doubt = 1 / (precision + 1 / spread)
        told = precision * doubt
        common = max((product @ doubt + 1) / (told.sum() + 1), 0.25)
        gap = product - common * precision
        spread = (((gap * doubt) ** 2).sum() + 2 * SPREAD**2) / (told.sum() + 2)
    scale = common + gap / (precision + CAUTION / spread)

    # Ratings far smaller than the signal in colleagues' ratings cannot hold that signal. This finds someone who
    # always types 1 within a dozen data, long before their slope does.
    slack = 4 / (slopes.df + 1e-9) + 1e-9
    scale = np.minimum(scale, common * np.sqrt(2 * (slopes.own + slack) / (signal_share * slopes.others + 1e-9)))

    # The typical analyst is the median of those whose scale is measured and who carry some signal.
    weight = told * np.clip(scale / (0.3 * common) - 0.5, 0, 1)
    order = np.argsort(scale)
    order = order[weight[order] > 1e-9]
    ranks = weight[order].cumsum() - weight[order] / 2
    typical = np.interp(weight.sum() / 2, ranks, scale[order]) if len(order) else common
    return np.where((precision > 1e-9) | (slopes.df > 0), scale / typical, 1), doubt * told / typical**2
