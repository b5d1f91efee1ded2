import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.outside import lacking
from tests.support.postgres import find_programs

SCRIPT = Path(__file__).parents[2] / "scripts" / "faults.py"


@pytest.mark.skipif(sys.platform != "linux", reason="The faults are made with Linux's own tools")
def test_no_fault_loses_doubles_or_half_stores_anything(backend):
    if backend == "postgresql" and not find_programs():
        lacking("PostgreSQL")
    command = [sys.executable, SCRIPT, "--database", backend, "--rounds", "1", "--seed", "1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "24  kills" in result.stdout
    assert result.stdout.count("recovered from") == 2
