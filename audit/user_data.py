"""What a node class's `userData` tells the kubelet. Karpenter does not read it, and so knows none of this."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dovetail.controllers.objects.labels import Taint
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.units import SpellingError, parse_quantity

_EFFECT = r"(NoSchedule|NoExecute)\b"
_KEY = r"([A-Za-z0-9][-A-Za-z0-9_./]{0,316})"
_TABLE_ROWS = r"((?:\n(?![ \t]*\[).*)*)"
_TAINT_LISTS = (
    # A flag of the kubelet, and a table of Bottlerocket's.
    (r"--register-with-taints[= ]['\"]?([^\s'\"]+)", rf"(?:^|,){_KEY}(?:=[-\w.]*)?:{_EFFECT}"),
    (
        rf"\[settings\.kubernetes\.node-taints\]{_TABLE_ROWS}",
        rf"(?m)^[ \t]*['\"]?{_KEY}['\"]?\s*=\s*\[?\s*['\"][-\w.]*:{_EFFECT}",
    ),
)
_RESERVATIONS = (
    # The same two, and nodeadm's YAML.
    r"--system-reserved[= ]['\"]?([^\s'\"]+)",
    rf"\[settings\.kubernetes\.system-reserved\]{_TABLE_ROWS}",
    r"systemReserved:(.*(?:\n[ \t]+(?:cpu|memory|ephemeral-storage|pid):.*)*)",
)
_CPU = re.compile(r"\bcpu['\"]?[ \t]*[=:][ \t]*['\"]?([0-9.]{1,12}m?)")


def registered_taints(node_class: Document) -> Iterator[Taint]:
    for outer, inner in _TAINT_LISTS:
        for text in re.findall(outer, _script(node_class)):
            yield from (Taint(key, effect) for key, effect in re.findall(inner, text))


def hidden_cpu(node_class: Document | None) -> int:
    """What it reserves for the system, unless `spec.kubelet` states a figure too.

    Memory is left out: Karpenter's estimate of it has a margin, of a size that no manifest tells.
    """
    if node_class is None or node_class.root.spelling("spec", "kubelet", "systemReserved", "cpu"):
        return 0
    script = _script(node_class)
    found = [amount for each in _RESERVATIONS for text in re.findall(each, script) for amount in _CPU.findall(text)]
    try:
        return parse_quantity(found[-1]) if found else 0
    except SpellingError:
        return 0


def _script(node_class: Document) -> str:
    lines = node_class.root.spelling("spec", "userData").splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith("#"))
