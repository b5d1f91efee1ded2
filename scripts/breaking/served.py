"""Kills the processes of a real server during a write, while simulated analysts keep saving."""

import http.client
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from urllib.parse import urlencode

from breaking.trials import Trials
from breaking.writes import WRITES, a_large_import
from pipserver.accounts.credentials import Credential
from pipserver.accounts.keys import generated_key
from pipserver.web.cookies import COOKIE, form_token
from tests.support.clients import credential
from tests.support.crowd import Crowd
from tests.support.notices import free_port, let_time_pass
from tests.support.servers import FORM, Server, until

ANALYSTS = 4


class Served:
    """Each of `jobs` tries one kill, and says what it left, or None if the write ended first."""

    def __init__(self, stack, site, random):
        self.site, self.random, self.takes = site, random, {}
        self.crowd = Crowd(site.db, ANALYSTS, data=1_000, pause=0.4, seed=random.random())
        self.server = Server(site.folder, site.url, **site.options)
        self.server.port = free_port()
        self.sender = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(self.server.start().kill)
        stack.enter_context(self.crowd.saving(self.server.ready().port))
        self.trials = Trials(site, self.send)
        kills = [self.the_whole_server, self.a_worker, self.the_parent]
        self.jobs = {kill.__name__: partial(self.during_any_write, kill) for kill in kills}
        self.jobs |= {job.__name__: job for job in (self.a_helper, self.the_background_process)}
        self.crowd.saves(ANALYSTS)

    def send(self, call, headers):
        reply = self.server.ask(call.path, call.body, headers)
        return reply.status, reply.text

    def _send_and_kill(self, write, kill, call, headers):
        """At a random point of the time that such a write last took. The first of each kind is only timed."""
        began, sent = time.monotonic(), self.sender.submit(self.send, call, headers)
        if wait([sent], self.random.uniform(0, self.takes[write]) if write in self.takes else None).done:
            self.takes[write] = time.monotonic() - began
            return False, sent.result()
        kill()
        self.crowd.saves(ANALYSTS)
        try:
            return True, sent.result()
        except (OSError, http.client.HTTPException):
            return True, None

    def during_any_write(self, kill):
        write = self.random.choice(WRITES)
        trial = partial(self.trials.run, write, partial(self._send_and_kill, write, kill))
        return trial() or trial()

    def the_whole_server(self):
        self.server.kill()
        self.server.start().ready()

    def the_parent(self):
        self.server.stop(signal.SIGKILL)
        self.server.start().ready()

    def a_worker(self):
        self._replace("worker")

    def _replace(self, role):
        started = self.server.pids(role)
        os.kill(started[-1], signal.SIGKILL)
        self.server.pids(role, len(started) + 1)

    def a_helper(self):
        def kill():
            os.kill(self.server.logged("A helper has started")[-1]["helper"], signal.SIGKILL)

        def send_and_kill(call, headers):
            # A preview starts the helper, or most kills would come while it loads.
            preview = call._replace(path=f"{call.path}&dry_run=true")
            assert self.send(preview, headers | {"Idempotency-Key": f"{headers['Idempotency-Key']}-preview"})[0] == 200
            killed, reply = self._send_and_kill(a_large_import, kill, call, headers)
            return killed, None if killed and reply[0] == 500 else reply

        return self.trials.run(a_large_import, send_and_kill)

    def the_background_process(self):
        """The webhook has a call, and has not answered yet."""
        receiver = self.site.receiver
        receiver.may_answer.clear()
        calls = len(receiver.calls)
        WRITES[0](self.site, f"News {calls}")
        until(lambda: len(receiver.calls) > calls, "a call")
        self._replace("refitter")
        receiver.may_answer.set()
        return "part"

    def endure(self, fault, what):
        """People are told to try again and keep what they typed. Afterwards that works, with no restart."""
        login, typed = credential(self.site.db, Credential.LOGIN, "sam"), f"typed during {what}"
        form = urlencode({"name": typed, "csrf_token": form_token(generated_key(self.site.db), login)})
        address, headers = f"/scenarios/{self.crowd.case.id}/data/new", {"Cookie": f"{COOKIE}={login}", **FORM}
        refused = len(self.crowd.refusals)
        with fault:
            until(lambda: len(self.crowd.refusals) > refused, f"{what} to be felt")
            page = self.server.ask(address, form, headers)
        assert page.status == 503 and "Try again" in page.text and typed in page.text, page
        self.crowd.saves(ANALYSTS)
        assert self.server.ask(address, form, headers).status in (302, 303)
        assert len(self.server.pids("worker")) == 1
        self.site.seen[f"recovered from {what}"] += 1

    def finish(self):
        site = self.site
        self.crowd.finish()
        lost, doubled = self.crowd.losses()
        assert not lost and not doubled, f"Lost: {lost}. Doubled: {doubled}."
        assert not self.crowd.surprises(), self.crowd.surprises()[0]
        site.seen["estimates acknowledged meanwhile, and stored exactly once"] += len(self.crowd.acknowledged)
        until(site.is_fitted, "the refitter to catch up", every=0.5)
        until(lambda: let_time_pass(site.db) or site.delivered() == site.owed(), "every notice, once", every=0.5)
        site.check()
