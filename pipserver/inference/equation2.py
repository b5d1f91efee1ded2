"""The name under which release 0.1.0 documented `equation_2`, for the programs that follow it."""

from pipserver.inference.model.equation2 import equation_2

__all__ = ["equation_2"]
