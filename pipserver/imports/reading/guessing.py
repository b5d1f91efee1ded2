"""Guesses what each column of a sheet means, from its heading, its values and what is stored already.

Each step settles some of the columns that are still open. What could be read two ways is marked unclear, to be asked.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from pipserver.imports.mapping import IGNORE, LIKELIHOOD, RATING, RATIO_UNITS, UNCLEAR, Choices, Meaning
from pipserver.imports.messages import listed, quoted
from pipserver.imports.reading import headings as words
from pipserver.imports.reading.asides import samples_of
from pipserver.imports.reading.headings import Heading
from pipserver.imports.reading.samples import has_marks
from pipserver.imports.reading.sheets import Sheet, text_of
from pipserver.imports.submission import Options
from pipserver.notation.names import name_key

_LIKELIHOOD = re.compile(r"(?i)Pr? ?\( ?(?P<of>[^|]*?) ?\| ?(?P<given>.+?) ?\)")
_CHANCE = re.compile(r"pr? ?\(([^|]+)(?:\|.*)?\)")
_PAIR = re.compile(r"(?i)(.+?) (?:vs\.?|versus) (.+)")
_QUOTIENT = re.compile(r"(.+?)(?: ?[/:÷] ?| to | over )(.+)")
_NUMBERED = re.compile(r"(?i)(?:H\w?\d* ?[:.)-] *|(?:likelihood |probability |chance )?(?:if|given|under) )(.+)")
_A_PERSON = re.compile(r"(?i)(?:analyst|rater|assessor|expert|examiner|judge|reviewer)[ _#-]*\w{1,2}")
_UNIT_FIRST = re.compile(r"(?i)((?:ln|log2|log10)?[ _]?(?:LR|BF)|dB|likelihood ratio|Bayes factor)[ _:(/-]+(.+?)\)?")
_UNIT_LAST = re.compile(r"(?i)(.+?)(?:['’]s)?[ _:(/-]+((?:ln|log2|log10)?[ _]?(?:LR|BF)|dB|likelihood ratio)\)?")
_TWO_NAMES = re.compile(r"(.+?) ?(?:[:/|_(]| [-–]) ?(.+?)\)?|(\S+) (.+)")
_SAYS_WHICH_ROW = ("scenario", "datum", "analyst", "hypothesis", "versus", "repeat", "kind", "time")
_OF_ONE_ESTIMATE = (*RATIO_UNITS, "note", "time", "repeat", "kind", "blind", "reason")


@dataclass(frozen=True)
class Known:
    """What is stored already. Each is asked only when a guess depends on it."""

    hypotheses: Callable[[str], Sequence[str] | None] = lambda scenario: None  # None for a new scenario
    people: Callable[[], Collection[str]] = tuple  # as `name_key` gives them
    choices: Callable[[str], Choices] = lambda headings_key: Choices()


class Doubt(NamedTuple):
    question: str
    likely: str  # what the column means, unless it is to be ignored


class Guess:
    def __init__(self, sheet: Sheet, options: Options, known: Known, chosen: dict[int, Meaning]) -> None:
        """The columns in `chosen` are settled already, and the others are guessed in their light."""
        self.sheet, self.options, self.known = sheet, options, known
        self.samples = samples_of(sheet)
        self.texts = [heading.text for heading in sheet.headings]
        self.owners = [""] * len(self.texts)  # the analyst that each heading names
        self.chosen, self.meanings = chosen, dict(chosen)
        self.doubts: dict[int, Doubt] = {}

        self._find_owners()
        self._take_named_columns()
        self._take_hidden_columns()
        self._take_unmistakable_values()
        if self._has("hypothesis", "versus") or options.pair:
            self._take_analysts()
        else:
            self._take_ratings()
            self._take_hypotheses()
        self._take_first_column_as_datum()
        self._ask_about_qualifiers()

    def __getitem__(self, at: int) -> Meaning:
        return self.meanings.get(at, Meaning(IGNORE))

    @cached_property
    def scenarios(self) -> list[Sequence[str] | None]:
        """The hypotheses of each scenario that the sheet is for."""
        names = [self.options.scenario] if self.options.scenario else []
        for at, text in enumerate(self.texts):
            if not names and (words.role_named(text) == "scenario" or self[at].role == "scenario"):
                names = [text_of(cell) for cell in self.sheet.columns[at].values[1:]]
        if self.sheet.scenarios is not None and not self.options.scenario:
            names = self.sheet.scenarios.values[1:]
        return [self.known.hypotheses(name) for name in names if name.strip()] or [None]

    @cached_property
    def hypotheses(self) -> dict[str, str]:
        return {name_key(name): name for names in self.scenarios for name in names or ()}

    def _is_person(self, name: str) -> bool:
        key = name_key(name)
        named = key in self.known.people() or key == name_key(self.options.analyst) or _A_PERSON.fullmatch(name)
        return bool(key and named) and key not in self.hypotheses

    def _open(self) -> list[int]:
        return [at for at in range(len(self.texts)) if at not in self.meanings]

    def _has(self, *roles: str) -> bool:
        return any(meaning.role in roles for meaning in self.meanings.values())

    def _take(self, at: int, role: str, hypothesis: str = "", versus: str = "") -> None:
        self.meanings[at] = Meaning(role, hypothesis, versus, self.owners[at])

    def _ask(self, at: int, question: str, likely: str = "lr") -> None:
        self.meanings[at], self.doubts[at] = Meaning(UNCLEAR), Doubt(question, likely)

    def _open_numbers(self) -> list[int]:
        """Columns of numbers whose heading could be a hypothesis or a person."""
        return [at for at in self._open() if self.samples[at].holds_numbers and not self._is_bookkeeping(at)]

    def _is_bookkeeping(self, at: int) -> bool:
        key = name_key(self.texts[at])
        keys, quotient = set(map(name_key, self.texts)), _QUOTIENT.fullmatch(key)
        is_quotient = quotient and {quotient[1], quotient[2]} <= keys  # “arson/accident”, beside those two
        is_posterior = (chance := _CHANCE.fullmatch(key)) and chance[1].strip() in keys  # “P(arson)”, beside “arson”
        if not (is_quotient or is_posterior or words.is_bookkeeping(key)) or (key == "no" and "yes" in keys):
            return False
        return self._has("hypothesis", "versus") or key not in self.hypotheses

    def _find_owners(self) -> None:
        """A column is one person's if its heading comes again under another name: ann over arson, bob over arson."""
        headings = self.sheet.headings
        if not any(heading.above for heading in headings):
            if any(words.role_named(text) == "analyst" for text in self.texts):
                return
            headings = self._split_in_two()
        groups = Counter(name_key(text) for text, above in set(headings) if above)
        people = {above for text, above in headings if above and (groups[name_key(text)] > 1 or self._is_person(above))}
        for at, (text, above) in enumerate(headings):
            if (words.role_named(above), words.role_named(text)) == ("analyst", "hypothesis"):
                self.texts[at] = "datum"  # the corner only labels the two rows of headings
            if above not in people:
                continue
            if name_key(above) in self.hypotheses or (self._is_person(text) and not self._is_person(above)):
                text, above = above, text
            if words.is_bookkeeping(above) and len(above) > 2:  # such as the team's mean
                self.meanings.setdefault(at, Meaning(IGNORE))
            elif words.role_named(text) in (None, "hypothesis", "versus", *_OF_ONE_ESTIMATE):
                self.texts[at], self.owners[at] = text, above

    def _split_in_two(self) -> list[Heading]:
        """`ann: arson` as `ann` over `arson`, where every name comes with every other and one of them is known."""
        parts = {
            at: Heading(found[2] or found[4], found[1] or found[3])
            for at, text in enumerate(self.texts)
            if (found := _TWO_NAMES.fullmatch(text)) and not words.role_named(text) and not _LIKELIHOOD.fullmatch(text)
        }
        lowers, uppers = Counter(part.text for part in parts.values()), Counter(part.above for part in parts.values())
        pairs = {at for at, part in parts.items() if _PAIR.fullmatch(part.text) and not words.role_named(part.above)}
        parts = {at: p for at, p in parts.items() if lowers[p.text] > 1 and (uppers[p.above] > 1 or at in pairs)}
        names = {name for part in parts.values() for name in part}
        if any(name_key(self.texts[at]) in self.hypotheses for at in parts):
            return self.sheet.headings
        if not (pairs or any(self._is_person(name) or name_key(name) in self.hypotheses for name in names)):
            for at in parts.keys() - self.chosen.keys() if not self.options.analyst else ():
                meaning = Meaning(LIKELIHOOD, parts[at].text, analyst=parts[at].above)
                self._ask(at, "No analyst is named. Does this heading name one, and a hypothesis?", meaning.words)
            return self.sheet.headings
        return [parts.get(at, heading) for at, heading in enumerate(self.sheet.headings)]

    def _take_named_columns(self) -> None:
        """Of several for one role, a visible column wins, then one under our own name, then one of words."""
        named = {at: role for at in self._open() if (role := words.role_named(self.texts[at]))}

        def order(at: int) -> tuple[bool, bool, bool, int]:
            rank = words.preference(self.texts[at], named[at])
            return at in self.sheet.hidden_columns, rank >= 0, self.samples[at].holds_numbers, rank

        for at in sorted(named, key=order):
            role, ours = named[at], words.preference(self.texts[at], named[at]) < 0
            taken = Meaning(role, analyst=self.owners[at]) in self.meanings.values()
            if (ours and not (taken and at in self.sheet.hidden_columns)) or (not taken and self._fits(at, role)):
                self._take(at, role)

    def _fits(self, at: int, role: str) -> bool:
        """Whether a column's values bear out a heading that only may mean this role."""
        sample = self.samples[at]
        if role == "reliability":
            return sample.holds_reliabilities
        if role in RATIO_UNITS and {"entry", "kind"} <= set(self.texts):
            return False  # an exported history, whose ratios include those that no longer count
        if not (sample.holds_numbers or sample.holds_ratings):
            return True
        if role in ("hypothesis", "versus"):  # over numbers, Hp and Hd are the hypotheses themselves
            return not sample.holds_numbers and any(words.role_named(text) in RATIO_UNITS for text in self.texts)
        return name_key(self.texts[at]) not in self.hypotheses

    def _take_hidden_columns(self) -> None:
        """What cannot be seen does not count, unless it says whose row this is or what it is about."""
        for at in self.sheet.hidden_columns:
            if at in self._open() or not (self[at].role in _SAYS_WHICH_ROW or self[at] == self.chosen.get(at)):
                if self[at].holds_values:
                    self._ask(at, "It holds ratios, but is hidden.")
                else:
                    self.meanings[at] = Meaning(IGNORE)

    def _take_unmistakable_values(self) -> None:
        """`P(datum | arson)`, `arson vs accident` and `LR (arson vs accident)`."""
        chances = [found for text in self.texts if (found := _LIKELIHOOD.fullmatch(text))]
        for at in self._open() if not self._has("hypothesis", "versus") else ():
            unit, rest = _unit_and_rest(self.texts[at])
            if found := _LIKELIHOOD.fullmatch(self.texts[at]):
                datum = Counter(chance["of"] for chance in chances).most_common(1)[0][0]
                if found["given"] == datum != found["of"]:  # the other way round, it is a posterior
                    self.meanings[at] = Meaning(IGNORE)
                else:
                    self._take(at, LIKELIHOOD, found["given"])
            elif (pair := self._pair_in(at, unit, rest)) and self.samples[at].holds_numbers:
                is_hypothesis = name_key(self.texts[at]) in self.hypotheses
                if not is_hypothesis:
                    self._take(at, unit or "lr", pair[1], pair[2])
        if not self._has(*RATIO_UNITS, LIKELIHOOD):
            for at in self._open():
                if words.is_log_of_no_base(self.texts[at]) and len(self._open_numbers()) < 2:
                    self._ask(at, "Which base? Name the column ln_lr, log10_lr or db.", "log10_lr")

    def _pair_in(self, at: int, unit: str, rest: str) -> re.Match[str] | None:
        """`LR arson/accident` names a pair only as the one column of numbers. Beside others it is worked out."""
        quotient = _QUOTIENT.fullmatch(rest) if unit else None
        is_alone = quotient and not any(self.samples[other].holds_numbers for other in self._open() if other != at)
        return _PAIR.fullmatch(rest) or (quotient if is_alone else None)

    def _take_analysts(self) -> None:
        """Beside a pair of hypotheses, columns of numbers under other names are each one analyst's ratios."""
        numbers = self._open_numbers()
        ratios = [at for at, meaning in self.meanings.items() if meaning.role in RATIO_UNITS and not meaning.analyst]
        if self._has("analyst"):
            for at in numbers if not self._has(*RATIO_UNITS, "true_lr") else ():
                self._ask(at, "There is no column lr. Are these the ratios?")
            return
        names = {at: _unit_and_rest(self.texts[at]) for at in numbers}
        people = [at for at in numbers if self._is_person(names[at][1])]
        if ratios and not people and (self.options.analyst or len(numbers) < 2):
            return
        if len(numbers) == 1 and not people:
            if not self._has(*RATIO_UNITS, "true_lr"):
                self._ask(numbers[0], "There is no column lr. Are these the ratios?", names[numbers[0]][0] or "lr")
            return
        for at in numbers:
            unit, name = names[at]
            caption = words.role_named(self.sheet.headings[at].above)
            meaning = Meaning(unit or (caption if caption in RATIO_UNITS else "lr"), analyst=name)
            own, before = self.samples[at], [self.samples[other] for other in numbers if other < at]
            if (person := re.sub(r"(?i)[ _(]+log\)?$|^log[ _]+(?:LR[ _]+)?", "", name)) != name:
                self._ask(at, "Which base?", Meaning("log10_lr", analyst=person).words)
            elif at not in people and (own.counts_up or not words.could_be_a_person(name) or own.sums_up(before)):
                self._ask(at, "Are these one analyst's ratios?", meaning.words)
            else:
                self.meanings[at] = meaning
        for at in set(ratios) - self.chosen.keys() if numbers else ():
            self._ask(at, "Other columns hold each analyst's ratios. Is this one worked out from them?")

    def _take_ratings(self) -> None:
        """Letters or signs make an ACH matrix, and so do whole numbers from −2 to 2 of which some are negative."""
        columns = [at for at in self._open() if self.samples[at].holds_ratings and not self._is_bookkeeping(at)]
        values = {text for at in columns for text in self.samples[at].distinct}
        if len(columns) < 2:
            return
        if not has_marks(values):
            others = [at for at in self._open_numbers() if at not in columns]
            if not any(text[0] in "-−–+" and text[1:] for text in values):
                for at in columns if "0" in values and not others else ():
                    self._ask(at, "These could be ACH ratings from −2 to 2, or likelihoods, which cannot be 0.", RATING)
                return
            for at in others:
                self._ask(at, "The other columns hold ACH ratings from −2 to 2. Is this a hypothesis too?", RATING)
        for at in columns:
            is_stored = name_key(self._hypothesis_in(at)) in self.hypotheses
            if not is_stored and (doubt := self._stands_apart(at, [other for other in columns if other != at])):
                self._ask(at, f"{doubt} Is it a hypothesis?", RATING)
            else:
                self._take(at, RATING, self._hypothesis_in(at))

    def _take_hypotheses(self) -> None:
        """The columns of a grid. A stored scenario's hypotheses are certain; a new one's must be told from the rest."""
        if not self._has(RATING) and (self._open_numbers() or not self._has(*RATIO_UNITS)):
            for at in self._open():
                if name_key(self._hypothesis_in(at)) in self.hypotheses:
                    self._take(at, LIKELIHOOD, self._hypothesis_in(at))
            self._take_new_hypotheses()
        grid = [at for at, meaning in self.meanings.items() if meaning.role in (LIKELIHOOD, RATING)]
        for at, meaning in list(self.meanings.items()) if grid[1:] else ():
            if meaning.role in RATIO_UNITS and not meaning.hypothesis and at not in self.chosen:
                self._settle_ratio_beside(grid, at)

    def _settle_ratio_beside(self, grid: list[int], at: int) -> None:
        """It is ignored if it is worked out from the grid. If it is not, the grid may be no grid."""
        guessed = [other for other in grid if self[other] == Meaning(LIKELIHOOD, self.texts[other])]
        guessed = [
            other
            for other in guessed
            if other not in self.chosen and name_key(self.texts[other]) not in self.hypotheses
        ]
        pairs = permutations([self.samples[other] for other in guessed[:10]], 2)
        if guessed[1:] and not any(self.samples[at].follows_from(*pair) for pair in pairs):
            others = listed(self.texts[other] for other in guessed)
            self._ask(at, f"This does not follow from {others}, which look like hypotheses. Which should count?")
        else:
            self.meanings[at] = Meaning(IGNORE)

    def _take_new_hypotheses(self) -> None:
        # Where analysts have columns of their own, one that is nobody's holds no estimates.
        numbers = [at for at in self._open_numbers() if self.owners[at] or not any(self.owners)]
        covered = {name_key(name) for each in self.meanings.values() for name in (each.hypothesis, each.versus) if name}
        is_new = not all(self.scenarios)
        if covered:  # other numbers are extras, or else a misspelling of a hypothesis that is missing
            spelt_out = any(_LIKELIHOOD.fullmatch(text) or _PAIR.fullmatch(text) for text in self.texts)
            if (spelt_out and len(covered) > 1) if is_new else self.hypotheses.keys() <= covered:
                return
        elif len(numbers) < 2 or not (is_new or self.options.analyst or self._has("analyst") or any(self.owners)):
            has_people = any(self._is_person(self.texts[at]) for at in numbers)
            if not has_people:
                return
        if not (covered or self._has("analyst") or any(self.owners)):
            names = [_unit_and_rest(self.texts[at]) for at in numbers]
            if any(unit or self._is_person(name) for unit, name in names):
                self._take_analysts()
                return
        for at in numbers:
            peers = [other for other in numbers if self.owners[other] == self.owners[at] and other != at]
            if doubt := self._stands_apart(at, peers) or self._out_of_place(at, peers):
                self._ask(at, f"{doubt} Is it a hypothesis?", LIKELIHOOD)
            else:
                self._take(at, LIKELIHOOD, self.texts[at])

    def _stands_apart(self, at: int, peers: list[int]) -> str:
        """Why a column's heading or place is unlike a hypothesis's, if it is."""
        if words.says_log(self.texts[at]):
            return "This heading speaks of logs, but a hypothesis's column holds plain likelihoods."
        if words.describes_a_test(self.texts[at]) and len(self.texts[at]) > 2:
            return "A table of tests needs both sensitivity and specificity, or LR+ and LR−."
        if len(peers) < 2:
            return ""
        hinting = [other for other in (at, *peers) if words.hints_at_bookkeeping(self.texts[other])]
        if at in hinting and len(hinting) <= len(peers):
            return "This heading could be for something else."
        gaps = [gap for gap in range(peers[1], at) if not (self.texts[gap] or self.samples[gap].distinct)]
        return "An empty column parts this from the table." if gaps and not self.owners[at] else ""

    def _out_of_place(self, at: int, peers: list[int]) -> str:
        """Why a column's numbers look unlike likelihoods, if they do."""
        own = self.samples[at]
        if len(peers) < 2:
            return ""
        for left, right in permutations([peer for peer in peers if peer < at][-6:], 2):
            if own.is_worked_out_from(self.samples[left], self.samples[right]):
                return f"This looks worked out from {quoted(self.texts[left])} and {quoted(self.texts[right])}."
        shares = np.array([self.samples[peer].numbers for peer in peers]).sum(axis=0)
        if len(shares) > 2 and any(np.allclose(shares, whole) for whole in (1, 100)):
            return "The other columns add up to a whole without it."
        if own.counts_up:
            return "These look like row numbers, pages or years."
        beside_chances = sum(self.samples[peer].holds_chances for peer in peers) > 1
        if beside_chances and own.holds_whole_numbers and np.nanmax(own.numbers) > 1:
            return "These are whole numbers, beside columns of probabilities."
        return ""

    def _hypothesis_in(self, at: int) -> str:
        """`H1: arson`, like `Likelihood if arson`, is the stored hypothesis `arson`."""
        text, numbered = self.texts[at], _NUMBERED.fullmatch(self.texts[at])
        plain = numbered and name_key(text) not in self.hypotheses and name_key(numbered[1]) in self.hypotheses
        return numbered[1] if numbered and plain else text

    def _take_first_column_as_datum(self) -> None:
        """Beside ratios, the first column of words names the data. Dates and categories give way to a later one."""
        if self._has("datum") or not any(meaning.holds_values for meaning in self.meanings.values()):
            return

        def is_unlikely(at: int) -> tuple[bool, bool]:
            repeats = len(self.samples[at].column.values) <= self.samples[at].column.filled.sum()
            is_left = at < min(other for other, meaning in self.meanings.items() if meaning.holds_values)
            return bool(self.samples[at].dates), not is_left or (repeats and not self._has("analyst", "versus"))

        if wordy := [at for at in self._open() if self.samples[at].distinct and not self.samples[at].holds_numbers]:
            self.meanings[min(wordy, key=is_unlikely)] = Meaning("datum")

    def _ask_about_qualifiers(self) -> None:
        for at in self._open() if any(meaning.holds_values for meaning in self.meanings.values()) else ():
            if words.qualifies_a_row(self.texts[at]) and self.samples[at].distinct[1:]:
                question = (
                    "Every row counts as it stands, whatever this says. If it drops rows or turns their ratios round, "
                    "leave those out or mend them first. May it be ignored?"
                )
                self._ask(at, question, IGNORE)


def _unit_and_rest(heading: str) -> tuple[str, str]:
    """`ann (dB)` as `db` and `ann`. Without a unit, a blank and the whole heading."""
    if found := _UNIT_FIRST.fullmatch(heading):
        return words.role_named(found[1]) or "", found[2]
    if found := _UNIT_LAST.fullmatch(heading):
        return words.role_named(found[2]) or "", found[1]
    return "", heading
