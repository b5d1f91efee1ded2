"""Scenarios and their record.

`data`, `estimates`, `entries`, `terms` and `fits` only ever gain rows. `scenarios`, `members` and `latest_fit` are
caches of what those say. People are named, not numbered, so that a record means the same in any database.
"""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, LargeBinary, SmallInteger, Table, Text, false, text

from pipserver.db.tables import RowId, metadata

scenarios = Table(
    "scenarios",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("archived", Boolean, nullable=False),
    Column("visible", Boolean, nullable=False),  # false until the import that creates it has ended
    Column("staging", Boolean, nullable=False),  # an unfinished import may have left rows here
    Column("head", Integer, nullable=False),
    Column("head_hash", Text, nullable=False),
    Column("base", Integer, nullable=False),
    Column("edits", Integer, nullable=False),
    Column("changed", Text, nullable=False),
    Column("totals", LargeBinary, nullable=False),
    Column("setup", Text, nullable=False),
    Column("playbook", Text),  # the key of the one that it is a case of
    Column("routine", Boolean, nullable=False, server_default=false()),  # a case in which only findings are recorded
    Index(None, "playbook", "status"),
    Index(None, "routine", "status"),
    Index("ix_scenarios_key", "key", unique=True, sqlite_where=text("visible = 1"), postgresql_where=text("visible")),
)

members = Table(
    "members",
    metadata,
    Column("scenario_id", ForeignKey("scenarios.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Index(None, "name", "scenario_id"),
    sqlite_with_rowid=False,
)

# A row of `data` or `estimates` belongs either to one entry, or to the scenario's nth import; the other number is 0.
data = Table(
    "data",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("scenario_id", ForeignKey("scenarios.id"), nullable=False),
    Column("datum", Integer, nullable=False),
    Column("batch", Integer, nullable=False),
    Column("entry", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("time", Text),
    Index(None, "scenario_id", "datum"),
    Index(None, "scenario_id", "key"),
)

estimates = Table(
    "estimates",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("scenario_id", ForeignKey("scenarios.id"), nullable=False),
    Column("datum", Integer, nullable=False),
    Column("batch", Integer, nullable=False),
    Column("entry", Integer, nullable=False),
    Column("analyst", Text),  # null for a known answer
    Column("repeat", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("blind", SmallInteger, nullable=False),  # 0 or 1, which both drivers read back alike
    Column("ratios", LargeBinary, nullable=False),
    Column("typed", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("time", Text),
    Column("submission", Text),
    Column("intervals", LargeBinary),
    Index(None, "scenario_id", "datum"),
    Index(None, "analyst", "scenario_id", "datum"),
)

batches = Table(
    "batches",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("source", Text, nullable=False),
)

batch_scenarios = Table(
    "batch_scenarios",
    metadata,
    Column("batch_id", ForeignKey("batches.id"), primary_key=True),
    Column("scenario_id", ForeignKey("scenarios.id"), primary_key=True),
    Column("batch", Integer, nullable=False),
    Index(None, "scenario_id"),
)

entries = Table(
    "entries",
    metadata,
    Column("scenario_id", ForeignKey("scenarios.id"), primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("time", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("datum", Integer),
    Column("analyst", Text),
    Column("summary", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("posterior", Text, nullable=False),
    Column("base", Integer, nullable=False),
    Column("rows_digest", Text),
    Column("terms_digest", Text),
    Column("hash", Text, nullable=False),
    Column("details", Text),
    Column("change", Text),
    Column("marks", LargeBinary),  # after all that pages read, since it can be long and SQLite reads in order
    Column("format", SmallInteger, nullable=False, server_default="1"),
)

terms = Table(
    "terms",
    metadata,
    Column("scenario_id", ForeignKey("scenarios.id"), primary_key=True),
    Column("base", Integer, primary_key=True),
    Column("block", Integer, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("start", Integer, primary_key=True),
    Column("stop", Integer, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)

fits = Table(
    "fits",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("team", Text, nullable=False),
)

latest_fit = Table(
    "latest_fit",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("time", Text, nullable=False),
    Column("inputs", Text, nullable=False),
    Column("team", Text, nullable=False),
)
