import subprocess
import sys

import pytest
from click.testing import CliRunner

from pipserver.cli import main

HEAVY = {"numpy", "scipy", "vl_convert", "sqlalchemy", "flask", "alembic", "marshmallow"}


def test_help_lists_the_commands_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pipserver", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & HEAVY
    assert "\n  token " in result.stdout


@pytest.mark.parametrize("place", [0, 1, 2])
def test_config_may_come_anywhere(tmp_path, place):
    (tmp_path / "settings.toml").write_text(f"data_dir = '{tmp_path}'")
    arguments = ["user", "list"]
    arguments[place:place] = ["--config", str(tmp_path / "settings.toml")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert (tmp_path / "pipserver.db").exists()


@pytest.mark.sqlite
def test_a_bad_setting_or_place_is_a_message_and_not_a_traceback(run, tmp_path):
    (tmp_path / "file").touch()
    results = {
        "PIPSERVER_PORT": run("user", "list", env={"PIPSERVER_PORT": "x"}),
        "missing.toml": run("user", "list", "--config", tmp_path / "missing.toml"),
        "absent.csv: No such file": run("import", tmp_path / "absent.csv"),
        "file": run("user", "list", env={"PIPSERVER_DATABASE_URL": f"sqlite:///{tmp_path}/file/inside.db"}),
    }
    for named, result in results.items():
        assert (result.exit_code, result.stdout, named in result.stderr) == (1, "", True)
