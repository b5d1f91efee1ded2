"""Which rows of a sheet hold the headings, and what the words in them usually mean."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from pipserver.imports.mapping import IGNORE, LIKELIHOOD, RATING, RATIO_UNITS, ROLES
from pipserver.notation.names import name_key
from pipserver.notation.ratings import rating_of

INSTRUCTIONS = "How to fill this in"  # the offline workbook's sheet of prose, which is never read

OWN_NAMES = {role.replace("_", ""): role for role in ROLES if role not in (IGNORE, LIKELIHOOD, RATING)}

# Other people's names for a column, the likeliest first. They are matched without case, spaces or punctuation.
_RATIO = "(?:lr|likelihoodratio(?:lr)?|bayesfactor(?:bf)?|bf(?:10)?)(?:value)?(?:hp(?:vs)?hd|h1(?:vs)?h[02])?"
OTHER_NAMES = {
    "datum": "evidence evidenceitem itemofevidence evidencedescription finding observation clue fact indicator item "
    "exhibit trace marker locus symptom sign test data",
    "scenario": "case casename",
    "analyst": "assessor rater examiner expert judge scientist analystname assessedby ratedby estimatedby",
    "hypothesis": "hp h1 hprosecution prosecution(?:hypothesis|proposition)?(?:hp)? numerator(?:hypothesis)? "
    "(?:hypothesis|proposition)[1a]? for",
    "versus": "vs hd h2 h0 ha hdefen[cs]e defen[cs]e(?:hypothesis|proposition)?(?:hd)? denominator(?:hypothesis)? "
    "(?:hypothesis|proposition)[2b] (?:alternative|null)(?:hypothesis|proposition)? against compared(?:with|to)",
    "lr": f"{_RATIO} ratio",
    "ln_lr": f"(?:ln|loge|naturallog(?:of)?){_RATIO} {_RATIO}(?:ln|loge|nats) (?:weightofevidence|woe)?nats",
    "log2_lr": f"log2{_RATIO} {_RATIO}(?:log2|bits) (?:weightofevidence|woe)?bits",
    "log10_lr": f"(?:log10|lg){_RATIO} (?:log)?{_RATIO}(?:log10|base10|bans) (?:weightofevidence|woe)?bans",
    "db": f"(?:{_RATIO}|weightofevidence|woe)?(?:db|decibels?|decibans?) 10log10{_RATIO}",
    "true_lr": f"(?:true|known){_RATIO} knownratio",
    "reliability": "sourcereliability credibility sourcecredibility",
    "note": "notes rationale",
}
_LOG_OF_NO_BASE = re.compile(rf"log{_RATIO}|llr|weightofevidence|woe")
_OF_A_TEST = re.compile(
    r"sens(i[tb]i[vl]i\w+)?|spec|(e?spe[cz]ifi|spécifi)(ci|t)\w+|s[enp]|tpr|tnr|[pn]lr|(lr|likelihoodratio)(pos|neg)(itive|ative)?"
    r"|(pos|neg)(itive|ative)?(lr|likelihoodratio)(lr)?"
)
_SIGNED_RATIO = re.compile(r"(?i)(?:LR|likelihood ratio) ?\(?[-+−–]\)?(?: ?\(.*\))?|[-+−–] ?LR")
# Numbers that teams keep beside their estimates. Such words, alone or together, are never a hypothesis or a person.
_BOOKKEEPING = re.compile(
    r"n[or]?|num|number|id|row|line|index|unnamed|ref|reference|serial|rank|pages?|pp|pg|para(graph)?|year|version"
    r"|weight(s|ing|ed)?|wt|credibility|reliability|relevance|confidence|importance|diagnosticity|certainty|count"
    r"|score|total|sum|product|mean|geomean|average|avg|median|consensus|combined|sd|difference|diff|odds|ratio|lr"
    r"|prior|posterior|std|stdev|deviation|variance|pooled|aggregated?|belief"
    # Weight, page, total and mean in the languages whose encodings are read, and a few more.
    r"|gewicht(ung)?|seite|summe|mittel(wert)?|poids|moyenne|peso|p[aá]gina|promedio|waga|strona|średnia|váha"
    r"|strana|průměr|вес|стр(аница)?|номер|итого|среднее|权重|页码|序号|编号|合计|平均|重み|ページ|番号|合計"
)
_FILLER = re.compile(
    r"evidence|source|item|exhibit|case|file|report|overall|group|team|geometric|geo|running|cumulative|log|ln|log10"
    r"|updated|dev|standard|of|in|the|probability|likelihood|\d+"
)
# These may be either: “Cost” could be why customers leave.
_PERHAPS_BOOKKEEPING = re.compile(
    r"cost|quality|priority|order|round|range|spread|min|max|lower|upper|ci|strength|severity|impact|value|rating"
    r"|stars|grade|level|points|amount|quantity|qty|size|age|day|week|month|exhibit|sheet|volume|factor|probability"
    r"|positive|negative|trust|accuracy|agreement|cumulative|doc|bates|use|include"
)
# These could be hypotheses, but hardly people.
_NO_PERSON = re.compile(r"hours|minutes|low|high|best|worst|final|team|group|overall|estimated?|revised|initial")
# A column of words that may say that a row does not count, or that its ratio runs the other way.
_QUALIFIES_A_ROW = re.compile(
    r"(?:in|ex)cluded?|used?|counts?|counted|present|observed|(?:in)?favou?rs?(?:of)?|supports|direction|pointsto"
)


class Heading(NamedTuple):
    text: str
    above: str = ""  # in a heading of two rows

    def __str__(self) -> str:
        return f"{self.above} / {self.text}" if self.above else self.text


def likelihood_heading(hypothesis: str) -> str:
    """A heading that is safe even for a hypothesis called “source” or “time”."""
    return f"P(datum | {hypothesis})"


def squeezed(heading: Any) -> str:
    if not isinstance(heading, str):
        return ""
    plain = heading[:100].casefold().translate(_SUBSCRIPTS)
    return "lrpos" if _SIGNED_RATIO.fullmatch(plain.strip()) else re.sub(r"[\W_]", "", plain)


_SUBSCRIPTS = str.maketrans("₀₁₂ₑₚ", "012ep")
_ANY_NAME = re.compile("|".join(f"(?P<{role}>{names.replace(' ', '|')})" for role, names in OTHER_NAMES.items()))


def role_named(heading: Any) -> str | None:
    """The role that a heading names, by our name for it or by another."""
    word = squeezed(heading)
    return OWN_NAMES.get(word) or (found.lastgroup if (found := _ANY_NAME.fullmatch(word)) else None)


def preference(heading: str, role: str) -> int:
    """Lower for the heading that should win where several name one role."""
    names = enumerate(OTHER_NAMES.get(role, "").split())
    return (
        -1 if squeezed(heading) in OWN_NAMES else min(at for at, name in names if re.fullmatch(name, squeezed(heading)))
    )


def is_log_of_no_base(heading: str) -> bool:
    return bool(_LOG_OF_NO_BASE.fullmatch(squeezed(heading)))


def describes_a_test(heading: Any) -> bool:
    """Sensitivity, specificity, LR+ and the like."""
    if not isinstance(heading, str) or heading.strip() == "SE":  # a standard error
        return False
    return bool(_OF_A_TEST.fullmatch(squeezed(re.sub(r" \(.{3,}\)", "", heading[:100]))))


def is_bookkeeping(heading: str) -> bool:
    """A blank heading or `#` is, too."""
    words = _words(heading)
    telling = [word for word in words if not _FILLER.fullmatch(word)]
    return not words or (bool(telling) and all(map(_BOOKKEEPING.fullmatch, telling)))


def hints_at_bookkeeping(heading: str) -> bool:
    words = [word for word in _words(heading) if word not in ("no", "n")]  # as in “No fire”
    return len(words) < 4 and any(_BOOKKEEPING.fullmatch(w) or _PERHAPS_BOOKKEEPING.fullmatch(w) for w in words)


def could_be_a_person(heading: str) -> bool:
    return not (hints_at_bookkeeping(heading) or any(map(_NO_PERSON.fullmatch, _words(heading))))


def qualifies_a_row(heading: str) -> bool:
    return bool(_QUALIFIES_A_ROW.fullmatch(squeezed(heading)))


def says_log(heading: str) -> bool:
    return bool(re.search(r"(?i)\b(?:ln|log[ _-]?(?:2|10|l|lik\w*))\b|\blog ?\(?Pr?\(|\((?:log|dB)\)", heading[:100]))


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=.)\(.*\)", "", heading[:100]).casefold())


def likeness(row: Sequence[Any]) -> tuple[int, bool]:
    """How like the headings a row is. A title that reads “Evidence” loses to a row of several cells."""
    cells = [text for text in _texts(row) if text]
    if len(cells) > 1 and all(text.endswith(":") != at % 2 for at, text in enumerate(cells)):
        return 0, False  # labels and their values, as in `Case: | Mill fire | Analyst: | Bob`
    roles = set(map(role_named, row)) - {None}
    if sum(map(describes_a_test, row)) > 1:
        roles.add("datum")
    several = len(set(row) - {"", None}) > 1
    # A word like “Test” or “Expert” may well stand in a row of data, but hardly beside no number at all.
    ours = any(squeezed(cell) in OWN_NAMES for cell in row)
    plausible = ours or not any(map(_is_value, row))
    return (len(roles), several) if plausible and ("datum" in roles or len(roles) > 1) else (0, False)


def find_headings(rows: Sequence[Sequence[Any]], *, in_any_words: bool) -> tuple[int, list[Heading]] | None:
    """The last row of the headings, and the headings. With `in_any_words`, none of them need be a name that we know."""
    scores = [likeness(row) for row in rows]
    wordy = [at for at, row in enumerate(rows[:-1]) if _is_all_words(row) and any(map(_is_value, rows[at + 1]))]
    if scores and max(scores)[0] and (max(scores)[1] or not wordy):
        at = scores.index(max(scores))
    elif in_any_words and wordy:
        at = wordy[0]
    else:
        return None

    row = _texts(rows[at])
    if rows[at + 1 :] and _continues(row, rows[at + 1]):
        return at + 1, _of_two_rows(row, _texts(rows[at + 1]))
    repeated = any(times > 1 for times in Counter(filter(None, map(name_key, row))).values())
    upper = _texts(rows[at - 1]) if at else []
    names_a_unit = any(role_named(text) in RATIO_UNITS for text in upper[1:])  # `log10 LR`, over people's names
    if names_a_unit or (repeated and len(set(upper) - {""}) > 1):
        return at, _of_two_rows(upper, row)
    return at, list(map(Heading, row))


def _continues(upper: list[str], below: Sequence[Any]) -> bool:
    """Whether the next row is more headings: all words, with no datum, and two or more under one heading."""
    lower = _texts(below)
    columns = list(zip_longest(upper, lower, fillvalue=""))
    names_a_datum = any(
        low not in ("", up) for up, low in columns[:1] + [c for c in columns if role_named(c[0]) == "datum"]
    )
    spanned = any(low and up in ("", before) for before, (up, low) in zip(["", *upper], columns, strict=False))
    return spanned and _is_all_words(below) and not names_a_datum


def _of_two_rows(upper: list[str], lower: list[str]) -> list[Heading]:
    """A heading in the upper row reaches to the right until the next, as if its cells were merged."""
    headings, above = [], ""
    for up, low in zip_longest(upper, lower, fillvalue=""):
        above = up or above
        headings.append(Heading(low, above) if low and low != up else Heading(up))
    return headings


def _texts(row: Sequence[Any]) -> list[str]:
    return [
        " ".join(("" if cell is None else str(cell)).split()).removesuffix(".0" * isinstance(cell, float))
        for cell in row
    ]


def _is_all_words(row: Sequence[Any]) -> bool:
    """Letters alone are no sign of values here, since hypotheses are often called A, B and C."""
    texts = [text for text in _texts(row) if text]
    return len(set(texts)) > 1 and not any(map(is_figure, texts)) and sum(map(_is_value, texts)) < len(texts) / 2


def _is_value(cell: Any) -> bool:
    text = "" if cell is None else str(cell).strip()
    return is_figure(text) or (len(text) < 3 and rating_of(text) is not None)


def is_figure(text: str) -> bool:
    return bool(re.fullmatch(r"[-+−]?[.,]?\d[\d.,:/eE+-]* ?(?:%|x|dB)?", text))
