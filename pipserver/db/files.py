"""Files that are either complete or not there."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pipserver.errors import Refusal


@contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """A place to build a private file. It takes its real name only when it is complete and on the disk."""
    try:
        with TemporaryDirectory(prefix=".pipserver-", suffix=".partial", dir=path.parent) as folder:
            partial = Path(folder, "file")
            partial.touch(mode=0o600)
            yield partial
            with partial.open("rb+") as written:
                _flush_to_disk(written.fileno())
            partial.replace(path)
    except OSError as fault:
        raise Refusal(f"Cannot write {path}: {fault.strerror or fault}.") from fault


def _flush_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # there, that leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # a network drive cannot do more
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
