"""A supervisor or a reader who also estimates is not blind after seeing a scenario's numbers.

Every route counts as showing them unless it is listed here, so a new page can err only on the safe side.
"""

import logging

from flask import Response, current_app, g, request

from pipserver.accounts.actors import Role
from pipserver.errors import Unavailable
from pipserver.estimates.sightings import saw_as_supervisor
from pipserver.http.allow import Rule, rule_of

# Blueprints and endpoints that show no posterior, and nobody else's estimate.
WITHOUT_NUMBERS = frozenset(
    {"queue", "answers", "practice", "feedback", "api_queue", "api_estimates", "api_feedback"}
    | {"own_matrix", "progress", "account", "admin", "invitations", "api_accounts"}
    | {"inbox", "deliveries", "webhooks", "api_notifications"}
    | {"assignments", "members", "setup", "data.index", "data.add", "data.save_new"}
    | {"api_assignments", "api_scenarios", "api_data.index", "search", "api_search"}
    | {"submissions", "attachments", "api_submissions", "api_attachments"}
    # These show them only after a warning, or in a round, and note that themselves.
    | {"discussion", "rounds", "dissent", "api_discussion"}
)
log = logging.getLogger(__name__)


def note_what_was_shown(response: Response) -> Response:
    actor = g.get("actor")
    if not actor or not request.endpoint:
        return response
    if actor.role is Role.ANALYST and g.get("rule") is not Rule.READER:  # only as a reader can they see numbers
        return response
    if request.blueprint in WITHOUT_NUMBERS or request.endpoint in WITHOUT_NUMBERS:
        return response
    shows_nothing = response.status_code in (202, 301, 302, 303, 401, 403, 404, 503)
    if not shows_nothing and rule_of(current_app.view_functions[request.endpoint]) is not Rule.PUBLIC:
        try:
            saw_as_supervisor(current_app.extensions["db"], actor, (request.view_args or {}).get("scenario_id"))
        except Unavailable:
            # Reading must outlast a full disk. Their next request tries again.
            log.warning("Could not note that %s has seen a scenario's numbers.", actor.name)
    return response
