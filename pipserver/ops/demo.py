"""What `serve --demo` shows. The river case is invented, and its analysts and past cases are simulated."""

import csv
import json
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.people import add_people
from pipserver.db.database import Database
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.fitting.pins import pin
from pipserver.fitting.refitting import refit
from pipserver.imports.importing import import_files
from pipserver.imports.submission import Upload
from pipserver.inference.panel import Pins
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import named
from pipserver.ledger.setup import Decision, Hypothesis
from pipserver.playbooks.cases import start_case
from pipserver.playbooks.learning import PastCases, learn
from pipserver.playbooks.versions import create_playbook
from pipserver.queue.planning import assign, plan_work
from pipserver.scenarios.closing import archive
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.defining import create_scenario
from pipserver.scenarios.members import set_member
from pipserver.scenarios.sources import rate_source


class Simulated(NamedTuple):
    name: str
    noise: float  # standard deviations of a log likelihood
    misreading: float
    scale: float


SUPERVISOR = Actor("supervisor", Role.SUPERVISOR)
NEWCOMER = "analyst"  # has rated nothing, so there is work in the queue
ANALYSTS = [
    Simulated("sim-steady", 0.1, 0.1, 1.0),
    Simulated("sim-timid", 0.12, 0.12, 0.65),
    Simulated("sim-bold", 0.3, 0.25, 1.5),
    Simulated("sim-erratic", 0.55, 0.3, 1.1),
]
PAPER = "World of 1975 (the paper's example)"
RIVER = "What killed the fish? (simulated)"
INVERTED = ("Cattle DNA marker found", "sim-bold")  # a slip for the supervisor to find
DECISIONS = [Decision(0, 9, "Serve notice on the farm"), Decision(0, 999, "Prosecute")]
INFORMANT = "Former farmhand"
PAST_CASES = 80
PLAYBOOK = "First checks at a fish kill (simulated)"
CHECKS = {  # the chance that each is present after pollution, and after natural causes
    "Ammonia raised": (0.7, 0.1),
    "Deaths begin at one spot": (0.8, 0.25),
    "Insect larvae dead": (0.6, 0.2),
    "Hot week beforehand": (0.35, 0.8),
    "Green scum": (0.1, 0.45),
}
CAUSES = {
    "slurry": Hypothesis("Farm slurry", 3, "Slurry escaped from the dairy farm's lagoon."),
    "factory": Hypothesis("Factory discharge", 2, "The plating works released effluent."),
    "sewage": Hypothesis("Sewage overflow", 3, "The storm overflow spilled untreated sewage."),
    "algae": Hypothesis("Heat and algae", 2, "Warm water and algae used up the oxygen overnight."),
}


def fill(db: Database) -> list[tuple[str, Role]]:
    """Returns the people whom a visitor may want to be."""
    logins = [("admin", Role.ADMIN), (SUPERVISOR.name, Role.SUPERVISOR), (NEWCOMER, Role.ANALYST)]
    with db.write() as tx:
        for name, role in [*logins, ("sim-paper", Role.ANALYST), *((one.name, Role.ANALYST) for one in ANALYSTS)]:
            add_people(tx, [name], role)
        _paper(tx)
    _river(db)
    with db.write() as tx:
        _playbook(tx)
    _past_cases(db)
    return [*logins, (ANALYSTS[-1].name, Role.ANALYST)]


def _paper(tx: Connection) -> None:
    about = (
        "The worked example of Fryback and Edwards (1973): prior odds of 1:5, and sixty data that each have the "
        "study's mean log likelihood ratio of 0.103. The paper's parameters are pinned, and give 77.9:1."
    )
    scenario = create_scenario(tx, SUPERVISOR, PAPER, [Hypothesis("war", 1), Hypothesis("peace", 5)], about).id
    set_member(tx, SUPERVISOR, scenario, "sim-paper", "analyst")
    pin(tx, SUPERVISOR, scenario, Pins(mu=0.103, sigma_h2=0.0253, sigma_l2=0.01), "To reproduce the paper.")
    plan_work(tx, SUPERVISOR, scenario, raters=1, share=None)  # its data are only numbers, which nobody could judge
    set_decisions(tx, SUPERVISOR, scenario, [Decision(0, 80, "Raise the alert")])
    for datum in add_data(tx, SUPERVISOR, scenario, [Wording(f"Report {number}") for number in range(1, 61)]):
        answer = Answer(datum.datum, [Given("war", "peace", "ln 0.103")])
        save_estimate(tx, Actor("sim-paper", Role.ANALYST), scenario, answer)


