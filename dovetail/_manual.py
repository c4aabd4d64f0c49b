"""`list` and `explain`: the manual that is built in."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.text import Text

from dovetail.audit.catalog import audit_checks
from dovetail.checking.exits import Exit
from dovetail.controllers.objects.behaviors import Behavior
from dovetail.properties.base import Property
from dovetail.properties.catalog import properties_in
from dovetail.reports.console.screen import Screen
from dovetail.reports.console.text import BLANK, columns, dotted, hanging, hint, prose, words
from dovetail.reports.wording import setting
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.loader import load, variants_of
from dovetail.scenarios.plugins import read_plugins, registry_with
from dovetail.scenarios.reading.suggestions import quoted, suggest
from dovetail.scenarios.sections.checks import COMMON_OPTIONS


def list_all(plugins: Sequence[str]) -> Exit:
    screen, registry = Screen(sys.stdout), registry_with(read_plugins(plugins))
    sections = {
        "Scenarios": [(name, _first_sentence(load(path).description or "")) for name, path in bundled().items()],
        "Properties that must always hold": _statements(properties_in(registry), progress=False),
        "Properties that must hold in the end": _statements(properties_in(registry), progress=True),
        "Checks of an audit": [(name, text.partition("\n")[0]) for name, text in audit_checks().items()],
        "Behaviors": [(name, _first_sentence(switch.meaning)) for name, switch in registry.named(Behavior).items()],
    }
    for heading, entries in sections.items():
        rows = [(words(name, "cyan"), words(summary)) for name, summary in entries]
        screen.show([words(heading, "bold"), *columns(rows, screen.width, "  "), BLANK])
    screen.show(hint("`dovetail explain NAME` describes any of these in full", screen.width))
    return Exit.AS_EXPECTED


def explain(name: str, plugins: Sequence[str]) -> Exit:
    """A scenario may be named after the property that it is about. Then both are shown."""
    screen = Screen(sys.stdout)
    registry = registry_with(read_plugins(plugins))
    subjects: Sequence[tuple[Mapping[str, Any], Any]] = (
        (properties_in(registry), _property_page),
        (audit_checks(), _check_page),
        (registry.named(Behavior), _behavior_page),
        (bundled(), _scenario_page),
    )
    pages = [page(name, names[name], screen.width) for names, page in subjects if name in names]
    if not pages:
        remedy = suggest(name, [each for names, _ in subjects for each in names]) or "`dovetail list` shows them all"
        raise BadInput(Problem(f"no bundled scenario, property or behavior is called {quoted(name)}", help=remedy))
    for number, page in enumerate(pages):
        screen.show([*[BLANK] * bool(number), *page])
    return Exit.AS_EXPECTED


def _statements(properties: Mapping[str, type[Property]], *, progress: bool) -> list[tuple[str, str]]:
    return [
        (
            name,
            (inspect.getdoc(kind) or "").partition("\n")[0] + ("" if kind.by_default else " Checked only when named."),
        )
        for name, kind in properties.items()
        if kind.progress == progress
    ]


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=[.?]) (?=[A-Z])", " ".join(text.split()), maxsplit=1)[0]


def _property_page(name: str, kind: type[Property], width: int) -> Iterator[Text]:
    facts = {
        "must hold": "in the end" if kind.progress else "always",
        "checked": "by default, where it applies" if kind.by_default else "only when named under `check`",
        "options": ", ".join((*sorted(kind.options), *COMMON_OPTIONS)),
    }
    return _page(name, "a property", inspect.getdoc(kind) or "", facts.items(), width)


def _check_page(name: str, text: str, width: int) -> Iterator[Text]:
    facts = {"checked": "by `dovetail audit`", "to turn it off": f"severity: {{{name}: off}} in .dovetail.yaml"}
    return _page(name, "a check of an audit", text, facts.items(), width)


def _behavior_page(name: str, switch: Behavior[Any], width: int) -> Iterator[Text]:
    values = [setting(value) for value in switch.values]
    facts = {
        "values": ", ".join(values),
        "default": _default(switch.since) if switch.since else values[0],
        "to set it": f"--behavior {name}={values[1]}",
        "in a file": f"behaviors: {{{name}: {values[1]}}}",
    }
    return _page(name, "a behavior", switch.meaning, facts.items(), width)


def _default(since: str) -> str:
    if since == "latest":
        return "true with `karpenter: latest`, false in every release"
    return f"true from Karpenter {since}, false before"


def _scenario_page(name: str, path: Path, width: int) -> Iterator[Text]:
    base = load(path)
    facts = [("source", base.source)] if base.source else []
    facts += [("file", base.file), ("expects", _expectation(base)), ("to run it", f"dovetail explore {name}")]
    yield from _page(name, f"a scenario, on Karpenter {base.karpenter}", base.description or "", facts, width)
    variants: Sequence[Loaded] = [load(path, variant=variant) for variant in variants_of(path)]
    if variants:
        yield BLANK
        yield from hanging("  ", words("Variants, for --variant NAME", "bold"), width)
        rows = [(words(each.variant or "", "cyan"), _variant_summary(each, base)) for each in variants]
        yield from columns(rows, width, "  ")


def _variant_summary(variant: Loaded, base: Loaded) -> Text:
    own = variant.description if variant.description != base.description else None
    changes = [f"Karpenter {variant.karpenter}"] if variant.karpenter != base.karpenter else []
    changes += [
        f"{name}={setting(value)}" for name, value in variant.switches.items() if base.switches.get(name) != value
    ]
    lead = own or (changes and f"With {', '.join(changes)}.")
    return words(f"{lead} " if lead else "") + words(f"Expects {_expectation(variant)}.", "dim")


def _expectation(loaded: Loaded) -> str:
    broken = ", ".join(sorted(loaded.expect_violated))
    return f"{broken} to be violated" if broken else "every property to hold"


def _page(name: str, what: str, text: str, facts: Iterable[tuple[str, str]], width: int) -> Iterator[Text]:
    yield from dotted([words(name, "bold"), words(what)], width)
    yield from prose(text, width)
    yield BLANK
    yield from columns([(words(label, "dim"), words(value)) for label, value in facts], width, "  ")
