"""The formats that `-o` accepts. To add one, write its renderer and name it here."""

from __future__ import annotations

from collections.abc import Callable

from reports.json_report import render_json
from reports.report import Report

FORMATS: dict[str, Callable[[Report], str]] = {"json": render_json}
