"""What needs attention across a supervisor's scenarios."""

from itertools import chain
from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged
from pipserver.api.describing import optional, required
from pipserver.results.attention import Matter, named_like, survey

blueprint = Blueprint("attention", __name__, description="What needs a supervisor's attention.")

_MATTERS = validate.OneOf([matter.value for matter in Matter])


class AttentionQuery(Paging):
    matter = optional(fields.String, "Only concerns of this kind.", validate=_MATTERS)
    search = optional(fields.String, "Only scenarios with these words in their name.", load_default="")


class AttentionItem(Schema):
    matter = required(
        fields.String, "`opposite`: the two posteriors lie on either side of a threshold.", validate=_MATTERS
    )
    scenario_id = required(fields.Integer, "The scenario's id.")
    scenario = required(fields.String, "Its name.")
    sentence = required(fields.String, "In plain words.")


@blueprint.get("/attention")
@allow.supervisor
@blueprint.arguments(AttentionQuery, location="query")
@blueprint.response(200, page_of(AttentionItem))
def index(query: dict[str, Any]) -> Any:
    """Concerns in your open scenarios outside the archive, the most pressing first."""
    with db.read() as conn:
        found = survey(conn, actor, *named_like(query["search"]))
    chosen = found[query["matter"]] if "matter" in query else list(chain(*found.values()))
    return paged(on_page(chosen, query), len(chosen), query)
