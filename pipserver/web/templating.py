"""What every template can use: the `ui` macros, and static files that browsers may keep."""

import zlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from flask import Flask, Response, request, send_from_directory

from pipserver.http import actor, allow, settings
from pipserver.notation.spacing import KeepSpaces
from pipserver.web.cookies import csrf_token
from pipserver.web.forms import Typed
from pipserver.web.zones import local_time, reader_zone

_BORROWED = {"bootstrap": ("flask_bootstrap", "static/bootstrap5"), "swagger": ("flask_swagger_ui", "dist")}
_YEAR = 365 * 24 * 3600


def install(app: Flask) -> None:
    app.add_url_rule("/static/<path:filename>", "static", _send_static)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "auto_reload": False, "extensions": [KeepSpaces]}
    app.jinja_env.globals.update(
        actor=actor,
        settings=settings,
        csrf_token=csrf_token,
        typed=Typed(),
        static=static,
        url_with=url_with,
        local_time=local_time,
        reader_zone=reader_zone,
    )
    app.jinja_env.globals["ui"] = app.jinja_env.get_template("ui.html").module


def url_with(**changes: Any) -> str:
    """This page with some query values changed. None removes one."""
    query = {**request.args.to_dict(flat=False), **changes}
    return "?" + urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)


@cache
def static(filename: str) -> str:
    """The address changes with the content, so that browsers need never ask twice."""
    folder, name = _place(filename)
    return f"/static/{filename}?v={zlib.crc32((folder / name).read_bytes()):x}"


@allow.public
def _send_static(filename: str) -> Response:
    return send_from_directory(*_place(filename), max_age=_YEAR if "v" in request.args else 0)


def _place(filename: str) -> tuple[Path, str]:
    first, _, rest = filename.partition("/")
    if first in _BORROWED:
        package, folder = _BORROWED[first]
        return Path(find_spec(package).origin).parent / folder, rest  # type: ignore[union-attr, arg-type]
    return Path(__file__).parent / "static", filename
