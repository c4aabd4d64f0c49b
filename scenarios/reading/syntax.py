"""Parses YAML and JSON into trees that keep their line numbers.

The nodes are composed here from libyaml's events. Its own composer recurses in C, so deep nesting would crash the
process, and it keeps two position objects for every key and value. No tag ever builds an object.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml
from attrs import define, frozen

from dovetail.explorer.collector import collector_off
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.limits import DEEPEST_NESTING, MOST_ALIASED_VALUES, MOST_VALUES
from dovetail.scenarios.reading.tree import YamlNode

FILL_IN = "fill in the placeholder first, for example with envsubst"
RENDER_CHART = "render the chart first: helm template CHART > rendered.yaml"

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")
_NEXT_JSON_OBJECT = re.compile(rb"(?<=\})(\s*\n)(?=\{)")
_JSON_ESCAPE = re.compile(rb"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)
_HELM_PULL_KEYS = frozenset(("Pulled", "Digest"))


@frozen
class Tree:
    """One document. `repeats` has each key that replaced an earlier one in its map, with its line."""

    root: YamlNode
    repeats: tuple[tuple[str, int], ...] = ()


def parse(data: bytes, file: str) -> list[Tree]:
    """The documents of a YAML or JSON file, without those that say nothing. Raises `BadInput`."""
    # YAML allows a byte-order mark before each document, as joining files leaves them. libyaml takes only the first.
    data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n")
    if _JSON_START.match(data):
        data = _json_as_yaml(data)
    try:
        with collector_off():
            trees = _Composer(file).compose(iter(_Parser(data).get_event, None))
    except (yaml.YAMLError, UnicodeError) as error:
        raise BadInput(_explain(error, data, file)) from None
    if len(trees) > 1 and _is_title(trees[0].root):
        del trees[0]
    return [tree for tree in trees if not _is_filler(tree.root)]


def _json_as_yaml(data: bytes) -> bytes:
    """Allow for the JSON that is not YAML: one object after another, and surrogate pairs. No line moves."""
    data = _JSON_ESCAPE.sub(lambda escape: json.loads(b'"%s"' % escape[1]).encode() if escape[1] else escape[0], data)
    return _NEXT_JSON_OBJECT.sub(rb"\1--- ", data)


def _is_title(root: YamlNode) -> bool:
    """Prose, or lines such as `Cluster: prod`. The keys of manifests and scenarios start in lower case."""
    if isinstance(root.content, dict):
        labels = all(key[:1].isupper() and isinstance(node.content, str) for key, node in root.content.items())
        return labels and "Error" not in root.content
    return isinstance(root.content, str)


def _is_filler(root: YamlNode) -> bool:
    """`{}`, or what Helm prints when it pulls a chart."""
    return isinstance(root.content, dict) and _HELM_PULL_KEYS.issuperset(root.content)


def _explain(error: Exception, data: bytes, file: str) -> Problem:
    if isinstance(error, yaml.reader.ReaderError):
        line = data.count(b"\n", 0, error.position) + 1
        if "characters are not allowed" in error.reason and error.character:
            return Problem(f"YAML cannot hold the character U+{error.character:04X}", file, line, "remove it")
        return Problem("this is not UTF-8 text", file, line, "save the file as UTF-8")
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return Problem("this is not valid YAML", file)
    lines = [line.decode(errors="replace") for line in data.splitlines()]
    last = min(error.problem_mark.line, len(lines) - 1)
    first = min(error.context_mark.line, last) if error.context_mark else last
    for suspect in (last, first):
        if "{{" in lines[suspect]:
            return _template(file, suspect + 1)
    remedy = None
    if "${" in lines[last]:
        remedy = FILL_IN
    elif re.match(r" *\t", lines[last]):
        remedy = "indent with spaces, not tabs"
    elif lines[last].startswith("```"):
        remedy = "remove the Markdown fence"
    elif "\xa0" in "".join(lines[max(first - 1, 0) : last + 1]):
        remedy = "replace the no-break spaces (U+00A0) with ordinary ones"
    elif first < last:
        remedy = f"check the indentation, quotes and brackets from line {first + 1} on"
    return Problem(f"this is not valid YAML: {error.problem}", file, last + 1, remedy)


def _template(file: str, line: int) -> Problem:
    return Problem("this is a template, not YAML: it holds `{{ ... }}`", file, line, RENDER_CHART)


@define
class _Open:
    """A map or a list whose end has not been read yet."""

    node: YamlNode
    anchor: str | None
    values_before: int
    height: int = 1
    key: YamlNode | None = None
    merged: frozenset[str] = frozenset()
    """The keys that `<<` brought, which are there to be overridden."""


@frozen
class _Anchored:
    node: YamlNode
    size: int = 1
    height: int = 0


class _Composer:
    def __init__(self, file: str) -> None:
        self._file = file
        self._trees: list[Tree] = []
        self._open: list[_Open] = []
        self._anchors: dict[str, _Anchored] = {}
        self._repeats: list[tuple[str, int]] = []
        self._values = 0
        self._aliased_values = 0

    def compose(self, events: Iterator[Any]) -> list[Tree]:
        for event in events:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent:
                self._start(event, {})
            elif kind is yaml.SequenceStartEvent:
                self._start(event, [])
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end()
            elif kind is yaml.AliasEvent:
                self._alias(event.anchor, event.start_mark.line + 1)
        return self._trees

    def _scalar(self, event: Any) -> None:
        plain = event.tag in _TYPED_TAGS if event.tag else not event.style
        node = YamlNode(event.value, self._file, event.start_mark.line + 1, plain)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(node)
        self._place(node)

    def _start(self, event: Any, content: dict[str, YamlNode] | list[YamlNode]) -> None:
        line = event.start_mark.line + 1
        self._check_depth(1, line)
        self._open.append(_Open(YamlNode(content, self._file, line), event.anchor, self._values))

    def _end(self) -> None:
        ended = self._open.pop()
        if ended.anchor:
            self._anchors[ended.anchor] = _Anchored(ended.node, self._values - ended.values_before + 1, ended.height)
        self._place(ended.node, ended.height)

    def _alias(self, name: str, line: int) -> None:
        anchored = self._anchors.get(name)
        if anchored is None:
            remedy = "an anchor must be complete before its alias, in the same document; quote text that starts with *"
            raise self._refusal(f"the alias *{name} has no anchor", line, remedy)
        self._check_depth(anchored.height, line)
        self._values += anchored.size - 1
        self._aliased_values += anchored.size
        if self._aliased_values > MOST_ALIASED_VALUES:
            raise self._refusal(f"aliases expand to more than {MOST_ALIASED_VALUES:,} values", line)
        self._place(YamlNode(anchored.node.content, self._file, line, anchored.node.plain), anchored.height)

    def _place(self, node: YamlNode, height: int = 0) -> None:
        if not self._open:
            self._finish(node)
            return
        parent = self._open[-1]
        siblings = parent.node.content
        if isinstance(siblings, dict) and parent.key is None:
            if height:  # Only `{{ ... }}` makes a map the key of another by accident.
                raise BadInput(_template(self._file, node.line))
            parent.key = node
            return
        self._values += 1
        if self._values > MOST_VALUES:
            raise self._refusal(f"the file holds more than {MOST_VALUES:,} values", node.line, "split it")
        if height >= parent.height:
            parent.height = height + 1
        if isinstance(siblings, list):
            siblings.append(node)
        elif isinstance(siblings, dict) and parent.key:
            key, parent.key = parent.key, None
            node.line = key.line
            name = str(key.content)
            if name == "<<" and key.plain:
                merged = self._merged(node)
                siblings.update(merged)
                parent.merged = frozenset(merged)
                return
            if name in siblings and name not in parent.merged:
                self._repeats.append((name, key.line))
            siblings[name] = node

    def _merged(self, source: YamlNode) -> dict[str, YamlNode]:
        """What `<<` brings in. Of several maps, the first wins."""
        entries: dict[str, YamlNode] = {}
        for each in reversed(source.content) if isinstance(source.content, list) else (source,):
            if not isinstance(each.content, dict):
                raise self._refusal("`<<` takes a map, or a list of maps", source.line)
            entries.update(each.content)
        return entries

    def _finish(self, root: YamlNode) -> None:
        if not root.is_null:
            self._trees.append(Tree(root, tuple(self._repeats)))
        self._repeats.clear()
        self._anchors.clear()

    def _check_depth(self, more: int, line: int) -> None:
        if len(self._open) + more > DEEPEST_NESTING:
            raise self._refusal(f"values are nested more than {DEEPEST_NESTING} deep", line)

    def _refusal(self, message: str, line: int, remedy: str | None = None) -> BadInput:
        return BadInput(Problem(message, self._file, line, remedy))
