"""flask-smorest's blueprint, with this API's way of reading requests and of committing them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import flask_smorest
from flask import request

from pipserver.api.arguments import Parser
from pipserver.api.writing import committing
from pipserver.errors import Invalid

PREFIX = "/api/v1"
View = Callable[..., Any]


class Blueprint(flask_smorest.Blueprint):
    ARGUMENTS_PARSER = Parser()

    def __init__(self, name: str, import_name: str, *, url_prefix: str = "", description: str = "") -> None:
        # Pages have blueprints of the same names.
        super().__init__(f"api_{name}", import_name, url_prefix=PREFIX + url_prefix, description=description)
        self.tag = name

    def arguments(self, schema: Any, **options: Any) -> Any:
        # Given a class, webargs would build the schema anew for every call, which costs more than using it.
        schema = schema() if isinstance(schema, type) else schema
        parse = super().arguments(schema, **options)

        def decorate(view: View) -> View:
            parsing = parse(view)
            if options.get("location") == "query":
                names = [field.data_key or name for name, field in schema.load_fields.items()]
                parsing.query_names = [*getattr(view, "query_names", ()), *names]
            return parsing

        return decorate

    def add_url_rule(self, rule: str, endpoint: Any = None, view_func: Any = None, *args: Any, **options: Any) -> None:
        if set(options.get("methods", ())) - {"GET"}:
            view_func = committing(view_func)
        super().add_url_rule(rule, endpoint, _refusing_other_queries(view_func), *args, **options)


def _refusing_other_queries(view: View) -> View:
    """If `dry_run` were ignored where it is misspelt, or where the route has none, the call would really write."""
    known = getattr(view, "query_names", ())
    problem = f"There is no such query parameter. This route takes {', '.join(known) or 'none'}."

    @wraps(view)
    def checked(**values: Any) -> Any:
        if request.query_string and (unknown := [name for name in request.args if name not in known]):
            raise Invalid(dict.fromkeys(unknown[:10], problem))
        return view(**values)

    return checked
