"""What `analyse` gives. Every figure and sentence comes from the code behind the pages and `pipserver report`."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from itertools import chain, islice
from typing import Any, NamedTuple

from pipserver.charts.drawing import Chart, render
from pipserver.charts.over_time import Threshold, over_time_chart
from pipserver.charts.standing import standing_chart
from pipserver.charts.waterfall import Step, waterfall_chart
from pipserver.db.database import Database
from pipserver.errors import Refusal
from pipserver.exports import TABLES
from pipserver.fitting.latest import latest
from pipserver.imports.messages import listed, quoted
from pipserver.imports.understood import Understood
from pipserver.inference.fit.fitting import METHOD
from pipserver.ledger.fits import team_of
from pipserver.ledger.history import as_of
from pipserver.ledger.scenario import Scenario
from pipserver.library.tables import Table, html_table
from pipserver.notation.display import count, moment
from pipserver.notation.names import name_key
from pipserver.results.analysts import describe_analyst, measured
from pipserver.results.breakdown import Breakdown, break_down
from pipserver.results.overview_text import OverviewText, overview_text
from pipserver.results.result import calls, leading, report, standing
from pipserver.results.running import course
from pipserver.trail.signings import reported

_MOST_IN_FULL = 3  # scenarios in a display
_EARLIER_METHOD = (
    "An earlier method made the adjusted terms, so they were checked against the trail and summed. Only the naive ones "
    "were worked out again."
)


class Signing(NamedTuple):
    """A sign-off. Compare its hash with the one on the signed report."""

    entry: int
    time: str
    by: str
    statement: str
    hash: str


class Result:
    """One scenario. Probabilities are by hypothesis, and each table is worked out when it is first asked for."""

    def __init__(self, db: Database, scenario: Scenario, *, checked: bool) -> None:
        self._db, self._scenario = db, scenario
        self.name = scenario.name
        self.checked = checked  # whether it came with a trail, which has then passed

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `pipserver report --json` gives for it."""
        with self._db.read() as conn:
            return report(conn, self._scenario)

    @property
    def prior(self) -> dict[str, float]:
        return self._each("prior")

    @property
    def naive(self) -> dict[str, float]:
        """The posterior that takes every estimate as exact."""
        return self._each("naive")

    @property
    def adjusted(self) -> dict[str, float]:
        """The posterior that allows for measured error and overlap."""
        return self._each("adjusted")

    @property
    def range(self) -> dict[str, tuple[float, float]]:
        """Where `adjusted` could be if every ratio were right, 95 times in 100."""
        return {one["name"]: (one["adjusted_low"], one["adjusted_high"]) for one in self.report["hypotheses"]}

    def _each(self, figure: str) -> dict[str, float]:
        return {one["name"]: one[figure] for one in self.report["hypotheses"]}

    @property
    def posteriors(self) -> Table:
        return Table.of_records(self.report["hypotheses"])

    @property
    def decisions(self) -> Table:
        return Table.of_records(self.report["decisions"])

    @cached_property
    def terms(self) -> Table:
        """Each datum's log ratios, as estimated and as adjusted, and both posteriors after it."""
        return self._exported("data")

    @cached_property
    def estimates(self) -> Table:
        """Every ratio as it was read."""
        return self._exported("estimates")

    @cached_property
    def trail(self) -> Table:
        return self._exported("trail")

    def _exported(self, name: str) -> Table:
        with self._db.read() as conn:
            table = TABLES[name](conn, self._scenario)
            return Table.of(table.headings, list(chain.from_iterable(table.chunks)))

    @cached_property
    def analysts(self) -> Table:
        """Each analyst's error, as this scenario's fit has it. A pinned σ_L² takes its place in the figures."""
        setup = self._scenario.setup
        with self._db.read() as conn:
            team = team_of(conn, setup)
        return Table.of_records([describe_analyst(team, name, setup.strength) for name in measured(team)])

    def breakdown(self, hypothesis: str | None = None) -> Table:
        """Steps that add up from a hypothesis's prior log odds to its adjusted ones. By default it is the leader."""
        found = self._break_down(self._place(hypothesis))
        steps = [(line.kind, line.name, line.change, line.note or None) for line in found.lines]
        return Table.of(("kind", "name", "ln_odds", "note"), [("prior", "Prior", found.prior, None), *steps])

    def _break_down(self, place: int) -> Breakdown:
        with self._db.read() as conn:
            return break_down(conn, self._scenario, place)

    def _place(self, hypothesis: str | None) -> int:
        names = self._scenario.setup.names
        if hypothesis is None:
            return leading(standing(self._scenario))[0]
        keys = list(map(name_key, names))
        if name_key(hypothesis) not in keys:
            raise KeyError(f"No hypothesis is called {quoted(hypothesis)}. Choose from {listed(names)}.")
        return keys.index(name_key(hypothesis))

    @cached_property
    def signed(self) -> Signing | None:
        """The sign-off in force."""
        with self._db.read() as conn:
            entry = reported(conn, self._scenario).signing
        return entry and Signing(entry.seq, entry.time, entry.actor, entry.reason, entry.hash)

    def at(self, entry: int) -> "Result":
        """The scenario as it stood at an entry of its trail, such as an earlier sign-off."""
        with self._db.read() as conn:
            return Result(self._db, as_of(conn, self._scenario, entry), checked=self.checked)

    def standing_chart(self) -> Chart:
        """A bar for each hypothesis, with its range."""
        odds = standing(self._scenario)
        return standing_chart([odds[place] for place in leading(odds)])

    def waterfall_chart(self, hypothesis: str | None = None) -> Chart:
        """`breakdown` as a picture."""
        place = self._place(hypothesis)
        found = self._break_down(place)
        steps = [Step(line.name, line.change) for line in found.lines]
        return waterfall_chart(self._scenario.setup.names[place], found.prior, steps, found.posterior)

    def over_time_chart(self) -> Chart:
        """Every hypothesis as the data came in."""
        setup = self._scenario.setup
        with self._db.read() as conn:
            points = course(conn, self._scenario)
        thresholds = [
            Threshold(setup.active.index(call.on.number), call.threshold, call.decision.action)
            for call in calls(self._scenario, standing(self._scenario))
        ]
        return over_time_chart(setup.names, points.data, points.adjusted, thresholds)

    def __repr__(self) -> str:
        return str(self._overview())

    def _repr_html_(self) -> str:
        told = self._overview()
        charts = [self.standing_chart(), self.waterfall_chart()] if self._scenario.totals.counted else []
        above = f"<h3>{escape(told.title)}</h3>{_paragraphs([told.grounds])}"
        return above + html_table(told.table) + _paragraphs(told.remarks) + "".join(map(_image, charts))

    def _overview(self) -> OverviewText:
        with self._db.read() as conn:
            told = overview_text(conn, self._scenario)
        return told._replace(remarks=[*told.remarks, *self._about_its_trail()])

    def _about_its_trail(self) -> Iterator[str]:
        scenario = self._scenario
        if self.checked:
            yield f"Its trail was checked. The figures follow entry {scenario.head:,}, of hash {scenario.head_hash}."
            if not scenario.setup.follows(METHOD):
                yield _EARLIER_METHOD
        if signed := self.signed:
            yield f"{signed.by} signed it off on {moment(signed.time)}. The report must show the hash {signed.hash}."


