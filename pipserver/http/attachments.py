"""Taking in links and files, and sending a file out, for pages and the API alike."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from tempfile import TemporaryFile

from flask import Response, request, send_file

from pipserver.casefile.attaching import MOST_AT_ONCE, Offered, attachment_for, copy_out, picture_type
from pipserver.errors import Invalid
from pipserver.http.context import actor, db
from pipserver.ledger.scenario import load_as_member

_SPECIAL_IN_NAMES = re.compile(r'[<>:"/\\|?*]')  # Windows allows none of these


def offered(links: Iterable[str]) -> list[Offered]:
    """The request's files, and these links. Each is an address, which a title may follow after a space."""
    lines = [line.split(maxsplit=1) for line in links if line.strip()]
    # A browser sends a nameless, empty part for a box in which no file was chosen.
    files = [file for _, file in request.files.items(multi=True) if file.filename or file.stream.read(1)]
    if len(lines) + len(files) > MOST_AT_ONCE:
        raise Invalid({"files": f"Attach at most {MOST_AT_ONCE} links and files at a time."})
    return [Offered.file(file.filename or "", file.stream) for file in files] + [Offered.link(*line) for line in lines]


def send_attachment(scenario_id: int, number: int, *, preview: bool = False) -> Response:
    """As a download of no particular type, or with `preview` as a picture, if its own bytes say that it is one.

    It is copied and checked first, so a slow reader does not hold the database.
    """
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(TemporaryFile())
        with db.read() as conn:
            scenario = load_as_member(conn, actor, scenario_id)
            attachment = attachment_for(conn, actor, scenario, number)
            copy_out(conn, scenario, attachment, file)
        shown_as = picture_type(file) if preview else None
        file.seek(0)
        name = _SPECIAL_IN_NAMES.sub("_", attachment.attached.name)
        reply = send_file(file, shown_as or "application/octet-stream", as_attachment=not shown_as, download_name=name)
        reply.content_length = attachment.attached.size
        reply.headers["Cache-Control"] = "no-store"  # so that no copy outlasts its destruction
        reply.headers["Content-Security-Policy"] = "default-src 'none'; frame-ancestors 'none'; sandbox"
        unless_sent.pop_all()
    return reply
