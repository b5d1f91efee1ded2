"""Each page's examples, run in order as a reader would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipserver.accounts.credentials import Credential
from pipserver.config import load_settings
from tests.docs.manual import PAGES, ROOT, blocks, each_page, prose
from tests.support.clients import credential
from tests.support.importing import estimates_in
from tests.support.outside import lacking
from tests.support.scenarios import Case

IMPORTING = ROOT / "docs" / "importing.md"
NEVER_RUN = re.compile(r"sudo |pip install|git clone|pipserver serve|scripts/(?!import_folder)")


@pytest.fixture
def follow(db, database_url, cast, live_server, tmp_path):
    if not (shutil.which("curl") and shutil.which("sh")):
        lacking("curl")
    folder = tmp_path / "reader"
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    (tmp_path / ".curlrc").write_text("fail-with-body")
    environment = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PIPSERVER_DATABASE_URL": database_url,
        "PIPSERVER_TOKEN": credential(db, Credential.TOKEN, "ada"),
        "SERVER": live_server,
        "XDG_DATA_HOME": str(tmp_path),
        "CURL_HOME": str(tmp_path),
    }

    def run(program, option, text):
        assert not NEVER_RUN.search(text), "Mark this block by-hand."
        text = re.sub(r"http://(127\.0\.0\.1|localhost):8000", live_server, text)
        result = subprocess.run(
            [program, option, text], cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=300
        )
        assert result.returncode == 0, result.stdout + result.stderr

    def page(path):
        if "Border" in path.read_text("utf-8"):
            case = Case(db)
            case.rate("bob", 0, 2)
            case.rate("bob", 1, 3)
        for block in blocks(path):
            if block.file:
                (folder / block.file).parent.mkdir(exist_ok=True)
                (folder / block.file).write_text(block.text, "utf-8")
        running = [block for block in blocks(path) if block.runs]
        run("sh", "-exc", "".join(block.text for block in running if block.language == "sh"))
        run(sys.executable, "-c", "".join(block.text for block in running if block.language == "python"))

    return page


@pytest.mark.sqlite
@each_page([path for path in PAGES if path != IMPORTING and any(block.runs for block in blocks(path))])
def test_every_example_runs(follow, path):
    follow(path)


@pytest.mark.sqlite
def test_the_examples_of_importing_store_what_they_say(follow, db):
    follow(IMPORTING)
    standing = [(s.name, row.analyst) for s, _, row in estimates_in(db) if row.batch not in s.setup.withdrawn_imports]
    assert (standing.count(("Warehouse fire", "bob")), standing[-1]) == (3, ("World of 1975", "ann"))


@pytest.mark.sqlite
@pytest.mark.parametrize("example", ["curl $SERVER/api/v1/me\ntrue", "pipserver verify Nowhere\ntrue"])
def test_the_check_itself_sees_an_example_that_fails(follow, tmp_path, example):
    (path := tmp_path / "page.md").write_text(f"```sh\n{example}\n```\n")
    with pytest.raises(AssertionError, match=r"401|Nowhere"):
        follow(path)


@each_page()
def test_every_block_names_its_language_and_settings_and_json_can_be_read(path, tmp_path):
    assert not re.search("(?m)^ *```", prose(path))
    for block in blocks(path):
        assert block.language, block.text
        if block.language == "json":
            json.loads(block.text)
        elif block.language == "toml" and not block.file:
            (tmp_path / "settings.toml").write_text(block.text, "utf-8")
            load_settings(tmp_path / "settings.toml")
