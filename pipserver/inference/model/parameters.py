"""What a fit produces. Every field is a plain finite value, so that a fit can be stored as JSON."""

from dataclasses import dataclass, field

from pipserver.inference.overlap import NO_OVERLAP, Overlap

SCALE_SPREAD = 0.25  # how far a scale is expected to be from 1, before the data say
UNSEEN = 0.3  # the variance of the error that all raters may share, over the evidence's q, before anything is measured


@dataclass(frozen=True)
class Analyst:
    """What has been measured of one analyst. The defaults are those of someone of whom nothing is known."""

    # Their estimates and blind repeats, exactly as typed.
    squares: float = 0.0  # SS
    df: int = 0
    repeats: int = 0
    estimates: int = 0
    overlaps: int = 0  # data that they and a colleague both rated blind
    known: int = 0  # data with a known ratio that they rated blind

    # Their error, with slips set aside, on evidence of the team's usual strength.
    noise: float = 0.0  # the variance from one sitting to the next
    stable_error: float = 0.0  # ψ²
    scale: float = 1.0  # β, relative to the typical analyst
    phase: float = 0.0  # that of their team, so that a list of analysts from many teams stands by itself


@dataclass(frozen=True)
class Growth:
    """How error variance grows with the strength of the evidence, q: in proportion to 1 + slope·(q − usual)."""

    slope: float = 0.0
    usual: float = 1.0
    reach: float = 1.0  # the strongest evidence on which error was measured; it grows no further


@dataclass(frozen=True)
class Population:
    """What related scenarios have in common."""

    # The shares of data in the components of f(L|H), from ordinary to decisive.
    shares: tuple[float, ...] = (0.996, 0.001, 0.001, 0.001, 0.001)
    centre: float = 0.0  # of ln σ_h² over scenarios
    precision: float = 0.0  # 1 / the variance of ln σ_h² over scenarios; 0 when they are not pooled


@dataclass(frozen=True)
class Team:
    """The parameters that a set of related scenarios shares."""

    analysts: dict[str, Analyst] = field(default_factory=dict)
    newcomer: Analyst = Analyst()  # stands in for an analyst whom the fit has not met
    assumed: float | None = None  # the configured σ_L², which gives way as error is measured

    # What the error rests on.
    squares: float = 0.0  # SS and df of everyone's repeats
    df: int = 0
    repeats: int = 0
    overlaps: int = 0  # data that two or more analysts rated blind
    known: int = 0  # data with a known ratio that someone rated blind
    compared: float = 0.0  # degrees of freedom from comparing estimates with colleagues' and with known ratios
    phase: float = 0.0  # the share of the measured correction that is applied: from 0 to 1, as comparisons add up

    slip_rate: float = 0.01  # the share of estimates typed the wrong way round
    tail_df: float = 30.0  # of the Student-t errors
    growth: Growth = Growth()
    noise_share: float = 0.2  # how much of an estimate's mean square is error, as a rule

    scale: float = 1.0  # the typical analyst's β
    scale_doubt: float = SCALE_SPREAD**2  # the variance of its log
    shared_error: float = 0.0  # ω², in the typical analyst's units
    unseen_error: float = UNSEEN  # what they may share besides, as a share of the evidence's q; it only widens ranges
    population: Population = Population()
    easing: float = 0.0  # the share of the shrinking that is given up, because the team is plainly timid

    @property
    def measured(self) -> bool:
        """Whether anything at all is known of the team's error."""
        return self.df + self.compared > 0


@dataclass(frozen=True)
class Strength:
    """The parameters of one scenario: how strong its evidence runs, and how much of it is to be believed."""

    sigma_h2: float = 1.0  # of its ordinary data
    doubt: float = 1.0  # the variance of ln σ_h²
    mean_square: float = 1.0  # the typical q(y) of its estimates
    quiet: float = 1.0  # below 1 when its estimates are too small to hold the error measured elsewhere

    # Learned from the outcomes of other scenarios, and never from its own.
    stretch: float = 1.0  # the factor on each estimated datum's L″; above 1 for a team that understates
    overlap: Overlap = NO_OVERLAP
