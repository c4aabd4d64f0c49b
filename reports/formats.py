"""The formats that `-o` accepts. To add one, write its renderer and name it here."""

from __future__ import annotations

from collections.abc import Callable

from dovetail.reports.graphml import render_graphml
from dovetail.reports.json_report import render_json
from dovetail.reports.junit import render_junit
from dovetail.reports.markdown.page import render_markdown
from dovetail.reports.report import Report
from dovetail.reports.sarif import render_sarif


def _render_html(report: Report) -> str:
    # Loading Jinja takes a tenth of the start of a command, and few commands write a page.
    from dovetail.reports.html import render_html

    return render_html(report)


FORMATS: dict[str, Callable[[Report], str]] = {
    "json": render_json,
    "html": _render_html,
    "junit": render_junit,
    "sarif": render_sarif,
    "markdown": render_markdown,
    "graphml": render_graphml,
}
