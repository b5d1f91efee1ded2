"""A scenario's posteriors, overall and datum by datum."""

from typing import Any

from flask import g
from marshmallow import Schema, fields, validate
from sqlalchemy import Connection

from pipserver.api import Blueprint, Paging, actor, allow, db, page_of, paged
from pipserver.api.describing import by_hypothesis, optional, required
from pipserver.http.heavy_views import heavy, many_grouped
from pipserver.ledger.history import as_of
from pipserver.ledger.scenario import Scenario
from pipserver.results.result import probability, report
from pipserver.results.running import stretch

blueprint = Blueprint("posteriors", __name__, description="Results, for a scenario's supervisors and readers.")


class AsOf(Schema):
    at = optional(fields.Integer, "As it stood at this trail entry.", validate=validate.Range(1))


class PagingAsOf(Paging, AsOf):
    pass


class HypothesisPosterior(Schema):
    name = fields.String(required=True)
    prior = required(fields.Float, "Probability before any data.")
    naive = required(fields.Float, "Probability, taking every estimate as exact.")
    adjusted = required(fields.Float, "Probability, allowing for the analysts' error.")
    ln_naive = required(fields.Float, "The natural log of `naive`, exact where that rounds to 0.")
    ln_adjusted = required(fields.Float, "The natural log of `adjusted`.")
    adjusted_low = required(fields.Float, "The range: where `adjusted` could be if every ratio were right, at 95%.")
    adjusted_high = required(fields.Float, "Its upper end.")


class DecisionOutcome(Schema):
    hypothesis = fields.String(required=True)
    odds = required(fields.Float, "The threshold, against all other hypotheses.")
    action = fields.String(required=True)
    naive_met = fields.Boolean(required=True)
    adjusted_met = fields.Boolean(required=True)
    tolerable_sigma_l2 = required(
        fields.Float, "The least error that changes the naive decision, if any does.", allow_none=True
    )
    tolerable_overlap = required(
        fields.Float, "The τ, coming down from 1, at which the adjusted decision turns, if it does.", allow_none=True
    )
    verdict = fields.String(required=True, validate=validate.OneOf(["safe", "fragile", "reversed"]))


class Report(Schema):
    id = fields.Integer(required=True)
    scenario = fields.String(required=True)
    status = fields.String(required=True, validate=validate.OneOf(["open", "signed", "resolved"]))
    hypotheses = fields.List(fields.Nested(HypothesisPosterior), required=True)
    decisions = fields.List(fields.Nested(DecisionOutcome), required=True)
    data = fields.Integer(required=True)
    counted = required(fields.Integer, "Data that are estimated and not left out.")
    sigma_h2 = required(fields.Float, "How strong this scenario's evidence runs.")
    error = fields.String(required=True, validate=validate.OneOf(["measured", "assumed", "none", "pinned"]))
    overlap = required(
        fields.Float, "τ: the share of the summed evidence that counts. It is 1 until outcomes show less."
    )
    ln_odds_from_mu = required(
        fields.Float, "Log odds on the first hypothesis that come from a pinned μ.", allow_none=True
    )
    entry = required(fields.Integer, "The trail entry that these figures follow.")
    hash = required(fields.String, "That entry's hash.")


class DatumTerms(Schema):
    number = fields.Integer(required=True)
    datum = fields.String(required=True)
    raters = fields.Integer(required=True)
    share = required(fields.Float, "How much it counts: 1, or 0 if it is left out or not yet estimated.")
    variance = required(fields.Float, "The error variance of the pooled estimate.")
    ln_estimated = by_hypothesis("L′ as centred log likelihoods. A difference of two is a log ratio.")
    ln_adjusted = by_hypothesis("L″, likewise.")
    naive_after = by_hypothesis("The naive posterior after this datum.")
    adjusted_after = by_hypothesis("The adjusted posterior after this datum.")


def viewed(conn: Connection, scenario_id: int, query: dict[str, Any]) -> Scenario:
    scenario = g.rule.load(conn, actor, scenario_id)
    return as_of(conn, scenario, query.get("at", scenario.head))


@blueprint.get("/scenarios/<int:scenario_id>/posterior")
@allow.reader
@heavy("Working out how much error the decisions would survive", when=many_grouped)
@blueprint.arguments(AsOf, location="query")
@blueprint.response(200, Report)
def posterior(query: dict[str, Any], scenario_id: int) -> Any:
    """Both posteriors, and how each decision comes out."""
    with db.read() as conn:
        return report(conn, viewed(conn, scenario_id, query))


@blueprint.get("/scenarios/<int:scenario_id>/terms")
@allow.scenario_supervisor
@blueprint.arguments(PagingAsOf, location="query")
@blueprint.response(200, page_of(DatumTerms))
def terms(query: dict[str, Any], scenario_id: int) -> Any:
    """Each datum's L′, error variance and L″, and both posteriors after it."""
    with db.read() as conn:
        scenario = viewed(conn, scenario_id, query)
        shown = stretch(conn, scenario, query["offset"], query["offset"] + query["limit"])
    named = scenario.setup.by_name
    items = (
        {"number": datum.datum, "datum": datum.name}
        | {name: term[name] for name in ("raters", "share", "variance")}
        | {"ln_estimated": named(term["naive"]), "ln_adjusted": named(term["adjusted"])}
        | {"naive_after": named(map(probability, naive)), "adjusted_after": named(map(probability, adjusted))}
        for datum, term, naive, adjusted in zip(*shown, strict=True)
    )
    return paged(items, scenario.setup.size, query)
