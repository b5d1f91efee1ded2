"""Indicators, their findings, and what to collect next."""

from typing import Any, get_args

from marshmallow import Schema, fields, post_load, validate

from pipserver.api import Blueprint, NumberText, Paging, actor, allow, db, heavy, on_page, page_of, paged, transaction
from pipserver.api.changing import change, may_refit
from pipserver.api.describing import by_hypothesis, optional, required
from pipserver.api.effects import Effect, Trial
from pipserver.indicators.changing import prepare_indicators, prepare_removal
from pipserver.indicators.findings import prepare_findings, results_found
from pipserver.indicators.next_steps import Order, Prospect, next_steps, step_as_json
from pipserver.indicators.stating import MOST_INDICATORS, Stated, as_document
from pipserver.ledger.indicators import catalogue_of
from pipserver.ledger.recording import commit
from pipserver.ledger.scenario import load_as_member, load_as_supervisor

blueprint = Blueprint(
    "indicators",
    __name__,
    url_prefix="/scenarios/<int:scenario_id>",
    description="What could be observed, what was found, and what to collect next.",
)


class IndicatorItem(Schema):
    """Give sensitivity and specificity, or the two ratios, or `results`. A figure may be text with its 95% interval."""

    name = fields.String(required=True)
    sensitivity = optional(NumberText, "Of two hypotheses, the chance of “present” under the first: “0.9 (0.85–0.94)”.")
    specificity = optional(NumberText, "The chance of “absent” under the second.")
    lr_positive = optional(NumberText, "The ratio of “present”, for the first hypothesis against the second.")
    lr_negative = optional(NumberText, "The ratio of “absent”.")
    results = optional(
        fields.Dict,
        "The chance of each result under each hypothesis.",
        fields.String(),
        fields.Dict(fields.String(), NumberText()),
    )
    description = fields.String()
    cost = optional(NumberText, "In any one unit.")
    source = optional(fields.String, "Who or what would report the result.")
    group = optional(fields.String, "Findings with one label count once.")
    repeats = optional(
        fields.Dict,
        "Its correlation with other indicators, among past cases with the same outcome.",
        fields.String(),
        NumberText(),
    )

    @post_load
    def _stated(self, given: dict[str, Any], **_: Any) -> Stated:
        return Stated(**given)


class WithAnyReason(Schema):
    reason = optional(fields.String, "For the trail. Changing what a finding rests on needs one.", load_default="")


class IndicatorsChange(WithAnyReason):
    indicators = fields.List(fields.Nested(IndicatorItem), required=True, validate=validate.Length(1, MOST_INDICATORS))


class IndicatorRemoval(WithAnyReason):
    name = fields.String(required=True)


class FindingItem(Schema):
    indicator = fields.String(required=True)
    description = fields.String(required=True)
    results = required(fields.List, "The names of its possible results.", fields.String())
    result = required(fields.String, "What was found; null if it is not done.", allow_none=True)
    datum = required(fields.Integer, "The number of the finding's datum.", allow_none=True)


class FindingsChange(Schema):
    findings = required(
        fields.Dict,
        "Results by indicator. Another result corrects a finding, and null or “not done” takes it back.",
        fields.String(),
        fields.String(allow_none=True),
        validate=validate.Length(max=MOST_INDICATORS),
    )
    reason = optional(fields.String, "For the trail.", load_default="")


class FindingsRecorded(Schema):
    changed = required(fields.Boolean, "False if all was so already.")
    findings = required(fields.Dict, "All that stand now.", fields.String(), fields.String())


class NextQuery(Paging):
    by = optional(
        fields.String,
        "The order: the most bits, the most bits for the cost, or the likeliest to change a decision.",
        validate=validate.OneOf(get_args(Order)),
        load_default="bits",
    )


class PossibleResult(Schema):
    result = fields.String(required=True)
    chance = fields.Float(required=True)
    adjusted = by_hypothesis("The probabilities that it would leave.")
    meets = required(fields.List, "The actions that it would call for.", fields.String())
    loses = required(fields.List, "The actions that would no longer be called for.", fields.String())


