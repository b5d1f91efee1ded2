"""Breaks a throwaway installation under load, and checks that nothing is lost, doubled or half stored.

    .venv/bin/python scripts/faults.py [--database sqlite|postgresql] [--kills 200] [--seed 1]

The seed fixes the estimates and the draws that time each kill. Where a kill lands still depends on the machine.
"""

import argparse
import http.client
import itertools
import json
import logging
import os
import random
import re
import resource
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from sqlalchemy import func, select

sys.path.insert(0, str(Path(__file__).parents[1]))

from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.accounts.credentials import Credential
from pipserver.accounts.keys import generated_key
from pipserver.db.database import connect
from pipserver.db.migrating import formats, open_database, stored_format
from pipserver.db.tables.ledger import entries, estimates, scenarios
from pipserver.errors import Unavailable
from pipserver.fitting.latest import is_stale
from pipserver.fitting.refitting import JOB, refit
from pipserver.ledger.events import Event
from pipserver.ledger.history import read_entries
from pipserver.ledger.scenario import find
from pipserver.ledger.verification.verifying import verify
from pipserver.notifications.inbox import list_items, mark_all_read
from pipserver.notifications.mailboxes import set_mailbox
from pipserver.notifications.notices import Topic
from pipserver.notifications.webhooks import add_webhook
from pipserver.web.cookies import COOKIE, form_token
from tests.support import stored
from tests.support.clients import credential
from tests.support.crowd import Crowd, write_table
from tests.support.installations import durable_cluster
from tests.support.notices import MailServer, Receiver, free_port, let_time_pass
from tests.support.scenarios import Case
from tests.support.servers import FORM, Server, ask, launch, until

IMPORTED = 1_000  # data in each import, with three estimates each
OLDEST_DATABASE = min((Path(__file__).parents[1] / "tests" / "formats").glob("*.json"))
MEMBER = Actor("cleo", Role.ANALYST)  # of the scenario that is signed off
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
# Otherwise most of a migration's time, and so most kills, would go to loading it.
WITH_ALEMBIC_LOADED = (sys.executable, "-c", "import alembic.command, pipserver.cli; pipserver.cli.main()")


class Signer:
    """Signs a scenario off and reopens it, again and again. Each of those must reach an inbox, a webhook and a mail."""

    def __init__(self, stack, db):
        self.db, self.case, self.stopping = db, Case(db, "Signed", analysts=(MEMBER.name,)), threading.Event()
        self.case.rate(MEMBER.name, 0, 2)
        self.headers = {"Authorization": f"Bearer {credential(db, Credential.TOKEN, 'sam')}"}
        self.mail, self.receiver = MailServer(), Receiver()
        for stop in (self.mail.stop, self.receiver.stop, self.stopping.set):
            stack.callback(stop)
        with db.write() as tx:
            add_webhook(tx, OPERATOR, self.receiver.url, [Topic.SIGN_OFF])
            set_mailbox(tx, OPERATOR, MEMBER.name, "reader@example.org")
            mark_all_read(tx, MEMBER, up_to=1_000)

    def start(self, port):
        self.thread = threading.Thread(target=self._work, args=[port], daemon=True)
        self.thread.start()

    def _work(self, port):
        for step, body in itertools.cycle([("sign-off", {}), ("reopening", {"reason": "Again."})]):
            if self.stopping.wait(0.5):
                return
            with suppress(OSError, http.client.HTTPException):  # the trail says which of them were stored
                ask(port, f"/api/v1/scenarios/{self.case.id}/{step}", body, self.headers)

    def check(self, seen):
        self.stopping.set()
        self.thread.join()
        events = len(self.case.read(read_entries, entries.c.event.in_([Event.SIGNED.value, Event.REOPENED.value])))
        with self.db.read() as conn:
            in_inbox = list_items(conn, MEMBER, unread=True, limit=0)[1]
        assert events and in_inbox == events, f"{events} events made {in_inbox} notices."
        until(lambda: let_time_pass(self.db) or min(self._delivered()) >= events, "every notice to arrive", every=0.5)
        assert self._delivered() == (events, events), f"{events} events were delivered as {self._delivered()}."
        seen["notices that reached an inbox, a webhook and a mail"] += events
        seen["webhook calls repeated under the same id"] += len(self.receiver.calls) - events

    def _delivered(self):
        """How many notices came by webhook and by mail. A repeat is known by its id."""
        texts = "".join({letter["Message-ID"]: letter.get_content() for letter in self.mail.letters}.values())
        mailed = texts.count("/signed/") + sum(map(int, re.findall(r"And (\d+) more", texts)))
        return len({call.headers["webhook-id"] for call in self.receiver.calls}), mailed


