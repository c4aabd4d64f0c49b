"""A model checker for Karpenter.

    run = dovetail.explore("scenarios/scale-up.yaml")
    assert all(each.verdict is dovetail.Verdict.HOLDS for each in run.properties)

The names in `__all__` are the whole public interface. They load on first use, so that the command starts at once.
"""

import typing as _typing

if _typing.TYPE_CHECKING:
    from dovetail._api import BadInput, Run, Verdict, explore

__all__ = ["BadInput", "Run", "Verdict", "explore"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'dovetail' has no attribute {name!r}")
    from dovetail import _api

    return getattr(_api, name)


def __dir__() -> list[str]:
    return __all__
