"""The `pipserver` command. Each module here gives the commands for one task.

Modules import the rest of the package inside their functions, so that `--help` loads nothing heavy.
"""

from pipserver.cli.commands import database, database_as_it_is, fitted_database, main, settings

__all__ = ["database", "database_as_it_is", "fitted_database", "main", "settings"]
