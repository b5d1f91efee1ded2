"""Data worded so alike that they may report one fact. These are suggestions: only a supervisor can tell."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process
from sqlalchemy import Connection, select

from pipserver.db.tables.ledger import entries
from pipserver.ledger.rows import DatumRow, read_data
from pipserver.ledger.scenario import Scenario
from pipserver.trail.events import Event

ALIKE = 80  # percent
FEWEST_WORDS = 3  # shorter texts must be the same words: “item a” is no report of “item b”
MOST_TOGETHER = 8  # a wording that more data share is a template
_PAIRS = 200_000  # compared in each ordering. Up to 630 texts, that is every pair
_LONGEST = 400  # characters of a description

_WORD, _NUMBER = re.compile(r"[^\W\d_]+"), re.compile(r"\d+")
_REWORDING = [event.value for event in (Event.DATA_ADDED, Event.DATUM_REWORDED, Event.IMPORTED, Event.WITHDRAWN)]


class Suggestion(NamedTuple):
    data: tuple[int, ...]
    likeness: int  # in percent, of the least alike pair that joins them


_recent: dict[str | None, list[Suggestion]] = {}  # by the hash of the last entry that changed any wording


def suggest(conn: Connection, scenario: Scenario) -> list[Suggestion]:
    """The most alike first, without what is excluded or already counts once."""
    setup = scenario.setup
    worded = select(entries.c.hash).where(
        entries.c.scenario_id == scenario.id, entries.c.seq <= scenario.head, entries.c.event.in_(_REWORDING)
    )
    key = conn.scalar(worded.order_by(entries.c.seq.desc()).limit(1))
    if (found := _recent.get(key)) is None:
        if len(_recent) >= 16:
            _recent.clear()
        found = _recent[key] = near_duplicates(list(read_data(conn, scenario).values()))
    open_questions = []
    for suggestion in found:
        data = tuple(n for n in suggestion.data if n not in setup.excluded_data and not setup.is_withdrawn(n))
        labels = [setup.groups.get(number) for number in data]
        if len(data) > 1 and None in labels and len(set(labels)) <= 2:
            open_questions.append(suggestion._replace(data=data))
    return open_questions


def near_duplicates(data: Sequence[DatumRow]) -> list[Suggestion]:
    pairs = [*_alike([row.name for row in data]), *_alike([row.description[:_LONGEST] for row in data])]
    together: dict[int, Suggestion] = {}
    for likeness, *places in sorted(pairs, reverse=True):
        one, other = (together.get(data[place].datum) or Suggestion((data[place].datum,), 100) for place in places)
        if one is not other:
            joined = Suggestion(tuple(sorted(one.data + other.data)[: MOST_TOGETHER + 1]), likeness)
            together.update(dict.fromkeys((*one.data, *other.data), joined))
    found = {suggestion for number, suggestion in together.items() if number in suggestion.data}
    return sorted((one for one in found if len(one.data) <= MOST_TOGETHER), key=lambda one: (-one.likeness, one.data))


def _alike(texts: list[str]) -> Iterator[tuple[int, int, int]]:
    """The likeness and places of alike texts. Sorting brings them together, so each meets only its neighbours."""
    read = [
        (sorted(set(_WORD.findall(text.casefold()))), " ".join(_NUMBER.findall(text)), place)
        for place, text in enumerate(texts)
        if text
    ]
    read = [one for one in read if one[0]]
    frequency = Counter(word for words, _, _ in read for word in words)
    wordings = np.array([" ".join(words) for words, _, _ in read], object)
    _, figures = np.unique(np.array(["", *(numbers for _, numbers, _ in read)], object), return_inverse=True)
    figures, long = figures[1:], np.array([len(words) >= FEWEST_WORDS for words, _, _ in read], bool)
    # A word that no other text has cannot bring two together.
    telling = [
        sorted((word for word in words if frequency[word] > 1), key=frequency.__getitem__) for words, _, _ in read
    ]
    orderings = (
        [f"{numbers}|{wording}" for (_, numbers, _), wording in zip(read, wordings, strict=True)],
        [" ".join(words) for words in telling],
        [" ".join(words[1:]) for words in telling],
    )
    shared = Counter(orderings[0])
    usable = np.array([shared[key] <= MOST_TOGETHER for key in orderings[0]], bool)
    repeated = Counter(wordings)
    serial = np.array([repeated[wording] > MOST_TOGETHER for wording in wordings], bool)

    left, right = _neighbours(orderings, np.flatnonzero(usable))
    # Numbers tell the items of a series apart, as in “d1” and “d2”. Prose may leave a number out.
    prose = long[left] & long[right]
    unnumbered = ((figures[left] == 0) | (figures[right] == 0)) & prose & ~serial[left] & ~serial[right]
    keep = (figures[left] == figures[right]) | unnumbered
    left, right, prose = left[keep], right[keep], prose[keep]
    rough = process.cpdist(wordings[left], wordings[right], scorer=fuzz.ratio, score_cutoff=60)
    keep = np.where(prose, rough > 0, rough == 100)
    left, right = left[keep], right[keep]
    likeness = process.cpdist(wordings[left], wordings[right], scorer=fuzz.token_set_ratio, score_cutoff=ALIKE)
    for at in np.flatnonzero(likeness).tolist():
        yield int(likeness[at]), read[left[at]][2], read[right[at]][2]


def _neighbours(orderings: Sequence[list[str]], places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size, found = len(orderings[0]), [np.empty(0, np.intp)]
    reach = len(places) if len(places) ** 2 <= 2 * _PAIRS else max(2, _PAIRS // len(places))
    for keys in orderings:
        order = np.array(sorted(places.tolist(), key=keys.__getitem__), np.intp)
        for step in range(1, min(reach + 1, len(order))):
            found.append(np.minimum(order[:-step], order[step:]) * size + np.maximum(order[:-step], order[step:]))
    return np.divmod(np.unique(np.concatenate(found)), max(size, 1))
