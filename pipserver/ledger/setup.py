"""Everything about a scenario except its data and estimates.

Each trail entry stores its change to this document, so the setup at any point is the sum of the changes up to it.
Defaults are left out of the stored form: a field may be added, but never renamed or given another default.
"""

import math
import threading
from collections.abc import Iterable
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal

import msgspec
import numpy as np
from cachetools import LRUCache
from msgspec import Struct

from pipserver.errors import Invalid
from pipserver.inference.model.parameters import Strength
from pipserver.inference.overlap import Overlap, with_overlap
from pipserver.inference.panel import Floats, Ints, Pins
from pipserver.inference.posterior import log_posterior
from pipserver.notation.names import LONGEST_NAME, name_key, source_key

MOST_HYPOTHESES = 50
MOST_SOURCES = 5_000
# The grades have no official figures. These are a starting point, and F, "cannot be judged", is an even chance.
ADMIRALTY = {"A": 0.99, "B": 0.9, "C": 0.75, "D": 0.4, "E": 0.15, "F": 0.5}

MemberRole = Literal["analyst", "supervisor", "reader"]
Status = Literal["open", "signed", "resolved"]


class Hypothesis(Struct, frozen=True, omit_defaults=True):
    name: str
    prior: float = 1.0  # a weight
    description: str = ""
    status: Literal["active", "proposed", "retired"] = "active"


class Decision(Struct, frozen=True):
    hypothesis: int
    odds: float  # against all the others
    action: str


class Source(Struct, frozen=True, omit_defaults=True):
    """Where reports come from. With the chance 1 − `reliability`, it would have said the same whatever the truth."""

    name: str  # its reports are the data whose `source` is this name
    reliability: float = 1.0
    grade: str = ""  # the Admiralty grade that gave the reliability, if one did
    description: str = ""


class Reader(Struct, frozen=True):
    """The risks that a decision maker accepts, and how much their first impressions weigh."""

    false_alarm: float
    miss: float
    primacy: float


class Finding(Struct, frozen=True, array_like=True):
    """How an indicator turned out."""

    result: int  # a place among the indicator's results
    datum: int  # which says so, and holds the ratios


class HeldOut(Struct, frozen=True):
    """What the past cases behind a playbook say of overlap, each judged by the counts of the others."""

    cases: int
    support: list[float]  # the log likelihood of each of `inference.fit.outcomes.EXPONENTS`, the best at 0


class FromPlaybook(Struct, frozen=True, omit_defaults=True):
    """The playbook that a case follows."""

    name: str
    version: int
    held_out: HeldOut | None = None


class Renaming(Struct, frozen=True):
    """Up to this point in the trail, whatever cites `old` means the person who was called `new` from then on."""

    old: str
    new: str
    head: int
    imports: int


class Adoption(Struct, frozen=True):
    """The fit in force."""

    method: int
    team: str  # the digest of a row in `fits`
    strength: dict[str, Any]  # in that method's own terms


