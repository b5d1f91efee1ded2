"""Links, files and submissions for tests."""

import io
import struct
import zlib

from pipserver.accounts.actors import Actor, Role
from pipserver.casefile.attaching import Limits, Offered, attach
from pipserver.casefile.submitting import submit_datum
from pipserver.scenarios.data import Wording
from tests.support.scenarios import SAM

ADA, ANN, BOB = Actor("ada", Role.ADMIN), Actor("ann", Role.ANALYST), Actor("bob", Role.ANALYST)
LIMITS = Limits(file_mb=20, scenario_mb=500)


def png(width=40, height=30):
    """A real picture, all grey."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    heading = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    rows = zlib.compress((b"\0" + b"\x80" * width) * height)
    return b"\x89PNG\r\n\x1a\n" + heading + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def file(content, name="report.txt"):
    return Offered.file(name, io.BytesIO(content))


def attach_to(case, datum, *offered, actor=SAM, limits=LIMITS):
    """Returns the number of the first."""
    return attach(case.db, actor, case.id, datum, offered, limits)[0].number


def submit(case, name, *offered, actor=ANN, note="", **wording):
    return submit_datum(case.db, actor, case.id, Wording(name, **wording), note, offered, LIMITS)
