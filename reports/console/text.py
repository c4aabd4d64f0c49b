"""Building lines. All text goes through `words`, so none of a user's is ever taken for markup or a terminal code."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

BLANK = Text()
GAP = 2
_NARROWEST = 20
_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_NOT_IN_XML = "\ufffe\uffff"


def words(text: str, style: str = "") -> Text:
    return Text.assemble((literal(text), style))


def marker(symbol: str, colour: str) -> Text:
    """The symbol that leads a verdict, such as a red ✗."""
    return words(f"{symbol} ", f"bold {colour}")


def literal(text: str) -> str:
    """One line. Line breaks and tabs become spaces, and other control characters are spelled out."""
    return text if text.isprintable() else "".join(map(_visible, re.sub(r"[\t\n]", " ", text.strip("\n"))))


def _visible(character: str) -> str:
    hidden = unicodedata.category(character) in _INVISIBLE or character in _NOT_IN_XML
    return ascii(character)[1:-1] if hidden else character


def padded(text: Text, width: int) -> Text:
    return text + " " * (width - text.cell_len)


def hanging(lead: Text | str, body: Text, width: int) -> Iterator[Text]:
    """`body` wrapped in the room to the right of `lead`. No word is split, so paths and links can be copied."""
    lead = Text(lead) if isinstance(lead, str) else lead
    indent = Text(" " * lead.cell_len)
    for number, line in enumerate(wrapped(body, width - lead.cell_len)):
        yield (indent if number else lead) + line


def wrapped(text: Text, width: int) -> Iterator[Text]:
    width = max(width, _NARROWEST)
    start = end = 0
    for word in re.finditer(r"[^ ]+", text.plain):
        if end > start and cell_len(text.plain[start : word.end()]) > width:
            yield text[start:end]
            start = word.start()
        end = word.end()
    yield text[start:end]


def prose(text: str, width: int, indent: str = "  ") -> Iterator[Text]:
    """Paragraphs, refilled and each after a blank line. One that is indented is an example, and keeps its lines."""
    for paragraph in filter(str.strip, re.split(r"\n\s*\n", text)):
        yield BLANK
        if paragraph.startswith(" "):
            yield from (words(indent + line) for line in paragraph.splitlines())
        else:
            for item in re.split(r"\n(?=- )", paragraph):
                bullet = "- " if item.startswith("- ") else ""
                yield from hanging(indent + bullet, words(" ".join(item.removeprefix(bullet).split())), width)


def columns(rows: Sequence[Sequence[Text]], width: int, indent: str = "") -> Iterator[Text]:
    """Aligned rows, in which the last cell wraps."""
    widths = [max(cell.cell_len for cell in column) + GAP for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        yield from hanging(Text.assemble(indent, *map(padded, cells, widths)), last, width)


def dotted(parts: Iterable[Text], width: int) -> Iterator[Text]:
    """Parts with dots between them, broken between two parts where that is enough."""
    line, *rest = parts
    lead = ""
    for part in rest:
        if len(lead) + line.cell_len + len(" · ") + part.cell_len <= width:
            line = line + words(" · ", "dim") + part
        else:
            yield from hanging(lead, line, width)
            lead, line = "  ", part
    yield from hanging(lead, line, width)


def hint(text: str, width: int, label: str = "help") -> Iterator[Text]:
    return hanging(words(f"  {label}: ", "cyan"), words(text), width)


def pointer(file: str, line: int | None) -> Text:
    """The place that a message is about."""
    return words("  --> ", "blue") + words(file if line is None else f"{file}:{line}")