class Installation:
    """A database, a server on it and eight analysts at work. `seen` counts what the faults hit."""

    def __init__(self, stack, folder, url, seed, seen):
        self.folder, self.url, self.seen = folder, url, seen
        self.db = stack.enter_context(closing(open_database(url)))
        self.crowd = Crowd(self.db, 8, data=1_000, pause=0.15, seed=seed)
        self.login = credential(self.db, Credential.LOGIN, "sam")
        self.form_token = form_token(generated_key(self.db), self.login)
        self.signer, port = Signer(stack, self.db), free_port()
        self.server = Server(folder, url, **self.signer.mail.settings)
        self.server.port = port
        stack.callback(self.server.start().kill)
        stack.enter_context(self.crowd.saving(self.server.ready().port))
        self.signer.start(port)
        self.crowd.saves(20)

    def ask(self, query):
        with self.db.read() as conn:
            return conn.scalar(query)

    def add_datum(self, name):
        """As a person would, in a form."""
        headers = {"Cookie": f"{COOKIE}={self.login}", **FORM}
        form = urlencode({"name": name, "csrf_token": self.form_token})
        return self.server.ask(f"/scenarios/{self.crowd.case.id}/data/new", form, headers)

    def endure(self, fault, what):
        """People are told to try again and keep what they typed. Afterwards that works, with no restart."""
        typed, refused = f"typed during {what}", len(self.crowd.refusals)
        with fault:
            until(lambda: len(self.crowd.refusals) > refused, f"{what} to be felt")
            page = self.add_datum(typed)
        assert page.status == 503 and "Try again" in page.text and typed in page.text, page
        self.crowd.saves(20)
        assert self.add_datum(typed).status in (302, 303)
        assert len(self.server.pids("worker")) == 1
        self.seen[f"recovered from {what}"] += 1

    def check(self):
        self.crowd.finish()
        self.signer.check(self.seen)
        until(self._is_fitted, "the refitter to catch up")
        lost, doubled = self.crowd.losses()
        assert not lost and not doubled, f"Lost: {lost}. Doubled: {doubled}."
        assert not self.crowd.surprises(), self.crowd.surprises()[0]
        assert not self.ask(select(func.count()).where(scenarios.c.staging)), "An import's rows were never cleared."
        assert launch(self.url, "verify", stdout=subprocess.DEVNULL).wait() == 0, "`verify` failed."
        self.seen["estimates acknowledged, and stored exactly once"] += len(self.crowd.acknowledged)

    def _is_fitted(self):
        with self.db.read() as conn:
            return not is_stale(conn, None)


def busy(db, job):
    try:
        with db.exclusive(job, wait=False):
            return False
    except Unavailable:
        return True


