"""Filling the templates, and putting the styles and the script inside the page."""

from __future__ import annotations

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dovetail.reports import wording
from dovetail.reports.console.text import literal
from dovetail.reports.findings import reach
from dovetail.reports.html import cluster, gist, phrases, plots, sequence, timeline
from dovetail.reports.html.sections import findings_of, is_plain, link_to_evidence, reductions_in, sections_of
from dovetail.reports.html.terms import terms_in
from dovetail.reports.outline import outline_of
from dovetail.reports.report import Report

_STYLES = ("page.css", "sequence.css", "inspector.css", "forecast.css")


def render_html(report: Report) -> str:
    script = _static("report.js")
    return (
        _environment()
        .get_template("page.html")
        .render(
            report=report,
            plain=is_plain(report),
            outline=report.forecast and outline_of(report.forecast, report.runs),
            sections=sections_of(report),
            style=Markup("\n".join(map(_static, _STYLES))),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _static(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        wording=wording,
        phrases=phrases,
        sequence=sequence,
        cluster=cluster,
        plots=plots,
        timeline=timeline,
        link_to_evidence=link_to_evidence,
        findings_of=findings_of,
        reductions_in=reductions_in,
        reach=reach,
        terms_in=terms_in,
        ends_its_reconcile=gist.ends_its_reconcile,
        turning_points=gist.turning_points,
    )
    # The folders above a scenario are its author's own business, and the page is made to be passed on.
    environment.filters["file_name"] = lambda path: PurePath(path).name
    environment.filters["without_folders"] = lambda place: re.sub(r"^[^:]*/", "", place)
    environment.tests["web_address"] = lambda text: re.fullmatch(r"https?://[!-~]+", text) is not None
    return environment


def _as_text(value: object) -> object:
    """Escaping takes care of markup. Control characters are spelled out, as on the console."""
    return literal(value) if isinstance(value, str) and not isinstance(value, Markup) else value
