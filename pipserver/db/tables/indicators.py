"""Catalogues of indicators, which scenarios cite by digest. The table only ever gains rows."""

from sqlalchemy import Column, Table, Text

from pipserver.db.tables import metadata

catalogues = Table(
    "catalogues",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("indicators", Text, nullable=False),
)
