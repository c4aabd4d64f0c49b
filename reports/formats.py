"""The formats that `-o` accepts. To add one, write its renderer and name it here."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from reports.json_report import render_json
from reports.result import Run

FORMATS: dict[str, Callable[[Sequence[Run]], str]] = {"json": render_json}
