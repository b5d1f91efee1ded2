"""Keeps the sentences of a template apart."""

import re

from jinja2.ext import Extension

_TAG = re.compile(r"{%.*?%}")


class KeepSpaces(Extension):
    """Keeps the line break after text that ends in a tag, as in `{% if … %}A sentence.{% endif %}`.

    `trim_blocks` is meant for lines that hold only tags. Left alone, it would join that sentence to the next.
    """

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        lines = source.split("\n")
        for number, line in enumerate(lines):
            if line.endswith(" %}") and _TAG.sub("", line).strip():
                lines[number] = line.removesuffix("%}") + "+%}"
        return "\n".join(lines)
