"""Sending an export, for pages and the API alike."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import IO

from flask import Response, send_file
from sqlalchemy import Connection

from pipserver.exports import MEDIA_TYPES, Export
from pipserver.ledger.scenario import Scenario


def download(conn: Connection, scenario: Scenario, export: Export, start: bytes = b"") -> Response:
    return send_written(partial(export.write, conn, scenario), export.format, export.file_name(scenario), start)


def send_written(write: Callable[[IO[bytes]], object], format: str, name: str, start: bytes = b"") -> Response:
    """It is written whole first, so a fault cannot pass for a short file, nor a slow reader hold the database."""
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(TemporaryFile())
        file.write(start)
        write(file)
        size = file.tell()
        file.seek(0)
        reply = send_file(file, MEDIA_TYPES[format], as_attachment=True, download_name=name)
        reply.content_length, reply.headers["Cache-Control"] = size, "no-store"
        unless_sent.pop_all()
    return reply
