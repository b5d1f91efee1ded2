"""Posteriors without a server: an import into an empty ledger in memory."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any, TypeAlias, Unpack

from pipserver.accounts.actors import OPERATOR
from pipserver.db.tables.ledger import entries
from pipserver.errors import Invalid
from pipserver.imports.importing import import_files
from pipserver.imports.messages import Origin, listed, quoted
from pipserver.imports.moving.reading import find_exported
from pipserver.imports.reading import read
from pipserver.imports.reading.guessing import Known
from pipserver.imports.submission import Document, Options, Progress, Submission, Upload
from pipserver.ledger.history import as_of, read_entries
from pipserver.ledger.scenario import Scenario
from pipserver.library.analysis import Analysis, Result
from pipserver.library.scratch import Scratch
from pipserver.library.sources import ReadingOptions, Source, files_of, in_words
from pipserver.notation.names import clean_name, name_key
from pipserver.scenarios.priors import parse_priors

Priors: TypeAlias = Mapping[str, float | str]
Weights: TypeAlias = dict[str | None, dict[str, float]]  # by scenario, and then by hypothesis. None is every scenario.

_OPTION = re.compile(rf'--({"|".join(ReadingOptions.__annotations__).replace("_", "-")})\b( (?="))?')
_AS_EXPORTED = (
    "An exported scenario is reproduced as it stood. To try other priors on a copy, give it another name with "
    "scenario=."
)


def analyse(
    source: Source, priors: Priors | Mapping[str, Priors] | None = None, **options: Unpack[ReadingOptions]
) -> Analysis:
    """The figures that a new server would report after importing `source`. It uses no setting, and stores nothing.

        analyse("border.csv", priors={"war": 1, "peace": 5})["Border"].adjusted["war"]

    `source` is a path, a list of rows, a pandas or Polars frame, a scenario document, or a list of these. An exported
    scenario has its trail checked, and gives the figures that it was exported with.

    `priors` are weights by hypothesis, or such weights by scenario. They replace any that the source gives.
    The options are those of `pipserver import`. Bad input raises `Invalid`, whose `fields` say where it is.
    """
    uploads = [Upload.named(*file) for file in files_of(source)]
    chosen, weights, db = Options.from_words(**in_words(options)), _weights({} if priors is None else priors), Scratch()
    try:
        heads = _heads_of_exports(uploads, chosen)
        if heads and weights:
            raise Invalid({"priors": _AS_EXPORTED})
        summary = import_files(db, OPERATOR, uploads, chosen, reader=partial(_read, weights))
    except Invalid as invalid:
        raise Invalid({where: _for_python(message) for where, message in invalid.fields.items()}) from None
    scenarios = [outcome.after for outcome in summary.outcomes]
    if heads:
        scenarios = [_as_exported(db, scenario, head) for scenario, head in zip(scenarios, heads, strict=True)]
    results = [Result(db, scenario, checked=bool(heads)) for scenario in scenarios]
    return Analysis(db, results, list(map(_for_python, summary.notices)), summary.tables)


def _weights(priors: Mapping[str, Any]) -> Weights:
    if not hasattr(priors, "items"):
        raise Invalid({"priors": 'Give a weight for each hypothesis by its name, as in {"war": 1, "peace": 5}.'})
    priors = dict(priors.items())  # it may be a pandas Series
    if all(isinstance(each, Mapping) for each in priors.values()):
        return {str(scenario): _parsed(each, f"priors.{scenario}") for scenario, each in priors.items()}
    return {None: _parsed(priors, "priors")}


def _parsed(priors: Priors, field: str) -> dict[str, float]:
    if len(priors) < 2:
        raise Invalid({field: "Give a prior for every hypothesis. There are at least two."})
    weights = parse_priors({f"{field}.{name}": str(prior) for name, prior in priors.items()})
    return {clean_name(str(name), field): weight for name, weight in zip(priors, weights, strict=True)}


def _heads_of_exports(uploads: list[Upload], options: Options) -> list[str]:
    """The hash that ends each exported trail. There is none for a copy, which is renamed, or edited and amended."""
    documents = find_exported(uploads)
    for document in documents:
        is_renamed = name_key(options.scenario or str(document.name)) != name_key(document.record.name)
        if is_renamed or (options.amend and document.edited()):
            return []
    return [document.record.head_hash for document in documents]


def _as_exported(db: Scratch, scenario: Scenario, head_hash: str) -> Scenario:
    """An open scenario is fitted anew as it arrives, without the relatives that it learned from. This undoes that."""
    with db.read() as conn:
        [head] = read_entries(conn, scenario, entries.c.hash == head_hash)
        return as_of(conn, scenario, head.seq)


def _read(weights: Weights, uploads: list[Upload], options: Options, known: Known, progress: Progress) -> Submission:
    """The server's reading, in which a scenario needs no name and has the caller's priors."""
    by_key = {scenario and name_key(scenario): each for scenario, each in weights.items()}

    def priors_of(scenario: str) -> dict[str, float]:
        return by_key.get(name_key(scenario)) or by_key.get(None) or {}

    known = replace(known, hypotheses=lambda scenario: list(priors_of(scenario)) or None)
    submission = read(uploads, options, known, progress)
    if submission.messages.failed and not options.scenario and (name := _name_to_assume(submission, uploads)):
        submission = read(uploads, replace(options, scenario=name), known, progress)

    names: dict[str, str] = {}
    for name in filter(None, [*(each.name for each in submission.documents), *submission.rows.scenario.values]):
        names.setdefault(name_key(name), name)
    for scenario in filter(None, weights):
        if name_key(scenario) not in names and not submission.messages.failed:
            raise Invalid({"priors": f"No scenario is called {quoted(scenario)}. There is {listed(names.values())}."})

    documents = [_with_priors(document, priors_of(document.name)) for document in submission.documents]
    if documents != submission.documents:
        submission.messages.notice("The argument priors= takes the place of any priors in the source.")
    declared = {name_key(document.name) for document in documents}
    for key, name in names.items():
        if key not in declared and (priors := priors_of(name)):
            hypotheses = [{"name": name, "prior": prior, "description": ""} for name, prior in priors.items()]
            documents.append(Document(Origin("priors"), name, hypotheses))
    return replace(submission, documents=documents)


def _name_to_assume(submission: Submission, uploads: list[Upload]) -> str:
    """For tables with no column of scenarios: that of the one document beside them, or else the first file's."""
    named_by_tables = any(column.meaning.role == "scenario" for table in submission.tables for column in table.columns)
    if named_by_tables or len(submission.documents) > 1:
        return ""
    stated = [document.name for document in submission.documents if document.name]
    return clean_name(stated[0] if stated else PurePath(uploads[0].name).stem)


def _with_priors(document: Document, priors: dict[str, float]) -> Document:
    if not priors:
        return document
    weights = {name_key(name): prior for name, prior in priors.items()}
    names = [hypothesis["name"] for hypothesis in document.hypotheses]
    if weights.keys() != set(map(name_key, names)):
        raise Invalid({"priors": f"Give one for each hypothesis of {quoted(document.name)}: {listed(names, 50)}."})
    return replace(
        document, hypotheses=[one | {"prior": weights[name_key(one["name"])]} for one in document.hypotheses]
    )


def _for_python(message: str) -> str:
    """The reader speaks of the command's options, and of supervisors. `--leave-out` is `leave_out=` here."""
    message = message.replace("which a supervisor can change", "unless you pass your own")
    return _OPTION.sub(lambda option: option[1].replace("-", "_") + "=", message)
