import pytest

from tests.playbooks.clinic import Clinic


@pytest.fixture
def clinic(db, cast):
    return Clinic(db)
