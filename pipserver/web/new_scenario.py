"""The form for a new scenario: blank, or filled in from an example or from another scenario."""

from flask import render_template, request
from sqlalchemy import Connection

from pipserver.errors import NotFound
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import MOST_HYPOTHESES, Hypothesis
from pipserver.notation.names import clean_name, name_key
from pipserver.scenarios.defining import create_scenario, latest_supervised
from pipserver.scenarios.faults import Faults, fields_renamed
from pipserver.scenarios.hypotheses import clean_hypotheses
from pipserver.scenarios.priors import as_percentages, parse_priors, parse_priors_and_rest
from pipserver.scenarios.starting import Parts, Pattern, examples, fill_from, pattern_of
from pipserver.scenarios.wording_checks import CATCH_ALL
from pipserver.web import actor, db, whole_number
from pipserver.web.forms import Form, Several, Text, Ticked

OFFERED = 5  # scenarios to copy


class ScenarioForm(Form):
    """Beside these it has a numbered row for each hypothesis."""

    name = Text()
    description = Text()
    catch_all = Ticked()
    parts = Several()


def draw_form() -> str:
    with db.read() as conn:
        pattern, recent = _pattern(conn), latest_supervised(conn, actor, OFFERED)
    name, hypotheses = "", []
    if pattern:
        setup = pattern.setup
        name = f"{setup.name} (copy)" if "copy" in request.args else setup.name
        hypotheses = [(setup.hypotheses[number], prior) for number, prior in as_percentages(setup).items()]
    return render_template(
        "setup/create.html",
        pattern=pattern,
        name=name,
        hypotheses=hypotheses,
        last_used=max(_used_rows(), default=len(hypotheses) - 1),
        most=MOST_HYPOTHESES,
        examples=examples(),
        recent=recent,
    )


def create_as_typed() -> Scenario:
    form = ScenarioForm.read()
    with db.write() as tx:
        pattern = _pattern(tx)
        hypotheses = _checked_hypotheses(form.name, form.catch_all, pattern)
        scenario = create_scenario(tx, actor, form.name, hypotheses, form.description)
        if pattern:
            scenario = fill_from(
                tx, actor, scenario.id, pattern, Parts(*(part in form.parts for part in Parts._fields))
            )
    return scenario


def _pattern(conn: Connection) -> Pattern | None:
    """What `?example=` or `?copy=` names."""
    if "copy" in request.args:
        return pattern_of(conn, actor, whole_number("copy", 0))
    if (key := request.args.get("example")) is None:
        return None
    if key not in examples():
        raise NotFound("There is no such example.")
    return examples()[key]


def _cell(row: int, part: str) -> str:
    return request.form.get(f"hypotheses.{row}.{part}", "")


def _used_rows() -> list[int]:
    return [row for row in range(MOST_HYPOTHESES) if _cell(row, "name").strip() or _cell(row, "prior").strip()]


def _checked_hypotheses(scenario_name: str, catch_all: bool, pattern: Pattern | None) -> list[Hypothesis]:
    """The hypotheses typed. The scenario's name is checked with them, so that one refusal shows all that is wrong."""
    rows, faults = _used_rows(), Faults()
    names = [_cell(row, "name") for row in rows] + ([CATCH_ALL] if catch_all else [])
    typed_priors = {f"hypotheses.{row}.prior": _cell(row, "prior") for row in rows}
    # Blank rows are skipped, so a message must find its way back to its row.
    on_its_row = {f"hypotheses.{place}.name": f"hypotheses.{row}.name" for place, row in enumerate(rows)}
    on_its_row[f"hypotheses.{len(rows)}.name"] = "catch_all"

    with faults.under():
        clean_name(scenario_name)
    with faults.under(), fields_renamed(on_its_row):
        clean_hypotheses([Hypothesis(name) for name in names])
    with faults.under():
        priors = parse_priors_and_rest(typed_priors, "catch_all") if catch_all else parse_priors(typed_priors)
    faults.refuse()

    described = {name_key(one.name): one.description for one in pattern.setup.hypotheses} if pattern else {}
    return [
        Hypothesis(name, prior, described.get(name_key(name), "")) for name, prior in zip(names, priors, strict=True)
    ]