class Setup(Struct, frozen=True, omit_defaults=True, dict=True):
    name: str = ""
    description: str = ""
    hypotheses: list[Hypothesis] = []  # a hypothesis's number is its place here, for good
    members: dict[str, MemberRole] = {}
    admitted: dict[int, int] = {}  # for each hypothesis that was added later, the entry that admitted it
    renamings: list[Renaming] = []  # in order
    renamings_due: list[Renaming] = []  # made while it was closed. It takes them up if it is reopened
    former_names: list[str] = []  # by which an import still finds it
    pins: Pins = Pins()
    decisions: list[Decision] = []
    fit: Adoption | None = None
    method: int = 3  # the version of the method that gave the terms. Format 1 knew only this one
    stands_alone: bool = False  # it learns from no other scenario, and teaches none

    size: int = 0  # data are numbered from 0
    imports: int = 0  # and imports from 1

    # What does not count, each with its reason.
    excluded_data: dict[int, str] = {}
    excluded_analysts: dict[str, str] = {}
    excluded_estimates: dict[str, str] = {}  # by `estimate_key`
    withdrawn_imports: dict[int, str] = {}
    withdrawn_at: dict[int, tuple[int, int]] = {}  # for each of those, the head and the number of imports by then
    withdrawn_data: list[tuple[int, int]] = []  # ranges of data that only those imports spoke of, or were taken back
    confirmed_estimates: dict[str, str] = {}  # they look inverted but were meant; by `estimate_key`, with the reason

    # How data bear on each other.
    groups: dict[int, str] = {}  # data under one label count once
    given: dict[int, list[int]] = {}  # the data that a datum is judged beside, as already known
    given_checked: dict[int, int] = {}  # the entry at which a supervisor last set or confirmed that
    given_unconfirmed: list[int] = []  # data that had ratios when that last changed, until a supervisor confirms them
    sources: dict[int, Source] = {}  # numbered from 0, for good
    reports: dict[int, int] = {}  # each datum's source, where that is one of those. `prepare` keeps it true
    grades: dict[str, float] = {}  # the Admiralty scale, where the team has changed it

    indicators: str = ""  # the digest of a row in `catalogues`
    findings: dict[int, Finding] = {}  # by the indicator's place there
    taken_back: list[int] = []  # the data of findings that were taken back or corrected. They are withdrawn too
    playbook: FromPlaybook | None = None
    past_case: bool = False  # its playbook was learned from it, so it can neither teach again nor be scored
    beyond_findings: bool = False  # a case in which other work has begun, such as a datum to judge. `prepare` sets it

    raters: int | None = None  # analysts wanted for each datum; None leaves it to the queue
    repeat_share: float | None = None
    due: str | None = None  # the last moment at which its work is on time
    accepts_at_once: bool = False  # analysts' data and attachments need no review
    discussion: bool = False
    reader: Reader | None = None

    signed: int | None = None  # the entry that signed it off
    truth: int | None = None
    unscored: Literal["none of these", "never known"] | None = None  # an outcome that names no hypothesis
    archived: bool = False

    @property
    def status(self) -> Status:
        if self.truth is not None or self.unscored:
            return "resolved"
        return "signed" if self.signed else "open"

    @property
    def outcome(self) -> str | None:
        """The true hypothesis's name, or why there is none. None until it is resolved."""
        return self.unscored if self.truth is None else self.hypotheses[self.truth].name

    @property
    def grade_scale(self) -> dict[str, float]:
        return ADMIRALTY | self.grades

    @cached_property
    def active(self) -> list[int]:
        """The numbers of the hypotheses that count. Every vector of K values is in this order."""
        return self.numbers("active")

    @cached_property
    def names(self) -> list[str]:
        return [self.hypotheses[number].name for number in self.active]

    @cached_property
    def log_prior(self) -> Floats:
        weights = [self.hypotheses[number].prior for number in self.active]
        return np.log(weights) - math.log(math.fsum(weights))

    @cached_property
    def strength(self) -> Strength:
        return msgspec.convert(self.fit.strength, Strength) if self.fit else Strength()

    @cached_property
    def overlap(self) -> Overlap:
        """How much of the evidence is taken to be counted twice: as pinned, or else as outcomes have shown."""
        return self.strength.overlap if self.pins.overlap is None else Overlap.pinned(self.pins.overlap)

    @cached_property
    def live_decisions(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.hypothesis in self.active]

    @cached_property
    def members_of(self) -> dict[str, list[int]]:
        """Each group's data, by its label."""
        return _inverted(self.groups)

    @cached_property
    def reports_of(self) -> dict[int, list[int]]:
        """Each source's data, by its number."""
        return _inverted(self.reports)

    @cached_property
    def group_of(self) -> Ints:
        """For each datum, its group's first member, or −1."""
        found = np.full(self.size, -1)
        found[list(self.groups)] = [self.members_of[label][0] for label in self.groups.values()]
        return found

    @cached_property
    def source_of(self) -> Ints:
        """For each datum, its source's number, or −1."""
        found = np.full(self.size, -1)
        found[list(self.reports)] = list(self.reports.values())
        return found

    @cached_property
    def reliabilities(self) -> Floats:
        return np.array([self.sources[number].reliability for number in range(len(self.sources))])

    def follows(self, method: int) -> bool:
        """Whether its terms and its fit are of that version of the method."""
        return self.method == method and (self.fit is None or self.fit.method == method)

    def log_posteriors(self, sums: Floats) -> Floats:
        """Both posteriors, from the sums of what the data add. Both arrays are (..., naive or adjusted, K)."""
        counted = np.array(sums, dtype=float)
        counted[..., 1, :] = with_overlap(self.log_prior, counted[..., 1, :], self.overlap)
        return log_posterior(self.log_prior, counted)

    def numbers(self, *statuses: str) -> list[int]:
        return [number for number, hypothesis in enumerate(self.hypotheses) if hypothesis.status in statuses]

    def by_name(self, vector: Iterable[float]) -> dict[str, float]:
        return dict(zip(self.names, map(float, vector), strict=True))

    def find_hypothesis(self, name: str) -> int | None:
        return self._by_key.get(name_key(name))

    def present_name(self, name: str, seq: int = 0) -> str:
        """What the person whom entry `seq` cites by this name is called now."""
        for renaming in (*self.renamings, *self.renamings_due):
            if name == renaming.old and seq <= renaming.head:
                name = renaming.new
        return name

    def find_source(self, name: str) -> int | None:
        return self._sources_by_key.get(source_key(name))

    @cached_property
    def _sources_by_key(self) -> dict[str, int]:
        return {source_key(source.name): number for number, source in self.sources.items()}

    def hypothesis_named(self, name: str, field: str) -> int:
        """The number of a hypothesis that is active or proposed."""
        number = self.find_hypothesis(name)
        if number is None or self.hypotheses[number].status == "retired":
            choices = ", ".join(f"“{h.name}”" for h in self.hypotheses if h.status != "retired")
            fault = "is not a hypothesis here" if number is None else "has been retired"
            raise Invalid({field: f"“{name[:LONGEST_NAME]}” {fault}. Choose from {choices}."})
        return number

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {name_key(hypothesis.name): number for number, hypothesis in enumerate(self.hypotheses)}

    def reviving(self, numbers: Iterable[int]) -> "Setup":
        """With these data no longer withdrawn."""
        withdrawn = {number for start, stop in self.withdrawn_data for number in range(start, stop)}
        if not withdrawn:
            return self
        withdrawn.difference_update(numbers)
        taken_back = [number for number in self.taken_back if number in withdrawn]
        return self.but(withdrawn_data=ranges(sorted(withdrawn)), taken_back=taken_back)

    def is_withdrawn(self, datum: int) -> bool:
        return any(start <= datum < stop for start, stop in self.withdrawn_data)

    def but(self, **changes: Any) -> "Setup":
        return msgspec.structs.replace(self, **changes)


