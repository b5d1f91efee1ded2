"""What pages and the API share: who is asking, what each route allows, and the checks on every request."""

from pipserver.gate import allow
from pipserver.gate.context import actor, db, real, settings
from pipserver.gate.limits import uploads

__all__ = ["actor", "allow", "db", "real", "settings", "uploads"]
