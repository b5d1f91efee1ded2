"""People, and how they prove who they are."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text

from pipserver.db.tables import RowId, metadata

users = Table(
    "users",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("key", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("password_hash", Text),  # null with single sign-on, and for an analyst who is known only from imports
    Column("created", Text, nullable=False),
    Column("sso_issuer", Text),
    Column("sso_subject", Text),
    Index(None, "sso_issuer", "sso_subject", unique=True),
)

# Names that people had before they were renamed or merged. Files may still use them, and nobody else may.
former_names = Table(
    "former_names",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("user_id", Integer, ForeignKey("users.id"), nullable=False, index=True),
)

second_factors = Table(
    "second_factors",
    metadata,
    Column("user_id", Integer, ForeignKey("users.id"), primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),  # shared with the person's authenticator app
    Column("last_step", Integer, nullable=False),  # the half minute of the last code taken, so that none works twice
)

recovery_codes = Table(
    "recovery_codes",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user_id", Integer, ForeignKey("users.id"), nullable=False, index=True),
    Column("used", Text),
)

# Who must have a second factor: at most one row.
sign_in_policy = Table("sign_in_policy", metadata, Column("second_factor", Text, primary_key=True))

# Logins, API tokens and one-time links. Only a digest of each secret is kept.
credentials = Table(
    "credentials",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("owner", Text, ForeignKey("users.name"), index=True),  # null for the link that creates the first admin
    Column("label", Text, nullable=False),
    Column("issuer", Text, nullable=False),
    Column("created", Text, nullable=False),
    Column("expires", Text, nullable=False),
    Column("last_used", Text),
    Column("revoked", Text),
)

# Recent tries at a password or a code that have not turned out right.
password_attempts = Table(
    "password_attempts",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("name_digest", Text, nullable=False, index=True),
    Column("address", Text, nullable=False, index=True),
    Column("time", Text, nullable=False, index=True),
)

account_events = Table(
    "account_events",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("time", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("subject", Text, nullable=False, index=True),
    Column("detail", Text, nullable=False),
)

# Answers to API calls that carried an Idempotency-Key.
replies = Table(
    "replies",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("request_digest", Text, nullable=False),
    Column("status", Integer, nullable=False),
    Column("headers", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("created", Text, nullable=False, index=True),
)

# The key that servers on one PostgreSQL share: one row.
shared_key = Table("shared_key", metadata, Column("key", Text, primary_key=True))
