"""A supervisor's first page: what needs attention, and their scenarios."""

import math
from collections import defaultdict
from itertools import chain, islice
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import ColumnElement, exists, func, select, true

from pipserver.accounts.actors import Role
from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import scenarios
from pipserver.ledger.scenario import load_all, supervised_by
from pipserver.ops.heavy.helper import Step
from pipserver.ops.heavy.serving import PAGE_WAITS, waiting_page, wants_a_page
from pipserver.results.attention import ROUTINE_CASES, Concern, Matter, StillLooking, named_like, survey, watched_by
from pipserver.results.result import leading, standing
from pipserver.web import actor, allow, db
from pipserver.web.paging import CARDS, Page

blueprint = Blueprint("home", __name__)

FIRST_CONCERNS = 6

# The label of each matter, its tone, and the page on which to deal with it.
blueprint.add_app_template_global(
    {  # type: ignore[arg-type]
        Matter.UNSUPERVISED: ("No supervisor", "bad", "members.index"),
        Matter.INVERTED: ("Likely inverted", "bad", "suspects.index"),
        Matter.OPPOSITE: ("Posteriors disagree", "bad", "decisions.index"),
        Matter.GIVEN: ("Check a given", "warn", "groups.index"),
        Matter.HANGS: ("May hang on one datum", "warn", "challenge.index"),
        Matter.STUCK: ("Waiting for nobody", "warn", "assignments.index"),
        Matter.QUESTION: ("Question waiting", "warn", "discussion.index"),
        Matter.ROUND: ("Round can end", "info", "rounds.index"),
        Matter.LATE: ("Late", "warn", "assignments.index"),
        Matter.SUBMITTED: ("To review", "info", "submissions.index"),
        Matter.CROSSED: ("Threshold crossed", "info", "decisions.index"),
        Matter.ASSUMED: ("Error not measured", "plain", "assignments.index"),
        Matter.OUTSTANDING: ("Work outstanding", "plain", "assignments.index"),
    },
    "matters",
)


@blueprint.get("/")
@allow.signed_in
def index() -> ResponseReturnValue:
    if actor.role is Role.ANALYST:
        return redirect(url_for("queue.index"))
    page, archive, search = Page.requested(CARDS), "archive" in request.args, _search()
    c, theirs = scenarios.c, supervised_by(actor) if search or archive else watched_by(actor)
    with db.read() as conn:
        counting = select(c.archived, func.count()).where(c.visible, theirs, *search).group_by(c.archived)
        counts = defaultdict(int, fetch(conn, counting))
        shown = load_all(
            conn, theirs, c.archived == archive, *search, order=c.changed.desc(), limit=page.size, offset=page.start
        )
        has_cases = conn.scalar(select(exists().where(c.routine == true(), c.visible)))
        found = {} if archive else survey(conn, actor, *search, seconds=_patience())
    most_pressing = {concern.scenario_id: matter for matter in reversed(found) for concern in found[matter]}
    rows = []
    for scenario in shown:
        odds = standing(scenario)
        rows.append((scenario, odds[leading(odds)[0]], most_pressing.get(scenario.id)))
    return render_template(
        "home/index.html",
        rows=rows,
        archive=archive,
        has_cases=has_cases,
        routine_cases=ROUTINE_CASES,
        current=counts[False],
        archived=counts[True],
        page=page,
        **_attention(found, None, 0, FIRST_CONCERNS),
    )


@blueprint.get("/attention")
@allow.supervisor
def attention() -> str:
    page, chosen = Page.requested(CARDS), next((one for one in Matter if one == request.args.get("matter")), None)
    with db.read() as conn:
        found = survey(conn, actor, *_search(), seconds=_patience())
    shown = _attention(found, chosen, page.start, page.stop)
    return render_template("home/attention.html", page=page, **shown)


@blueprint.errorhandler(StillLooking)
def _still_looking(looking: StillLooking) -> ResponseReturnValue:
    return waiting_page("Looking through your scenarios", Step("", looking.done, looking.total))


def _patience() -> float:
    """A worker's first look through thousands of scenarios takes seconds. A browser is shown how far it is."""
    return PAGE_WAITS if wants_a_page() else math.inf


def _search() -> list[ColumnElement[bool]]:
    return named_like(request.args.get("search", ""))


def _attention(found: dict[Matter, list[Concern]], chosen: Matter | None, start: int, stop: int) -> dict[str, Any]:
    lists = [found[chosen]] if chosen else found.values()
    return {
        "counts": {matter: len(own) for matter, own in found.items() if own},
        "chosen": chosen,
        "concerns": list(islice(chain(*lists), start, stop)),
        "total": sum(map(len, lists)),
    }
