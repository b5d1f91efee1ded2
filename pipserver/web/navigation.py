"""The map of the site: its sections, a scenario's tabs, and the pages under each.

To join it, a page needs one `Place` here. Who is shown it follows from its view's permission rule.
"""

from collections.abc import Callable
from typing import NamedTuple

from flask import Blueprint, current_app, g, request, url_for

from pipserver.accounts.actors import Role
from pipserver.http.allow import Rule, rule_of
from pipserver.ledger.scenario import Scenario
from pipserver.web import actor
from pipserver.web.viewing import link

blueprint = Blueprint("navigation", __name__)


class Place(NamedTuple):
    label: str
    endpoint: str
    beneath: tuple[str, ...] = ()  # the endpoints, or whole blueprints, of the pages that are reached from it
    shows_past: bool = False


class Link(NamedTuple):
    url: str
    label: str
    current: bool


class Menu(NamedTuple):
    sections: list[Link]
    pages: list[Link]  # of the present section, if it has several


SITE = {
    "Scenarios": [
        Place("All scenarios", "home.index", ("home", "setup.create", "setup.save_new")),
        Place("Playbooks", "playbooks.index", ("playbooks", "cases")),
        Place("Import", "imports.index", ("imports",)),
        Place("Track record", "scores.index"),
    ],
    "My work": [
        Place("To do", "queue.index"),
        Place("My accuracy", "feedback.index"),
        Place("Practice", "practice.index"),
    ],
    "Inbox": [Place("Inbox", "inbox.index", ("inbox",))],
    "Analysts": [
        Place("Their accuracy", "analysts.index", ("analysts.show",)),
        Place("Invite", "invitations.index", ("invitations",)),
    ],
    "Admin": [Place("Admin", "admin.index", ("admin", "deliveries", "webhooks", "verify.everything"))],
}

SCENARIO = {
    "Overview": [
        Place("Summary", "scenario.overview", ("analysts.in_scenario",), shows_past=True),
        Place("What it hangs on", "challenge.index", shows_past=True),
        Place("Without each source", "challenge.sources", shows_past=True),
        Place("Without each analyst", "challenge.analysts", shows_past=True),
        Place("What if", "challenge.what_if", shows_past=True),
        Place("Why did it move?", "comparison.index", shows_past=True),
    ],
    "Evidence": [
        Place("Matrix", "matrix.index", ("matrix", "datum", "suspects"), shows_past=True),
        Place("Datum by datum", "scenario.by_datum", shows_past=True),
        Place("My answers", "answers.index"),
        Place("Findings", "findings.index", ("findings",)),
        Place("Submitted", "submissions.index", ("submissions",)),
        Place("Files", "attachments.index", ("attachments",)),
    ],
    "Decisions": [
        Place("What to do", "decisions.index", ("decisions",), shows_past=True),
        Place("What to collect next", "next_steps.index", ("next_steps",)),
    ],
    "Teamwork": [
        Place("Assignments", "assignments.index", ("assignments",)),
        Place("Discussion", "discussion.index", ("discussion",)),
        Place("Rounds", "rounds.index", ("rounds",)),
    ],
    "Report": [
        Place("Briefing", "briefing.index", ("briefing",), shows_past=True),
        Place("Sign-off", "signoff.index", ("signoff",)),
        Place("Dissent", "dissent.index", ("dissent",)),
        Place("Export", "exports.index"),
        Place("Trail", "trail.index", ("trail",), shows_past=True),
        Place("Open the past", "trail.past"),
        Place("Verify", "verify.one", ("verify",)),
    ],
    "Set-up": [
        Place("Hypotheses", "setup.index", ("setup", "hypotheses")),
        Place("Data", "data.index", ("data",)),
        Place("Indicators", "indicators.index", ("indicators",)),
        Place("Playbook", "following.index", ("following",)),
        Place("Members", "members.index", ("members",)),
        Place("Exclusions", "exclusions.index", ("exclusions",)),
        Place("Groups", "groups.index", ("groups", "given")),
        Place("Sources", "sources.index", ("sources",)),
        Place("Parameters", "parameters.index", ("parameters",)),
    ],
}


@blueprint.app_template_global()
def site_menu() -> Menu:
    """Inside a scenario there is no second row, since the scenario has its own."""
    menu = _menu(SITE, _is_open_by_role, lambda place: url_for(place.endpoint))
    if "scenario_id" not in (request.view_args or {}):
        return menu
    within = "Scenarios" if _present(SCENARIO) and actor.role is not Role.ANALYST else "My work"
    return Menu([one._replace(current=one.label == within) for one in menu.sections], [])


@blueprint.app_template_global()
def scenario_menu(scenario: Scenario) -> Menu:
    """In the past, only the pages that can show it."""
    team = scenario.team

    def is_open(place: Place) -> bool:
        if g.get("past") and not place.shows_past:
            return False
        if _rule(place) is Rule.MEMBER:
            return actor.role is Role.ADMIN or actor.name in team
        return scenario.is_read_by(actor) if _rule(place) is Rule.READER else scenario.is_supervised_by(actor)

    def address(place: Place) -> str:
        # The pages that challenge a result stay on the hypothesis that was chosen.
        on = request.args.get("on") if place.endpoint.startswith("challenge.") else None
        return link(place.endpoint, on=on) if g.get("past") else link(place.endpoint, on=on, at=None)

    return _menu(SCENARIO, is_open, address)


def _menu(sections: dict[str, list[Place]], is_open: Callable[[Place], bool], address: Callable[[Place], str]) -> Menu:
    menu, present = Menu([], []), _present(sections)
    for label, every in sections.items():
        places = [place for place in every if is_open(place)]
        if places:
            menu.sections.append(Link(address(places[0]), label, present in places))
        if present in places and len(places) > 1:
            menu.pages.extend(Link(address(place), place.label, place == present) for place in places)
    return menu


def _present(sections: dict[str, list[Place]]) -> Place | None:
    """The place that the requested page belongs to: by its endpoint, or failing that by its blueprint."""
    places = [place for section in sections.values() for place in section]
    for name in (request.endpoint, request.blueprint):
        for place in places:
            if name == place.endpoint or name in place.beneath:
                return place
    return None


def _is_open_by_role(place: Place) -> bool:
    rule = _rule(place)
    if rule is Rule.ADMIN:
        return actor.role is Role.ADMIN
    # The home page sends an analyst on to their work.
    return actor.role is not Role.ANALYST or (rule is not Rule.SUPERVISOR and place.endpoint != "home.index")


def _rule(place: Place) -> Rule:
    return rule_of(current_app.view_functions[place.endpoint])
