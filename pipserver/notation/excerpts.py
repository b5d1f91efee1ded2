"""Long text where there is little room."""


def shorten(text: str, longest: int) -> str:
    """One line. It cuts within a word, since a name or a whole language may have no spaces."""
    text = " ".join(text.split())
    return text if len(text) <= longest else text[: longest - 1].rstrip() + "…"
