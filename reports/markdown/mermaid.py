"""A counterexample as a Mermaid sequence chart: a lane for each actor, with its writes as arrows."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence

from dovetail.reports.console.text import literal
from dovetail.reports.console.trace import Numbered, numbered
from dovetail.reports.result import Trace
from dovetail.reports.wording import departure_name

_STORES = {"api": "API server", "cloud": "cloud provider"}
_LINE = 40


def chart_lines(trace: Trace, ending: str) -> Iterator[str]:
    """Folded steps are left out, and the rest keep their numbers. `ending` says what is wrong."""
    steps = [(number, step) for number, step in numbered(trace) if not step.folded]
    if not steps:
        return
    written = {write.store for _, step in steps for write in step.writes}
    actors = {actor: f"a{index}" for index, actor in enumerate(dict.fromkeys(step.actor for _, step in steps))}
    lanes = [*((lane, actor) for actor, lane in actors.items()), *(s for s in _STORES.items() if s[0] in written)]
    yield "sequenceDiagram"
    yield from (f"    participant {lane} as {_label(name)}" for lane, name in lanes)
    yield from _steps([each for each in steps if each[0] <= trace.stem], actors, "    ")
    if cycle := [each for each in steps if each[0] > trace.stem]:
        yield f"    loop {'again and again, and nothing changes' if trace.dead_end else 'for ever'}"
        yield from _steps(cycle, actors, "        ")
        yield "    end"
    yield f"    Note over {','.join(dict.fromkeys((lanes[0][0], lanes[-1][0])))}: {_label(f'✗ {ending}')}"


def _steps(steps: Sequence[Numbered], actors: dict[str, str], margin: str) -> Iterator[str]:
    for number, step in steps:
        lane, label = actors[step.actor], _label(f"{number}. {step.summary}")
        write = next((each for each in step.writes if each.store in _STORES), None)
        if write is None:
            yield f"{margin}Note over {lane}: {label}"
        else:
            yield f"{margin}{lane}{'->>' if write.status == 'ok' else '-x'}{write.store}: {label}"
        if step.departure:
            note = _label(f"▲ {departure_name(step.departure.kind)}: {step.departure.summary}")
            yield f"{margin}Note over {lane}: {note}"


def _label(text: str) -> str:
    """Mermaid has no quoting here, so every character that could mean something to it becomes an entity."""
    lines = textwrap.wrap(literal(text), _LINE, break_on_hyphens=False) or ["?"]
    return "<br/>".join(re.sub(r"[^\w .,/✗▲-]", lambda match: f"#{ord(match[0])};", line) for line in lines)
