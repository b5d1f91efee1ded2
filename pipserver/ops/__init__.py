"""Running an installation: the server's processes, its logs and metrics, restoring and moving."""
