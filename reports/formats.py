"""The formats that `-o` accepts. To add one, write its renderer and name it here."""

from __future__ import annotations

from collections.abc import Callable

from reports.html import render_html
from reports.json_report import render_json
from reports.junit import render_junit
from reports.markdown.page import render_markdown
from reports.report import Report
from reports.sarif import render_sarif

FORMATS: dict[str, Callable[[Report], str]] = {
    "json": render_json,
    "html": render_html,
    "junit": render_junit,
    "sarif": render_sarif,
    "markdown": render_markdown,
}
