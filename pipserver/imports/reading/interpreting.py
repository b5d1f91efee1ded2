"""From a sheet to rows: settles what each column and row means, reads them so, and says what was understood."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256

import numpy as np

from pipserver.imports.columns import Column, Mask
from pipserver.imports.mapping import (
    EVIDENCE,
    HOW_TO_ANSWER,
    IGNORE,
    LIKELIHOOD,
    PRIORS,
    RATING,
    RATIO_UNITS,
    UNCLEAR,
    Choices,
    Meaning,
    Place,
)
from pipserver.imports.messages import MOST_ERRORS, Messages, Origin, listed, quoted
from pipserver.imports.reading import numbers
from pipserver.imports.reading.asides import guess_rows
from pipserver.imports.reading.grid import GridColumn
from pipserver.imports.reading.guessing import Guess, Known
from pipserver.imports.reading.indicator_tables import figure_named, is_full_table, read_indicators
from pipserver.imports.reading.numbers import Notation
from pipserver.imports.reading.priors import check_percentages, priors_as_documents
from pipserver.imports.reading.read_back import columns_taken, read_back
from pipserver.imports.reading.sheets import Budget, Sheet, Table, rows_with_values, text_of
from pipserver.imports.reading.table import read_rows
from pipserver.imports.submission import Document, Options, Rows
from pipserver.imports.understood import ColumnTaken, RowSetAside, Understood
from pipserver.notation.display import count
from pipserver.notation.names import clean_name, name_key, tidy
from pipserver.notation.ratings import LIKELIHOODS, RELIABILITIES, SCALE, Scale, credibility_of

MOST_SET_ASIDE = 200  # that are shown


@dataclass
class Interpreter:
    """Gathers what the sheets of one import say."""

    options: Options
    known: Known
    messages: Messages
    budget: Budget
    parts: list[Rows] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    priors: list[Document] = field(default_factory=list)  # and whatever else tables say of the set-up
    tables: list[Understood] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)  # for the trail
    _found: set[Place] = field(default_factory=set)

    def read(self, sheet: Sheet) -> None:
        key = sha256("\0".join(name_key(str(heading)) for heading in sheet.headings).encode(errors="replace"))
        last_time = self.known.choices(key.hexdigest())
        recalled = Choices() if self.options.afresh else last_time
        choices = recalled.then(self.options.choices)

        chosen = self._chosen_columns(sheet, choices)
        guess = Guess(sheet, self.options, self.known, chosen)
        meanings = [guess[at] for at in range(len(sheet.headings))]
        if _holds_indicators(sheet, guess):
            self._read_indicators(sheet)
            return
        guessed_rows = guess_rows(sheet, meanings)
        set_aside = guessed_rows | self._chosen_rows(sheet, meanings, choices, guessed_rows)
        scale = _scale_in_use(sheet, meanings, {**SCALE, **choices.scale})

        first = len(self.parts)
        if self._is_clear(sheet, guess, set_aside):
            self._read_rows(sheet, meanings, set_aside, scale)
            self._remark(sheet, meanings, set_aside, scale, recalled)

        unaided = Guess(sheet, self.options, self.known, {}) if chosen else guess
        columns = columns_taken(guess, unaided)
        worth_keeping = _worth_keeping(columns, chosen, guessed_rows, set_aside, choices)
        self.tables.append(
            Understood(
                sheet.origin.label,
                columns,
                [set_aside[row] for row in sorted(set_aside)[:MOST_SET_ASIDE]],
                scale,
                *read_back(self.parts[first:]),
                key.hexdigest(),
                None if worth_keeping == last_time else worth_keeping,
            )
        )

    def _read_indicators(self, sheet: Sheet) -> None:
        documents = read_indicators(sheet, self.messages, self.options.decimal)
        if self.options.scenario and len(documents) > 1:
            several = f"Several scenarios cannot all become {quoted(self.options.scenario)}."
            self.messages.error(sheet.origin, sheet.heading_line, "scenario", several)
        for document in documents:
            if name := tidy(self.options.scenario or document.name):
                self.priors.append(replace(document, name=clean_name(name, "scenario")))
            else:
                whose = "Say which scenario these indicators are for, with the option --scenario or a column scenario."
                self.messages.error(sheet.origin, sheet.heading_line, "", whose)

    def check_choices(self) -> None:
        """A choice that met nothing is a slip, and the import would not be what was meant."""
        for option, places in (("column", self.options.choices.columns), ("row", self.options.choices.rows)):
            for place in places:
                if place not in self._found:
                    self.messages.error(Origin(option), None, "", f"There is no {option} {place}.")
                elif place.numbers and not place.table and len(self.tables) > 1:
                    which = f"2:{'#' * (option == 'column')}{place.numbers.start}"
                    self.messages.error(
                        Origin(option), None, "", f"There are several tables. Say which, as in {which}."
                    )

    def _is_here(self, place: Place) -> bool:
        return place.table in (0, len(self.tables) + 1)

    def _chosen_columns(self, sheet: Sheet, choices: Choices) -> dict[int, Meaning]:
        chosen = {}
        for place, meaning in choices.columns.items():
            for at, heading in enumerate(sheet.headings) if self._is_here(place) else ():
                if at + 1 in place.numbers or (
                    place.name and place.name in map(name_key, (str(heading), heading.text))
                ):
                    self._found.add(place)
                    needs_a_name = meaning.role in (LIKELIHOOD, RATING) and not meaning.hypothesis
                    chosen[at] = meaning._replace(hypothesis=heading.text) if needs_a_name else meaning
        return chosen

    def _chosen_rows(
        self, sheet: Sheet, meanings: list[Meaning], choices: Choices, guessed: dict[int, RowSetAside]
    ) -> dict[int, RowSetAside]:
        if not choices.rows:
            return {}
        data = _column_of(sheet, meanings, "datum")
        keys = data.recoded([name_key(text_of(cell)) for cell in data.values])
        chosen = {}
        for place, role in choices.rows.items():
            numbered = (sheet.lines >= place.numbers.start) & (sheet.lines < place.numbers.stop)
            rows = keys.holds(place.name) if place.name else numbered
            for row in np.flatnonzero(rows & self._is_here(place)).tolist():
                self._found.add(place)
                why = guessed[row].why if row in guessed else "As chosen."
                chosen[row] = RowSetAside(int(sheet.lines[row]), text_of(data[row]).strip(), role, why)
        return chosen

    def _is_clear(self, sheet: Sheet, guess: Guess, set_aside: dict[int, RowSetAside]) -> bool:
        """Asks about whatever is not."""
        for at, doubt in guess.doubts.items():
            heading = str(sheet.headings[at])
            answers = " or ".join(f'"{heading}={role}"' for role in dict.fromkeys((doubt.likely, IGNORE)))
            self.messages.error(
                sheet.origin, sheet.heading_line, heading, f"{doubt.question}{HOW_TO_ANSWER}--column {answers}."
            )
        unclear = [row for row in set_aside.values() if row.role == UNCLEAR]
        for row in unclear[:MOST_ERRORS]:
            answers = f'--row "{row.datum}={EVIDENCE}" or "{row.datum}={IGNORE}".'
            question = f"Is {quoted(row.datum)} evidence? {row.why}{HOW_TO_ANSWER}{answers}"
            self.messages.error(sheet.origin, row.line, "", question)
        return not (guess.doubts or unclear)

    def _read_rows(
        self, sheet: Sheet, meanings: list[Meaning], set_aside: dict[int, RowSetAside], scale: Scale
    ) -> None:
        evidence, priors = np.ones(len(sheet.lines), bool), np.zeros(len(sheet.lines), bool)
        for row, aside in set_aside.items():
            evidence[row], priors[row] = aside.role == EVIDENCE, aside.role == PRIORS
        columns = list(zip(meanings, sheet.columns, strict=True))
        values = [column for meaning, column in columns if meaning.holds_values]
        if sheet.is_offline_workbook and values:  # a blank row's datum may have been withdrawn since
            evidence &= rows_with_values(values)
        written = values + [column for meaning, column in columns if meaning.role.startswith("true_lr")]
        notation = Notation(numbers.decimal_mark(written, sheet.semicolons, self.options), scale)

        for table, grid in self._tables(sheet, meanings, evidence):
            self.parts.append(read_rows(table, grid, len(self.origins), self.options, notation))
            self.origins.append(table.origin)
        if priors.any():  # they are nobody's estimate, and in an ACH matrix they are numbers all the same
            as_numbers = [each._replace(role=LIKELIHOOD) if each.role == RATING else each for each in meanings]
            options = replace(self.options, analyst="priors")
            parts = []
            for table, grid in self._tables(sheet, as_numbers, priors):
                check_percentages(table, grid)
                parts.append(read_rows(table, grid, 0, options, notation))
            self.priors += priors_as_documents(Rows.joined(parts), sheet.origin, self.messages)

    def _tables(self, sheet: Sheet, meanings: list[Meaning], rows: Mask) -> Iterator[tuple[Table, list[GridColumn]]]:
        """One for each analyst who has columns of their own, with the columns that all share; or else just one."""
        columns = sheet.columns if rows.all() else [column.only(rows) for column in sheet.columns]
        owners = dict.fromkeys(meaning.analyst for meaning in meanings if meaning.holds_values) or {"": None}
        self.budget.spend(int(rows.sum()) * (len(owners) - 1), 0)
        for owner in owners:
            table = Table(sheet.origin, {}, sheet.lines[rows], self.messages, sheet.heading_line, sheet.semicolons)
            grid, spellings = [], {}
            for heading, meaning, column in zip(map(str, sheet.headings), meanings, columns, strict=True):
                shared = not meaning.analyst and not meaning.holds_values
                if meaning.role == IGNORE or not (shared or meaning.analyst == owner):
                    continue
                if meaning.hypothesis:
                    grid.append(GridColumn(heading, column, meaning))
                elif meaning.role in table.named:
                    table.heading_error("", f"Two columns mean {quoted(heading)}. Delete or rename one.")
                else:
                    table.named[meaning.role], spellings[meaning.role] = column, heading
            spellings.setdefault("lr", next((spellings[unit] for unit in RATIO_UNITS if unit in spellings), "lr"))
            table.origin = replace(sheet.origin, headings=spellings)
            if owner:
                table.named["analyst"] = Column.repeating(owner, len(table))
            if sheet.scenarios is not None:
                _put_in_scenarios(table, sheet.scenarios.take(rows))
            yield table, grid

    def _remark(
        self, sheet: Sheet, meanings: list[Meaning], set_aside: dict[int, RowSetAside], scale: Scale, recalled: Choices
    ) -> None:
        """Whatever was not read as it stands is said aloud. What changes the figures also goes into the trail."""
        ignored = [
            (str(heading) or "(no heading)") + " (hidden)" * (at in sheet.hidden_columns)
            for at, heading in enumerate(sheet.headings)
            if meanings[at].role == IGNORE and (heading.text or sheet.columns[at].filled.any())
        ]
        if ignored:
            self.messages.notice(f"Ignored columns: {listed(ignored, 30)}.", sheet.origin)
        if recalled:
            again = [place.numbers.start - 1 for place, meaning in recalled.columns.items() if meaning.holds_values]
            which = "".join(f" {quoted(str(sheet.headings[at]))} is {meanings[at].words}." for at in again[:10])
            used = "Your choices from the last file with these headings were used again."
            self.messages.notice(used + which, sheet.origin)

        readings = []
        for role, done in ((IGNORE, "Left out {}"), (PRIORS, "Took {} as the priors")):
            if rows := [set_aside[row] for row in sorted(set_aside) if set_aside[row].role == role]:
                named = [
                    f"{sheet.origin.place(row.line)}, {quoted(row.datum)} ({row.why[:-1].lower()})" for row in rows[:10]
                ]
                more = f"; and {count(len(rows) - 10, 'more row')}" if rows[10:] else ""
                readings.append(done.format("; ".join(named) + more) + ".")
        for steps, what in ((LIKELIHOODS, "ACH ratings as likelihoods"), (RELIABILITIES, "credibility as reliability")):
            if steps.keys() <= scale.keys():
                readings.append(f"Read {what}: {', '.join(f'{step} = {scale[step]}' for step in steps)}.")
        for reading in readings:
            self.messages.notice(reading, sheet.origin)
            self.readings.append(self.messages.notices[-1])


def _column_of(sheet: Sheet, meanings: list[Meaning], role: str) -> Column:
    columns = (column for meaning, column in zip(meanings, sheet.columns, strict=True) if meaning.role == role)
    return next(columns, Column.repeating("", len(sheet.lines)))


def _holds_indicators(sheet: Sheet, guess: Guess) -> bool:
    """Whether it says how good each test is, where other tables judge what was observed."""
    of_tests = [
        text
        for at, text in enumerate(guess.texts)
        if figure_named(text) and at not in guess.chosen and name_key(text) not in guess.hypotheses
    ]
    if of_tests[1:]:
        return not any(meaning == Meaning(meaning.role) and meaning.holds_values for meaning in guess.meanings.values())
    return not guess.chosen and is_full_table(sheet)


def _scale_in_use(sheet: Sheet, meanings: list[Meaning], scale: Scale) -> Scale:
    steps = list(LIKELIHOODS) if any(meaning.role == RATING for meaning in meanings) else []
    if any(credibility_of(text_of(cell)) for cell in _column_of(sheet, meanings, "reliability").values):
        steps += RELIABILITIES
    return {step: scale[step] for step in steps}


def _put_in_scenarios(table: Table, own: Column) -> None:
    given = table["scenario"].recoded([name_key(text_of(cell)) for cell in table["scenario"].values])
    left, right = np.split(Column.joined([given, own.by_name()]).codes, 2)
    table.errors(given.filled & (left != right), "scenario", lambda row: f"The document is for {quoted(own[row])}.")
    table.named["scenario"] = own


def _worth_keeping(
    columns: list[ColumnTaken],
    chosen: dict[int, Meaning],
    guessed: dict[int, RowSetAside],
    set_aside: dict[int, RowSetAside],
    choices: Choices,
) -> Choices:
    """The choices that would hold for another file with these headings. A line's number would not."""
    meanings = {
        Place(numbers=range(at + 1, at + 2)): chosen[at] for at in sorted(chosen) if chosen[at] != columns[at].guess
    }
    rows = {place: role for place, role in choices.rows.items() if place.name}
    for row, guess in guessed.items():
        if guess.datum and guess.why.startswith("Its") and set_aside[row].role != guess.role:
            rows[Place(name_key(guess.datum))] = set_aside[row].role
    return Choices(meanings, rows, {step: value for step, value in choices.scale.items() if value != SCALE[step]})
