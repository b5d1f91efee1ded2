"""What pages and the API share: who is asking, what each route allows, and the checks on every request."""

from pipserver.http import allow
from pipserver.http.context import actor, db, real, settings
from pipserver.http.heavy_views import heavy, progress
from pipserver.http.limits import uploads

__all__ = ["actor", "allow", "db", "heavy", "progress", "real", "settings", "uploads"]
