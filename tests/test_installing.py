import json
import re
import signal
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.servers import launch

ROOT = Path(__file__).parents[1]
PINS = ROOT / "constraints.txt"
SCENARIO = {
    "name": "Border",
    "hypotheses": [{"name": "war", "prior": 1}, {"name": "peace", "prior": 1}],
    "estimates": [{"datum": "d1", "analyst": "ann", "hypothesis": "war", "versus": "peace", "lr": 3}],
}


def test_every_dependency_is_pinned_without_an_address():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = [Requirement(line) for line in PINS.read_text().splitlines() if not line.startswith("#")]
    assert "://" not in PINS.read_text()
    wanted = [
        *project["dependencies"],
        *(text for extra in project["optional-dependencies"].values() for text in extra),
    ]
    for needed in map(Requirement, wanted):
        pinned = [next(iter(pin.specifier)).version for pin in pins if pin.name == canonicalize_name(needed.name)]
        if needed.name != "pipserver":
            assert pinned and all(version in needed.specifier for version in pinned), f"Refresh the pin of {needed}"


def test_the_wheel_works_outside_the_checkout_without_the_development_tools(
    start_server, tmp_path, empty_sqlite, monkeypatch
):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # only what is used gets compiled, and once
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    pip, program = [tmp_path / "env/bin/pip", "--quiet"], [tmp_path / "env/bin/pipserver"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as packed:
        sources = [path for path in (ROOT / "pipserver").rglob("[!.]*") if path.is_file() and path.suffix != ".pyc"]
        assert {path.relative_to(ROOT).as_posix() for path in sources} <= set(packed.namelist())
    subprocess.run([*pip, "install", "--no-compile", "--constraint", PINS, wheel], check=True)
    everything = "import pkgutil, pipserver as p; [__import__(m.name) for m in pkgutil.walk_packages(p.__path__, "
    everything += "'pipserver.') if '.migrations' not in m.name]"
    subprocess.run([tmp_path / "env/bin/python", "-I", "-c", everything], check=True)

    def command(*arguments):
        process = launch(empty_sqlite, *arguments, program=program, cwd=tmp_path, stdout=subprocess.PIPE)
        output, _ = process.communicate()
        assert process.returncode == 0
        return output

    (tmp_path / "border.json").write_text(json.dumps(SCENARIO))
    command("import", "border.json")
    assert json.loads(command("report", "--json"))[0]["hypotheses"][0]["naive"] == pytest.approx(0.75)
    command("verify")

    server = start_server(empty_sqlite, "--demo", program=program).ready()
    signed_in = server.sign_in(*re.search(r"(\S+) +supervisor +(\S+)", server.output).groups())
    page = server.ask("/scenarios/1", headers=signed_in)
    parts = re.findall(r'<(?:link|script|img)\b[^>]*(?:href|src)="([^"]+)"', page.text)
    assert page.status == 200 and {".css", ".js", ".svg"} <= {Path(part.partition("?")[0]).suffix for part in parts}
    assert {server.ask(part.replace("&amp;", "&"), headers=signed_in).status for part in parts} == {200}
    assert server.stop(signal.SIGINT) == 0
