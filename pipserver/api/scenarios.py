"""Listing, creating and rewording scenarios, and choosing their members."""

from typing import Any

import numpy as np
from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, NumberText, Paging, actor, allow, db, page_of, paged, transaction
from pipserver.api.describing import optional, required
from pipserver.ledger.scenario import Scenario, load_as_supervisor, load_in_any_role
from pipserver.ledger.setup import MOST_HYPOTHESES, Hypothesis
from pipserver.scenarios.defining import create_scenario, describe_scenario, list_scenarios, set_stands_alone
from pipserver.scenarios.hypotheses import live_names
from pipserver.scenarios.members import ROLES_IN_WORDS, set_member
from pipserver.scenarios.priors import parse_priors
from pipserver.scenarios.starting import Parts, fill_from, pattern_of
from pipserver.scenarios.wording_checks import overlaps

blueprint = Blueprint("scenarios", __name__, description="Scenarios and their members.")

_STATUS = validate.OneOf(["open", "signed", "resolved"])
_ALONE = "It learns from no other scenario, and teaches none."
_ROLES = list(ROLES_IN_WORDS)


class Reasoned(Schema):
    reason = required(fields.String, "It goes into the trail.")


class HypothesisItem(Schema):
    number = required(fields.Integer, "From 0. It never changes.")
    name = fields.String(required=True)
    description = fields.String(required=True)
    status = fields.String(required=True, validate=validate.OneOf(["active", "proposed", "retired"]))
    weight = optional(fields.Float, "Its prior as it was given. For supervisors.")
    prior = optional(fields.Float, "Its prior probability, if it is active. For supervisors.")


class MemberItem(Schema):
    name = fields.String(required=True)
    role = fields.String(required=True, validate=validate.OneOf(_ROLES))


class ScenarioItem(Schema):
    id = fields.Integer(required=True)
    name = fields.String(required=True)
    description = fields.String(required=True)
    status = fields.String(required=True, validate=_STATUS)
    archived = fields.Boolean(required=True)
    due = required(fields.String, "When it should be signed off, in UTC.", allow_none=True)
    accepts_at_once = required(fields.Boolean, "Whether members' data are accepted without review.")
    stands_alone = optional(fields.Boolean, f"{_ALONE} For supervisors.")
    role = required(fields.String, "What the caller may do here.", validate=validate.OneOf(_ROLES))
    hypotheses = fields.List(fields.Nested(HypothesisItem), required=True)
    data = required(fields.Integer, "How many data it has.")
    overlaps = optional(fields.List, "Hypotheses that plainly overlap, in sentences. For supervisors.", fields.String())
    members = optional(fields.List, "For supervisors.", fields.Nested(MemberItem))


class ScenarioSearch(Paging):
    name = optional(fields.String, "The whole name, in any case.")
    status = fields.String(validate=_STATUS)
    archived = fields.Boolean()


class HypothesisDraft(Schema):
    name = fields.String(required=True)
    prior = optional(NumberText, "A weight, such as 5, “20%” or “1/6”. Give one for every hypothesis, or for none.")
    description = fields.String(load_default="")


class ScenarioDraft(Schema):
    name = fields.String(required=True)
    description = fields.String(load_default="")
    hypotheses = fields.List(
        fields.Nested(HypothesisDraft), required=True, validate=validate.Length(2, MOST_HYPOTHESES)
    )


class ScenarioChange(Schema):
    name = fields.String()
    description = fields.String()
    stands_alone = optional(fields.Boolean, _ALONE)


class CopyDraft(Schema):
    name = fields.String(required=True)
    data = optional(fields.Boolean, "Also its data, sources and groups, without estimates.", load_default=False)
    decisions = fields.Boolean(load_default=True)
    members = fields.Boolean(load_default=True)


class MemberChange(Schema):
    name = fields.String(required=True)
    role = required(fields.String, "Null removes them.", allow_none=True, validate=validate.OneOf(_ROLES))


