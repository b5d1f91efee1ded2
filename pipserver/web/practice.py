"""Practice on urn problems, in the same form as real work."""

import secrets

from flask import Blueprint, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.ledger.setup import Hypothesis
from pipserver.queue.practice import URNS, problems
from pipserver.web import allow, whole_number
from pipserver.web.forms import show_again
from pipserver.web.ratio_form import WORDS, RatioForm, Reading

blueprint = Blueprint("practice", __name__)

_HYPOTHESES = [Hypothesis(name) for name in URNS]


@blueprint.route("/practice", methods=["GET", "POST"])
@allow.signed_in
def index() -> ResponseReturnValue:
    if not (seed := whole_number("set", 0)):
        return redirect(url_for(".index", set=secrets.randbelow(10**6) + 1))
    whole_set = problems(seed)
    step = min(whole_number("step"), len(whole_set))
    problem, right = whole_set[step - 1], min(whole_number("right", 0), step - 1)
    place = {"seed": seed, "step": step, "steps": len(whole_set)}

    def page(form: RatioForm, answered: Reading | None = None) -> str:
        verdict = problem.verdict(answered.ln) if answered else None
        marks = {"answered": answered, "verdict": verdict, "right": right + (verdict == "right")}
        return render_template("work/practice.html", problem=problem, form=form, words=WORDS, **place, **marks)

    if request.method != "POST":
        return page(RatioForm.blank(_HYPOTHESES, [(0, 1)]))
    form = RatioForm.received(_HYPOTHESES, request.form).covering([(0, 1)])
    if request.form.get("_do") == "read":
        return jsonify(form.read_back())
    try:
        return page(form, form.readings[0] if form.confirmed() else None)
    except Refusal as refusal:
        return show_again(refusal, page, form)