class Killer:
    """Waits for a job to begin, and sends SIGKILL at a random point of the time that such a job last took."""

    def __init__(self, site, empty_url, seed):
        self.site, self.empty_url, self.random = site, empty_url, random.Random(seed)
        self.victims = itertools.cycle(["whole server", "worker", "parent"])
        self.numbers, self.takes = itertools.count(), {}
        self.rows = json.loads(OLDEST_DATABASE.read_text("utf-8"))["tables"]

    def strike(self, job, process, working):
        """The first of each job, and one in ten after it, is only timed. Says whether the process was killed."""
        until(lambda: working() or process.poll() is not None, f"the {job} to begin", every=0.002)
        began = time.monotonic()
        if job in self.takes and self.random.random() > 0.1:
            time.sleep(self.random.uniform(0, 1.2 * self.takes[job]))
            process.kill()
        else:
            until(lambda: not working(), f"the {job} to end", every=0.002)
            self.takes[job] = time.monotonic() - began
        _, errors = process.communicate()
        assert process.returncode in (0, -signal.SIGKILL), f"The {job} failed by itself: {errors}"
        return process.returncode != 0

    def during_writes(self):
        server, victim = self.site.server, next(self.victims)
        time.sleep(self.random.uniform(0, 0.2))
        if victim == "worker":
            os.kill(server.pids("worker")[-1], signal.SIGKILL)
        else:
            server.kill() if victim == "whole server" else server.stop(signal.SIGKILL)
            server.start().ready()
        self.site.crowd.saves(20)
        return f"the {victim}"

    def during_an_import(self):
        """Each adds to one scenario and creates another."""
        site, number = self.site, next(self.numbers)
        file, names = site.folder / "import.csv", ["Growing", f"New {number}"]
        write_table(file, names, IMPORTED // 2, analysts=3, hypotheses=2, seed=number)
        staged = select(func.count()).where(scenarios.c.staging)
        until(lambda: not site.ask(staged), "the last import's rows to be cleared")
        before = self._sizes(names)
        process = launch(site.url, "import", file, **QUIET)
        killed = self.strike("import", process, lambda: site.ask(staged))
        whole = [(data + IMPORTED // 2, rows + 3 * IMPORTED // 2) for data, rows in before]
        after = self._sizes(names)
        assert after == whole or (killed and after == before), f"An import is half stored: {before} became {after}."
        return killed and ("all stored" if after == whole else "nothing stored")

    def _sizes(self, names):
        with self.site.db.read() as conn:
            return [_size(conn, scenario) if (scenario := find(conn, name)) else (0, 0) for name in names]

    def during_a_refit(self):
        server, db = self.site.server, self.site.db
        running = len(server.pids("refitter"))
        began = time.monotonic()
        refit(db)
        until(lambda: not busy(db, JOB), "a pause between refits")
        takes = self.takes["refit"] = min(time.monotonic() - began, 2 * self.takes.get("refit", 1))
        until(lambda: busy(db, JOB), "a refit", every=0.005)
        time.sleep(self.random.uniform(0, takes))
        caught = busy(db, JOB)
        if caught:
            os.kill(server.pids("refitter")[-1], signal.SIGKILL)
            server.pids("refitter", running + 1)
        return caught and "the refitter"

    def during_a_delivery(self):
        """The receiver has the call, and has not answered yet."""
        server, receiver = self.site.server, self.site.signer.receiver
        running = len(server.pids("refitter"))
        receiver.may_answer.clear()
        calls = len(receiver.calls)
        until(lambda: len(receiver.calls) > calls, "a call")
        os.kill(server.pids("refitter")[-1], signal.SIGKILL)
        receiver.may_answer.set()
        server.pids("refitter", running + 1)
        return "the background process"

    def during_a_migration(self):
        """A server cannot run on a format that it has yet to upgrade, so this is the oldest stored database."""
        stored.load(url := self.empty_url(), self.rows, OLDEST_DATABASE.stem)
        with closing(connect(url)) as db:
            process = launch(url, "verify", program=WITH_ALEMBIC_LOADED, **QUIET)
            killed = self.strike("migration", process, lambda: busy(db, "migrating"))
            left = stored_format(db)
        assert left in (OLDEST_DATABASE.stem, formats()[-1]), f"A migration stopped half way, at {left}."
        with closing(open_database(url)) as db, db.read() as conn:
            verdict = verify(conn)
        assert verdict.sound and verdict.entries == len(self.rows["entries"]) - 1, verdict
        return killed and ("old format left" if left == OLDEST_DATABASE.stem else "new format left")


def _size(conn, scenario):
    shown = (estimates.c.scenario_id == scenario.id) & (estimates.c.batch <= scenario.setup.imports)
    return scenario.totals.counted, conn.scalar(select(func.count()).where(shown))


@contextmanager
def locked(db):
    with db.write() as tx:
        if tx.dialect.name == "postgresql":
            tx.exec_driver_sql("LOCK TABLE scenarios IN EXCLUSIVE MODE")
        yield


@contextmanager
def stopped(cluster):
    cluster.stop()
    try:
        yield
    finally:
        cluster.start()


@contextmanager
def filled(disk):
    space = os.statvfs(disk)
    with open(disk / "ballast", "wb", buffering=0) as ballast:  # noqa: PTH123
        ballast.write(bytes(space.f_blocks * space.f_frsize))  # as much as fits
    try:
        yield
    finally:
        (disk / "ballast").unlink()


@contextmanager
def limited(pids):
    """No file may be written, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def fill_the_disk(folder, seed, seen):
    with ExitStack() as stack:
        (disk := folder / "disk").mkdir(parents=True)
        mounted = not subprocess.call(["mount", "-t", "tmpfs", "-o", "size=32m", "x", disk], stderr=subprocess.DEVNULL)
        if mounted:
            stack.callback(subprocess.check_call, ["umount", "--lazy", disk])
        site = Installation(stack, folder, f"sqlite:///{disk}/pipserver.db", seed, seen)
        if mounted:
            site.endure(filled(disk), "a full disk")
        else:
            site.endure(limited(site.server.pids("worker") + site.server.pids("refitter")), "a file size limit")
        site.check()


def run(database, kills, seed):
    seen = Counter()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="faults-")))
        if database == "postgresql":
            cluster = stack.enter_context(durable_cluster())
            urls = (cluster.url(cluster.create()) for _ in itertools.count())
        else:
            fill_the_disk(folder / "small", seed, seen)
            urls = (f"sqlite:///{folder}/{number}.db" for number in itertools.count())
        site = Installation(stack, folder, next(urls), seed, seen)
        site.endure(locked(site.db), "a locked database")
        if database == "postgresql":
            site.endure(stopped(cluster), "a restart of PostgreSQL")
        killer = Killer(site, urls.__next__, seed)
        jobs = [killer.during_writes, killer.during_an_import, killer.during_a_refit, killer.during_a_migration]
        for job in [killer.during_a_delivery, *itertools.islice(itertools.cycle(jobs), kills)]:
            outcome = until(job, "a kill that lands", seconds=600)
            seen[f"killed {job.__name__.replace('_', ' ')}: {outcome}"] += 1
        site.check()
    return seen


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # the faults are meant
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    for what, count in sorted(run(**vars(parser.parse_args())).items()):
        print(f"{count:8,}  {what}")
    print("Nothing was lost, doubled or half stored, and `verify` passes.")
