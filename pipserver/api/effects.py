"""The reply to a change that can move the posteriors, and the option to see it without making the change."""

from typing import Any

from marshmallow import Schema, fields

from pipserver.api.describing import optional, required
from pipserver.ledger.scenario import Scenario
from pipserver.results.result import probability, standing


class Trial(Schema):
    dry_run = optional(fields.Boolean, "Only show the effect. Nothing is stored.", load_default=False)


class EffectOnHypothesis(Schema):
    name = fields.String(required=True)
    naive = fields.Float(required=True)
    adjusted = fields.Float(required=True)


class Effect(Schema):
    entry = required(fields.Integer, "The new trail entry; null if nothing was stored.", allow_none=True)
    before = required(
        fields.List, "Each hypothesis's probabilities before the change.", fields.Nested(EffectOnHypothesis)
    )
    after = required(
        fields.List,
        "And after it. Only a dry run includes the refit that follows.",
        fields.Nested(EffectOnHypothesis),
    )


def effect(before: Scenario, after: Scenario) -> dict[str, Any]:
    entry = before.head + 1 if after.head > before.head else None
    return {"entry": entry, "before": _standing(before), "after": _standing(after)}


def _standing(scenario: Scenario) -> list[dict[str, Any]]:
    return [
        {"name": one.name, "naive": probability(one.naive), "adjusted": probability(one.adjusted)}
        for one in standing(scenario)
    ]
