"""The error of each estimate, looked up from the fitted parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipserver.inference.model.parameters import Team
from pipserver.inference.model.repeats import assumed_error
from pipserver.inference.model.sittings import Sittings
from pipserver.inference.panel import Floats

TINY = 1e-12  # stands in for a variance or a precision of zero


@dataclass(frozen=True)
class Errors:
    """One row for each estimate. Variances are for evidence of the team's usual strength."""

    scale: Floats  # β
    noise: Floats  # from one sitting to the next
    stable: Floats  # ψ²

    @cached_property
    def single(self) -> Floats:
        """The whole error variance of one estimate."""
        return self.noise + self.stable


def parameters_of(team: Team, names: Sequence[str], *fields: str) -> Floats:
    """One row for each field, one column for each named analyst."""
    analysts = [team.analysts.get(name, team.newcomer) for name in names]
    return np.array([[getattr(analyst, field) for analyst in analysts] for field in fields], dtype=float)


def errors(rows: Sittings, names: Sequence[str], team: Team, typical: Floats, quiet: Floats) -> Errors:
    """`typical` and `quiet` are those of each datum's scenario."""
    table = parameters_of(team, names, "scale", "noise", "guess", "stable_error")
    scale, noise, guess, stable = table.take(rows.analyst, axis=1)
    quiet = quiet[rows.datum]
    return Errors(scale, noise * quiet + guess * assumed_error(team, typical)[rows.datum] + TINY, stable * quiet)
