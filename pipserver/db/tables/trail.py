"""Indexes that let the trail be filtered, and a past setup be replayed, without reading every entry."""

from sqlalchemy import Index

from pipserver.db.tables.ledger import entries

_c = entries.c
_changes = _c.change.is_not(None)

Index(None, _c.scenario_id, _c.datum, _c.seq)
Index(None, _c.scenario_id, _c.actor, _c.seq)
Index(None, _c.scenario_id, _c.analyst, _c.seq)
Index(None, _c.scenario_id, _c.event, _c.seq)
Index("ix_entries_changes", _c.scenario_id, _c.seq, sqlite_where=_changes, postgresql_where=_changes)
