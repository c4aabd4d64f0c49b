"""Warnings about manifests that are valid, and that do not do what their author meant.

Each module but `rule` and `terms` is one `AdviceRule`: its name, its page in `dovetail explain`, and its check. A new
module is found without being listed. A rule stays quiet where the input could well be meant, or does not tell.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from dovetail.audit.advice.rule import AdviceRule


@cache
def rules() -> dict[str, type[AdviceRule]]:
    """Every rule, in the order of their names."""
    for module in iter_modules(__path__, f"{__name__}."):
        import_module(module.name)
    return {each.name: each for each in sorted(AdviceRule.__subclasses__(), key=lambda each: each.name)}
