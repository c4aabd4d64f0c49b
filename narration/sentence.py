"""One line of a story."""

from __future__ import annotations

from typing import NamedTuple

from attrs import define, field

from dovetail.controllers.objects.kinds import View
from dovetail.narration.beliefs import Belief
from dovetail.narration.fields import Difference
from dovetail.narration.gauges import Readings
from dovetail.narration.picture import Picture


class Written(NamedTuple):
    """A write that a sentence tells of."""

    store: str
    verb: str
    kind: str
    name: str
    status: str
    fields: tuple[Difference, ...]


@define
class Sentence:
    actor: str
    summary: str
    detail: str | None
    step: int
    """The step of the run that it tells of. One step can take several sentences."""
    truth: View
    """The cluster just after it."""
    process: str | None = None
    about: str | None = None
    """The object that it writes."""
    departure: tuple[str, str] | None = None
    """Its kind, and what it means here."""
    fault: str | None = None
    """One that strikes every time."""
    metrics: Readings = field(factory=dict)
    folded: bool = False
    writes: list[Written] = field(factory=list)
    beliefs: list[Belief] = field(factory=list)
    picture: Picture = field(factory=dict)
