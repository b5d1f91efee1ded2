"""Names and free text as people type them."""

import re
import unicodedata

from pipserver.errors import Invalid

LONGEST_NAME = 200
LONGEST_TEXT = 20_000

# PostgreSQL cannot store NUL, UTF-8 cannot hold a lone surrogate, and XML takes none of these.
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Unicode's "default ignorable" characters and the blank Braille cell: they show nothing, or only turn the text round.
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff\x7f-\x9f]"
)
_JOINERS = "\u200c\u200d\ufe0f"  # Persian, the scripts of India and emoji are spelt with these
# Cyrillic and Greek letters that are drawn as Latin ones are, and marks that are typed for one another.
_DRAWN_ALIKE = str.maketrans(
    "АВЕКМНОРСТУХЅІЈЁЇаеорсухѕіјёїԁһԛԝΑΒΕΖΗΙΚΜΝΟΡΤΥΧονɡ‘’ʼ‐‑‒–−",
    "ABEKMHOPCTYXSIJËÏaeopcyxsijëïdhqwABEZHIKMNOPTYXovg'''-----",
)


def tidy(name: str) -> str:
    """The spelling that is stored: one Unicode form, single spaces."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing or Unicode form."""
    return unicodedata.normalize("NFC", tidy(name).casefold())


def appearance(name: str) -> str:
    """Equal for names that a reader would take for the same. It is never stored, unlike `name_key`, so it may grow."""
    return name_key(unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).translate(_DRAWN_ALIKE))


def without_invisibles(name: str) -> str:
    """For a name that is about to be stored for the first time. Joiners stay where a script may need them."""

    def kept(found: re.Match[str]) -> str:
        return found[0] if found[0] in _JOINERS and not name[: found.start()][-1:].isascii() else ""

    return tidy(_INVISIBLE.sub(kept, name))


def source_key(name: str) -> str:
    """A datum names its source in free text, which is often pasted. What cannot be seen must not part the two."""
    return name_key(without_invisibles(name))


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
