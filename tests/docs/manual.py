"""Reads README.md and docs/. The rules that these tests hold them to are in docs/testing.md."""

import re
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"(?ms)(?:^`([\w.-][\w./-]*)`:\n\n)?^ *```(\w*)( by-hand)?\n(.*?)^ *```$")


class Block(NamedTuple):
    file: str
    language: str
    by_hand: str
    text: str

    @property
    def runs(self):
        return self.language in ("sh", "python") and not (self.by_hand or self.file)


def each_page(pages=PAGES):
    return pytest.mark.parametrize("path", pages, ids=lambda path: path.name)


def blocks(path):
    return [Block(*start, dedent(text)) for *start, text in _BLOCK.findall(path.read_text("utf-8"))]


def prose(path):
    return _BLOCK.sub("", path.read_text("utf-8"))


def code(path):
    """Each line of a block that is not output, and each span of code in a sentence."""
    texts = [block.text.replace("\\\n", " ") for block in blocks(path) if block.language != "text"]
    spans = [" ".join(span.split()) for span in re.findall("`([^`]+)`", prose(path))]
    return [line for text in texts for line in text.splitlines()] + spans
