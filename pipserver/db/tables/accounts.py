"""People, and how they prove who they are."""

from sqlalchemy import Boolean, Column, Integer, Table, Text

from pipserver.db.tables import metadata

users = Table(
    "users",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("key", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("password_hash", Text),  # null for an analyst who is known only from imports
    Column("created", Text, nullable=False),
)
