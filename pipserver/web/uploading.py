"""An upload, from the chosen files through the preview to the result.

The files travel in the preview page itself. So the server keeps nothing in between, and any process can finish the job.
"""

import base64
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import msgspec
from flask import render_template, request, stream_template
from flask.typing import ResponseReturnValue

from pipserver.errors import Invalid, Refusal
from pipserver.http.faults import Fault, fault_of
from pipserver.http.limits import MB
from pipserver.imports import limits
from pipserver.imports.importing import import_files
from pipserver.imports.submission import Options, Upload
from pipserver.imports.summary import Summary
from pipserver.web import actor, db, real, settings

FORM = {"accept": ".csv,.tsv,.txt,.xlsx,.json,.toml", "limits": limits}

_PATIENCE = 1.0  # seconds before the page starts without its result, and shows progress
_FIELDS = ("scenario", "analyst", "decimal", "dates", "zone")


class Job:
    """An import in a thread of its own, so that the page can tell how far it is."""

    def __init__(self, work: Callable[..., Summary]) -> None:
        self.step = ("Waiting", 0, 0)
        pool = ThreadPoolExecutor(1)
        self.future = pool.submit(work, progress=lambda *step: setattr(self, "step", step))
        pool.shutdown(wait=False)

    def ends_within(self, seconds: float) -> bool:
        return bool(wait([self.future], seconds).done)

    def steps(self) -> Iterator[tuple[str, int, int]]:
        while not self.ends_within(0.3):
            yield self.step

    def result(self) -> tuple[Summary | None, Fault | None]:
        try:
            return self.future.result(), None
        except Refusal as refusal:
            return None, fault_of(refusal)


def upload(scenario: str | None, analyst: str | None, *, fixed: bool = False) -> ResponseReturnValue:
    """The preview, or once it is confirmed, the import. `fixed` leaves the two names out of the form."""
    form: dict[str, Any] = {name: request.form.get(name, "").strip() for name in _FIELDS}
    form |= {"scenario": (scenario or "").strip(), "analyst": (analyst or "").strip()}
    chosen = [Upload.named(file.filename, file.read()) for file in request.files.getlist("files") if file.filename]
    uploads = chosen or _unpacked(request.form.get("packed", ""))
    options = Options.from_words(amend="amend" in request.form, **form)
    dry_run = "confirm" not in request.form
    assumed = settings.assumed_sigma_l2
    job = Job(partial(import_files, real(db), real(actor), uploads, options, dry_run=dry_run, assumed=assumed))

    packed = _packed(uploads) if chosen else request.form["packed"]
    page = {"job": job, "dry_run": dry_run, "given": form, "amend": options.amend, "fixed": fixed, **FORM}
    page |= {"packed": packed if len(packed) < (settings.max_upload_mb - 0.1) * MB else "", "uploads": uploads}
    if not job.ends_within(_PATIENCE):
        return stream_template("imports/upload.html", **page), {"X-Accel-Buffering": "no"}
    _, fault = job.result()
    return render_template("imports/upload.html", **page), fault.status if fault else 200


def _packed(uploads: list[Upload]) -> str:
    return base64.urlsafe_b64encode(zlib.compress(msgspec.msgpack.encode(uploads), 1)).decode()


def _unpacked(packed: str) -> list[Upload]:
    try:
        plain = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed), limits.BYTES + MB)
        return [Upload.named(each.name, each.content) for each in msgspec.msgpack.decode(plain, type=list[Upload])]
    except (ValueError, zlib.error):
        raise Invalid({"files": "Choose a file."}) from None