def _inverted(mapping: dict[int, Any]) -> dict[Any, list[int]]:
    found: dict[Any, list[int]] = {}
    for number, value in sorted(mapping.items()):
        found.setdefault(value, []).append(number)
    return found


def estimate_key(datum: int, analyst: str, repeat: int) -> str:
    return f"{datum}/{repeat}/{analyst}"


def ranges(numbers: Iterable[int], bridging: int = 0) -> list[tuple[int, int]]:
    """Ascending numbers as (start, stop) pairs, which run on across gaps of up to `bridging`."""
    found: list[list[int]] = []
    for number in numbers:
        if found and found[-1][1] + bridging >= number:
            found[-1][1] = number + 1
        else:
            found.append([number, number + 1])
    return [(start, stop) for start, stop in found]


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


_ROOM = 2_000_000  # characters
_recent: LRUCache[str, tuple[Setup, int]] = LRUCache(_ROOM, getsizeof=itemgetter(1))
_recent_lock = threading.Lock()


def read_setup(text: str) -> Setup:
    """Every request reads one, so recent ones are kept, up to a total size."""
    with _recent_lock:
        if text in _recent:
            return _recent[text][0]
    setup = msgspec.json.decode(text, type=Setup)
    with _recent_lock:
        _recent[text] = setup, min(len(text), _ROOM // 2)
    return setup


def plain(value: Any) -> Any:
    """As it will be read back from JSON."""
    return msgspec.json.decode(msgspec.json.encode(value))


def difference(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The JSON merge patch (RFC 7386) that turns `old` into `new`."""
    patch = dict.fromkeys(key for key in old if key not in new)
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            if inner := difference(old[key], value):
                patch[key] = inner
        elif value != old.get(key):
            patch[key] = value
    return patch


def apply_patch(document: dict[str, Any], patch: dict[str, Any]) -> None:
    for key, value in patch.items():
        if value is None:
            document.pop(key, None)
        elif isinstance(value, dict):
            apply_patch(document.setdefault(key, {}), value)
        else:
            document[key] = value
