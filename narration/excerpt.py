"""One step of a run that proves nothing, told as a story would tell it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dovetail.controllers.objects.kinds import Setup
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Step
from dovetail.narration.sentence import Sentence
from dovetail.narration.teller import Teller


def tell_last(
    runtime: Runtime[Setup], initial: State, steps: Sequence[Step[State]], starting_nodes: Mapping[str, str]
) -> list[Sentence]:
    """The steps before the last give its objects their names."""
    teller = Teller(runtime, initial, starting_nodes)
    teller.tell(steps[:-1])
    return teller.tell(steps[-1:])
