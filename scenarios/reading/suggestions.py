"""Quotes names in messages, and suggests a known name for a misspelled one."""

from __future__ import annotations

from collections.abc import Collection
from difflib import get_close_matches

_MOST_LISTED = 12
_LONGEST_SHOWN = 80


def nearest(name: str, known: Collection[str], *, likeness: float = 0.65) -> str | None:
    by_lower_case = {each.lower(): each for each in sorted(known)}
    matches = get_close_matches(name[:300].lower(), by_lower_case, n=1, cutoff=likeness)
    return by_lower_case[matches[0]] if matches else None


def suggest(name: str, known: Collection[str]) -> str | None:
    """The nearest name if one is near, or else all of them if they are few."""
    if match := nearest(name, known):
        return f"did you mean `{match}`?"
    return f"choose from: {', '.join(sorted(known))}" if 0 < len(known) <= _MOST_LISTED else None


def printable(text: str) -> str:
    """A user's text, made safe for one line of a terminal."""
    short = text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in short)


def quoted(text: str) -> str:
    return f"`{printable(text)}`" if text else "an empty string"
