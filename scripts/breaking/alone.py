"""Kills one job at a time, in a fork of this process. That spares each kill the start of a server."""

import itertools
import json
import multiprocessing.connection
import os
import signal
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from breaking.trials import Trials, effects
from breaking.writes import WRITES
from pipserver.app import create_app
from pipserver.casefile.due import remind, set_due
from pipserver.db.database import Database, connect
from pipserver.db.migrating import formats, open_database, stored_format
from pipserver.fitting.refitting import refit
from pipserver.ledger.verification.verifying import verify
from pipserver.notifications.sending import call_due_webhooks, send_due_mail
from pipserver.ops.heavy.helper import HANDED_OVER
from tests.support import stored
from tests.support.notices import let_time_pass
from tests.support.scenarios import Case

OLDEST_DATABASE = min((Path(__file__).parents[2] / "tests" / "formats").glob("*.json"))
FORK = multiprocessing.get_context("fork")


class Killer:
    """Half of its kills come at a random moment, and half just before or just after one of the job's commits."""

    def __init__(self, random, databases):
        self.random, self.databases = random, databases
        self.lengths = {}  # of each job when it last ended by itself: in seconds, and in edges of commits

    def run(self, job, work):
        """Returns whether it was killed, and its result if it got so far. The first of each job is only measured."""
        after_seconds = at_edge = None
        if job in self.lengths:
            seconds, edges = self.lengths[job]
            if self.random.random() < 0.5:
                after_seconds = self.random.uniform(0, seconds)
            else:
                at_edge = self.random.randint(1, edges)
        for db in self.databases:
            db.close()  # a connection must not cross a fork. The next use opens another
        results, to_parent = FORK.Pipe(duplex=False)
        process = FORK.Process(target=_work_until, args=(at_edge, work, to_parent))
        with results, to_parent:
            process.start()
            began = time.monotonic()
            if not multiprocessing.connection.wait([results, process.sentinel], after_seconds):
                process.kill()
            process.join()
            assert process.exitcode in (0, -signal.SIGKILL), f"{job} failed by itself."
            if not results.poll():
                return True, None
            result, edges = results.recv()
        self.lengths[job] = time.monotonic() - began, edges
        return False, result


def _work_until(fatal_edge, work, to_parent):
    write, edges = Database.write, itertools.count(1)

    def pass_an_edge():
        if next(edges) == fatal_edge:
            os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def watched(*arguments, **options):
        with write(*arguments, **options) as tx:
            yield tx
            pass_an_edge()
        pass_an_edge()

    Database.write = watched
    to_parent.send((work(), next(edges) - 1))


class Alone:
    """Each of `jobs` tries one kill, and says what it left, or None if the job ended first."""

    def __init__(self, stack, site, databases, random):
        self.site, self.databases, self.numbers = site, databases, itertools.count()
        self.app = create_app(site.settings)
        self.killer = Killer(random, [site.db, stack.enter_context(closing(self.app.extensions["db"]))])
        self.trials = Trials(site, self.send)
        self.rows = json.loads(OLDEST_DATABASE.read_text("utf-8"))["tables"]
        self.oldest = databases.empty()
        stored.load(self.oldest, self.rows, OLDEST_DATABASE.stem)
        others = [self.a_refit, self.a_reminder, self.calling_a_webhook, self.sending_mail, self.an_upgrade]
        self.jobs = {write.__name__: partial(self.a_write, write) for write in WRITES}
        self.jobs |= {job.__name__: job for job in others}

    def send(self, call, headers):
        """As a helper would answer it, so that no other process takes part."""
        environ = {HANDED_OVER: "faults"}
        reply = self.app.test_client().post(call.path, data=call.body, headers=headers, environ_overrides=environ)
        return reply.status_code, reply.text[:1000]

    def a_write(self, write):
        return self.trials.run(write, lambda *request: self.killer.run(write.__name__, partial(self.send, *request)))

    def _background(self, job, work, state):
        """Then it runs again, as in the process that would take its place."""
        before = state()
        killed, _ = self.killer.run(job, work)
        left = state()
        work()
        return killed and ("all" if left == state() else "none" if left == before else "part")

    def _new_case(self):
        return Case(self.site.db, f"Background {next(self.numbers):05}", analysts=["ann"])

    def a_refit(self):
        (case := self._new_case()).rate("ann", 0, 3)
        left = self._background("refit", case.refit, lambda: (case.now.head, self.site.is_fitted()))
        assert case.now.setup.fit and self.site.is_fitted(), "A refit was not made good."
        return left

    def a_reminder(self):
        (case := self._new_case()).do(set_due, datetime.now(UTC) + timedelta(hours=12))
        state = partial(effects, self.site.db, case.now.name)
        left = self._background("reminder", partial(remind, self.site.db), state)
        assert state()["notice due"] == 2, "There should be one notice of the date, and one reminder."
        return left

    def _delivery(self, deliver):
        self._deliver_all(deliver)
        self._new_case()  # ann is told that she is a member, and has work
        let_time_pass(self.site.db)
        work = partial(deliver, self.site.db, self.site.settings)
        return self._background(deliver.__name__, work, self.site.delivered)

    def _deliver_all(self, deliver):
        came = None
        while came != (came := self.site.delivered()):
            let_time_pass(self.site.db)
            deliver(self.site.db, self.site.settings)

    def calling_a_webhook(self):
        return self._delivery(call_due_webhooks)

    def sending_mail(self):
        return self._delivery(send_due_mail)

    def an_upgrade(self):
        url = self.databases.copy_of(self.oldest)
        killed, _ = self.killer.run("upgrade", lambda: open_database(url).close())
        with closing(connect(url)) as db:
            left = stored_format(db)
        assert left in (OLDEST_DATABASE.stem, formats()[-1]), f"An upgrade stopped half way, at {left}."
        with closing(open_database(url)) as db, db.read() as conn:
            verdict = verify(conn)
        assert verdict.sound and verdict.entries == len(self.rows["entries"]) - 1, verdict
        return killed and ("none" if left == OLDEST_DATABASE.stem else "all")

    def finish(self):
        refit(self.site.db)
        self._deliver_all(call_due_webhooks)
        self._deliver_all(send_due_mail)
        self.site.check()
