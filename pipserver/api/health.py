"""For load balancers and monitors."""

from flask import Blueprint
from sqlalchemy import select

from pipserver.db.tables.accounts import users
from pipserver.http import allow, db

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
@allow.public
def healthz() -> dict[str, str]:
    with db.read() as conn:
        conn.execute(select(users.c.id).limit(1)).all()
    return {"status": "ok"}
