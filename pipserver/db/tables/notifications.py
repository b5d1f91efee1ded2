"""What people have been told, and what is on its way out of the server. No posterior rests on any of it."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, Table, Text

from pipserver.db.tables import RowId, metadata

# Something that happened. It is stored in the same transaction as the event.
notices = Table(
    "notices",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("time", Text, nullable=False, index=True),
    Column("topic", Text, nullable=False),
    Column("scenario_id", ForeignKey("scenarios.id")),  # null for one that sums up many scenarios
    Column("text", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("once", Text),  # its sender's name for something that is told only once
    Column("dispatched", Boolean, nullable=False, index=True),  # it has been put in the outbox for each webhook
    Index(None, "scenario_id", "time"),
    Index(None, "once"),
)

# One row for each person whom a notice is for.
inbox = Table(
    "inbox",
    metadata,
    Column("user_id", ForeignKey("users.id"), primary_key=True),
    Column("notice_id", ForeignKey("notices.id"), primary_key=True, index=True),
    Column("read", Boolean, nullable=False),
    Column("dispatched", Boolean, nullable=False),  # it has been put in a mail, or needs none
    Index(None, "dispatched", "user_id"),
    sqlite_with_rowid=False,
)

mailboxes = Table(
    "mailboxes",
    metadata,
    Column("user_id", ForeignKey("users.id"), primary_key=True, autoincrement=False),
    Column("address", Text, nullable=False),
    Column("frequency", Text, nullable=False),
    Column("last_mailed", Text, nullable=False),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("url", Text, nullable=False),
    Column("secret", Text, nullable=False),
    Column("topics", Text, nullable=False),  # separated by spaces
    Column("created", Text, nullable=False),
)

# One message to one mail address, or to one webhook.
outbox = Table(
    "outbox",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("key", Text, nullable=False),  # the same in every try, so that a receiver can tell a duplicate
    Column("created", Text, nullable=False),
    Column("webhook_id", ForeignKey("webhooks.id"), index=True),
    Column("user_id", ForeignKey("users.id")),
    Column("address", Text),
    Column("subject", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("link_id", ForeignKey("credentials.id", ondelete="CASCADE"), index=True),  # of an invitation or a reset
    Column("state", Text, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("due", Text, nullable=False),  # the next try, or the last if there will be no more
    Column("fault", Text, nullable=False),
    Index(None, "state", "due"),
)
