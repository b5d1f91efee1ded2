"""Programs that some tests need and a machine may lack."""

import os

import pytest


def lacking(program):
    """Skips the test by name, except in CI, where everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
