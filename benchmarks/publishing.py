"""Copies what a part of the benchmarks prints into the manual."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path

from tools.markers import with_block

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
PUBLISHED = ("baseline", "units", "dumps")


class _Echo(StringIO):
    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


@contextmanager
def published(part: str) -> Iterator[None]:
    with redirect_stdout(_Echo()) as printed:
        yield
    PAGE.write_text(with_block(PAGE.read_text(), part, f"```text\n{printed.getvalue().strip()}\n```"))
