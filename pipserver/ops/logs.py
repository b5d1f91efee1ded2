"""The log, on standard error: one JSON object a line, or short plain lines on a terminal."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import msgspec

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return msgspec.json.encode(_entry(record)).decode()


class PlainLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        fields = [f"{name}={entry[name]}" for name in ("user", "ms", "request_id") if entry.get(name)]
        line = "  ".join([self.formatTime(record, "%H:%M:%S"), f"{entry['level']:7}", entry["message"], *fields])
        return "\n    ".join([line, *entry.get("error", ())])


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    entry = {
        "time": datetime.fromtimestamp(record.created, UTC),
        "level": record.levelname.lower(),
        "message": record.getMessage(),
        "logger": record.name,
        "pid": record.process,
        **getattr(record, "fields", {}),
    }
    if current := request_id.get():
        entry["request_id"] = current
    if record.exc_info and record.exc_info[1]:
        entry["error"] = _trace(record.exc_info[1])
    return entry


def _trace(error: BaseException) -> list[str]:
    """What was raised, and where. An exception's own text may quote an estimate, so only the system's is kept."""
    frames = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    name = type(error).__name__ + (f": {error.strerror}" if isinstance(error, OSError) else "")
    return [*(_trace(error.__cause__) if error.__cause__ else ()), *frames, name]


def configuration(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`. Libraries are heard only when they warn: their chatter can hold data."""
    style = PlainLines if sys.stderr.isatty() else JsonLines
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": f"{__name__}.{style.__name__}"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
        "root": {"handlers": ["stderr"], "level": "ERROR" if level == "error" else "WARNING"},
        "loggers": {"pipserver": {"level": level.upper()}},
    }
