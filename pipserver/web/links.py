"""Where a one-time link leads."""

from flask import Blueprint, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.accounts import links
from pipserver.accounts.users import find_user
from pipserver.errors import NotFound
from pipserver.web import allow, attempt, db
from pipserver.web.account import new_password, stay_signed_in

blueprint = Blueprint("links", __name__)


@blueprint.route(f"{links.PATH}<secret>", methods=["GET", "POST"])
@allow.public
def welcome(secret: str) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            name, revoke_tokens = request.form.get("name", ""), "revoke_tokens" in request.form
            stay_signed_in(links.redeem(db, secret, new_password(), name=name, revoke_tokens=revoke_tokens))
            flash("Your password is set, and you are signed in.")
            return redirect("/")
    with db.read() as conn:
        try:
            owner = links.link_owner(conn, secret)
        except NotFound as spent:
            return render_template("accounts/spent.html", why=spent), spent.status
        return render_template("accounts/welcome.html", user=find_user(conn, owner) if owner else None)
