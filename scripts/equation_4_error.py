"""How wrong is equation 4 when the distributions are not normal? Prints the table in docs/model.md.

Equation 2 gives the right L″ for each pair of densities. Equation 4 is given their true mean square and error variance.
"""

import numpy as np
from studies.study import pair, posterior_of

from pipserver.inference.model.equation2 import equation_2
from pipserver.inference.model.equation4 import equation_4, sigma_h2_from
from pipserver.inference.panel import Floats

TRUE, TYPED = np.linspace(-25, 25, 2501), np.linspace(-30, 30, 3001)
SCENARIOS, DATA = 20_000, 20


def normal(x: Floats, variance: Floats | float) -> Floats:
    return -(x**2) / (2 * variance) - np.log(variance) / 2


def coherent(true: Floats, sigma_h2: float) -> Floats:
    return normal(true - sigma_h2 / 2, sigma_h2)


# ln f(L|H₁). Each is an even function times e^(L/2), which makes L a likelihood ratio.
VALUES = {
    "normal": lambda true: coherent(true, 0.2),
    "Laplace": lambda true: true / 2 - np.abs(true) / 0.3,
    "all of one size": lambda true: true / 2 + normal(np.abs(true) - 0.45, 0.002),
    "one in twenty decisive": lambda true: np.logaddexp(coherent(true, 0.1), coherent(true, 4) - np.log(19)),
}
# ln f′(L′|L)
ERRORS = {
    "normal": lambda typed, true: normal(typed - true, 0.2),
    "Student-t, 3 df": lambda typed, true: -2 * np.log1p((typed - true) ** 2 / 0.2),
    "3% inverted": lambda typed, true: np.logaddexp(
        normal(typed - true, 0.2), normal(typed + true, 0.2) - np.log(97 / 3)
    ),
    "variance 0.1 + L²/2": lambda typed, true: normal(typed - true, 0.1 + true**2 / 2),
}


def row(values: str, errors: str) -> str:
    joint = np.exp(VALUES[values](TRUE) + ERRORS[errors](TYPED[:, None], TRUE))
    joint /= joint.sum()
    sigma_h2 = sigma_h2_from(joint.sum(axis=0) @ TRUE**2, 2)
    right = equation_2(TYPED, TRUE, ERRORS[errors], VALUES[values])
    approximate = equation_4(TYPED, sigma_h2, (joint * (TYPED[:, None] - TRUE) ** 2).sum())

    drawn = np.random.default_rng(0).choice(len(TYPED), SCENARIOS * DATA, p=joint.sum(axis=1))
    best, *others = (posterior_of(np.arange(len(drawn)) // DATA, pair(ln[drawn])) for ln in (right, TYPED, approximate))
    losses = [abs((np.exp(best) * (best - log_p)).sum(axis=1).mean()) for log_p in others]
    at = [f"{np.interp(ln, TYPED, right):.2f} / {np.interp(ln, TYPED, approximate):.2f}" for ln in (0.5, 4)]
    return f"| {values} | {errors} | {at[0]} | {at[1]} | {losses[0]:.4f} | {losses[1]:.4f} |"


if __name__ == "__main__":
    print("| True values | Errors | L″ at L′ = 0.5, right / eq. 4 | At L′ = 4 | Loss, naive | Loss, eq. 4 |")
    print("|---|---|---|---|---|---|")
    for case in [*((values, "normal") for values in VALUES), *(("normal", errors) for errors in list(ERRORS)[1:])]:
        print(row(*case))
