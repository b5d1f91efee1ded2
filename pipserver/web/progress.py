"""How far the form that this browser has sent is, for `progress.js`."""

from typing import Any

from flask import Blueprint, current_app, g

from pipserver.http import allow

blueprint = Blueprint("progress", __name__)


@blueprint.get("/progress")
@allow.signed_in
def show() -> dict[str, Any]:
    job = current_app.extensions["heavy_work"].latest_change(g.credential)
    return {"label": job.label, **job.step._asdict()} if job else {}
