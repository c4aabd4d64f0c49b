"""Typed access to the fields of a document, with errors that name the file and line."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, Self, TypeVar

from attrs import define

from dovetail.controllers.objects.resources import Resources
from dovetail.reports.result import Ignored
from dovetail.scenarios.errors import Problem
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import nearest, printable, quoted, suggest
from dovetail.scenarios.reading.syntax import FILL_IN
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.reading.units import SpellingError, parse_quantity

T = TypeVar("T")
D = TypeVar("D")
S = TypeVar("S", bound=str)

LARGEST_INT32 = 2**31 - 1

_PLACEHOLDER = re.compile(r"\$\{|\$\(|\$[A-Z_]{2}|\{\{|<[<A-Za-z][\w -]{0,80}>|^__\w{1,80}__$")


def words(text: str) -> frozenset[str]:
    """A set of names, written with spaces between them."""
    return frozenset(text.split())


def is_placeholder(text: str) -> bool:
    """Whether a template has yet to fill it in, as with `${NAME}` or `{{ .name }}`."""
    return bool(_PLACEHOLDER.search(text))


def without_indices(path: str) -> str:
    """`volumes[2].ephemeral` as `volumes.ephemeral`, which stays the same when the list is edited."""
    return re.sub(r"\[[0-9]*\]", "", path)


@define(eq=False)
class Field:
    """A field that may or may not have been written; null counts as not written.

    No method raises for a bad value. It reports the problem and returns the default, so that readers are straight-line
    code and one run finds every mistake. A check across fields first asks whether they are `sound`.
    """

    node: YamlNode | None
    report: Diagnostics
    subject: str = ""
    """The object that the field belongs to, as messages name it."""
    parent: Field | None = None
    key: str | int = ""

    @classmethod
    def option(cls, name: str, text: str, report: Diagnostics) -> Self:
        """A value from the command line, to be read as if it stood in a file."""
        return cls(YamlNode(text, "", 0, plain=bool(text)), report, key=name)

    # Navigation

    @property
    def given(self) -> bool:
        return self.node is not None and not self.node.is_null

    @property
    def is_map(self) -> bool:
        return self.node is not None and isinstance(self.node.content, dict)

    @property
    def filled(self) -> bool:
        """Given, and not an empty map, list or string."""
        return self.node is not None and self.given and bool(self.node.content)

    @property
    def sound(self) -> bool:
        return self.node not in self.report.flawed

    @property
    def name(self) -> str:
        return str(self.key)

    @property
    def spelling(self) -> str:
        return self.node.spelling() if self.node else ""

    def as_data(self) -> Any:
        return self.node.as_data() if self.node else None

    def __getitem__(self, key: str) -> Field:
        return Field(self._map().get(key), self.report, self.subject, self, key)

    def entries(self) -> list[Field]:
        """The values of a map, null ones included. Each has its key as its `name`."""
        return [Field(node, self.report, self.subject, self, key) for key, node in self._map().items()]

    def items(self, *, most: int | None = None) -> list[Field]:
        if self.node is None or not self.given:
            return []
        if not isinstance(self.node.content, list):
            self.must_be("a list")
            return []
        if most is not None and len(self.node.content) > most:
            self.reject(f"has {len(self.node.content)} entries; at most {most} are allowed")
        return [
            Field(node, self.report, self.subject, self, at).required() for at, node in enumerate(self.node.content)
        ]

    def _map(self) -> dict[str, YamlNode]:
        if self.node is not None and isinstance(self.node.content, dict):
            return self.node.content
        if self.given:
            self.must_be("a map")
        return {}

    # Shape

    def required(self, remedy: str | None = None) -> Self:
        """Report a field that is missing, unless the map that should hold it is missing too."""
        if self.node is not None and self.node.is_null:
            self.reject("is empty", remedy)
        elif self.node is None and self.parent is not None and self.parent.is_map:
            self.reject("is missing", remedy)
        return self

    def only(self, keys: Collection[str], what: str = "a known field") -> Self:
        """Report every key of this map that is not one of `keys`."""
        for key in self._map():
            if key not in keys:
                self[key].reject(f"is not {what}", suggest(key, keys))
                if meant := nearest(key, keys):
                    self.report.explained.add((self.node, meant))
        return self

    # Values

    def text(self, default: str = "") -> str:
        """A string, by Kubernetes' rule: a number or a flag will not do."""
        if self.node is None or not self.given:
            return default
        value = self.node.value
        if isinstance(value, str):
            return value
        self.must_be("a string", f'write it in quotes: "{printable(self.spelling)}"' if self.spelling else None)
        return self.spelling or default

    def word(self, default: str = "") -> str:
        """Any scalar, as it was spelled. In a scenario, a node may be called `n` and a zone `1`."""
        if self.node is None or not self.given:
            return default
        if isinstance(self.node.content, str):
            return self.node.content
        self.must_be("a single value")
        return default

    def flag(self, default: bool = False) -> bool:
        value = self.node.value if self.node and self.given else default
        if isinstance(value, bool):
            return value
        self.must_be("true or false", "remove the quotes" if value in ("true", "false") else None)
        return default

    def integer(self, default: D, *, least: int = 0, most: int = LARGEST_INT32) -> int | D:
        if self.node is None or not self.given:
            return default
        value = self.node.value
        if type(value) is not int and not (type(value) is float and value.is_integer()):
            self.must_be("a whole number", "remove the quotes" if type(value) is str and value.isdecimal() else None)
        elif value < least:
            self.must_be(f"at least {least:,}")
        elif value > most:
            self.must_be(f"at most {most:,}")
        else:
            return int(value)
        return default

    def choice(self, options: Collection[S], default: D, what: str | None = None) -> S | D:
        """One of `options`. `what` names them, as in "a pool", where they are too many or too arbitrary to list."""
        if not self.given:
            return default
        written = self.word()
        for option in options:
            if option == written:
                return option
        if what:
            self.reject(f"names {quoted(written)}, which is not {what}", suggest(written, options))
        else:
            *others, last = options
            meant = nearest(written, options)
            self.must_be(f"{', '.join(others)} or {last}" if others else last, meant and f"did you mean `{meant}`?")
        return default

    def parsed(self, parse: Callable[[str], T], default: D) -> T | D:
        return self._parse(parse, self.word(), default) if self.given else default

    def quantity(self, *, signed: bool = False) -> int | None:
        if self.node is None or not self.given:
            return None
        value = self.node.value
        # kubectl turns a bare number into JSON first, so `010` is 8 and `1_000` is 1000.
        is_number = type(value) is int or (type(value) is float and math.isfinite(value))
        amount = self._parse(parse_quantity, repr(value) if is_number else self.word(), None)
        if amount is not None and amount < 0 and not signed:
            self.must_be("at least 0")
            return None
        return amount

    def resources(self, *, signed: bool = False) -> Resources:
        amounts = ((entry.name, entry.quantity(signed=signed)) for entry in self.entries())
        return Resources({name: amount for name, amount in amounts if amount is not None})

    def _parse(self, parse: Callable[[str], T], text: str, default: D) -> T | D:
        try:
            return parse(text)
        except SpellingError as error:
            self.must_be(error.expected, error.remedy)
            return default

    # Reporting problems

    @property
    def path(self) -> str:
        above = self.parent.path if self.parent else ""
        if isinstance(self.key, int):
            return f"{above}[{self.key}]"
        return f"{above}.{printable(self.key)}" if above else printable(self.key)

    @property
    def place(self) -> tuple[str, int]:
        """The file and line of this field, or of the nearest one above it that was written."""
        return next(((each.node.file, each.node.line) for each in self._lineage() if each.node), ("", 0))

    @property
    def is_placeholder(self) -> bool:
        return is_placeholder(self.spelling)

    def must_be(self, expected: str, remedy: str | None = None) -> None:
        if self.is_placeholder and self.report.partial:
            self._mark_flawed()
            self.unmodelled(f"{quoted(self.spelling)} is a placeholder, so the field is taken as unset")
        else:
            self.reject(f"must be {expected}, not {self._describe()}", FILL_IN if self.is_placeholder else remedy)

    def reject(self, complaint: str, remedy: str | None = None) -> None:
        """Report a problem, if it is this field's first. `complaint` continues a sentence that starts with the path."""
        self._mark_flawed()
        identity = (self.parent.node if self.parent else self.node, self.key)
        if identity in self.report.explained:
            return
        self.report.explained.add(identity)
        sentence = f"{self.path or 'the document'} {complaint}"
        message = f"{self.subject}: {sentence}" if self.subject else sentence
        file, line = self.place
        self.report.add(Problem(message, file or None, line or None, remedy))

    def dangling(self, kind: str, known: Collection[str], consequence: str, *, withholds: bool = True) -> None:
        """This field names an object that is not in the input."""
        complaint = f"names the {kind} {quoted(self.spelling)}, which is not defined"
        if self.report.partial:
            self.unmodelled(f"it {complaint} here, so {consequence}", withholds=withholds)
        else:
            meant = nearest(self.spelling, known)
            self.reject(complaint, f"did you mean `{meant}`?" if meant else f"add a {kind} of that name")

    def unmodelled(self, message: str, *, withholds: bool = True) -> None:
        """Note that the model leaves this field out. Pass `withholds=False` only if that cannot change a verdict."""
        file, line = self.place
        self.report.warn(
            Ignored(file=file, line=line, object=self.subject, field=self.path, message=message, withholds=withholds)
        )

    def _mark_flawed(self) -> None:
        self.report.flawed.update(each.node for each in self._lineage() if each.node)

    def _lineage(self) -> Iterator[Field]:
        field: Field | None = self
        while field is not None:
            yield field
            field = field.parent

    def _describe(self) -> str:
        if self.node is None or not self.given:
            return "empty"
        if isinstance(self.node.content, str):
            return quoted(self.node.content)
        return "a map" if self.is_map else "a list"
