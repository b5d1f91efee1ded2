"""An upload, from the chosen files through the preview to the result.

The files travel in the preview page itself. So the server keeps nothing in between, and any process can finish the job.
"""

import base64
import zlib
from functools import partial
from typing import Any

import msgspec
from flask import render_template, request
from flask.typing import ResponseReturnValue

from pipserver.errors import Invalid, Refusal
from pipserver.http import progress
from pipserver.http.faults import fault_of
from pipserver.http.limits import MB
from pipserver.imports import limits
from pipserver.imports.importing import Refused, import_files
from pipserver.imports.mapping import HOW_TO_ANSWER, ROW_ROLES
from pipserver.imports.planning import Outdated
from pipserver.imports.submission import Options, Upload
from pipserver.queue.tasks import EXTREME
from pipserver.web import actor, db, real, settings

FORM = {"accept": ".csv,.tsv,.txt,.xlsx,.json,.toml", "limits": limits}

_FIELDS = ("scenario", "playbook", "analyst", "pair", "decimal", "dates", "zone")
_UNCONFIRMED = "Nothing was stored: some of this is very strong evidence. Tick the box if you mean it."


def upload(scenario: str | None, analyst: str | None, *, fixed: bool = False) -> ResponseReturnValue:
    """The preview, or once it is confirmed, the import. `fixed` is for somebody's own estimates in one scenario."""
    form = request.form
    chosen = [Upload.named(file.filename, file.read()) for file in request.files.getlist("files") if file.filename]
    uploads = chosen or _unpacked(form.get("packed", ""))
    packed = _packed(uploads) if chosen else form["packed"]
    fits_in_page = len(packed) < (settings.max_upload_mb - 0.1) * MB

    given: dict[str, Any] = {name: form.get(name, "").strip() for name in _FIELDS}
    given |= {"scenario": (scenario or "").strip(), "analyst": (analyst or "").strip(), "amend": "amend" in form}
    # Columns and rows are chosen by number, so those choices say nothing about a mended file.
    is_mended = bool(chosen and form.get("packed"))
    given |= {name: [] if is_mended else list(filter(None, form.getlist(name))) for name in ("column", "row")}
    given["leave_out"] = [each.strip() for each in form.get("leave_out", "").split(",") if each.strip()]
    given["scale"] = [f"{name[6:]}={value}" for name, value in form.items() if name.startswith("scale-") and value]

    page = _outcome(uploads, given)
    page |= {"given": given, "fixed": fixed, "uploads": uploads, "packed": packed if fits_in_page else ""}
    page |= {"row_roles": ROW_ROLES, "how_to_answer": HOW_TO_ANSWER, "extreme": EXTREME}
    return render_template("imports/upload.html", **page, **FORM), page.get("status", 200)


def _outcome(uploads: list[Upload], given: dict[str, Any]) -> dict[str, Any]:
    """A summary or a fault. A confirmation that no longer holds gives a new preview, and says why."""
    form, again = request.form, ""
    try:
        options, assumed = Options.from_words(**given), settings.assumed_sigma_l2
        run = partial(import_files, real(db), real(actor), uploads, options, assumed=assumed, progress=progress)
        if "confirm" in form and "strong" in form and "sure" not in form:
            again = _UNCONFIRMED
        elif "confirm" in form:
            try:
                return {"summary": run(expected=form.get("previewed", "")), "tables": []}
            except Outdated as outdated:
                again = str(outdated)
        preview = run(dry_run=True)
        return {"summary": preview, "tables": preview.tables, "again": again, "status": 409 if again else 200}
    except Refusal as refusal:
        tables = refusal.tables if isinstance(refusal, Refused) else []
        return {"fault": fault_of(refusal), "tables": tables, "status": refusal.status}


def _packed(uploads: list[Upload]) -> str:
    return base64.urlsafe_b64encode(zlib.compress(msgspec.msgpack.encode(uploads), 1)).decode()


def _unpacked(packed: str) -> list[Upload]:
    try:
        plain = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed), limits.BYTES + MB)
        return [Upload.named(each.name, each.content) for each in msgspec.msgpack.decode(plain, type=list[Upload])]
    except (ValueError, zlib.error):
        raise Invalid({"files": "Choose a file."}) from None
