"""A YAML value that remembers where it was written."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from attrs import define

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_FLAGS = {
    spelling: value
    for value, words in ((True, ("y", "yes", "on", "true")), (False, ("n", "no", "off", "false")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[+-]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]+)|0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[+-]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][+-]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_LONGEST_NUMBER = 100


@define(eq=False, weakref_slot=False)
class YamlNode:
    """A map, a list, or a scalar as it was spelled. A value in a map has the line of its key.

    Aliases and patches share nodes, so none is changed once it has been read.
    """

    content: dict[str, YamlNode] | list[YamlNode] | str
    file: str
    line: int
    plain: bool = False
    """A scalar without quotes, which may stand for a number, a flag or null."""

    @property
    def is_null(self) -> bool:
        return self.plain and self.content in _NULLS

    @property
    def value(self) -> Any:
        """A scalar's meaning to kubectl. For a map or a list, its nodes."""
        return _resolve(self.content) if self.plain and isinstance(self.content, str) else self.content

    def get(self, key: str) -> YamlNode | None:
        return self.content.get(key) if isinstance(self.content, dict) else None

    def at(self, *path: str) -> YamlNode | None:
        node: YamlNode | None = self
        for key in path:
            node = node.get(key) if node else None
        return node

    def spelling(self, *path: str) -> str:
        """The scalar at a path, or "" if there is none. For looking at a document before it is validated."""
        node = self.at(*path)
        return node.content if node and isinstance(node.content, str) and not node.is_null else ""

    def entries(self, *path: str) -> dict[str, YamlNode]:
        """A copy of the map at a path. Empty if there is none."""
        node = self.at(*path)
        return dict(node.content) if node and isinstance(node.content, dict) else {}

    def items(self, *path: str) -> list[YamlNode]:
        """A copy of the list at a path. Empty if there is none."""
        node = self.at(*path)
        return list(node.content) if node and isinstance(node.content, list) else []

    def holding(self, content: dict[str, YamlNode] | list[YamlNode]) -> YamlNode:
        """Other content, written at the same place."""
        return YamlNode(content, self.file, self.line)

    def under(self, path: Sequence[str]) -> YamlNode:
        """This value inside maps of one key each: the patch that sets it at `path`."""
        return self.holding({path[0]: self.under(path[1:])}) if path else self

    def as_data(self) -> Any:
        if isinstance(self.content, dict):
            return {key: node.as_data() for key, node in self.content.items()}
        if isinstance(self.content, list):
            return [node.as_data() for node in self.content]
        return self.value


def node_of(value: Any) -> YamlNode:
    """Plain data as if it had been read from a file. It may hold nodes that were."""
    if isinstance(value, YamlNode):
        return value
    if isinstance(value, dict):
        return YamlNode({key: node_of(item) for key, item in value.items()}, "", 0)
    if isinstance(value, list):
        return YamlNode([node_of(item) for item in value], "", 0)
    if value is None or isinstance(value, int):
        return YamlNode(json.dumps(value), "", 0, plain=True)
    bare = YamlNode(value, "", 0, plain=True)
    return bare if bare.value == value else YamlNode(value, "", 0)


def _resolve(text: str) -> str | int | float | bool | None:
    """Unlike PyYAML's own rules: `y` is true and `1e3` a number, while `9:00` and dates are text."""
    if text in _NULLS:
        return None
    if text in _FLAGS:
        return _FLAGS[text]
    if text[0] not in "+-.0123456789" or len(text) > _LONGEST_NUMBER:
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        return int(digits, 8 if integer["octal"] else 0)
    if _FLOAT.fullmatch(digits):
        return float(digits)
    return float(text.replace(".", "")) if _NOT_FINITE.fullmatch(text) else text
