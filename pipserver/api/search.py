"""One search over scenarios, data and sources."""

from typing import Any

from marshmallow import Schema, fields

from pipserver.api import Blueprint, actor, allow, db
from pipserver.api.describing import required
from pipserver.http import heavy
from pipserver.ledger.scenario import Scenario
from pipserver.results.search import MOST_FOUND, search

blueprint = Blueprint("search", __name__, description="Finding scenarios, data and sources by their words.")


class SearchQuery(Schema):
    q = required(fields.String, "Words that must all be there, in any order and any case.")


class FoundScenario(Schema):
    scenario_id = required(fields.Integer, "The scenario's id.")
    scenario = required(fields.String, "Its name.")


class FoundSource(FoundScenario):
    source = required(fields.String, "The source's name.")


class FoundDatum(FoundScenario):
    number = required(fields.Integer, "The datum's number.")
    datum = required(fields.String, "Its name.")


class SearchResult(Schema):
    scenarios = required(fields.List, "By their name.", fields.Nested(FoundScenario))
    data = required(fields.List, "By their name or description.", fields.Nested(FoundDatum))
    sources = required(fields.List, "Those that some datum names.", fields.Nested(FoundSource))
    more = required(fields.Boolean, f"Whether a list was cut short, at {MOST_FOUND}.")


@blueprint.get("/search")
@allow.signed_in
@heavy("Searching")
@blueprint.arguments(SearchQuery, location="query")
@blueprint.response(200, SearchResult)
def index(query: dict[str, Any]) -> Any:
    """Search the scenarios that you are a member of, their data and their sources. An admin searches them all."""
    with db.read() as conn:
        found = search(conn, actor, query["q"])
    return {
        "scenarios": [_within(scenario) for scenario in found.scenarios],
        "data": [_within(scenario) | {"number": datum.datum, "datum": datum.name} for scenario, datum in found.data],
        "sources": [_within(scenario) | {"source": source} for scenario, source in found.sources],
        "more": found.more,
    }


def _within(scenario: Scenario) -> dict[str, Any]:
    return {"scenario_id": scenario.id, "scenario": scenario.name}
