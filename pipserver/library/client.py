"""The everyday API from Python."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypeVar, Unpack

import msgspec

from pipserver.errors import Invalid, NotFound
from pipserver.library import replies
from pipserver.library.connection import Connection, json_of
from pipserver.library.sources import ReadingOptions, Source, files_of, in_words, plain
from pipserver.notation.names import name_key

Reply = TypeVar("Reply")
Which: TypeAlias = int | str | replies.Scenario  # a scenario, or its id or name
Ratios: TypeAlias = Mapping[tuple[str, str], float | str]  # by hypothesis and versus

PAGE = 1_000  # the most that the server gives at once


class Client:
    """Calls a server as the token's owner.

        client = Client("https://pip.example.org", token)
        client.estimate("Border", "d1", {("war", "peace"): 3})

    A call that meets a passing fault or loses its reply is sent again, `retries` times at most, and takes effect once.
    A refusal raises a `pipserver.Refusal`; if it is `Invalid`, its `fields` name each field at fault. Long lists are
    iterators, which fetch their pages as they go.
    """

    def __init__(self, url: str, token: str, *, timeout: float = 600, retries: int = 6) -> None:
        self._connection = Connection(url, token, timeout, retries)
        self.session = self._connection.session  # of `requests`, for a proxy or a private certificate authority

    def close(self) -> None:
        self.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self._connection.url}>"

    # Any route

    def call(self, method: str, path: str, body: Any = None, *, key: str | None = None, **query: Any) -> Any:
        """The JSON reply of any route, such as `call("GET", "/me")`. `key` is an idempotency key of your own."""
        content = None if body is None else msgspec.to_builtins(body, enc_hook=plain)
        return json_of(self._connection.send(method.upper(), path, key, json=content, params=query))

    def each(self, path: str, **query: Any) -> Iterator[Any]:
        """Every item of a route that gives pages."""
        query.setdefault("limit", PAGE)
        page = self.call("GET", path, **query)
        yield from page["items"]
        while page["next"]:
            page = self.call("GET", page["next"])
            yield from page["items"]

    def _one(self, kind: type[Reply], method: str, path: str, body: Any = None, **more: Any) -> Reply:
        return msgspec.convert(self.call(method, path, body, **more), kind)

    def _each(self, kind: type[Reply], path: str, **query: Any) -> Iterator[Reply]:
        return (msgspec.convert(item, kind) for item in self.each(path, **query))

    def _path(self, scenario: Which) -> str:
        return f"/scenarios/{self._id(scenario)}"

    def _id(self, scenario: Which) -> int:
        found = self.scenario(scenario) if isinstance(scenario, str) else scenario
        return found.id if isinstance(found, replies.Scenario) else int(found)

    # Setting up

    def scenarios(self, *, status: str | None = None, archived: bool | None = None) -> Iterator[replies.Scenario]:
        return self._each(replies.Scenario, "/scenarios", status=status, archived=archived)

    def scenario(self, scenario: Which) -> replies.Scenario:
        if not isinstance(scenario, str):
            return self._one(replies.Scenario, "GET", self._path(scenario))
        if scenario.strip():  # a blank name would match them all
            for found in self._each(replies.Scenario, "/scenarios", name=scenario):
                return found
        raise NotFound(f"You are not a member of any scenario called “{scenario}”.")

    def create_scenario(
        self, name: str, hypotheses: Mapping[str, float | str] | Sequence[str], description: str = ""
    ) -> replies.Scenario:
        """`hypotheses` gives each its prior, or is a list of names that are equally likely."""
        if isinstance(hypotheses, Mapping):
            drafts = [{"name": hypothesis, "prior": prior} for hypothesis, prior in hypotheses.items()]
        else:
            drafts = [{"name": hypothesis} for hypothesis in hypotheses]
        body = {"name": name, "description": description, "hypotheses": drafts}
        return self._one(replies.Scenario, "POST", "/scenarios", body)

    def set_member(
        self, scenario: Which, name: str, role: Literal["analyst", "supervisor"] | None = "analyst"
    ) -> replies.Scenario:
        """Adds someone or changes their role. None removes them."""
        return self._one(replies.Scenario, "POST", f"{self._path(scenario)}/members", {"name": name, "role": role})

    def set_priors(self, scenario: Which, priors: Mapping[str, float | str], reason: str) -> None:
        self.call("PATCH", f"{self._path(scenario)}/priors", {"priors": dict(priors), "reason": reason})

    def data(self, scenario: Which, search: str | None = None) -> Iterator[replies.Datum]:
        return self._each(replies.Datum, f"{self._path(scenario)}/data", search=search)

    def add_data(self, scenario: Which, data: Iterable[str | Mapping[str, str]]) -> list[replies.Datum]:
        """Each is a name, or has a `name` and any of `description`, `source` and `time`. All are added, or none."""
        each = [data] if isinstance(data, str | Mapping) else data
        drafts = [dict(datum) if isinstance(datum, Mapping) else {"name": datum} for datum in each]
        added = self.call("POST", f"{self._path(scenario)}/data", {"data": drafts})
        return msgspec.convert(added["data"], list[replies.Datum])

    def import_(
        self,
        source: Source,
        *,
        dry_run: bool = False,
        expect: str | None = None,
        playbook: str | None = None,
        **options: Unpack[ReadingOptions],
    ) -> replies.Import:
        """Imports whatever `analyse` takes, all or nothing. `expect` is the fingerprint of a dry run.

        With a `playbook`, the source is a table of its cases, one a row.
        """
        query = in_words(options) | {"dry_run": dry_run, "expect": expect, "playbook": playbook}
        files = [("file", tuple(file)) for file in files_of(source)]
        reply = self._connection.send("POST", "/imports", params=query, files=files)
        return msgspec.convert(json_of(reply), replies.Import)

    # Estimating

    def estimate(
        self,
        scenario: Which,
        datum: str,
        ratios: Ratios,
        *,
        note: str = "",
        kind: Literal["first", "repeat", "correction", "revision", "completion"] = "first",
        reason: str = "",
        repeat: int | None = None,
        blind: bool = True,
        key: str | None = None,
    ) -> replies.Estimate:
        """Saves your estimate. `{("war", "peace"): 3}` says that the datum is 3 times likelier if war than if peace."""
        body = {"datum": datum, "ratios": _listed(ratios), "note": note, "kind": kind, "reason": reason, "blind": blind}
        body |= {} if repeat is None else {"repeat": repeat}
        return self._one(replies.Estimate, "POST", f"{self._path(scenario)}/estimates", body, key=key)

    def next_item(self, scenario: Which | None = None) -> replies.Item | None:
        """What your queue asks next, or None when nothing waits."""
        item = self.call("GET", "/queue/next", scenario=None if scenario is None else self._id(scenario))["item"]
        return item and msgspec.convert(item, replies.Item)

    def answer(self, item: replies.Item, ratios: Ratios, note: str = "") -> None:
        """Answers an item of your queue."""
        body = {"ratios": _listed(ratios), "note": note, "ticket": item.ticket, "completing": item.completing}
        self.call("POST", f"{self._path(item.scenario_id)}/work/{item.datum.number}/answer", body)

    def record_findings(self, scenario: Which, findings: Mapping[str, str | None], reason: str = "") -> dict[str, str]:
        """Records results by indicator, and gives all that now stand. None takes one back."""
        body = {"findings": dict(findings), "reason": reason}
        return self.call("POST", f"{self._path(scenario)}/findings", body)["findings"]

    # Results

    def posterior(self, scenario: Which, at: int | None = None) -> replies.Posterior:
        """Both posteriors and the decisions, now or at an entry of the trail."""
        return self._one(replies.Posterior, "GET", f"{self._path(scenario)}/posterior", at=at)

    def terms(self, scenario: Which, at: int | None = None) -> Iterator[replies.Terms]:
        """Each datum's terms. Every page is of the same entry, though people go on saving."""
        scenario = self._id(scenario)
        return self._each(replies.Terms, f"{self._path(scenario)}/terms", at=at or self.posterior(scenario).entry)

    def next_steps(self, scenario: Which) -> Iterator[replies.NextStep]:
        """What to collect next, the most informative first."""
        return self._each(replies.NextStep, f"{self._path(scenario)}/next")

    def analysts(self) -> Iterator[replies.Analyst]:
        return self._each(replies.Analyst, "/analysts")

    def trail(self, scenario: Which, **filters: str) -> Iterator[replies.Entry]:
        """The latest first. The filters are `datum`, `analyst`, `actor`, `kind`, `since` and `until`."""
        return self._each(replies.Entry, f"{self._path(scenario)}/trail", **filters)

    def exclude(self, scenario: Which, reason: str, *, datum: str | None = None, analyst: str | None = None) -> None:
        """Leaves a datum, or all of an analyst's estimates, out of the posteriors."""
        self._exclusion("exclusions", self._id(scenario), reason, datum, analyst)

    def restore(self, scenario: Which, reason: str, *, datum: str | None = None, analyst: str | None = None) -> None:
        """Undoes `exclude`."""
        self._exclusion("restorations", self._id(scenario), reason, datum, analyst)

    def _exclusion(self, route: str, scenario: int, reason: str, datum: str | None, analyst: str | None) -> None:
        if (datum is None) == (analyst is None):
            raise Invalid({"datum": "Give either a datum or an analyst."})
        subject = {"analyst": analyst} if datum is None else {"number": self._number(scenario, datum)}
        self.call("POST", f"{self._path(scenario)}/{route}", {**subject, "reason": reason})

    def _number(self, scenario: int, datum: str) -> int:
        for found in self.data(scenario, datum):
            if name_key(found.name) == name_key(datum):
                return found.number
        raise Invalid({"datum": f"No datum is called “{datum}”."})

    # The record

    def sign_off(self, scenario: Which, statement: str = "", *, seen: int | None = None) -> replies.Closure:
        """Freezes the result. `seen` is the `entry` of the posterior that you read, which must still hold."""
        body = {"statement": statement} | ({} if seen is None else {"seen": seen})
        return self._one(replies.Closure, "POST", f"{self._path(scenario)}/sign-off", body)

    def resolve(self, scenario: Which, hypothesis: str, reason: str = "") -> replies.Closure:
        """Records what turned out to be true."""
        body = {"hypothesis": hypothesis, "reason": reason}
        return self._one(replies.Closure, "POST", f"{self._path(scenario)}/resolution", body)

    def verify(self, scenario: Which, *hashes: str) -> replies.Verification:
        """Has the server check the record, and that it still holds these hashes. Read the reply's `sound`."""
        return self._one(replies.Verification, "GET", f"{self._path(scenario)}/verification", head=hashes)

    def export(
        self, scenario: Which, path: str | PathLike[str], *, table: str | None = None, at: int | None = None
    ) -> Path:
        """Writes the whole scenario to a .json file, or a table to .csv, .tsv, .xlsx or .json."""
        file = Path(path).expanduser()
        query = {"format": file.suffix.lower().removeprefix("."), "table": table, "at": at}
        file.write_bytes(self._connection.send("GET", f"{self._path(scenario)}/export", params=query).content)
        return file


def _listed(ratios: Ratios) -> list[dict[str, Any]]:
    if not isinstance(ratios, Mapping) or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in ratios):
        raise Invalid({"ratios": 'Give each ratio by its two hypotheses, as in {("war", "peace"): 3}.'})
    # As text, a ratio of any type is read by the server, which says what is wrong with one such as inf.
    return [{"hypothesis": first, "versus": second, "lr": str(lr)} for (first, second), lr in ratios.items()]
