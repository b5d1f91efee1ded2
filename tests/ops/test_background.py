import threading

import pytest

from pipserver.db.recurring import repeat
from pipserver.errors import Unavailable
from pipserver.ops import background

pytestmark = pytest.mark.sqlite


def test_a_job_outlasts_its_failures_and_is_not_held_up_by_one_that_hangs(db, settings, monkeypatch, caplog):
    stop = threading.Event()
    faults = [Unavailable("away"), ZeroDivisionError()]

    def fail_twice():
        if faults:
            raise faults.pop()
        stop.set()

    jobs = [lambda *_: stop.wait(), lambda *_: repeat("trial", fail_twice, stop, every=0.01)]
    monkeypatch.setattr(background, "JOBS", jobs)
    background.run_jobs(db, settings, stop)
    assert (faults, caplog.messages) == ([], ["The trial failed. It will be tried again."])
