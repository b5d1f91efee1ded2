"""The shape of a scenario document."""

from collections.abc import Callable
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, pre_load, validate

from pipserver.errors import Invalid
from pipserver.imports.messages import nearest, quoted
from pipserver.imports.reading.sheets import text_of
from pipserver.indicators.stating import Stated
from pipserver.inference.fit.outcomes import EXPONENTS
from pipserver.notation.names import clean_name, clean_text, name_key
from pipserver.notation.ratios import parse_number
from pipserver.scenarios.decisions import parse_threshold
from pipserver.scenarios.priors import parse_priors
from pipserver.scenarios.sources import parse_reliability

_MISSING: dict[str, Any] = {"required": "This is missing.", "null": "This is missing."}


class _Scalar(fields.Field[Any]):
    """A string or a number, read by the parser that forms use."""

    default_error_messages = _MISSING

    def __init__(self, parse: Callable[[str], Any], **options: Any) -> None:
        super().__init__(**options)
        self.parse = parse

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(value, dict | list | bool):
            raise ValidationError("Give text or a number.")
        try:
            return self.parse(text_of(value))
        except Invalid as fault:
            raise ValidationError(list(fault.fields.values())) from None
        except ValueError as fault:
            raise ValidationError(str(fault)) from None


def _text(text: str) -> str:
    return clean_text(text, "text")


def _rows(value: Any) -> None:
    if not isinstance(value, list):
        raise ValidationError("Give a list.")


class _Forgiving(Schema):
    """Takes keys in any case, and ignores unknown ones unless they look like a slip for one that is missing."""

    error_messages = {"type": "This must be an object with keys."}  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._ignored: dict[str, None] = {}

    def ignored(self) -> list[str]:
        inner = (getattr(field, "inner", field) for field in self.fields.values())
        nested = (field.schema for field in inner if isinstance(field, fields.Nested))
        return [
            *self._ignored,
            *(key for schema in nested if isinstance(schema, _Forgiving) for key in schema.ignored()),
        ]

    @pre_load
    def _known_keys(self, given: Any, **_: Any) -> Any:
        if not isinstance(given, dict):
            return {"name": given} if isinstance(self, _Hypothesis) else given
        given = {name_key(key): value for key, value in given.items()}
        for key in [key for key in given if key not in self.fields]:
            if meant := nearest(key, self.fields.keys() - given.keys(), at_least=80):
                raise ValidationError(f"There is no key {quoted(key)}. Did you mean {meant}?")
            self._ignored[key] = None
        return {key: value for key, value in given.items() if key in self.fields and value is not None}


class _Hypothesis(_Forgiving):
    name = _Scalar(clean_name, required=True)
    prior = _Scalar(str, load_default="")
    description = _Scalar(_text, load_default="")


class _Model(_Forgiving):
    mu = _Scalar(parse_number)
    sigma_h2 = _Scalar(parse_number)
    sigma_l2 = _Scalar(parse_number)
    overlap = _Scalar(parse_number)


class _Decision(_Forgiving):
    hypothesis = _Scalar(clean_name, required=True)
    odds = _Scalar(parse_threshold, required=True)
    action = _Scalar(_text, required=True)


class _Group(_Forgiving):
    label = _Scalar(clean_name, required=True)
    data = fields.List(_Scalar(clean_name), required=True, error_messages=_MISSING)


class _Source(_Forgiving):
    name = _Scalar(clean_name, required=True)
    reliability = _Scalar(parse_reliability, required=True)
    description = _Scalar(_text, load_default="")


class _Result(_Scalar):
    """How an indicator turned out. True and false stand for present and absent."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return super()._deserialize(str(value) if isinstance(value, bool) else value, *args, **kwargs)


class IndicatorSchema(_Forgiving):
    """Loads as a `Stated`, whose figures are read once the hypotheses are known."""

    name = _Scalar(clean_name, required=True)
    sensitivity = _Scalar(str)
    specificity = _Scalar(str)
    lr_positive = _Scalar(str)
    lr_negative = _Scalar(str)
    results = fields.Dict(values=fields.Dict(values=_Scalar(str)))
    description = _Scalar(str)
    cost = _Scalar(str)
    source = _Scalar(str)
    group = _Scalar(str)
    repeats = fields.Dict(values=_Scalar(str))

    @post_load
    def _stated(self, given: dict[str, Any], **_: Any) -> Stated:
        return Stated(**given)


class DocumentSchema(_Forgiving):
    name = _Scalar(clean_name, required=True)
    description = _Scalar(_text)
    hypotheses = fields.List(
        fields.Nested(_Hypothesis),
        required=True,
        validate=validate.Length(min=2, error="A scenario needs at least two hypotheses."),
        error_messages=_MISSING,
    )
    model = fields.Nested(_Model)
    decisions = fields.List(fields.Nested(_Decision))
    members = fields.List(_Scalar(clean_name))
    stands_alone = fields.Boolean(truthy={True}, falsy={False}, error_messages={"invalid": "Give true or false."})
    outcome = _Scalar(clean_name)
    groups = fields.List(fields.Nested(_Group))
    sources = fields.List(fields.Nested(_Source))
    indicators = fields.List(fields.Nested(IndicatorSchema))
    findings = fields.Dict(values=_Result(str, allow_none=True))
    # Rows are checked by column, as a table's are: a schema would take a second for every 50,000.
    data = fields.Raw(load_default=list, validate=_rows)
    estimates = fields.Raw(load_default=list, validate=_rows)

    @post_load
    def _priors(self, document: dict[str, Any], **_: Any) -> dict[str, Any]:
        """As weights, or all None if the document gives none."""
        hypotheses = document["hypotheses"]
        typed = {str(place): hypothesis["prior"] for place, hypothesis in enumerate(hypotheses)}
        try:
            weights = parse_priors(typed) if "".join(typed.values()).strip() else [None] * len(typed)
        except Invalid as invalid:
            faults = {int(place): {"prior": [message]} for place, message in invalid.fields.items()}
            raise ValidationError({"hypotheses": faults}) from None
        for hypothesis, weight in zip(hypotheses, weights, strict=True):
            hypothesis["prior"] = weight
        return document


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise ValueError("Give a whole number.")
    return int(text)


class _HeldOut(_Forgiving):
    cases = _Scalar(_count, required=True)
    support = fields.List(
        _Scalar(parse_number, validate=validate.Range(-1e12, 0)),
        required=True,
        validate=validate.Length(equal=len(EXPONENTS), error="Leave this as it was exported: {equal} numbers."),
    )


class PlaybookSchema(DocumentSchema):
    """The parts of a scenario that its cases have in common, and what past cases showed of overlap."""

    class Meta:
        fields = ("name", "description", "hypotheses", "decisions", "sources", "indicators", "held_out")

    held_out = fields.Nested(_HeldOut)
