"""Reads files of any format and layout into one submission. Needs no database."""

import re
from dataclasses import replace
from pathlib import PurePath

from pipserver.errors import Invalid
from pipserver.imports import limits
from pipserver.imports.messages import Messages, Origin, quoted
from pipserver.imports.reading.guessing import Known
from pipserver.imports.reading.interpreting import Interpreter
from pipserver.imports.reading.sheets import Budget, HeadingTest, Sheet
from pipserver.imports.submission import FORMATS, Document, Options, Progress, Rows, Submission, Upload, no_progress
from pipserver.notation.names import name_key

_JSON = re.compile(r'\s*(?:\{|\[\s*[{\]"])')
_TOML = re.compile(r"\s*(?:#.*\n\s*)*+(?:\[\[|(?!sep=)\w+ *=)")
_NO_HEADINGS = (
    "No row of headings was found. A table needs a column datum, and for estimates also scenario, analyst, "
    "hypothesis, versus and lr."
)


def read(
    uploads: list[Upload],
    options: Options,
    known: Known = Known(),  # noqa: B008 (it is frozen)
    progress: Progress = no_progress,
) -> Submission:
    """All that is sound in the files. The caller adds its own messages, then refuses if there is any error."""
    total = sum(len(upload.content) for upload in uploads)
    limits.check(len(uploads), limits.FILES, "files")
    limits.check(total, limits.BYTES, "bytes")

    messages, budget = Messages(), Budget()
    documents: list[Document] = []
    sheets: list[Sheet] = []
    done = 0
    for upload in uploads:
        origin = Origin(upload.name if len(uploads) > 1 else "")
        try:
            found = _read_file(upload, options, origin, messages, budget, progress, done, total)
        except Invalid as unreadable:
            for where, message in unreadable.fields.items():
                messages.error(Origin(where), None, "", message)
        else:
            documents += found[0]
            sheets += found[1]
        done += len(upload.content)

    documents = _renamed(documents, options, messages)
    declared = {name_key(each.name): [hypothesis["name"] for hypothesis in each.hypotheses] for each in documents}
    with_documents = replace(known, hypotheses=lambda name: declared.get(name_key(name)) or known.hypotheses(name))
    interpreter = Interpreter(options, with_documents, messages, budget)
    for sheet in sheets:
        interpreter.read(sheet)
    if sheets or not messages.failed:
        interpreter.check_choices()

    rows = Rows.joined(interpreter.parts)
    if not (len(rows) or documents or interpreter.priors or messages.failed):
        messages.error(Origin(), None, "", "There is nothing to import: no rows and no scenarios.")
    documents += interpreter.priors
    return Submission(
        documents, rows, interpreter.origins, messages, interpreter.readings, interpreter.tables, options.zone
    )


def read_sheets(
    upload: Upload, messages: Messages, is_headings: HeadingTest, most_columns: int, label: str = ""
) -> list[Sheet]:
    """The cells of a file's tables of some other kind, each under its first row that passes `is_headings`."""
    limits.check(len(upload.content), limits.BYTES, "bytes")
    budget, origin = Budget(most_columns=most_columns), Origin(label)
    if is_workbook(upload, origin):
        from pipserver.imports.reading.workbook import read_workbook

        return read_workbook(upload.content, origin, messages, budget, lambda _: None, is_headings)
    from pipserver.imports.reading.delimited import read_delimited

    encoding = encoding_of(upload.content, origin)
    sheet = read_delimited(upload.content, encoding, origin, messages, budget, lambda _: None, is_headings)
    return [sheet] if sheet else []


def is_workbook(upload: Upload, origin: Origin) -> bool:
    if upload.content.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid({origin.cite(): "This workbook is .xls or has a password. Save it as plain .xlsx or .csv."})
    return upload.content.startswith(b"PK\x03\x04")


def _read_file(
    upload: Upload,
    options: Options,
    origin: Origin,
    messages: Messages,
    budget: Budget,
    progress: Progress,
    done: int,
    total: int,
) -> tuple[list[Document], list[Sheet]]:
    """The libraries for the formats load slowly, so each is imported only for a file that needs it."""

    def advance(position: int) -> None:
        progress("Reading", done + position, total)

    content = upload.content
    if is_workbook(upload, origin):
        from pipserver.imports.reading.workbook import read_workbook

        sheets = read_workbook(content, origin, messages, budget, advance)
    else:
        encoding = encoding_of(content, origin)
        format = options.format or format_of(upload.name, content[:4096].decode(encoding, "ignore"))
        if format in ("json", "toml"):
            limit = limits.TOML_BYTES if format == "toml" else limits.DOCUMENT_BYTES
            limits.check(
                len(content), limit, "bytes", f"That is for {format.upper()}: put the estimates in a CSV file."
            )
            from pipserver.imports.reading.documents import read_documents

            return read_documents(content.decode(encoding), format, origin, messages, budget)
        from pipserver.imports.reading.delimited import read_delimited

        sheet = read_delimited(content, encoding, origin, messages, budget, advance)
        sheets = [] if sheet is None else [sheet]
    if not sheets:
        raise Invalid({origin.cite(): _NO_HEADINGS if content.strip() else "This file is empty."})
    return [], sheets


def encoding_of(content: bytes, origin: Origin) -> str:
    import chardet  # large, and needed only here

    if encoding := chardet.detect(content, max_bytes=max(len(content), 1), prefer_superset=True)["encoding"]:
        return encoding
    raise Invalid({origin.cite(): "This is neither text nor a workbook. Save it as .xlsx or as CSV UTF-8."})


def format_of(name: str, start: str) -> str:
    extension = PurePath(name).suffix.lower().removeprefix(".")
    if extension in FORMATS:
        return extension
    return "json" if _JSON.match(start) else "toml" if _TOML.match(start) else "csv"


def _renamed(documents: list[Document], options: Options, messages: Messages) -> list[Document]:
    if not options.scenario:
        return documents
    if len({name_key(document.name) for document in documents}) > 1:
        several = f"Several scenarios cannot all become {quoted(options.scenario)}. Leave the option --scenario out."
        messages.error(documents[-1].origin, None, "", several)
        messages.refuse_if_failed()
    return [replace(document, name=options.scenario) for document in documents]
