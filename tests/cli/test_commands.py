import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pipserver.cli import main
from tests.support.servers import launch

HEAVY = {"numpy", "scipy", "vl_convert", "sqlalchemy", "flask", "alembic", "marshmallow"}


def run_and_list_modules(database_url, *arguments):
    program = sys.executable, "-X", "importtime", "-m", "pipserver"
    process = launch(database_url, *arguments, program=program, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    output, timings = process.communicate()
    assert process.returncode == 0, timings
    return output, {line.rpartition("|")[2].strip() for line in timings.splitlines()}


def test_help_lists_the_commands_and_imports_nothing_heavy():
    output, imported = run_and_list_modules("", "--help")
    assert "click" in imported
    assert not imported & HEAVY
    assert "\n  token " in output


@pytest.mark.sqlite
def test_importing_a_plain_table_loads_nothing_that_only_other_files_need(database_url, tmp_path):
    (table := tmp_path / "table.csv").write_text("scenario,datum,analyst,hypothesis,versus,lr\nA,d0,ann,war,peace,4\n")
    output, imported = run_and_list_modules(database_url, "import", table)
    assert "1 estimate" in output
    assert not imported & {"flask", "alembic", "marshmallow", "pipserver.playbooks.backlog"}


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


@pytest.mark.sqlite
def test_redirected_output_is_utf8_whatever_the_code_page(database_url, tmp_path, monkeypatch):
    def output(*arguments):
        process = launch(database_url, *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        text = process.communicate()[0]
        assert process.returncode == 0, text
        return text

    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    table = tmp_path / "table.csv"
    table.write_text("scenario,datum,analyst,hypothesis,versus,lr\nΣχέδιο,d0,Łucja,war,peace,4\n", "utf-8")
    assert "Σχέδιο" in output("import", table)
    assert "Łucja" in output("analysts")
    assert "Σχέδιο" in output("report", "Σχέδιο")


def test_importing_the_package_loads_nothing_heavy():
    loaded = subprocess.check_output([sys.executable, "-c", "import pipserver, sys; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & HEAVY


def test_every_package_that_is_imported_is_declared():
    root = Path(__file__).parents[2]
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    needs = [*project["dependencies"], *project["optional-dependencies"]["postgres"]]
    declared = {canonicalize_name(Requirement(need).name) for need in needs}
    trees = [ast.parse(path.read_text("utf-8")) for path in (root / "pipserver").rglob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"pipserver"}
    providers = packages_distributions()
    assert [name for name in packages if not declared & set(map(canonicalize_name, providers[name]))] == []
