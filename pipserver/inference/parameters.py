"""What a fit produces. Every field is a plain finite value, so that a fit can be stored as JSON."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Analyst:
    """What has been measured of one analyst."""

    squares: float = 0.0  # SS: the spread of their blind repeats
    df: int = 0
    repeats: int = 0
    mean_square: float = 0.0  # the mean q(y) of their estimates
    stable_error: float = 0.0  # ψ²
    scale: float = 1.0  # β


@dataclass(frozen=True)
class Team:
    """The parameters that all scenarios share."""

    analysts: dict[str, Analyst] = field(default_factory=dict)
    assumed: float | None = None  # the configured σ_L² for want of repeats
    squares: float = 0.0
    df: int = 0


@dataclass(frozen=True)
class Strength:
    """The parameters of one scenario: how strong its evidence runs."""

    sigma_h2: float = 1.0
    mean_square: float = 1.0  # the mean q(y) of its estimates
