"""Building Markdown. All text goes through `escaped` or `fenced`, so none of a user's is ever taken for markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from dovetail.reports.console.text import literal

_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&#!{}]|^[-+=]")
_NUMBERED_ITEM = re.compile(r"^([0-9]+)([.)])(?= |$)")
# Mentions, references, emoji and bare links are found in the rendered text, where a backslash no longer stops them.
_LIVE = re.compile(r"@(?=\w)|[#!](?=[0-9])|:(?=//|[\w+-]+:)|\bwww(?=\.)", re.IGNORECASE)
_JOINER = "\N{WORD JOINER}"


def escaped(text: str) -> str:
    inert = _LIVE.sub(rf"\g<0>{_JOINER}", literal(text).strip())
    return _NUMBERED_ITEM.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", inert)).replace(_JOINER, "&#8288;")


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [map(escaped, head), ["---"] * len(head), *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(item)}" for item in items)


def fenced(language: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def collapsed(summary: str, body: str) -> str:
    """`summary` is HTML, and must hold no text of a user's."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
