"""Names that stay separate, but may have been meant as one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from rapidfuzz import process
from rapidfuzz.distance import OSA

from pipserver.imports.messages import Messages, quoted

MOST_NAMES = 20_000  # past this, names come from a program and not from typing
_MOST_PAIRS = 10
_TOKEN = re.compile(r"\d+|[^\W\d_]+")


def point_out(messages: Messages, what: str, sets: Iterable[tuple[Iterable[str], Iterable[str]]]) -> None:
    """Each set is some new names, and the old ones that they join."""
    found = dict.fromkeys(islice((pair for new, old in sets for pair in similar(new, old)), 50 * _MOST_PAIRS))
    if pairs := [f"{quoted(one)} and {quoted(other)}" for one, other in found]:
        more = " and others" if pairs[_MOST_PAIRS:] else ""
        messages.notice(f"These {what} have similar names, and stay separate: {'; '.join(pairs[:_MOST_PAIRS])}{more}.")


def similar(new: Iterable[str], old: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs a slip or two apart. Numbers and initials must match, since “Witness A” and “Witness B” are no slip."""
    seen: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in old:
        marks, letters = _skeleton(name)
        seen[marks][name] = letters
    for name in new:
        marks, letters = _skeleton(name)
        others = seen[marks]
        if others and name not in others and len(others) <= 2_000:
            slips = 0 if len(letters) < 3 else 1 if len(letters) < 12 else 2
            if match := process.extractOne(letters, others, scorer=OSA.distance, score_cutoff=slips):
                yield match[2], name
        others[name] = letters


def _skeleton(name: str) -> tuple[tuple[str, ...], str]:
    if not name.isascii():
        name = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    tokens = _TOKEN.findall(name.casefold())
    marks = tuple(token.lstrip("0") for token in tokens if token.isdigit() or len(token) == 1)
    return marks, "".join(token for token in tokens if not token.isdigit())
