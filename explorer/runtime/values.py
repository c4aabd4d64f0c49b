"""The immutable values that states are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NoReturn, Self, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Fixed:
    """Marks a value that holds no generated name and no version, so that nothing need look inside it."""

    __slots__ = ()


class FrozenMap(dict[K, V]):
    """A dictionary that cannot change and can be hashed. Reading it is as quick as reading any other."""

    __slots__ = ("_hash",)
    _hash: int

    def __hash__(self) -> int:  # type: ignore[override]
        try:
            return self._hash
        except AttributeError:
            self._hash = hash(frozenset(self.items()))
            return self._hash

    def __reduce__(self) -> tuple[type[Self], tuple[dict[K, V]]]:
        # Another process hashes strings differently, so the cached hash must stay behind.
        return type(self), (dict(self),)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{type(self).__name__} cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


class Cache(dict[K, V]):
    """The results of a function, each computed when first asked for. A hit costs no call, unlike with `lru_cache`."""

    __slots__ = ("_compute",)
    _MOST = 500_000
    # What it holds so far says nothing of which function it stands for.
    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # type: ignore[assignment]

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        if len(self) > self._MOST:
            self.clear()
        value = self[key] = self._compute(key)
        return value


class Bag(tuple[V, ...]):
    """Items whose order means nothing, and which may repeat. They are kept sorted, so equal bags compare equal."""

    __slots__ = ()

    def __new__(cls, items: Iterable[V] = ()) -> Self:
        listed = list(items)
        if len(listed) > 1:
            listed.sort(key=spell)
        return super().__new__(cls, listed)


def spell(value: Any) -> str:
    """A string that identifies a value. Unlike `repr`, the result does not depend on the hash seed."""
    if isinstance(value, tuple):
        return f"({','.join(map(spell, value))})"
    if isinstance(value, frozenset):
        return f"{{{','.join(sorted(map(spell, value)))}}}"
    if isinstance(value, dict):
        return spell(frozenset(value.items()))
    fields = getattr(value, "__attrs_attrs__", None)
    if fields is None:
        return repr(value)
    spelling = _SPELLINGS.get(value)
    if spelling is None:
        if len(_SPELLINGS) > _MOST_SPELLINGS:
            _SPELLINGS.clear()
        parts = tuple(getattr(value, field.name) for field in fields if field.eq)
        spelling = _SPELLINGS[value] = type(value).__name__ + spell(parts)
    return spelling


_SPELLINGS: dict[Any, str] = {}
_MOST_SPELLINGS = 20_000
