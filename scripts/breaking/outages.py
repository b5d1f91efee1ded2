"""Ways in which the database is away for a while. Each is a context manager."""

import os
import resource
import subprocess
from contextlib import contextmanager


@contextmanager
def locked(db):
    with db.write() as tx:
        if tx.dialect.name == "postgresql":
            tx.exec_driver_sql("LOCK TABLE scenarios IN EXCLUSIVE MODE")
        yield


@contextmanager
def stopped(cluster):
    cluster.stop()
    try:
        yield
    finally:
        cluster.start()


@contextmanager
def filled(disk):
    space = os.statvfs(disk)
    with open(disk / "ballast", "wb", buffering=0) as ballast:  # noqa: PTH123
        ballast.write(bytes(space.f_blocks * space.f_frsize))  # as much as fits
    try:
        yield
    finally:
        (disk / "ballast").unlink()


@contextmanager
def limited(pids):
    """No file may be written, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def small_disk(folder):
    """Says whether one could be mounted."""
    mounted = not subprocess.call(["mount", "-t", "tmpfs", "-o", "size=32m", "x", folder], stderr=subprocess.DEVNULL)
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.check_call(["umount", "--lazy", folder])
