"""The pages. Each module with a `blueprint` serves one task, and is found by `middleware.install`."""

from pipserver.http import actor, allow, db, real, settings, uploads
from pipserver.web.forms import local_url, whole_number

__all__ = ["actor", "allow", "db", "local_url", "real", "settings", "uploads", "whole_number"]
