"""Setting up, renewing and removing one's own second factor."""

import re
from typing import NamedTuple

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.accounts import logins, second_factor
from pipserver.errors import Conflict, Refusal
from pipserver.web import actor, allow, db
from pipserver.web.confirming import confirm, own_account
from pipserver.web.cookies import browser_secret, secret_of_form
from pipserver.web.forms import Form, Text, Ticked, show_again

blueprint = Blueprint("second_factor", __name__, url_prefix="/account/second-factor")


class CodeForm(Form):
    code = Text()
    key = Text()  # only while the second factor is being set up
    remove = Ticked()


class KeyToScan(NamedTuple):
    key: str
    image: str  # a QR code, as a data: address


@blueprint.get("")
@allow.signed_in
def index() -> str:
    user = own_account()
    with db.read() as conn:
        return render_template(
            "accounts/second_factor.html",
            user=user,
            to_scan=key_to_scan(user.name) if user.has_password and not user.has_second_factor else None,
            codes_left=second_factor.recovery_codes_left(conn, user.name),
            required=second_factor.must_have_one(conn, user.role),
        )


@blueprint.post("")
@allow.signed_in
def change() -> ResponseReturnValue:
    try:
        form = CodeForm.read()
        if own_account().single_sign_on:
            raise Conflict("With single sign-on, the second factor is the provider's business.")
        confirm()
        with db.write() as conn:
            if form.remove:
                second_factor.remove(conn, actor, actor.name)
                flash("Your second factor is removed.")
                return redirect(url_for("account.index"))
            if form.key:
                second_factor.set_up(conn, actor.name, form.key, form.code)
                logins.end_other_logins(conn, actor, browser_secret())  # they came in by the password alone
            codes = second_factor.replace_recovery_codes(conn, actor.name, secret_of_form())
    except Refusal as refusal:
        return show_again(refusal, index)
    return render_template("accounts/recovery_codes.html", codes=codes)


def key_to_scan(name: str) -> KeyToScan:
    """A form that comes back keeps its key, which the app already holds."""
    import segno  # slow to load, and seldom needed

    sent = request.form.get("key", "")
    key = sent if re.fullmatch(second_factor.KEY_PATTERN, sent) else second_factor.new_key()
    address = second_factor.address_for_app(key, name, request.host.partition(":")[0])
    return KeyToScan(key, segno.make(address).svg_data_uri(scale=4, light="white"))
