"""What the importer remembers."""

from sqlalchemy import Column, Table, Text

from pipserver.db.tables import metadata

mappings = Table(
    "mappings",
    metadata,
    Column("name", Text, primary_key=True),  # of whoever imported
    Column("headings", Text, primary_key=True),  # a digest of them
    Column("choices", Text, nullable=False),  # JSON
)
