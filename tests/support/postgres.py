"""A throwaway PostgreSQL on a Unix socket."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path


def find_programs():
    """Debian keeps the server's programs off the PATH."""
    folders = [str(path) for path in sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    initdb = shutil.which("initdb", path=os.pathsep.join([*folders, os.environ["PATH"]]))
    return Path(initdb).parent if initdb else None


class Cluster:
    def __init__(self, programs, *, durable=False):
        self.programs = programs
        self.folder = Path(tempfile.mkdtemp(prefix="pg-"))  # short, because socket paths are limited
        self.options = f"-k {self.folder} -c listen_addresses='' -c fsync={'on' if durable else 'off'}"
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self.numbers = itertools.count()
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        self.start()

    def run(self, program, *arguments):
        subprocess.run(
            [self.programs / program, *arguments], cwd=self.folder, user=self.user, check=True, capture_output=True
        )

    def start(self):
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", self.options, "-w", "start")

    def stop(self):
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql+psycopg://postgres@/{name}?host={self.folder}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(host=str(self.folder), user="postgres", autocommit=True) as conn:
            conn.execute(statement)

    def create(self, template="template0"):
        name = f"db{next(self.numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name