class FurtherRater(Schema):
    number = required(fields.Integer, "The datum's.")
    raters = required(fields.Integer, "How many have judged it.")
    hypothesis = required(fields.String, "The one in question.")
    low = required(fields.Float, "Where the answer would leave its probability, about 19 times in 20.")
    high = fields.Float(required=True)
    ask = required(fields.String, "The analyst to assign it to; null if none is left.", allow_none=True)
    asked = required(fields.List, "Those who have been asked already.", fields.String())


class NextStep(Schema):
    indicator = required(fields.String, "The one to observe; null for a second rater.", allow_none=True)
    datum = required(fields.String, "The one to ask a second rater about; null for an indicator.", allow_none=True)
    bits = required(fields.Float, "The information that it is expected to bring.")
    chance_of_change = required(fields.Float, "That it changes a decision.")
    cost = fields.Float(required=True, allow_none=True)
    bits_per_cost = fields.Float(required=True, allow_none=True)
    results = fields.List(fields.Nested(PossibleResult), required=True)
    second_rater = fields.Nested(FurtherRater, required=True, allow_none=True)


class NextStepList(page_of(NextStep)):  # type: ignore[misc]
    prospect = required(
        fields.String,
        "Whether one step could change a decision, only several together might, or none could.",
        validate=validate.OneOf(get_args(Prospect)),
    )
    summary = required(fields.String, "The same in words, and what could not be ranked.")


@blueprint.get("/indicators")
@allow.scenario_supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(IndicatorItem))
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """The indicators, as a scenario document states them."""
    with db.read() as conn:
        setup = load_as_supervisor(conn, actor, scenario_id).setup
        indicators = catalogue_of(conn, setup).indicators
    return paged((as_document(setup, one) for one in on_page(indicators, query)), len(indicators), query)


@blueprint.post("/indicators")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(IndicatorsChange)
@blueprint.response(200, Effect)
def state(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Add indicators, and replace those that have the same names."""
    return change(query, lambda conn: prepare_indicators(conn, actor, scenario_id, body["indicators"], body["reason"]))


@blueprint.post("/indicators/remove")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(IndicatorRemoval)
@blueprint.response(200, Effect)
def remove(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Remove an indicator, and take back its finding."""
    return change(query, lambda conn: prepare_removal(conn, actor, scenario_id, body["name"], body["reason"]))


@blueprint.get("/findings")
@allow.member
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(FindingItem))
def findings(query: dict[str, Any], scenario_id: int) -> Any:
    """Each indicator's possible results, and the one that was found. It shows no figures."""
    with db.read() as conn:
        setup = load_as_member(conn, actor, scenario_id).setup
        indicators = list(enumerate(catalogue_of(conn, setup).indicators))
    items = []
    for number, one in on_page(indicators, query):
        finding, names = setup.findings.get(number), [result.name for result in one.results]
        found = {"result": finding and names[finding.result], "datum": finding and finding.datum}
        items.append({"indicator": one.name, "description": one.description, "results": names} | found)
    return paged(items, len(indicators), query)


@blueprint.post("/findings")
@allow.member
@blueprint.arguments(FindingsChange)
@blueprint.response(200, FindingsRecorded)
def record(body: dict[str, Any], scenario_id: int) -> Any:
    """Record, correct or take back findings, all or none."""
    tx, results = transaction(), {name: result or "" for name, result in body["findings"].items()}
    before = load_as_member(tx, actor, scenario_id, lock=True)
    after = commit(tx, prepare_findings(tx, actor, scenario_id, results, body["reason"]))
    return {"changed": after.head > before.head, "findings": results_found(after.setup, catalogue_of(tx, after.setup))}


@blueprint.get("/next")
@allow.scenario_supervisor
@heavy("Ranking what is left")
@blueprint.arguments(NextQuery, location="query")
@blueprint.response(200, NextStepList)
def ranked(query: dict[str, Any], scenario_id: int) -> Any:
    """What to collect next: the indicators that are not done, and the data on which a second rater would help."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        ahead = next_steps(conn, scenario, query["by"])
    items = (step_as_json(scenario.setup, ahead, step) for step in on_page(ahead.steps, query))
    return paged(items, len(ahead.steps), query) | {"prospect": ahead.prospect, "summary": ahead.summary}
