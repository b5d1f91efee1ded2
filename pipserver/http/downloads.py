"""Sending an export, for pages and the API alike."""

from contextlib import ExitStack
from tempfile import TemporaryFile

from flask import Response, send_file
from sqlalchemy import Connection

from pipserver.exports import MEDIA_TYPES, Export
from pipserver.ledger.scenario import Scenario


def download(conn: Connection, scenario: Scenario, export: Export, start: bytes = b"") -> Response:
    """It is written whole first, so a fault cannot pass for a short file, nor a slow reader hold the database."""
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(TemporaryFile())
        file.write(start)
        export.write(conn, scenario, file)
        size = file.tell()
        file.seek(0)
        reply = send_file(
            file, MEDIA_TYPES[export.format], as_attachment=True, download_name=export.file_name(scenario)
        )
        reply.content_length, reply.headers["Cache-Control"] = size, "no-store"
        unless_sent.pop_all()
    return reply
