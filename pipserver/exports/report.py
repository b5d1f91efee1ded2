"""The report: one HTML file with its style and charts inside, made only from what the trail stored."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, Template
from markupsafe import Markup
from sqlalchemy import Connection

from pipserver.briefings.briefing import brief
from pipserver.casefile.dissents import dissents_from
from pipserver.challenge.foresight import Foresight
from pipserver.challenge.hinges import hinges
from pipserver.challenge.influence_chart import MOST_BARS, influence_chart
from pipserver.challenge.key_data import in_question, without_each_datum
from pipserver.ledger.fits import team_of
from pipserver.ledger.scenario import Scenario
from pipserver.notation import display
from pipserver.notation.display import count, odds, percent
from pipserver.notation.spacing import KeepSpaces
from pipserver.results.analysts import errors_in_use, temperament, typical_miss
from pipserver.results.attention import Matter, concerns
from pipserver.results.breakdown import break_down, overlap_rests_on
from pipserver.results.grounds import grounds, rests_on
from pipserver.results.posterior_chart import posterior_chart
from pipserver.results.result import Odds, leading, odds_from_mu, sigma_h2, standing
from pipserver.results.running import course
from pipserver.results.tolerance import tolerances
from pipserver.results.tolerance_chart import tolerance_chart
from pipserver.results.turning import has_overlap
from pipserver.scenarios.exclusions import analysts_of
from pipserver.trail.comparing import compare
from pipserver.trail.differences import left_out
from pipserver.trail.signings import Reported
from pipserver.trail.steps import CAUSES

_POINTS = 60  # of the posteriors' course, in the chart and in its table alike
_STYLES = ("theme", "charts", "scenario", "briefing", "trail", "report")


def write_report(conn: Connection, reported: Reported) -> str:
    scenario = reported.scenario
    every, rests, team = standing(scenario), grounds(conn, scenario), team_of(conn, scenario.setup)
    raters = [] if rests.basis in ("pinned", "none") else analysts_of(conn, scenario)
    return _template().render(
        **reported._asdict(),
        **(_evidence(conn, scenario, in_question(scenario, every)) if scenario.totals.counted else {}),
        odds=every,
        dissents=dissents_from(conn, scenario.id, scenario.setup.signed),
        conclusion=_conclusion(scenario, every),
        # What the thresholds show is said with each decision.
        concerns=[one for one in concerns(conn, scenario) if one.matter not in (Matter.CROSSED, Matter.OPPOSITE)],
        grounds=rests,
        error=rests.basis,
        team=team,
        overlap=overlap_rests_on(scenario.setup) if has_overlap(scenario.setup) else None,
        from_mu=odds_from_mu(conn, scenario),
        sigma_h2=sigma_h2(scenario.setup),
        analysts=errors_in_use(conn, scenario, raters),
        left_out=left_out(conn, scenario),
        style=Markup(_style()),
        policy=policy(),
    )


def file_name(reported: Reported) -> str:
    return f"{'signed' if reported.signing else 'draft'}-report-{reported.scenario.id}-{reported.scenario.head}.html"


def policy() -> str:
    """The report may use its own style and its own images, and nothing else."""
    digest = b64encode(sha256(_style().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; base-uri 'none'; form-action 'none'"


def _conclusion(scenario: Scenario, every: list[Odds]) -> str:
    if not scenario.totals.counted:
        return "No estimate counts, so these figures are the priors alone."
    leader, rival = (every[place] for place in leading(every)[:2])
    basis = f"On {count(scenario.totals.counted, 'datum', 'data')},"
    if odds(leader.adjusted) == odds(rival.adjusted):
        return f"{basis} “{leader.name}” and “{rival.name}” are level, at {percent(leader.adjusted)} each."
    no_overlap = ", with no overlap," if has_overlap(scenario.setup) else ""
    same = "the same " if percent(leader.naive) == percent(leader.adjusted) else ""
    return (
        f"{basis} “{leader.name}” is the likeliest, at {percent(leader.adjusted)} (odds of {odds(leader.adjusted)}). "
        + (f"Next comes “{rival.name}”, at {percent(rival.adjusted)}. " if len(every) > 2 else "")
        + f"Taking every estimate as exact{no_overlap} would give “{leader.name}” {same}{percent(leader.naive)}."
    )


def _evidence(conn: Connection, scenario: Scenario, on: Odds) -> dict[str, Any]:
    place, points = scenario.setup.active.index(on.number), course(conn, scenario, _POINTS)
    foresight = Foresight(conn, scenario, held=True)
    curves, (key_data, _) = tolerances(conn, scenario), without_each_datum(foresight, on, 0, MOST_BARS)
    return {
        "on": on,
        "breakdown": break_down(conn, scenario, place, most=10),
        "briefing": brief(conn, scenario),
        "course": list(zip(points.data.tolist(), points.naive[:, place], points.adjusted[:, place], strict=True)),
        "course_chart": posterior_chart(scenario.setup, place, points),
        "movements": compare(conn, scenario, 0, scenario.head).movements,
        "causes": CAUSES,
        "tolerances": curves,
        "tolerance_charts": [(curve, tolerance_chart(curve)) for curve in curves],
        "hinges": hinges(foresight),
        "key_data": key_data,
        "influence_chart": influence_chart(on, key_data),
    }


@cache
def _style() -> str:
    return "".join(files("pipserver").joinpath(f"web/static/{name}.css").read_text("utf-8") for name in _STYLES)


@cache
def _template() -> Template:
    """It shares the pages' parts, but needs no running server."""
    loader = PackageLoader("pipserver", "web/templates")
    environment = Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, extensions=[KeepSpaces]
    )
    environment.filters.update(
        {name: getattr(display, name) for name in ("odds", "percent", "times", "figure", "count")}
    )
    environment.filters.update(temperament=temperament, typical_miss=typical_miss, rests_on=rests_on)
    environment.globals["local_time"] = display.moment  # a report reads the same for everyone, in UTC
    environment.globals["ui"] = environment.get_template("ui.html").module
    return environment.get_template("report/report.html")
