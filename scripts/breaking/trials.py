"""Holds a write that was killed, and then sent again, against one of its kind that nothing disturbed."""

import itertools
from collections import Counter

from sqlalchemy import select

from pipserver.db.tables.accounts import users
from pipserver.db.tables.ledger import batch_scenarios, entries, estimates, scenarios
from pipserver.db.tables.notifications import inbox, notices
from pipserver.ledger.events import Event
from pipserver.ledger.scenario import load_all


def effects(db, mark):
    """Counts what can be seen of the scenarios and people whose names begin with `mark`. Refits are left out."""
    with db.read() as conn:
        found = Counter({"people": len(conn.scalars(select(users.c.id).where(users.c.name.startswith(mark))).all())})
        for scenario in load_all(conn, scenarios.c.name.startswith(mark)):
            shown = estimates.c.batch.is_(None) | (estimates.c.batch <= scenario.setup.imports)
            queries = {
                "entry": select(entries.c.event).where(entries.c.event != Event.ADOPTED.value),
                "estimate by": select(estimates.c.analyst.startswith(mark)).where(shown),
                "import": select(batch_scenarios.c.batch),
                "notice": select(notices.c.topic),
            }
            for what, query in queries.items():
                found.update(f"{what} {one}" for one in conn.scalars(query.filter_by(scenario_id=scenario.id)))
            told = select(notices.c.topic).join(inbox).where(notices.c.scenario_id == scenario.id)
            found.update(f"told of {topic}" for topic in conn.scalars(told))
    return found


class Trials:
    """`send(call, headers)` returns the reply's status and text."""

    def __init__(self, site, send):
        self.site, self.send = site, send
        self.numbers, self.whole = itertools.count(), {}

    def run(self, write, send_and_kill):
        """Says what the kill left, or None if there was none. `send_and_kill` returns that, and any reply.

        It must spare the first write of each kind.
        """
        mark = f"Trial {next(self.numbers):05}"
        call = write(self.site, mark)
        token = self.site.tokens[call.who]
        headers = {"Authorization": f"Bearer {token}", "Content-Type": call.content_type}
        headers["Idempotency-Key"] = mark.replace(" ", "-")
        before = effects(self.site.db, mark)
        killed, reply = send_and_kill(call, headers)
        left, what = effects(self.site.db, mark), f"{mark}, {write.__name__}"
        if write not in self.whole:
            assert not killed and left != before, f"{what} did nothing: {reply}"
            self.whole[write] = left
        whole = self.whole[write]
        if reply:
            assert reply[0] < 300, f"{what} was refused: {reply}"
            assert left == whole, f"{what} was acknowledged, and is not whole: {left} for {whole}."
        assert left in (before, whole) or call.in_parts, f"{what} is half stored: {left} for {whole}."
        if not killed:
            return None
        again = self.send(call, headers)
        assert again[0] < 300, f"{what} was refused when it was sent again: {again}"
        assert (after := effects(self.site.db, mark)) == whole, f"{what} was sent again: {after} for {whole}."
        return "all" if left == whole else "none" if left == before else "part"
