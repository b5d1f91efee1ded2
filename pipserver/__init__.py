"""Probabilistic Information Processing: analysts judge the evidence, Bayes' theorem combines it.

`analyse` works out posteriors in this process, and `Client` talks to a server.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pipserver.errors import Conflict, Forbidden, Invalid, NotFound, Refusal, TooLarge, Unavailable

__all__ = ["Client", "Conflict", "Forbidden", "Invalid", "NotFound", "Refusal", "TooLarge", "Unavailable", "analyse"]

if TYPE_CHECKING:
    from pipserver.library.analysing import analyse
    from pipserver.library.client import Client
else:
    # Every command imports this package, so what is slow to load waits until it is asked for.
    _HOMES = {"analyse": "pipserver.library.analysing", "Client": "pipserver.library.client"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'pipserver' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
