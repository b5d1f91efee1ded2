"""Files that are either complete or not there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
                os.fsync(written.fileno())
            partial.replace(path)
    except OSError as fault:
        raise Refusal(f"Cannot write {path}: {fault.strerror or fault}.") from fault
