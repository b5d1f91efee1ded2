"""The store: its tables, its transactions and its migrations, on SQLite and PostgreSQL."""
