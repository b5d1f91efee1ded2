"""Every module in `tests/support` is a plugin, so its fixtures reach all tests."""

import pkgutil
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")
pytest_plugins = [f"tests.support.{m.name}" for m in pkgutil.iter_modules([str(Path(__file__).parent / "support")])]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
