"""A throwaway installation with a mail server and a webhook, and what must be true of it after any fault."""

import re
from contextlib import closing

from sqlalchemy import func, select

from pipserver.accounts.actors import OPERATOR, Role
from pipserver.accounts.credentials import Credential, issue
from pipserver.accounts.people import add_people
from pipserver.config import Settings
from pipserver.db.migrating import open_database
from pipserver.db.tables.accounts import users
from pipserver.db.tables.ledger import scenarios
from pipserver.db.tables.notifications import inbox, notices
from pipserver.fitting.latest import is_stale
from pipserver.ledger.verification.verifying import verify
from pipserver.notifications.mailboxes import set_mailbox
from pipserver.notifications.webhooks import TOPICS, add_webhook
from tests.support.notices import MailServer, Receiver

PEOPLE = {"ada": Role.ADMIN, "sam": Role.SUPERVISOR, "ann": Role.ANALYST}


class Installation:
    """`seen` counts what the faults hit."""

    def __init__(self, stack, folder, url, seen):
        self.folder, self.url, self.seen = folder, url, seen
        self.db = stack.enter_context(closing(open_database(url)))
        self.mail, self.receiver = MailServer(), Receiver()
        stack.callback(self.mail.stop)
        stack.callback(self.receiver.stop)
        self.options = self.mail.settings | {"send_case_content": True}  # so that each notice has its own line
        self.settings = Settings(database_url=url, **self.options)
        self.tokens = {}
        with self.db.write() as tx:
            add_webhook(tx, OPERATOR, self.receiver.url, TOPICS)
            for name, role in PEOPLE.items():
                add_people(tx, [name], role)
                set_mailbox(tx, OPERATOR, name, f"{name}@example.org")
                self.tokens[name] = issue(tx, Credential.TOKEN, name, issuer=name, hours=48)

    def count(self, table, *conditions):
        with self.db.read() as conn:
            return conn.scalar(select(func.count()).select_from(table).where(*conditions))

    def is_fitted(self):
        with self.db.read() as conn:
            return not is_stale(conn, None)

    def owed(self):
        """How many notices the webhook should hear of, and how many should come by mail."""
        return self.count(notices), self.count(inbox.join(users), users.c.name.in_(PEOPLE))

    def delivered(self):
        """The same, as they came. A repeat is known by its id."""
        texts = "".join({letter["Message-ID"]: letter.get_content() for letter in self.mail.letters}.values())
        lines = len(re.findall(r"^http://", texts, re.MULTILINE)) + sum(map(int, re.findall(r"And (\d+) more", texts)))
        return len({call.headers["webhook-id"] for call in self.receiver.calls}), lines

    def check(self):
        """Once the background work is done."""
        by_webhook, by_mail = self.owed()
        assert self.delivered() == (by_webhook, by_mail), f"{self.owed()} notices came as {self.delivered()}."
        assert self.is_fitted(), "A refit never ran again."
        assert not self.count(scenarios, scenarios.c.staging), "An import's rows were never cleared."
        with self.db.read() as conn:
            assert (verdict := verify(conn)).sound, verdict
        letters = [letter["Message-ID"] for letter in self.mail.letters]
        self.seen["notices that reached the webhook"] += by_webhook
        self.seen["notices that came by mail"] += by_mail
        self.seen["messages repeated under the same id"] += len(self.receiver.calls) - by_webhook
        self.seen["messages repeated under the same id"] += len(letters) - len(set(letters))
