"""The little of OpenAPI that it takes to restate a CRD's validation."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from attrs import frozen

from dovetail.controllers.objects.behaviors import RELEASES
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import quoted, suggest


@frozen
class CrdRefusal:
    field: Field
    complaint: str
    """Continues a sentence that starts with the field's path."""
    remedy: str | None = None


Rule = Callable[[Field, str], Iterator[CrdRefusal]]
"""Takes a field that is given, and the release whose CRD judges it."""


def is_before(release: str, other: str) -> bool:
    return RELEASES.index(release) < RELEASES.index(other)


def apply(rule: Rule, field: Field, release: str) -> Iterator[CrdRefusal]:
    """A placeholder passes every rule, since it is filled in before the API server sees it."""
    if field.given and not field.is_placeholder:
        yield from rule(field, release)


def anything(field: Field, release: str) -> Iterator[CrdRefusal]:
    yield from ()


def value(expected: str, accepts: Callable[[object], object]) -> Rule:
    def rule(field: Field, release: str) -> Iterator[CrdRefusal]:
        if field.node and not accepts(field.node.value):
            written = f", not {quoted(field.spelling)}" if field.spelling else ""
            unquoted = not isinstance(field.node.value, str) and field.spelling and accepts(field.spelling)
            yield CrdRefusal(field, f"must be {expected}{written}", "write it in quotes" if unquoted else None)

    return rule


def text(pattern: str = "", expected: str = "a string") -> Rule:
    return value(expected, lambda each: isinstance(each, str) and re.search(pattern, each))


def number(least: int = -(2**63), most: int = 2**63) -> Rule:
    bounds = f" from {least} to {most}" if most < 2**63 else " of 0 or more" if least == 0 else ""
    return value(f"a whole number{bounds}", lambda each: type(each) is int and least <= each <= most)


def enum(*options: str) -> Rule:
    return value(" or ".join(options), lambda each: each in options)


FLAG = value("true or false", lambda each: isinstance(each, bool))


def record(fields: Mapping[str, Rule], *rules: Rule, required: Sequence[str] = ()) -> Rule:
    """A map with known keys. `rules` relate its fields."""

    def rule(field: Field, release: str) -> Iterator[CrdRefusal]:
        if not field.is_map:
            yield CrdRefusal(field, "must be a map")
            return
        yield from (CrdRefusal(field[key], "is missing", "add it") for key in required if not field[key].given)
        for entry in field.entries():
            if entry.name in fields:
                yield from apply(fields[entry.name], entry, release)
            else:
                yield CrdRefusal(entry, "is not a known field", suggest(entry.name, fields))
        for each in rules:
            yield from each(field, release)

    return rule


def keyed(keys: Collection[str], values: Rule) -> Rule:
    return record(dict.fromkeys(keys, values))


def array(items: Rule, *rules: Rule, least: int = 0, most: int = 2**31) -> Rule:
    def rule(field: Field, release: str) -> Iterator[CrdRefusal]:
        if field.node is None or not isinstance(field.node.content, list):
            yield CrdRefusal(field, "must be a list")
            return
        if not least <= len(field.items()) <= most:
            yield CrdRefusal(field, f"must have at most {most} entries" if field.filled else "must not be empty")
        for item in field.items():
            yield from apply(items, item, release)
        for each in rules:
            yield from each(field, release)

    return rule


def since(first: str, then: Rule) -> Rule:
    def rule(field: Field, release: str) -> Iterator[CrdRefusal]:
        if is_before(release, first):
            yield too_new(field, first)
        else:
            yield from then(field, release)

    return rule


def too_new(field: Field, first: str) -> CrdRefusal:
    return CrdRefusal(field, f"needs Karpenter {first}", f"if the cluster runs that or later, pass --karpenter {first}")


def holds(test: Callable[[Field], object], complaint: str, remedy: str | None = None) -> Rule:
    def rule(field: Field, release: str) -> Iterator[CrdRefusal]:
        if not test(field):
            yield CrdRefusal(field, complaint, remedy)

    return rule


def any_of(*keys: str) -> Rule:
    return holds(lambda field: any(field[key].given for key in keys), f"must have {' or '.join(keys)}")
