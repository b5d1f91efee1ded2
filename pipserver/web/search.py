"""The page behind the search box."""

from flask import Blueprint, render_template, request

from pipserver.http import heavy
from pipserver.results.search import MOST_FOUND, search
from pipserver.web import actor, allow, db

blueprint = Blueprint("search", __name__)


@blueprint.get("/search")
@allow.signed_in
@heavy("Searching")
def index() -> str:
    query = request.args.get("q", "").strip()
    with db.read() as conn:
        found = search(conn, actor, query)
    return render_template("search.html", query=query, found=found, most=MOST_FOUND)
