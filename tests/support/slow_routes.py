"""An application with heavy views that go on until a test lets them end. Run as a module, it serves that."""

import io
import os
import sys
import time
from pathlib import Path

from flask import Blueprint, flash, redirect, render_template_string, request, send_file

from pipserver import app as wiring
from pipserver.cli import main
from pipserver.http import allow, heavy, progress, settings
from pipserver.ops import server
from pipserver.ops.heavy.serving import HeavyWork

FACTORY = "tests.support.slow_routes:create_app"
FORM = """{% extends "base.html" %}{% block title %}Slow{% endblock %}{% block content %}{{ ui.heading("Slow") }}
{% call ui.form("/slow/change") %}{{ ui.field("name", "Name") }}{{ ui.button("Send") }}{% endcall %}{% endblock %}"""
RESULT = """{% extends "base.html" %}{% block content %}<h1>Counted {{ name }}</h1>{% endblock %}"""
pages = Blueprint("slow", __name__, url_prefix="/slow")
always = heavy("Counting sheep", when=lambda: True)


class Gate:
    """Through files, so that it works between processes."""

    def __init__(self, folder):
        self.started, self.opened = Path(folder, "started"), Path(folder, "opened")
        self.started.touch()

    def work(self, name):
        with self.started.open("a") as file:
            print(name, os.getpid(), file=file)
        progress("Jumping", 1, 4)
        while not self.opened.exists():
            sum(range(10**6))  # holds the interpreter, as real work does
            time.sleep(0.001)

    def open(self):
        self.opened.touch()

    @property
    def jobs(self):
        """The name and the process of each that has started."""
        return [(name, int(pid)) for name, pid in map(str.split, self.started.read_text().splitlines())]


@pages.get("/read/<name>")
@allow.signed_in
@always
def read(name):
    Gate(settings.data_dir).work(name)
    if name == "file":
        return send_file(io.BytesIO(b"x" * 3 * 2**20), "text/csv", True, "sheep.csv")
    return render_template_string(RESULT, name=name)


@pages.get("/form")
@allow.signed_in
def form():
    return render_template_string(FORM)


@pages.post("/change")
@allow.signed_in
@always
def change():
    Gate(settings.data_dir).work(request.form["name"])
    flash(f"Changed {request.form['name']}.")
    return redirect("/slow/form")


@pages.get("/scenarios/<int:scenario_id>")
@allow.scenario_supervisor
@heavy("Looking")
def by_size(scenario_id):
    return str(os.getpid())


def add_to(app):
    app.register_blueprint(pages)
    app.extensions["heavy_work"] = HeavyWork(FACTORY, app.extensions["settings"])
    return app


def create_app(settings):
    return add_to(wiring.create_app(settings))


if __name__ == "__main__":
    run = server.run
    server.run = lambda _, *others: run(FACTORY, *others)
    main(sys.argv[1:])
