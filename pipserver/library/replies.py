"""What the client's calls give back. The API's description, at /api/v1/docs, explains each field."""

from typing import Any

from msgspec import Struct


class Hypothesis(Struct):
    number: int
    name: str
    description: str
    status: str
    prior: float | None = None  # supervisors only


class Member(Struct):
    name: str
    role: str


class Scenario(Struct):
    id: int
    name: str
    description: str
    status: str
    archived: bool
    role: str
    hypotheses: list[Hypothesis]
    data: int
    members: list[Member] | None = None  # supervisors only


class Datum(Struct):
    number: int
    name: str
    description: str
    source: str
    time: str | None


class Ratio(Struct):
    hypothesis: str
    versus: str
    typed: str
    ln_lr: float


class Estimate(Struct):
    number: int  # the datum's
    analyst: str
    kind: str
    repeat: int
    blind: bool
    complete: bool
    ratios: list[Ratio]
    note: str
    reason: str
    time: str | None


class Pair(Struct):
    hypothesis: str
    versus: str


class Item(Struct):
    """A datum that waits in the caller's queue."""

    scenario_id: int
    scenario: str
    datum: Datum
    pairs: list[Pair]
    given: list[Datum]
    doubtful_source: bool
    completing: bool
    ticket: str
    left: int


class Standing(Struct):
    name: str
    prior: float
    naive: float
    adjusted: float
    ln_naive: float
    ln_adjusted: float
    adjusted_low: float
    adjusted_high: float


class Decision(Struct):
    hypothesis: str
    odds: float
    action: str
    naive_met: bool
    adjusted_met: bool
    tolerable_sigma_l2: float | None
    verdict: str


class Posterior(Struct):
    id: int
    scenario: str
    status: str
    hypotheses: list[Standing]
    decisions: list[Decision]
    data: int
    counted: int
    error: str
    overlap: float
    entry: int
    hash: str

    @property
    def naive(self) -> dict[str, float]:
        return {one.name: one.naive for one in self.hypotheses}

    @property
    def adjusted(self) -> dict[str, float]:
        return {one.name: one.adjusted for one in self.hypotheses}

    @property
    def range(self) -> dict[str, tuple[float, float]]:
        return {one.name: (one.adjusted_low, one.adjusted_high) for one in self.hypotheses}


class Terms(Struct):
    number: int
    datum: str
    raters: int
    share: float
    variance: float
    ln_estimated: dict[str, float]
    ln_adjusted: dict[str, float]
    naive_after: dict[str, float]
    adjusted_after: dict[str, float]


class NextStep(Struct):
    """An indicator to observe, or a datum to have judged by a second rater."""

    indicator: str | None
    datum: str | None
    bits: float
    chance_of_change: float
    cost: float | None


class Analyst(Struct):
    name: str
    estimates: int
    repeats: int
    repeat_variance: float | None
    sigma_l2: float
    sigma_l2_low: float
    sigma_l2_high: float
    basis: str
    stable_error: float
    scale: float


class Entry(Struct):
    entry: int
    time: str
    actor: str
    event: str
    summary: str
    reason: str
    hash: str


class Signing(Struct):
    entry: int
    time: str
    actor: str
    statement: str
    hash: str


class Closure(Struct):
    status: str
    signed: int | None
    truth: str | None
    signings: list[Signing]


class ImportedScenario(Struct):
    id: int | None
    scenario: str
    created: bool
    changed: bool
    changes: list[str]


class Import(Struct):
    id: int | None
    dry_run: bool
    changed: bool
    summary: str
    counts: dict[str, int]
    new_analysts: list[str]
    notices: list[str]
    fingerprint: str
    scenarios: list[ImportedScenario]


class Verification(Struct):
    sound: bool
    entries: int
    findings: list[dict[str, Any]]
    anchors: list[dict[str, Any]]
