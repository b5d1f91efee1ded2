"""Sets up `.venv` for start.py and test.py. It needs nothing but Python."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PINS = ROOT / "constraints.txt"


def install(extra):
    """Installs this checkout with one of its extras, unless the same pins are there already."""
    if sys.version_info < (3, 11):  # noqa: UP036 (an older Python should get this message)
        sys.exit(f"pipserver needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    wanted = hashlib.sha256(PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    record = VENV / f"installed-{extra}"
    if PYTHON.exists() and record.exists() and record.read_text() == wanted:
        return
    print(f"Installing into {VENV}. This takes a minute or two, once.", file=sys.stderr, flush=True)
    _step(
        [sys.executable, "-m", "venv", VENV],
        "Python could not make a virtual environment. On Debian and Ubuntu, install the package python3-venv.",
    )
    pip = [PYTHON, "-m", "pip", "--disable-pip-version-check", "install", "--quiet"]
    _step(
        [*pip, "--constraint", PINS.name, "--editable", f".[{extra}]"],
        "The installation failed, for the reason above. It needs to reach a package index; run this again to retry.",
    )
    record.write_text(wanted)


def _step(command, advice):
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit(advice)


def become(*arguments):
    """Hands over to the environment's Python, so that signals and the exit status are its own."""
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    with subprocess.Popen(command) as child:  # Windows cannot replace a process
        try:
            child.wait()
        except KeyboardInterrupt:  # the child has had the Ctrl-C too
            child.wait()
    sys.exit(child.returncode)