class Analysis(Mapping[str, Result]):
    """Each scenario's result, by its name."""

    def __init__(
        self, db: Database, results: Sequence[Result], notices: list[str], tables: Sequence[Understood]
    ) -> None:
        self._db, self._tables = db, tables
        self._results = {name_key(result.name): result for result in results}
        self.notices = notices  # what the reader left out, assumed or found odd

    def __getitem__(self, name: str) -> Result:
        if not isinstance(name, str) or name_key(name) not in self._results:
            raise KeyError(f"No scenario is called {quoted(name)}. Choose from {listed(self)}.")
        return self._results[name_key(name)]

    def __iter__(self) -> Iterator[str]:
        return (result.name for result in self._results.values())

    def __len__(self) -> int:
        return len(self._results)

    def only(self) -> Result:
        """The result, where there is just one scenario."""
        if len(self) > 1:
            raise Refusal(f"There are {count(len(self), 'scenario')}. Choose one by its name: {listed(self)}.")
        return next(iter(self._results.values()))

    @cached_property
    def posteriors(self) -> Table:
        """A row for each hypothesis of each scenario."""
        return Table.of_records([{"scenario": name} | row for name in self for row in self[name].report["hypotheses"]])

    @cached_property
    def analysts(self) -> Table:
        """Each analyst's error, measured on all that was given: what `pipserver analysts` would say."""
        with self._db.read() as conn:
            team = latest(conn).team
        return Table.of_records([describe_analyst(team, name) for name in measured(team)])

    @property
    def columns(self) -> Table:
        """What each column of each table was taken to mean."""
        rows = [(table.label, one.heading, one.meaning.words) for table in self._tables for one in table.columns]
        return Table.of(("table", "heading", "meaning"), [(label or None, *rest) for label, *rest in rows])

    def __repr__(self) -> str:
        shown = map(repr, islice(self.values(), _MOST_IN_FULL))
        return "\n\n".join(filter(None, [*shown, "\n".join(self._remarks())]))

    def _repr_html_(self) -> str:
        shown = (result._repr_html_() for result in islice(self.values(), _MOST_IN_FULL))
        return "".join(shown) + _paragraphs(self._remarks())

    def _remarks(self) -> list[str]:
        more = len(self) - _MOST_IN_FULL
        return [f"{count(more, 'more scenario')} not shown: `posteriors` lists them all."] * (more > 0) + self.notices


def _paragraphs(texts: Sequence[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def _image(chart: Chart) -> str:
    """As an image, since the style of an inline drawing would reach the whole notebook."""
    address = f"data:image/svg+xml;base64,{b64encode(render(chart).encode()).decode()}"
    return f'<p><img alt="{escape(chart.title)}" src="{address}"></p>'
