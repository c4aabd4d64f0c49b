"""The names under which an audit reports, and what each means."""

from __future__ import annotations

import inspect

from dovetail.audit.advice import rules
from dovetail.audit.findings import AUDIT_PROPERTIES
from dovetail.controllers.objects.registry import Registry
from dovetail.properties.catalog import properties_in


def audit_checks() -> dict[str, str]:
    """What only an audit checks, each with its description. The first line of that says what should hold."""
    described = AUDIT_PROPERTIES | {name: inspect.getdoc(rule) or "" for name, rule in rules().items()}
    return dict(sorted(described.items()))


def every_property(registry: Registry) -> list[str]:
    return [*properties_in(registry), *audit_checks()]
