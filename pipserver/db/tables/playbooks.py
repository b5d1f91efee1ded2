"""Playbooks, and their versions, which never change."""

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, Table, Text

from pipserver.db.tables import metadata

playbooks = Table(
    "playbooks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("latest", Integer, nullable=False),
    sqlite_autoincrement=True,  # so that a deleted playbook's address never leads to another
)

playbook_versions = Table(
    "playbook_versions",
    metadata,
    Column("playbook_id", ForeignKey("playbooks.id"), primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("time", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("setup", Text, nullable=False),  # which each of its cases starts with
    Column("learned_from", LargeBinary),  # a fingerprint of each past case
)
