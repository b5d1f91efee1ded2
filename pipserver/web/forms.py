"""Reading a form, and showing it again with its message and everything that was typed if it is refused.

A form is a class that declares its fields. The view that takes it says in so many words what happens on a refusal:

    class RenameForm(Form):
        name = Text()

    try:
        form = RenameForm.read()
        with db.write() as tx:
            rename(tx, actor, scenario_id, form.name)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return redirect(...)

Fields only turn text into values. What may be stored is for the use cases to say, since the API goes through them too.
"""

import re
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, ParamSpec

from flask import Response, g, make_response, request
from flask.typing import ResponseReturnValue
from marshmallow import EXCLUDE, Schema, ValidationError, fields

from pipserver.errors import Invalid, Refusal
from pipserver.http.faults import fault_of
from pipserver.http.limits import LARGEST_INTEGER

Arguments = ParamSpec("Arguments")


class Form(Schema):
    """The base of every form. Any marshmallow field may be used beside those below."""

    class Meta:
        unknown = EXCLUDE  # the form token, and buttons

    @classmethod
    def read(cls) -> SimpleNamespace:
        """The values sent, as attributes: from the body of a POST, or else from the query. Raises `Invalid`."""
        sent, schema = request.form if request.method == "POST" else request.args, _schema(cls)
        texts: dict[str, Any] = {}
        for name, field in schema.fields.items():
            key = field.data_key or name
            texts[key] = sent.getlist(key) if isinstance(field, Several) else sent.get(key, "")
        try:
            return SimpleNamespace(**schema.load(texts))
        except ValidationError as error:
            raise Invalid({key: messages[0] for key, messages in error.messages_dict.items()}) from None


@cache
def _schema(form: type[Form]) -> Form:
    return form()


class Text(fields.String):
    """A box of text, as it was typed. It is empty if it was not sent."""


class Several(fields.Raw):
    """The values of all the ticked boxes that share a name, as a list of texts."""


class Ticked(fields.Field[bool]):
    """Whether a box was ticked, or a button that has a name and a value was pressed."""

    def _deserialize(self, value: str, *_: Any, **__: Any) -> bool:
        return bool(value)


class Parsed(fields.Field[Any]):
    """Text read by a function that raises ValueError with a message. If it is `optional`, a blank gives None."""

    def __init__(self, parse: Callable[[str], Any], *, optional: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.parse, self.optional = parse, optional

    def _deserialize(self, value: str, *_: Any, **__: Any) -> Any:
        if self.optional and not value.strip():
            return None
        try:
            return self.parse(value)
        except ValueError as fault:
            raise ValidationError(str(fault)) from None


class WholeNumber(Parsed):
    """Zero or more, and small enough for the database. Anything else is refused with `message`."""

    def __init__(self, message: str = "Give a whole number.", **options: Any) -> None:
        def parse(text: str) -> int:
            if (number := _whole(text.strip())) is None:
                raise ValueError(message)
            return number

        super().__init__(parse, **options)


class ReasonForm(Form):
    """A change that goes into the trail with its reason."""

    reason = Text()


def previewing() -> bool:
    """Whether the form was sent with its button for showing the effect, which stores nothing."""
    return "preview" in request.form


def show_again(
    refusal: Refusal, page: Callable[Arguments, ResponseReturnValue], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Response:
    """What `page` draws, with the refusal's status. The macros in `ui.html` add its message and what was typed."""
    g.refusal = fault_of(refusal)
    response = make_response(page(*args, **kwargs))
    if response.status_code == 200:
        response.status_code = refusal.status
    return response


def whole_number(name: str, default: int = 1, *, least: int = 1) -> int:
    """A page number or an id from the query or the form. Anything that the database could not hold is the default."""
    number = _whole(request.values.get(name, ""))
    return number if number is not None and number >= least else default


def _whole(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,10}", text) and int(text) <= LARGEST_INTEGER else None


def local_url(target: str | None, default: str = "/") -> str:
    """`target` if it is a path on this server. Browsers read `\\` as `/` and skip tabs and line breaks."""
    return target if target and re.fullmatch(r"/(?!/)[^\\\x00-\x1f\x7f]*", target) else default


class Typed:
    """What the macros know of the form being drawn. On a page with several, only the one that was sent is refilled."""

    def enter(self, form: str) -> str:
        g.form = form
        return ""

    @property
    def refused(self) -> bool:
        return "refusal" in g and self.sent

    @property
    def sent(self) -> bool:
        """Whether this is the form that came back, refused or for a look at its effect."""
        came_back = "refusal" in g or previewing()
        return came_back and request.form.get("_form", "") in ("", g.get("form", ""))

    def id(self, name: str, form: str | None = None) -> str:
        return re.sub(r"\s", "_", f"{(g.get('form') if form is None else form) or 'field'}-{name}")

    def value(self, name: str, default: object = "") -> object:
        default = "" if default is None else default
        return request.values.get(name, default) if self.sent else default

    def chosen(self, name: str, value: object, default: bool) -> bool:
        return str(value) in request.values.getlist(name) if self.sent else default

    def error(self, name: str) -> str | None:
        return g.refusal.fields.get(name) if self.refused else None
