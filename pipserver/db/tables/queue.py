"""Who has seen which numbers, and the state of each analyst's queue. No posterior rests on any of it."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, Table, Text

from pipserver.db.tables import metadata

sightings = Table(
    "sightings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("scenario_id", ForeignKey("scenarios.id"), primary_key=True),
    Column("what", Integer, primary_key=True, autoincrement=False),  # a datum's number, or one of sightings.Sight
    Column("size", Integer),  # for a discussion, the number of data that it could cover
    Column("time", Text, nullable=False),
    sqlite_with_rowid=False,
)

# One for each item that an analyst answered in the queue. The latest holds their running account of repeats.
turns = Table(
    "turns",
    metadata,
    Column("name", Text, primary_key=True),
    Column("turn", Integer, primary_key=True, autoincrement=False),
    Column("scenario_id", ForeignKey("scenarios.id"), nullable=False),
    Column("datum", Integer, nullable=False),
    Column("repeatable", Boolean, nullable=False),  # it was a blind first estimate
    Column("time", Text, nullable=False),
    Column("streak", Integer, nullable=False),
    Column("owed", Integer, nullable=False),
    Column("extra", Integer, nullable=False),
    sqlite_with_rowid=False,
)

skips = Table(
    "skips",
    metadata,
    Column("name", Text, primary_key=True),
    Column("scenario_id", ForeignKey("scenarios.id"), primary_key=True),
    Column("datum", Integer, primary_key=True),
    Column("time", Text, nullable=False),
    sqlite_with_rowid=False,
)

# The last word on one analyst and one datum. It holds until the analyst has made more than `sittings` estimates of it.
assignments = Table(
    "assignments",
    metadata,
    Column("scenario_id", ForeignKey("scenarios.id"), primary_key=True),
    Column("datum", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("sittings", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("due", Text),
    sqlite_with_rowid=False,
)
