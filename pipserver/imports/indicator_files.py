"""A table of indicators that is uploaded or pasted by itself, for a scenario or a playbook that is at hand."""

from typing import NamedTuple

from pipserver.errors import Invalid
from pipserver.imports.messages import Messages
from pipserver.imports.planning.indicators import clean_given
from pipserver.imports.reading import read_sheets
from pipserver.imports.reading.indicator_tables import is_indicator_headings, read_indicators
from pipserver.imports.submission import Upload
from pipserver.ledger.indicators import Indicator
from pipserver.ledger.setup import Setup

_MOST_COLUMNS = 200
_NO_HEADINGS = (
    "No row of headings was found. Give the columns indicator, sensitivity and specificity; or indicator, LR+ and LR−; "
    "or indicator, result and one for each hypothesis."
)


class IndicatorFile(NamedTuple):
    indicators: list[Indicator]
    notices: list[str]


def read_indicator_file(upload: Upload, setup: Setup) -> IndicatorFile:
    """Raises `Invalid`, with each fault under its line and column."""
    messages = Messages()
    sheets = read_sheets(upload, messages, is_indicator_headings, _MOST_COLUMNS) if upload.content.strip() else []
    given = [one for sheet in sheets for document in read_indicators(sheet, messages) for one in document.indicators]
    indicators = clean_given(setup, given, messages)
    messages.refuse_if_failed()
    if not indicators:
        raise Invalid({"table": "This table has no rows with figures." if sheets else _NO_HEADINGS})
    if any(one.result for one in given):
        messages.notice("Its column of results was left out. To record them too, use Import.")
    return IndicatorFile(indicators, messages.notices)
