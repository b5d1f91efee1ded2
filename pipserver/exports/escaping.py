"""Keeps text in a CSV file from running as a formula when a spreadsheet opens it."""

import re

# Apostrophes already in front count too, or `'=1` could not be told from an escaped `=1`.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
