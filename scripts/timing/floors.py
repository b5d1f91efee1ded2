"""The least that a save and an import could cost on this machine."""

import csv
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

from flask import Flask, request

from tests.support.servers import until
from timing.remote import Remote


def _durable(path):
    conn = sqlite3.connect(path, check_same_thread=False)
    conn.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
    return conn


def bare_app():
    app, conn = Flask(__name__), _durable(os.environ["FLOOR_DATABASE"])
    conn.execute("CREATE TABLE saves (datum, lr)")

    @app.post("/")
    def save():
        with conn:
            conn.execute("INSERT INTO saves VALUES (:datum, :lr)", request.json)
        return {}, 201

    return app


@contextmanager
def write_floor(folder):
    """Gives a function that times one durable SQLite insert through bare Flask, on the server that pipserver uses."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--interface wsgi --factory --blocking-threads 1 --no-log --port {port} timing.floors:bare_app"
    scripts = Path(__file__).parents[1]
    env = os.environ | {"FLOOR_DATABASE": str(folder / "floor.db"), "PYTHONPATH": str(scripts.parent)}

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, "-m", "granian", *options.split()], cwd=scripts, env=env) as server:
        try:
            until(listening, "the bare server")
            with closing(Remote(port)) as remote:
                yield lambda: remote.time("POST", "/", json={"datum": "d1", "lr": 4})
        finally:
            server.terminate()


def import_floor(table, folder):
    """Seconds for `csv` and `executemany` with two indexes, and no validation."""
    began = time.perf_counter()
    with closing(_durable(folder / f"{table.stem}-floor.db")) as conn, conn, table.open(newline="") as file:
        rows = csv.reader(file)
        names = next(rows)
        conn.execute(f"CREATE TABLE ratios ({', '.join(names)})")
        conn.execute("CREATE INDEX by_datum ON ratios (scenario, datum)")
        conn.execute("CREATE INDEX by_analyst ON ratios (analyst)")
        conn.executemany(f"INSERT INTO ratios VALUES ({', '.join('?' * len(names))})", rows)
    return time.perf_counter() - began
