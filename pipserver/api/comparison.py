"""Two points in a trail, side by side."""

from typing import Any

from marshmallow import Schema, fields

from pipserver.api import Blueprint, actor, allow, db
from pipserver.api.describing import optional, required
from pipserver.api.trail import TrailDifference, TrailEntry, TrailShift, as_entries
from pipserver.http import heavy
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.results.weights import weigh
from pipserver.trail.comparing import compare
from pipserver.trail.finding import find_period

blueprint = Blueprint("comparison", __name__, description="Why the odds moved between two points in a trail.")


class ComparisonQuery(Schema):
    first = optional(
        fields.String,
        "An entry's number, or a time, from its beginning. By default, the start.",
        data_key="from",
        load_default="",
    )
    last = optional(fields.String, "Likewise, to its end. By default, the present.", data_key="to", load_default="")


class ComparisonMovement(TrailShift):
    naive_by_cause = required(fields.Dict, "Changes in log odds, which add up.", fields.String(), fields.Float())
    adjusted_by_cause = required(
        fields.Dict, "Likewise: `evidence`, `refitting`, `review`.", fields.String(), fields.Float()
    )


class ComparisonMover(Schema):
    number = required(fields.Integer, "From 0. For a group or a source, that of its first datum.")
    datum = required(fields.String, "Its name, or that of the group or doubted source.", attribute="name")
    kind = required(fields.String, "`datum`, `group` or `source`.")
    numbers = required(fields.List, "The data behind it.", fields.Integer())
    before = required(fields.Float, "What it added to the adjusted log odds of the first of `pair` against the second.")
    after = required(fields.Float, "Likewise.")


class ComparisonParts(Schema):
    rest = required(fields.List, "What all the other data added, before and after.", fields.Float())
    prior = required(fields.List, "Likewise.", fields.Float())
    overlap = required(fields.List, "Likewise.", fields.Float())
    total = required(fields.List, "The sum of these and of `data`: the adjusted log odds of the pair.", fields.Float())


class Comparison(Schema):
    first = required(fields.Integer, "The earlier entry; 0 is the start.", data_key="from")
    last = required(fields.Integer, "The later entry.", data_key="to")
    ln_odds = required(fields.List, "For each hypothesis.", fields.Nested(ComparisonMovement))
    events = required(fields.Dict, "How many entries of each kind lie between.", fields.String(), fields.Integer())
    interventions = required(fields.List, "The ten refits and judgments that moved most.", fields.Nested(TrailEntry))
    pair = required(fields.List, "The likeliest hypothesis and its nearest rival.", fields.String())
    data = required(fields.List, "The ten data whose weight changed most.", fields.Nested(ComparisonMover))
    other_parts = fields.Nested(ComparisonParts, required=True, allow_none=True)
    differences = required(fields.List, "What changed in the setup.", fields.Nested(TrailDifference))


@blueprint.get("/scenarios/<int:scenario_id>/comparison")
@allow.scenario_supervisor
@heavy("Comparing the two points")
@blueprint.arguments(ComparisonQuery, location="query")
@blueprint.response(200, Comparison)
def show(query: dict[str, Any], scenario_id: int) -> Any:
    """The difference between two points, split by cause."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        comparison = compare(conn, scenario, *find_period(conn, scenario, **query))
        pair = comparison.pair()
        weights = weigh(conn, comparison, pair)
    return {
        "first": comparison.old.head,
        "last": comparison.new.head,
        "ln_odds": [
            {"hypothesis": one.name, **one.shift._asdict()}
            | {
                key: {cause.value: both[place] for cause, both in one.causes.items()}
                for place, key in enumerate(("naive_by_cause", "adjusted_by_cause"))
            }
            for one in comparison.movements
        ],
        "events": {event.value: count for event, count in comparison.events.items()},
        "interventions": as_entries(comparison.new, comparison.interventions),
        "pair": [one.name for one in pair],
        "data": [
            one._asdict() | one.fact._asdict() | {"number": one.fact.numbers[0]}
            for one in (weights.movers if weights else [])
        ],
        "other_parts": weights,
        "differences": comparison.differences,
    }
