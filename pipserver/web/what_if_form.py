"""Reading the what-if form. It is sent in the address, so that a question can be shared."""

import math
from typing import NamedTuple

from flask import request
from sqlalchemy import Connection

from pipserver.challenge.what_if import MOST_LEFT_OUT, MOST_RATIOS, OtherRatio, Supposition
from pipserver.errors import Invalid
from pipserver.estimates.ratios import Given
from pipserver.ledger.rows import datum_named
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.ratios import parse_number, parse_ratio
from pipserver.scenarios.priors import parse_some_priors
from pipserver.web.forms import Form, Parsed, Several


class WhatIfForm(Form):
    sigma_l2 = Parsed(parse_number, optional=True)
    sigma_h2 = Parsed(parse_number, optional=True)
    datum = Parsed(str.strip)  # one more to leave out, by name
    without_analysts = Several()


class TypedRatio(NamedTuple):
    """The fields `ratios.0.datum` and so on."""

    datum: str
    lr: str
    other_lr: str  # the far end of a disputed range
    hypothesis: str
    versus: str
    analyst: str


def read(conn: Connection, scenario: Scenario) -> list[Supposition]:
    """One supposition, or where a ratio is given as a range, one for each end."""
    form, left_out, typed = WhatIfForm.read(), ticked_data(scenario), typed_ratios()
    if form.datum:
        left_out.add(datum_named(conn, scenario, form.datum, "datum").datum)
    near, far = [], []
    for place, one in enumerate(typed):
        datum = datum_named(conn, scenario, one.datum, f"ratios.{place}.datum").datum
        try:
            if one.other_lr:
                parse_ratio(one.other_lr)
        except ValueError as fault:
            raise Invalid({f"ratios.{place}.other_lr": str(fault)}) from None
        near.append(OtherRatio(datum, Given(one.hypothesis, one.versus, one.lr), one.analyst))
        far.append(OtherRatio(datum, Given(one.hypothesis, one.versus, one.other_lr or one.lr), one.analyst))
    shared = Supposition(_priors(scenario.setup), form.sigma_l2, form.sigma_h2, left_out, form.without_analysts)
    return [shared._replace(ratios=ratios) for ratios in ([near] if far == near else [near, far])]


def ticked_data(scenario: Scenario) -> set[int]:
    asked = request.args.getlist("without_data")[:MOST_LEFT_OUT]
    numbers = (int(text) for text in asked if text.isdecimal() and len(text) < 10)
    return {number for number in numbers if number < scenario.setup.size}


def typed_ratios() -> list[TypedRatio]:
    """Those in which a datum or a ratio is filled in."""
    rows = (
        TypedRatio(*(request.args.get(f"ratios.{place}.{field}", "").strip() for field in TypedRatio._fields))
        for place in range(MOST_RATIOS)
    )
    return [row for row in rows if row.datum or row.lr or row.other_lr]


def shown_priors(setup: Setup) -> dict[int, str]:
    return {number: f"{100 * math.exp(ln):.6g}%" for number, ln in zip(setup.active, setup.log_prior, strict=True)}


def _priors(setup: Setup) -> dict[int, float]:
    typed = {number: text for number in setup.active if (text := request.args.get(f"priors.{number}", "").strip())}
    if typed == shown_priors(setup):
        return {}
    weights = parse_some_priors({f"priors.{number}": text for number, text in typed.items()}, len(setup.active))
    return dict(zip(typed, weights.values(), strict=True))
