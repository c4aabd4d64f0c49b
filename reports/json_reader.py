"""Reading a JSON report back. Keys that this release does not know are passed over."""

from __future__ import annotations

import json
import sys
from enum import Enum
from types import NoneType, UnionType
from typing import Any, NoReturn, get_args, get_origin

import attrs

from dovetail.reports.findings import Audit
from dovetail.reports.json_layout import ADDITIONS, keys_of
from dovetail.reports.json_report import FORMAT
from dovetail.reports.report import Report
from dovetail.reports.result import Departure, Run, Trace, TraceStep

_SAVE_AGAIN = "save the report again, with -o json=PATH"
_SCALARS = {str: "a string", bool: "true or false", int: "a whole number", float: "a number", NoneType: "null"}


class ReportError(Exception):
    """The text is not a report that this release can read."""

    def __init__(self, message: str, help: str = _SAVE_AGAIN, line: int | None = None) -> None:
        super().__init__(message, help, line)
        self.message = message
        self.help = help
        self.line = line

    def __str__(self) -> str:
        return self.message


def read_report(text: str | bytes) -> Report:
    """The inverse of `render_json`. Raises `ReportError`."""
    top = _parse(text)
    if not isinstance(top, dict) or "format" not in top:
        raise ReportError("this is not a dovetail report: it has no `format`", "-o json=PATH writes one")
    number = _read(int, top["format"], "format")
    if number > FORMAT:
        message = f"this report has format {number}, and this release reads none newer than {FORMAT}"
        raise ReportError(message, "upgrade: pip install --upgrade kube-dovetail")
    if number < 1:
        _malformed("format", "must be at least 1")
    if "runs" not in top:
        _malformed("runs", "is missing")
    runs = _read(tuple[Run, ...], top["runs"], "runs")
    if "audit" in top or "findings" in top:
        findings = _read(ADDITIONS["findings"], top.get("findings"), "findings")
        return Report.of_audit(Audit(runs=runs, findings=findings, **_attributes(Audit, top.get("audit"), "audit")))
    report = Report(runs=runs, **{key: _read(ADDITIONS[key], top[key], key) for key in ADDITIONS if key in top})
    _check_references(report)
    return report


def _parse(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except UnicodeDecodeError:
        raise ReportError("the report is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        start = error.doc.lstrip()[:1]
        if not start:
            raise ReportError("the report is empty") from None
        if start != "{":
            remedy = "-o json=PATH writes one; to check a scenario, use `dovetail explore`"
            raise ReportError("this is not a JSON report", remedy) from None
        if _ends_early(error):
            raise ReportError("the report is truncated: it ends in the middle", line=error.lineno) from None
        reason = error.msg.removesuffix(" at").lower()
        raise ReportError(f"the report is not valid JSON: {reason}", line=error.lineno) from None
    except (RecursionError, ValueError):
        raise ReportError("the report is malformed: it holds a value that is too deep or too long") from None


def _ends_early(error: json.JSONDecodeError) -> bool:
    """Whether all that follows the fault is the start of one token."""
    rest = error.doc[error.pos :].strip()
    if error.msg == "Extra data":
        return False
    return error.msg.startswith("Unterminated") or not any(mark in rest for mark in "{}[],:\n")


def _read(wanted: Any, value: object, path: str) -> Any:
    origin, arguments = get_origin(wanted), get_args(wanted)
    if not _has_shape(wanted, value):
        _malformed(path, f"must be {_spell(wanted)}")
    if origin is UnionType:
        return _read(next(each for each in arguments if _has_shape(each, value)), value, path)
    if isinstance(value, list):
        return tuple(_read(arguments[0], item, f"{path}[{at}]") for at, item in enumerate(value))
    if isinstance(value, dict) and origin is not None:
        return {key: _read(arguments[1], item, f"{path}.{key}") for key, item in value.items()}
    if isinstance(value, dict):
        return _record(wanted, _attributes(wanted, value, path), path)
    return None if value is None else wanted(value)


def _has_shape(wanted: Any, value: object) -> bool:
    origin = get_origin(wanted)
    if origin is UnionType:
        return any(_has_shape(each, value) for each in get_args(wanted))
    if origin is tuple:
        return isinstance(value, list)
    if origin is dict or attrs.has(wanted):
        return isinstance(value, dict)
    if choices := _choices(wanted):
        return value in choices
    if wanted in (int, float):
        # The comparison also keeps out NaN and the infinities, which Python's parser lets in.
        return isinstance(value, int | wanted) and type(value) is not bool and abs(value) <= sys.maxsize
    return type(value) is wanted


def _choices(wanted: Any) -> list[Any]:
    return [each.value for each in wanted] if isinstance(wanted, type) and issubclass(wanted, Enum) else []


def _spell(wanted: Any) -> str:
    origin = get_origin(wanted)
    if origin is UnionType:
        return " or ".join(map(_spell, get_args(wanted)))
    if choices := _choices(wanted):
        return f"one of {', '.join(map(str, choices))}"
    return "a list" if origin is tuple else _SCALARS.get(wanted, "an object")


def _attributes(record: type, value: object, path: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        _malformed(path, "must be an object")
    for key in keys_of(record):
        if key.required and key.name not in value:
            _malformed(f"{path}.{key.name}", "is missing")
    given = (key for key in keys_of(record) if key.name in value)
    return {key.attribute: _read(key.type, value[key.name], f"{path}.{key.name}") for key in given}


def _record(record: type, attributes: dict[str, Any], path: str) -> Any:
    if record is TraceStep:
        kind, summary = attributes.pop("departure", None), attributes.pop("departure_summary", None)
        attributes["departure"] = None if kind is None else Departure(kind=kind, summary=summary or "")
    made = record(**attributes)
    if isinstance(made, Trace):
        _check_indexes(made, path)
    return made


def _check_references(report: Report) -> None:
    tables = report.comparison.tables if report.comparison else ()
    references = {
        "comparison": [column.run for table in tables for column in table.columns],
        "plan": [i for each in report.plan.searches for i in (each.before, each.after)] if report.plan else [],
        "fix": [0, *(each.run for each in report.fix.fixes)] if report.fix else [],
    }
    for key, indexes in references.items():
        if any(index not in range(len(report.runs)) for index in indexes):
            _malformed(key, "refers to a run that is not there")


def _check_indexes(trace: Trace, path: str) -> None:
    if trace.loop is not None and trace.loop not in range(len(trace.steps)):
        _malformed(f"{path}.loop", "is not the index of a step")
    for at, step in enumerate(trace.steps):
        if any(cause not in range(at) for cause in step.causes):
            _malformed(f"{path}.steps[{at}].causes", "must be indexes of earlier steps")
    for at, move in enumerate(trace.moves or ()):
        if move.step not in range(len(trace.steps) or 1):
            _malformed(f"{path}.moves[{at}].step", "is not the index of a step")


def _malformed(path: str, complaint: str) -> NoReturn:
    raise ReportError(f"the report is malformed: {path} {complaint}")
