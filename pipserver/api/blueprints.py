"""flask-smorest's blueprint, with this API's way of reading requests and of committing them."""

from typing import Any

import flask_smorest

from pipserver.api.arguments import Parser
from pipserver.api.writing import committing

PREFIX = "/api/v1"


class Blueprint(flask_smorest.Blueprint):
    ARGUMENTS_PARSER = Parser()

    def __init__(self, name: str, import_name: str, *, url_prefix: str = "", description: str = "") -> None:
        # Pages have blueprints of the same names.
        super().__init__(f"api_{name}", import_name, url_prefix=PREFIX + url_prefix, description=description)
        self.tag = name

    def arguments(self, schema: Any, **options: Any) -> Any:
        # Given a class, webargs would build the schema anew for every call, which costs more than using it.
        return super().arguments(schema() if isinstance(schema, type) else schema, **options)

    def add_url_rule(self, rule: str, endpoint: Any = None, view_func: Any = None, *args: Any, **options: Any) -> None:
        if set(options.get("methods", ())) - {"GET"}:
            view_func = committing(view_func)
        super().add_url_rule(rule, endpoint, view_func, *args, **options)
