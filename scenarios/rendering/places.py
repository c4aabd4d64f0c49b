"""Moves the nodes of generated text to the lines of its source."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from dovetail.scenarios.reading.tree import YamlNode

_MOST_ALIGNED = 1000
"""The most lines to align with their template. Aligning is quadratic, and only a CRD or a ConfigMap is longer."""


def nodes_of(root: YamlNode) -> Iterator[YamlNode]:
    """Each once, though aliases share them."""
    seen, waiting = set(), [root]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            if not isinstance(node.content, str):
                waiting += node.content.values() if isinstance(node.content, dict) else node.content


def move(root: YamlNode, place_of: Callable[[int], tuple[str, int]]) -> None:
    """Give each node the place of its line. This changes the nodes, so the tree must not be shared yet."""
    for node in nodes_of(root):
        node.file, node.line = place_of(node.line)


def template_lines(output: Sequence[str], template: Sequence[str]) -> list[int]:
    """For each line of the output, the line of the template with its key, or else the last such line above it."""
    matched: dict[int, int] = {}
    if max(len(output), len(template)) <= _MOST_ALIGNED:
        matcher = SequenceMatcher(None, [*map(_key, output)], [*map(_key, template)], autojunk=False)
        matched = {
            block.a + at: block.b + at + 1 for block in matcher.get_matching_blocks() for at in range(block.size)
        }
    lines = [min(matched.values(), default=1)]
    for index in range(len(output)):
        lines.append(matched.get(index, lines[-1]))
    return lines[1:]


def _key(line: str) -> str:
    """The kind is kept whole, to tell apart the objects of one template."""
    return line.strip() if line.startswith("kind:") else line.partition(":")[0].strip()
