"""For admins: renaming a person, and merging two that are one."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from pipserver.accounts.people import spellings
from pipserver.accounts.users import get_user
from pipserver.errors import Refusal
from pipserver.http.context import real
from pipserver.http.heavy_views import heavy, large_installation
from pipserver.imports.summary import moves_between
from pipserver.people.renaming import Plan, merge_people, plan_merge, rename_person
from pipserver.web import actor, allow, db
from pipserver.web.forms import ReasonForm, Text, previewing, show_again

blueprint = Blueprint("renaming", __name__, url_prefix="/admin/people/<int:user_id>")
MOST_SHOWN = 20  # scenarios whose figures a merge moves


class RenameForm(ReasonForm):
    name = Text()


class MergeForm(ReasonForm):
    into = Text()


@blueprint.get("/name")
@allow.admin
def index(user_id: int) -> str:
    with db.read() as conn:
        user = get_user(conn, actor, user_id)
        others = sorted(set(spellings(conn).values()) - {user.name}, key=str.casefold)
    return render_template("accounts/rename.html", user=user, others=others)


@blueprint.post("/name")
@allow.admin
@heavy("Renaming", when=large_installation)
def rename(user_id: int) -> ResponseReturnValue:
    try:
        form = RenameForm.read()
        return _done(rename_person(db, real(actor), user_id, form.name, form.reason))
    except Refusal as refusal:
        return show_again(refusal, index, user_id)


@blueprint.post("/merge")
@allow.admin
@heavy("Working out the merge", when=large_installation)
def merge(user_id: int) -> ResponseReturnValue:
    try:
        form = MergeForm.read()
        if not previewing():
            return _done(merge_people(db, real(actor), user_id, form.into, form.reason))
        with db.read() as conn:
            plan = plan_merge(conn, real(actor), user_id, form.into, form.reason)
    except Refusal as refusal:
        return show_again(refusal, index, user_id)
    moved = plan.moved
    shown = [(one.after.name, moves_between(one.before, one.after)) for one in moved[:MOST_SHOWN]]
    return render_template("accounts/merge.html", plan=plan, shown=shown, moved=len(moved))


def _done(plan: Plan) -> ResponseReturnValue:
    flash(" ".join(plan.sentences))
    return redirect(url_for("admin.person", user_id=plan.account.id))
