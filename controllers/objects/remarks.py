"""Trace messages, and the words for writes. None of them changes what a controller does."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from attrs import field, frozen

from dovetail.explorer.runtime.names import GENERATED
from dovetail.explorer.runtime.plans import Fact

NAME_LIST = re.compile("⟦([^⟦⟧]*)⟧")
"""The placeholder that `name_list` makes."""


@frozen(cache_hash=True, order=True)
class Obstacle:
    """What keeps a controller from acting. `object` is a `Kind/name`, and `field` a dotted path in its manifest."""

    message: str
    object: str = ""
    field: str = ""


Detail = str | tuple[Obstacle, ...] | None


def _names(names: Iterable[str]) -> frozenset[str]:
    return frozenset(names)


@frozen
class Says(Fact):
    """A line of a trace, with the controller as its subject.

    `subjects` go where the summary has `{}`. Lines that differ only in their subjects are told as one.
    """

    summary: str
    detail: Detail = None
    subjects: frozenset[str] = field(default=frozenset(), converter=_names, kw_only=True)


@frozen
class Decides(Says):
    """The start of something that cannot be taken back, such as a disruption or a preemption."""


@frozen
class TimesOut(Says):
    """A timeout has expired."""


@frozen
class Stalls(Says):
    """Why a controller achieves nothing."""


@frozen
class Because(Fact):
    """The reason for the next write."""

    detail: Detail


def in_pool(pool: str, path: str, message: str) -> Obstacle:
    return Obstacle(message, f"NodePool/{pool}", path)


def in_workload(workload: str, path: str, message: str) -> Obstacle:
    """`path` is that of the field in a Pod."""
    templates = {"Pod": "", "CronJob": "spec.jobTemplate.spec.template."}
    return Obstacle(message, workload, templates.get(workload.partition("/")[0], "spec.template.") + path)


def listed(names: Iterable[str]) -> str:
    """In order. Generated names have no order until a trace has named them, so a list with one is a placeholder."""
    ordered = sorted(names)
    return name_list(ordered) if any(map(GENERATED.fullmatch, ordered)) else ", ".join(ordered)


def name_list(names: Iterable[str]) -> str:
    """A placeholder for the names of some objects, which a trace fills in with the reader's names, in their order."""
    return f"⟦{', '.join(names)}⟧"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


class Phrase(NamedTuple):
    """A line of a trace about a write. A row's class yields these from `trace_lines`, and the first is shown."""

    summary: str
    detail: Detail = None
    routine: bool = False
    """It follows from the stage before with no decision in between, as when a node comes up or goes away."""
    subjects: frozenset[str] = frozenset()
    """They go where the summary has `{}`."""


def routine(summary: str, detail: str | None = None) -> Phrase:
    return Phrase(summary, detail, routine=True)


NONE = "none"
Fields = dict[str, str]
"""What `trace_fields` gives of a row.

A field that is `yes` or `no` is named so that "not" can go before it. One that is left out is `no`.
"""


def yes_or_no(flag: bool) -> str:
    return "yes" if flag else "no"


def listed_or_none(items: Iterable[str]) -> str:
    return listed(items) or NONE