def scenario_item(scenario: Scenario) -> dict[str, Any]:
    setup, supervises = scenario.setup, scenario.is_supervised_by(actor)
    hypotheses: list[dict[str, Any]] = [
        {"number": number, "name": one.name, "description": one.description, "status": one.status}
        | ({"weight": one.prior} if supervises else {})
        for number, one in enumerate(setup.hypotheses)
    ]
    item = {
        name: getattr(setup, name) for name in ("name", "description", "status", "archived", "due", "accepts_at_once")
    }
    role = "supervisor" if supervises else "reader" if scenario.is_read_by(actor) else "analyst"
    item |= {"id": scenario.id, "role": role, "hypotheses": hypotheses, "data": setup.size}
    if supervises:
        item["overlaps"] = overlaps(live_names(setup))
        item["stands_alone"] = setup.stands_alone
        item["members"] = [{"name": name, "role": role} for name, role in setup.members.items()]
        for number, prior in zip(setup.active, np.exp(setup.log_prior).tolist(), strict=True):
            hypotheses[number]["prior"] = prior
    return item


@blueprint.get("/scenarios")
@allow.signed_in
@blueprint.arguments(ScenarioSearch, location="query")
@blueprint.response(200, page_of(ScenarioItem))
def index(query: dict[str, Any]) -> Any:
    """The scenarios that the caller is a member of. An admin gets them all."""
    with db.read() as conn:
        found, total = list_scenarios(conn, actor, **query)
    return paged(map(scenario_item, found), total, query)


@blueprint.post("/scenarios")
@allow.supervisor
@blueprint.arguments(ScenarioDraft)
@blueprint.response(201, ScenarioItem)
def create(body: dict[str, Any]) -> Any:
    """Create a scenario, which the caller then supervises."""
    given = body["hypotheses"]
    priors = parse_priors({f"hypotheses.{place}.prior": one.get("prior", "") for place, one in enumerate(given)})
    hypotheses = [Hypothesis(one["name"], prior, one["description"]) for one, prior in zip(given, priors, strict=True)]
    return scenario_item(create_scenario(transaction(), actor, body["name"], hypotheses, body["description"]))


@blueprint.post("/scenarios/<int:scenario_id>/copies")
@allow.scenario_supervisor
@blueprint.arguments(CopyDraft)
@blueprint.response(201, ScenarioItem)
def copy(body: dict[str, Any], scenario_id: int) -> Any:
    """Start a new scenario with this one's background, hypotheses and priors."""
    tx = transaction()
    pattern = pattern_of(tx, actor, scenario_id)
    kept = [one for one in pattern.setup.hypotheses if one.status != "retired"]
    hypotheses = [Hypothesis(one.name, one.prior, one.description) for one in kept]
    scenario = create_scenario(tx, actor, body["name"], hypotheses, pattern.setup.description)
    parts = Parts(body["data"], body["decisions"], body["members"])
    return scenario_item(fill_from(tx, actor, scenario.id, pattern, parts))


@blueprint.get("/scenarios/<int:scenario_id>")
@allow.member
@blueprint.response(200, ScenarioItem)
def show(scenario_id: int) -> Any:
    """One scenario and its hypotheses. Its readers may ask too."""
    with db.read() as conn:
        return scenario_item(load_in_any_role(conn, actor, scenario_id))


@blueprint.patch("/scenarios/<int:scenario_id>")
@allow.scenario_supervisor
@blueprint.arguments(ScenarioChange)
@blueprint.response(200, ScenarioItem)
def reword(body: dict[str, Any], scenario_id: int) -> Any:
    """Change its name or description, or whether it stands alone."""
    tx = transaction()
    setup = load_as_supervisor(tx, actor, scenario_id, lock=True).setup
    describe_scenario(tx, actor, scenario_id, body.get("name", setup.name), body.get("description", setup.description))
    return scenario_item(set_stands_alone(tx, actor, scenario_id, body.get("stands_alone", setup.stands_alone)))


@blueprint.post("/scenarios/<int:scenario_id>/members")
@allow.scenario_supervisor
@blueprint.arguments(MemberChange)
@blueprint.response(200, ScenarioItem)
def member(body: dict[str, Any], scenario_id: int) -> Any:
    """Add someone who has an account, change their role, or remove them."""
    return scenario_item(set_member(transaction(), actor, scenario_id, **body))
