"""Telling the past cases that a playbook was learned from, when they are imported too.

They would count twice, and vouch for the chances that they helped to make. Only short digests of them are kept.
"""

from collections.abc import Iterable
from hashlib import blake2b

from pipserver.notation.names import name_key

_HALF = 6  # bytes of a fingerprint for the case's name, and as many for what it holds
_NEARLY_ALL = 0.8


def fingerprint(case: str, outcome: str, findings: Iterable[tuple[str, str]]) -> bytes:
    held = "|".join([outcome, *sorted(map("=".join, findings), key=str.casefold)])
    return b"".join(blake2b(name_key(text).encode(), digest_size=_HALF).digest() for text in (case, held))


def met_before(learned_from: bytes, fingerprints: dict[str, bytes]) -> set[str]:
    """The names of the past cases among these. `learned_from` is the past cases' fingerprints, end to end.

    Tables often number their rows, so namesakes may be other cases, and a few of those are alike by chance. They are
    taken for the same only if nearly all the namesakes are alike.
    """
    past = {learned_from[at : at + 2 * _HALF] for at in range(0, len(learned_from), 2 * _HALF)}
    names = {one[:_HALF] for one in past}
    alike = {case for case, one in fingerprints.items() if one in past}
    return alike if len(alike) >= _NEARLY_ALL * sum(one[:_HALF] in names for one in fingerprints.values()) else set()
