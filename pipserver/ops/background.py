"""What the background process does by itself. Each job has a thread of its own, so a slow one delays no other."""

import logging.config
import threading
from collections.abc import Callable
from contextlib import closing

from pipserver.casefile.attaching import clear_abandoned
from pipserver.casefile.due import remind
from pipserver.config import Settings
from pipserver.db.database import Database
from pipserver.db.migrating import open_database
from pipserver.db.recurring import repeat
from pipserver.fitting.refitting import keep_fitted
from pipserver.notifications.sending import keep_calling_webhooks, keep_mailing, keep_tidy
from pipserver.ops import logs

log = logging.getLogger(__name__)

# Each runs until the event is set, usually by `db.recurring.repeat`. Every server runs them all, so a job that must
# not run twice at once takes `db.exclusive`. The process may be killed at any moment, so it stores by transactions.
JOBS: list[Callable[[Database, Settings, threading.Event], None]] = [
    lambda db, settings, stop: keep_fitted(db, settings.assumed_sigma_l2, stop),
    keep_mailing,
    keep_calling_webhooks,
    keep_tidy,
    lambda db, settings, stop: repeat("reminding", lambda: remind(db), stop, every=60, share=0.1),
    lambda db, settings, stop: repeat("clearing of uploads", lambda: clear_abandoned(db), stop, every=3600),
]


def run_jobs(db: Database, settings: Settings, stop: threading.Event) -> None:
    """Returns when `stop` is set, or when any job ends, so that a process never goes on without one of them."""

    def run(job: Callable[[Database, Settings, threading.Event], None]) -> None:
        try:
            job(db, settings, stop)
        finally:
            stop.set()

    for job in JOBS:
        threading.Thread(target=run, args=[job], daemon=True).start()
    while not stop.wait(1):  # on Windows an endless wait would not hear Ctrl-C
        pass


def run_forever(settings: Settings) -> None:
    logging.config.dictConfig(logs.configuration(settings.log_level))
    with closing(open_database(settings.database_url)) as db:
        log.info("A refitter has started.")
        run_jobs(db, settings, threading.Event())
