"""Signing in and out."""

from flask import Blueprint, flash, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.accounts import logins
from pipserver.accounts.credentials import Kind, holder
from pipserver.http.context import visitor
from pipserver.web import actor, allow, attempt, db, local_url, settings
from pipserver.web.cookies import browser_secret, set_browser_secret
from pipserver.web.resend import Kept

blueprint = Blueprint("sign_in", __name__)


@blueprint.route("/sign-in", methods=["GET", "POST"])
@allow.public
def form() -> ResponseReturnValue:
    onward = local_url(request.values.get("next"))
    if request.method == "POST":
        with attempt():
            name, password = request.form.get("name", ""), request.form.get("password", "")
            secret = logins.sign_in(db, name, password, visitor(), settings.login_hours)
            if actor:
                with db.write() as conn:
                    logins.sign_out(conn, actor, browser_secret())
            set_browser_secret(secret)
            g.actor = holder(db, Kind.LOGIN, secret)
            kept = Kept.unpack(request.form.get("kept", ""))
            return kept.offer("Nothing was saved yet", "You are signed in again.") if kept else redirect(onward)
    elif actor:
        return redirect(onward)
    return render_template("sign_in.html", kept=request.form.get("kept"))


@blueprint.post("/sign-out")
@allow.public
def out() -> ResponseReturnValue:
    if actor:
        with db.write() as conn:
            logins.sign_out(conn, actor, browser_secret())
    set_browser_secret()
    flash("You are signed out.")
    return redirect("/sign-in")
