"""Names and free text as people type them."""

import re
import unicodedata

from pipserver.errors import Invalid

LONGEST_NAME = 200
LONGEST_TEXT = 20_000

# PostgreSQL cannot store NUL, UTF-8 cannot hold a lone surrogate, and XML takes none of these.
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tidy(name: str) -> str:
    """The spelling that is stored: one Unicode form, single spaces."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing or Unicode form."""
    return unicodedata.normalize("NFC", tidy(name).casefold())


def clean_name(name: str, field: str = "name") -> str:
    name = _checked(tidy(name), field, LONGEST_NAME)
    if not name:
        raise Invalid({field: "Enter a name."})
    return name


def clean_text(text: str, field: str) -> str:
    return _checked(text.replace("\r\n", "\n").replace("\r", "\n").strip(), field, LONGEST_TEXT)


def clean_reason(reason: str) -> str:
    reason = clean_text(reason, "reason")
    if not reason:
        raise Invalid({"reason": "Give a reason. It goes into the trail."})
    return reason


def _checked(text: str, field: str, longest: int) -> str:
    if len(text) > longest:
        raise Invalid({field: f"This has {len(text):,} characters; the limit is {longest:,}."})
    if found := _UNSTORABLE.search(text):
        raise Invalid({field: f"Remove the control character U+{ord(found[0]):04X}."})
    return text
