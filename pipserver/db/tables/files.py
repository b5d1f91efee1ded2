"""The bytes of attached files. The trail says what they are attached to, and cites them by digest."""

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, Table, Text

from pipserver.db.tables import metadata

# In pieces, so that a large file can be written, copied and sent a little at a time.
files = Table(
    "files",
    metadata,
    Column("scenario_id", ForeignKey("scenarios.id"), primary_key=True),
    Column("digest", Text, primary_key=True),  # of the whole file
    Column("piece", Integer, primary_key=True),  # from 0
    Column("time", Text, nullable=False),  # when it was written here
    # A page's worth of zeros. SQLite keeps the start of a row among other rows, and can leave stale copies of it as it
    # rearranges them. This pushes the content onto pages of its own, which a deletion wipes.
    Column("padding", LargeBinary, nullable=False),
    Column("content", LargeBinary, nullable=False),
)
