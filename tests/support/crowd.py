"""Simulated analysts who keep saving over HTTP, and remember what the server acknowledged."""

import http.client
import itertools
import math
import random
import threading
import time
from collections import Counter
from contextlib import contextmanager

from sqlalchemy import select

from pipserver.accounts.credentials import Credential, issue
from pipserver.db.tables.ledger import estimates
from tests.support.scenarios import Case
from tests.support.servers import ask, until


class Crowd:
    """Each sends an estimate again, under the same key, until it is acknowledged."""

    def __init__(self, db, size, *, data=200, pause=0.0, seed=0):
        self.db, self.data, self.pause, self.seed = db, data, pause, seed
        names = [f"analyst-{n}" for n in range(size)]
        self.case = Case(db, "Crowd", data=data, analysts=names)
        with db.write() as tx:
            self.tokens = {name: issue(tx, Credential.TOKEN, name, issuer=name, hours=48) for name in names}
        self.numbers = {name: itertools.count() for name in names}
        self.acknowledged, self.waits = [], []
        self.refusals = []  # the replies that were not 201
        self.stopping, self.leaving = threading.Event(), threading.Event()

    @contextmanager
    def saving(self, *ports):
        self.stopping.clear()
        work = zip(self.tokens, itertools.cycle(ports))
        self.threads = [threading.Thread(target=self._work, args=share) for share in work]
        for thread in self.threads:
            thread.start()
        try:
            yield self
        except BaseException:
            self.leaving.set()
            raise
        finally:
            self.finish()

    def finish(self):
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def _work(self, name, port):
        while not self.stopping.wait(self.pause):
            n = next(self.numbers[name])
            note, datum = f"{name}-{n}", n % self.data
            ln = random.Random(f"{self.seed} {datum}").gauss(0, 1) + random.Random(f"{self.seed} {note}").gauss(0, 0.4)
            ratios = [{"hypothesis": "war", "versus": "peace", "lr": round(math.exp(ln), 6)}]
            body = {"datum": f"d{datum}", "ratios": ratios, "note": note}
            self._send(name, port, body | ({"kind": "repeat"} if n >= self.data else {}))

    def _send(self, name, port, body):
        headers = {"Authorization": f"Bearer {self.tokens[name]}", "Idempotency-Key": body["note"]}
        began = time.perf_counter()
        while not self.leaving.is_set():
            try:
                reply = ask(port, f"/api/v1/scenarios/{self.case.id}/estimates", body, headers)
            except (OSError, http.client.HTTPException):
                pass  # the server is down
            else:
                if reply.status == 201:
                    self.waits.append(time.perf_counter() - began)
                    return self.acknowledged.append(body["note"])
                self.refusals.append(reply)
                if reply.status != 503:
                    return None
            time.sleep(0.05)
        return None

    def saves(self, more):
        """Waits until `more` further estimates have been acknowledged."""
        goal = len(self.acknowledged) + more
        until(lambda: len(self.acknowledged) >= goal or self.surprises(), f"{more} more saves")
        assert not self.surprises(), self.surprises()[0]

    def surprises(self):
        """Any refusal but a clear "try again"."""
        return [reply for reply in self.refusals if reply.status != 503 or "Try again" not in reply.text]

    def losses(self):
        """The estimates that were acknowledged but are not stored, and those stored more than once."""
        acknowledged = list(self.acknowledged)
        with self.db.read() as conn:
            stored = Counter(conn.scalars(select(estimates.c.note).where(estimates.c.scenario_id == self.case.id)))
        return [note for note in acknowledged if not stored[note]], [note for note in stored if stored[note] > 1]


def write_table(path, scenarios, data, *, analysts, hypotheses, seed):
    """A CSV of simulated estimates. Each seed gives other data."""
    draw = random.Random(seed).gauss
    with path.open("w") as file:
        file.write("scenario,datum,analyst,hypothesis,versus,lr\n")
        for scenario, datum, hypothesis in itertools.product(scenarios, range(data), range(1, hypotheses)):
            true = draw(0, 1)
            for analyst in range(analysts):
                lr = math.exp(true + draw(0, 0.4))
                file.write(f"{scenario},{seed}-{datum},simulated-{analyst},h{hypothesis},h0,{lr:.4g}\n")
