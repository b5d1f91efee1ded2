"""The examples in docs/importing.md, run in order as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipserver.accounts.credentials import Kind
from tests.support.clients import credential
from tests.support.importing import estimates_in
from tests.support.outside import lacking

ROOT = Path(__file__).parents[2]


@pytest.mark.sqlite
def test_every_example_runs(db, database_url, cast, live_server, tmp_path):
    if not (shutil.which("curl") and shutil.which("sh")):
        lacking("curl")
    manual, folder = (ROOT / "docs" / "importing.md").read_text("utf-8"), tmp_path / "reader"
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    for name, content in re.findall(r"(?ms)^`(\S+)`:\n\n```\w+\n(.*?)```", manual):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content, "utf-8")
    environment = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PIPSERVER_DATABASE_URL": database_url,
        "PIPSERVER_TOKEN": credential(db, Kind.TOKEN, "ada"),
        "SERVER": live_server,
        "XDG_DATA_HOME": str(tmp_path),
    }
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", manual))
    result = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    standing = [(s.name, row.analyst) for s, _, row in estimates_in(db) if row.batch not in s.setup.withdrawn_imports]
    assert (standing.count(("Warehouse fire", "bob")), standing[-1]) == (3, ("World of 1975", "ann"))
