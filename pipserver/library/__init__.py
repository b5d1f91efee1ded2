"""pipserver from Python: `analyse` needs no server, and `Client` talks to one."""
