"""SARIF 2.1.0, in the subset that GitHub's code scanning reads: a result for each cause, at the line to look at."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from attrs import evolve

from dovetail.reports.cases import INCONCLUSIVE, Case, CaseStatus, Suite, suites_of
from dovetail.reports.console.text import literal
from dovetail.reports.console.trace import numbered
from dovetail.reports.report import Report
from dovetail.reports.result import Ignored, Place, Trace
from dovetail.reports.wording import bounds_phrase, conditions, departure_name, ending, likelihood, run_title

Json = dict[str, object]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {
    CaseStatus.FAILED: "error",
    CaseStatus.WARNED: "warning",
    CaseStatus.UNDECIDED: "warning",
    CaseStatus.NOTED: "note",
}


def render_sarif(report: Report) -> str:
    cases = [(suite, case) for suite in suites_of(report) for case in _worth_a_result(suite)]
    rules = list(dict.fromkeys(case.property for _, case in cases if case.place))
    # GitHub refuses a whole file for one result that has no location.
    unplaced = (
        {"level": "warning", "message": _message(_text(suite, case))} for suite, case in cases if not case.place
    )
    endings = (
        {"level": "note", "message": _message(f"{run_title(run)}: {' '.join(sentences)}")}
        for run in report.runs
        if not report.audit and (sentences := ending(run))
    )
    # What holds has no result, and a reader would take that to cover every order.
    bounded = (
        {"level": "note", "message": _message(f"{run_title(run)} was searched with {bounds_phrase(run.bounds)}.")}
        for run in report.runs
        if run.bounds.reorderings is not None
    )
    notifications = [*unplaced, *map(_ignored, report.ignored), *endings, *bounded]
    identities: Counter[str] = Counter()
    run = {
        "tool": {"driver": {"name": "dovetail", "version": report.version, "rules": list(_rules(rules, report))}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(suite, case, case.place, rules, identities) for suite, case in cases if case.place],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _worth_a_result(suite: Suite) -> Iterator[Case]:
    """GitHub ignores suppressions, so a finding that is accepted or in the baseline must be left out to raise no alert.

    One search that is cut short leaves all its properties undecided, and that is one thing to tell.
    """
    doubts: dict[str, list[Case]] = {}
    for case in suite.cases:
        if case.status is CaseStatus.UNDECIDED and suite.run:
            doubts.setdefault(case.message, []).append(case)
        elif case.status is not CaseStatus.PASSED and (case.finding is None or case.finding.is_open()):
            yield case
    for reason, cases in doubts.items():
        message = f"{_sentence(reason)} Inconclusive: {', '.join(each.name for each in cases)}."
        yield evolve(cases[0], property=INCONCLUSIVE, message=message)


def _rules(names: Iterable[str], report: Report) -> Iterator[Json]:
    statements = {each.property: each.statement for run in report.runs for each in run.properties if each.statement}
    for name in names:
        if name == INCONCLUSIVE:
            statement = "The check reaches a verdict."
            advice = "It did not, so nothing is known to hold. Raise the cap, or check a smaller scenario."
        else:
            statement = statements.get(name, name)
            advice = f"{_sentence(statement)} Each result says what breaks this, and where."
        yield {
            "id": name,
            "shortDescription": _message(name),
            "fullDescription": _message(statement),
            "help": _message(advice),
        }


def _result(suite: Suite, case: Case, place: Place, rules: Sequence[str], identities: Counter[str]) -> Json:
    """`identities` counts the results so far, to tell apart those that are alike."""
    location = _location(place)
    if case.object:
        location["logicalLocations"] = [{"fullyQualifiedName": case.object, "kind": "resource"}]
    # With no line and no figure in it, a result stays the same one when the file or the trace changes.
    identity = json.dumps([suite.name, case.property, case.name, _uri(place.file)])
    identities[identity] += 1
    fingerprint = f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}:{identities[identity]}"
    result: Json = {
        "ruleId": case.property,
        "ruleIndex": rules.index(case.property),
        "level": _LEVELS[case.status],
        "message": _message(_text(suite, case)),
        "locations": [location],
        # The only key that GitHub reads. Its own hash of the line would merge the variants that point at one line.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }
    if case.evidence and (trace := case.evidence[1].trace) and (steps := list(_flow(trace, place))):
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result


def _text(suite: Suite, case: Case) -> str:
    parts = [case.message]
    if case.help:
        parts.append(f"Help: {case.help}")
    if case.evidence:
        run, result = case.evidence
        if result.trace:
            parts.append(likelihood(result, result.trace, run.bounds))
        parts += result.confirmation.account if result.confirmation else ()
        parts.append(f"In {suite.name if suite.run else run.scenario}: {', '.join(conditions(run))}")
    return " ".join(map(_sentence, parts))


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def _flow(trace: Trace, place: Place) -> Iterator[Json]:
    for number, step in numbered(trace):
        if not step.folded:
            text = f"{step.actor} {step.summary}" + (f": {step.detail}" if step.detail else "")
            if step.departure:
                text += f" ({departure_name(step.departure.kind)}: {step.departure.summary})"
            message = _message(f"Again and again: {text}" if number > trace.stem else text)
            yield {"executionOrder": number, "location": _location(place) | {"message": message}}


def _ignored(ignored: Ignored) -> Json:
    return {
        "level": "warning",
        "message": _message(f"{ignored.field} of {ignored.object} is ignored: {ignored.message}"),
        "locations": [_location(Place(ignored.file, ignored.line))],
    }


def _message(text: str) -> Json:
    """SARIF reads `{0}` as a placeholder and `[text](target)` as a link, even in plain text."""
    text = re.sub(r"[{}]", r"\g<0>\g<0>", literal(text))
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}


def _location(place: Place) -> Json:
    region = {"startLine": max(place.line, 1)}
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(place.file)}, "region": region}}


def _uri(file: str) -> str:
    """Relative to the current folder where it can be, as code scanning looks for files from a repository's root."""
    path = Path(os.path.normpath(Path(file).absolute()))
    try:
        for each in (path, Path(os.path.realpath(path))):
            if each.is_relative_to(Path.cwd()):
                return quote(os.fsencode(each.relative_to(Path.cwd()).as_posix()))
        return path.as_uri() if Path(file).is_absolute() else quote(os.fsencode(Path(file).as_posix()))
    except ValueError:
        # A saved report can hold a name that no file could have.
        return quote(literal(file))
