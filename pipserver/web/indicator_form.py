"""The fields that state one indicator, which the macro `fields` in `indicators/parts.html` draws."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile

from flask import request

from pipserver.errors import Invalid
from pipserver.indicators.stating import FORMS, MOST_RESULTS, Stated, as_stated
from pipserver.ledger.indicators import Indicator
from pipserver.ledger.setup import Setup
from pipserver.scenarios.faults import fields_renamed

_DETAILS = ("name", "description", "cost", "source", "group")
_SPARE_ROWS = 2


def typed_form(setup: Setup, indicator: Indicator | None) -> dict[str, str]:
    """The text that each field starts with."""
    if indicator is None:
        return {"stated_as": "sensitivity" if len(setup.active) == 2 else "table"}
    stated = as_stated(setup, indicator)
    typed = {field: getattr(stated, field) for field in (*_DETAILS, *FORMS["sensitivity"], *FORMS["ratios"])}
    for row, (result, cells) in enumerate(stated.results.items()):
        typed[f"result.{row}"] = result
        typed |= {f"chance.{row}.{setup.find_hypothesis(name)}": text for name, text in cells.items()}
    return typed | {"stated_as": "table" if stated.results else indicator.stated_as}


def rows_to_draw(typed: dict[str, str]) -> int:
    """Of the table of results. There are always some to spare, and the button for more doubles them."""
    given = request.form if request.method == "POST" else typed
    rows = list(_rows(given))
    used = max((row + 1 for row in rows if given[f"result.{row}"].strip()), default=1)
    wanted = len(rows) * (2 if wants_more_rows() else 1)
    return min(max(used + _SPARE_ROWS, wanted), MOST_RESULTS)


def wants_more_rows() -> bool:
    """That button counts as a preview, so that the form comes back as it was typed."""
    return request.form.get("preview") == "rows"


def _rows(given: dict[str, str]) -> Iterator[int]:
    return takewhile(lambda row: f"result.{row}" in given and row < MOST_RESULTS, count())


@contextmanager
def read_form(setup: Setup) -> Iterator[Stated]:
    """What was sent. A refusal inside the block is shown at the cell that it speaks of."""
    form, chosen = request.form, request.form.get("stated_as", "")
    if chosen not in FORMS:
        raise Invalid({"stated_as": "Choose how the figures are given."})
    if chosen != "table":
        if blank := [field for field in FORMS[chosen] if not form.get(field, "").strip()]:
            raise Invalid(dict.fromkeys(blank, "Give this figure."))
        yield Stated(**{field: form.get(field, "") for field in (*_DETAILS, *FORMS[chosen])})  # type: ignore[arg-type]
        return

    hypotheses = {setup.hypotheses[number].name: number for number in setup.numbers("active", "proposed")}
    table, fields = {}, {"results": "result.0"}
    for row in _rows(form):
        result = form[f"result.{row}"]
        cells = {name: form.get(f"chance.{row}.{number}", "") for name, number in hypotheses.items()}
        if "".join([result, *cells.values()]).strip():
            if result in table:
                raise Invalid({f"result.{row}": "Give each result a name of its own."})
            table[result] = cells
            fields[f"results.{result}"] = f"result.{row}"
            fields |= {f"results.{result}.{name}": f"chance.{row}.{number}" for name, number in hypotheses.items()}
    if not table:
        raise Invalid({"result.0": "Name each result, and give its chance under each hypothesis."})
    with fields_renamed(fields):
        yield Stated(results=table, **{field: form.get(field, "") for field in _DETAILS})  # type: ignore[arg-type]
