"""What a fit produces. Every field is a plain finite value, so that a fit can be stored as JSON."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Analyst:
    """What has been measured of one analyst. The defaults are those of someone of whom nothing is known."""

    # Their estimates and blind repeats, exactly as typed.
    squares: float = 0.0  # SS
    df: int = 0
    repeats: int = 0
    estimates: int = 0
    mean_square: float = 0.0  # the mean q(y) of their estimates

    # Their error, with slips set aside, on evidence of the team's usual strength.
    noise: float = 0.0  # the measured part of the variance from one sitting to the next
    guess: float = 1.0  # the share of the assumed σ_L² that is added to it
    stable_error: float = 0.0  # ψ²
    scale: float = 1.0  # β, relative to the typical analyst
    doubt: float = 0.5  # the variance of the log of their fitted error variance
    scale_doubt: float = 0.0  # the variance of their fitted scale


@dataclass(frozen=True)
class Growth:
    """How error variance grows with the strength of the evidence, q: in proportion to 1 + slope·(q − usual)."""

    slope: float = 0.0
    usual: float = 1.0
    reach: float = 1.0  # the strongest evidence on which error was measured; it grows no further

    def rescaled(self, factor: float) -> "Growth":
        """The same growth, when every q is taken to be `factor` times as large."""
        return Growth(self.slope / factor, self.usual * factor, self.reach * factor)


@dataclass(frozen=True)
class Population:
    """What the scenarios have in common."""

    # The shares of data in the components of f(L|H), from ordinary to decisive.
    shares: tuple[float, ...] = (0.996, 0.001, 0.001, 0.001, 0.001)
    centre: float = 0.0  # of ln σ_h² over scenarios
    precision: float = 0.0  # 1 / the variance of ln σ_h² over scenarios; 0 when they are not pooled


@dataclass(frozen=True)
class Team:
    """The parameters that all scenarios share."""

    analysts: dict[str, Analyst] = field(default_factory=dict)
    newcomer: Analyst = Analyst()  # stands in for an analyst whom the fit has not met
    assumed: float | None = None  # the configured σ_L² for want of repeats
    squares: float = 0.0  # SS and df of everyone's repeats
    df: int = 0
    compared: float = 0.0  # degrees of freedom from comparing estimates with colleagues' and with known ratios

    slip_rate: float = 0.01  # the share of estimates typed the wrong way round
    tail_df: float = 30.0  # of the Student-t errors
    growth: Growth = Growth()
    noise_share: float = 0.2  # how much of an estimate's mean square is error, as a rule

    scale: float = 1.0  # the typical analyst's β
    scale_doubt: float = 0.0  # the variance of its log
    shared_error: float = 0.0  # ω², in the typical analyst's units
    population: Population = Population()
    easing: float = 0.0  # the share of the correction that is given up, because the team is plainly timid

    @property
    def signal_share(self) -> float:
        return 1 - self.noise_share

    @property
    def measured(self) -> bool:
        """Whether anything at all is known of the team's error. Until then, scenarios share nothing."""
        return self.df + self.compared > 0


@dataclass(frozen=True)
class Strength:
    """The parameters of one scenario: how strong its evidence runs."""

    sigma_h2: float = 1.0  # of its ordinary data
    doubt: float = 1.0  # the variance of ln σ_h²
    mean_square: float = 1.0  # the typical q(y) of its estimates
    quiet: float = 1.0  # below 1 when its estimates are too small to hold the error measured elsewhere
