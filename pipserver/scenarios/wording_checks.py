"""Faults in a set of hypotheses that show in their names. Bayes' theorem needs exactly one of them to be true.

Only plain cases in English are found, and they are pointed out, never refused: only a supervisor can tell.
"""

import re
from collections.abc import Sequence
from itertools import permutations

from pipserver.notation.names import name_key

CATCH_ALL = "Something else"

_FILLER = {"a", "an", "the", "either", "both"}
_NEGATIONS = {"not", "no", "non", "neither", "nor", "without", "except", "than"}
# A name that goes on with one of these narrows what it began with: “arson” and “arson by the owner”.
_NARROWING = {"and", "at", "because", "by", "caused", "due", "during", "for", "from", "in", "on", "via", "with"}
_CATCH_ALL = re.compile(r"\b(else|others?|another|none of|neither|unknown)\b")

Words = tuple[str, ...]


def overlaps(names: Sequence[str]) -> list[str]:
    """A sentence for each plain sign that two of these hypotheses could both be true."""
    words = {name: _words(name) for name in names}
    found: dict[frozenset[str], str] = {}
    for one, other in permutations(names, 2):
        if _denies(words[other], words[one]):
            if len(names) > 2:
                sentence = f"“{one}” and “{other}” cover every case, so each of the others overlaps one of them."
                found[frozenset((one, other))] = sentence
        elif _could_both_be_true(words[one], words[other]):
            found.setdefault(frozenset((one, other)), f"“{one}” and “{other}” could both be true.")
    return list(found.values())


def cover_every_case(names: Sequence[str]) -> bool:
    """Whether one of them plainly must be true: one is a catch-all, or denies another."""
    if any(_CATCH_ALL.search(name_key(name)) for name in names):
        return True
    return any(_denies(one, other) for one, other in permutations(map(_words, names), 2))


def _words(name: str) -> Words:
    """Its words and commas, in lower case."""
    text = name_key(name).replace("and/or", "or")
    return tuple(word for word in re.findall(r"\w+(?:['’.,]\w+)*|[,<>≤≥=+%]", text) if word not in _FILLER)


def _denies(one: Words, other: Words) -> bool:
    return len(one) == len(other) + 1 and tuple(word for word in one if word not in ("not", "no", "non")) == other


def _could_both_be_true(one: Words, other: Words) -> bool:
    if not one or _NEGATIONS.intersection(one + other):
        return False
    if len(other) > len(one) and other[: len(one)] == one and other[len(one)] in _NARROWING:
        return True
    mine, theirs = _alternatives(one), _alternatives(other)
    if len(theirs) == 1:
        return False
    # In “north or south gate” the last word belongs to both, so longer alternatives must all match.
    all_single = all(len(alternative) == 1 for alternative in mine | theirs)
    return bool(mine & theirs) if all_single else mine <= theirs


def _alternatives(words: Words) -> set[Words]:
    """“arson, accident or lightning” has three."""
    if "or" not in words:
        return {words}
    parts = re.split(r"(?:^| )(?:or|,)(?= |$)", " ".join(words))
    return {tuple(part.split()) for part in parts if part.strip()}