def _river(db: Database) -> None:
    rows = list(csv.DictReader(files(__package__).joinpath("demo_river.csv").read_text("utf-8").splitlines()))
    about = (
        "An invented investigation. Hundreds of fish died overnight in a lowland river, below a dairy farm, a "
        "plating works and a sewer outfall. Four simulated analysts of differing reliability judged the evidence."
    )
    with db.write() as tx:
        scenario = create_scenario(tx, SUPERVISOR, RIVER, list(CAUSES.values()), about).id
        for name in (NEWCOMER, *(analyst.name for analyst in ANALYSTS)):
            set_member(tx, SUPERVISOR, scenario, name, "analyst")
        set_decisions(tx, SUPERVISOR, scenario, DECISIONS)
        add_data(tx, SUPERVISOR, scenario, [Wording(row["datum"], row["description"], row["source"]) for row in rows])
        rate_source(tx, SUPERVISOR, scenario, INFORMANT, 0.6, "He was dismissed, and may bear a grudge.")

    random = np.random.default_rng(1973)
    *others, last = (cause.name for cause in CAUSES.values())
    firsts: list[tuple[str, Answer]] = []
    repeats: list[tuple[str, Answer]] = []
    for number, row in enumerate(rows[:-2]):  # the last two are still waiting
        truth = np.log([float(row[cause]) for cause in CAUSES])
        rationale = row["rationale"]
        for place, analyst in enumerate(ANALYSTS):
            slip = (row["datum"], analyst.name) == INVERTED
            if place == number % len(ANALYSTS) and not slip:
                continue
            belief = analyst.scale * truth * (-1 if slip else 1) + random.normal(0, analyst.misreading, len(truth))
            for kind in [Kind.FIRST, Kind.REPEAT][: 1 + (not slip and random.random() < 0.25)]:
                said = belief + random.normal(0, analyst.noise, len(truth))
                ratios = [Given(name, last, _as_said(ln - said[-1])) for name, ln in zip(others, said, strict=False)]
                note, rationale = rationale, ""  # the first to rate it says why
                sitting = firsts if kind is Kind.FIRST else repeats
                sitting.append((analyst.name, Answer(number, ratios, kind, note=note)))

    for sitting in (firsts[: len(firsts) // 2], firsts[len(firsts) // 2 :], repeats):
        with db.write() as tx:
            for name, answer in sitting:
                save_estimate(tx, Actor(name, Role.ANALYST), scenario, answer)
        refit(db)
    with db.write() as tx:
        assign(tx, SUPERVISOR, scenario, NEWCOMER, [row["datum"] for row in rows[:30]])


def _playbook(tx: Connection) -> None:
    """It is learned from simulated cases, and has one new case in which nothing has been checked yet."""
    random = np.random.default_rng(1973)
    outcomes = random.integers(2, size=200)
    chances = np.array(list(CHECKS.values())).T[outcomes]
    is_absent = random.random(chances.shape) >= chances
    results = {check: ["present", "absent"] for check in CHECKS}
    contents = learn(PLAYBOOK, PastCases(["Pollution", "Natural causes"], results, outcomes, is_absent.astype(np.intp)))
    contents = contents.but(decisions=[Decision(0, 9, "Open an investigation")])
    playbook = create_playbook(tx, SUPERVISOR, contents, "from 200 simulated cases")
    start_case(tx, SUPERVISOR, playbook.id, "Dead fish in the mill pond (simulated)")


def _past_cases(db: Database) -> None:
    """A track record. They have an analyst of their own, so they learn overlap from each other alone."""
    random = np.random.default_rng(1973)
    cases = [_past_case(number, random) for number in range(1, PAST_CASES + 1)]
    import_files(db, SUPERVISOR, [Upload("simulated past cases.json", json.dumps(cases).encode())])
    with db.write() as tx:
        for case in cases:
            archive(tx, SUPERVISOR, named(tx, case["name"]).id)
    refit(db)


def _past_case(number: int, random: np.random.Generator) -> dict[str, Any]:
    """Four findings whose errors are partly shared, so that multiplying them overstates the odds."""
    polluted = random.random() < 0.5
    shared, own = random.normal(), random.normal(size=4)
    strength, correlation = 1.3, 0.3
    error = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    ln_lrs = strength**2 / 2 * (1 if polluted else -1) + strength * error
    pair = {"analyst": "sim-archive", "hypothesis": "Pollution", "versus": "Natural causes"}
    return {
        "name": f"Past fish kill {number} (simulated)",
        "hypotheses": [{"name": "Pollution"}, {"name": "Natural causes"}],
        "outcome": "Pollution" if polluted else "Natural causes",
        "estimates": [
            pair | {"datum": datum, "lr": _as_said(ln)}
            for datum, ln in zip(("Water sample", "Bank survey", "Veterinary report", "Weather"), ln_lrs, strict=True)
        ],
    }


def _as_said(ln: float) -> str:
    """People give two digits at most."""
    size = f"{float(f'{np.exp(abs(ln)):.2g}'):g}"
    return size if ln >= 0 else f"1/{size}"
