"""Data worded so alike that they may report one fact. These are suggestions: only a supervisor can tell."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from sqlalchemy import Connection, select

from pipserver.db.tables.ledger import entries
from pipserver.inference.panel import Ints
from pipserver.ledger.events import Event
from pipserver.ledger.rows import DatumRow, read_data
from pipserver.ledger.scenario import Scenario

ALIKE = 80  # percent
FEWEST_WORDS = 3  # shorter texts must be the same words: “item a” is no report of “item b”
MOST_TOGETHER = 8  # a wording that more data share is a template
_PAIRS = 200_000  # to compare. Up to 630 texts, that is every pair
_LONGEST = 400  # characters of a description

_WORD, _NUMBER = re.compile(r"[^\W\d_]+"), re.compile(r"\d+")
_REWORDING = [event.value for event in (Event.DATA_ADDED, Event.DATUM_REWORDED, Event.IMPORTED, Event.WITHDRAWN)]

Objects = NDArray[Any]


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
    """The likeness and places of alike texts. Numbers tell the items of a series apart, as in “d1” and “d2”."""
    same: dict[tuple[str, str], list[int]] = defaultdict(list)
    for place, text in enumerate(texts):
        if text and (words := _WORD.findall(text.casefold())):
            same[" ".join(sorted(set(words))), " ".join(_NUMBER.findall(text))].append(place)
    prose = []
    for (wording, numbers), places in same.items():
        if len(places) <= MOST_TOGETHER:
            if len(places) > 1:
                yield from ((100, places[0], other) for other in places[1:])
            if wording.count(" ") >= FEWEST_WORDS - 1:
                prose.append((wording, numbers, places[0]))
    if len(prose) > 1:
        yield from _nearly_the_same(*(np.array(column, object) for column in zip(*prose, strict=True)))


def _nearly_the_same(wordings: Objects, numbers: Objects, places: Objects) -> Iterator[tuple[int, int, int]]:
    left, right = _neighbours(wordings, numbers)
    uses = Counter(wordings)
    serial, bare = np.array([uses[wording] > MOST_TOGETHER for wording in wordings]), numbers == ""
    # One report may leave out a number that the other gives.
    keep = (numbers[left] == numbers[right]) | ((bare[left] | bare[right]) & ~serial[left] & ~serial[right])
    for scorer, cutoff in ((fuzz.ratio, 60), (fuzz.token_set_ratio, ALIKE)):  # the quick one first
        left, right = left[keep], right[keep]
        likeness = process.cpdist(wordings[left], wordings[right], scorer=scorer, score_cutoff=cutoff)
        keep = likeness > 0
    return zip(map(int, likeness[keep]), places[left[keep]], places[right[keep]], strict=True)


def _neighbours(wordings: Objects, numbers: Objects) -> tuple[Ints, Ints]:
    """The pairs worth comparing: sorted by their rarest words, alike texts lie together."""
    size = len(wordings)
    if size * (size - 1) // 2 <= _PAIRS:
        return np.triu_indices(size, 1)
    uses = Counter(chain.from_iterable(map(str.split, wordings)))
    keys: list[str] = []
    for wording, figures in zip(wordings, numbers, strict=True):
        # A word that no other text has brings no two together. Of the three rarest, any one may differ.
        telling = sorted([word for word in wording.split() if uses[word] > 1], key=uses.__getitem__)
        a, b, c, d, *_ = *telling[:4], "", "", "", ""
        keys += f"{a} {b} {figures} {c} {d}", f"{a} {c} {figures} {d}", f"{b} {c} {figures} {d}"
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__)) // 3
    steps = range(1, max(1, _PAIRS // len(keys)) + 1)
    pairs = np.sort(np.hstack([(order[:-step], order[step:]) for step in steps]), axis=0)
    return np.divmod(np.unique((pairs[0] * size + pairs[1])[pairs[0] != pairs[1]]), size)
