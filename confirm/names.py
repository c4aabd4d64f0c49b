"""The real name of each of the model's objects."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from random import Random
from string import ascii_lowercase

from dovetail.explorer.runtime.names import GENERATED


class RealNames:
    """Names by family. The model reuses a generated name, and a real one is never reused, as with `generateName`.

    Karpenter breaks some ties by name and by UID. Each `seed` gives another order, and 0 the names that traces use.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._random = Random(seed)
        self._real: dict[tuple[str, str], str] = {}
        self._model: dict[tuple[str, str], str] = {}
        self._numbers: dict[tuple[str, str], Iterator[int]] = {}

    def real(self, family: str, name: str) -> str:
        return self._real.get((family, name), name)

    def model(self, family: str, real: str) -> str:
        """An object that the model does not have goes by its real name."""
        return self._model.get((family, real), real)

    def bind(self, family: str, name: str, real: str) -> None:
        self._model.pop((family, self.real(family, name)), None)
        self._real[family, name], self._model[family, real] = real, name

    def fresh(self, family: str, stem: str) -> str:
        salt = self._random.choice(ascii_lowercase) if self._seed else ""
        names = (f"{stem}-{salt}{number}" for number in self._numbers.setdefault((family, stem), count(1)))
        return next(name for name in names if (family, name) not in self._model)

    def uid(self) -> str:
        return f"uid-{self._random.getrandbits(48):012x}"

    def spelled(self, text: str) -> str:
        """The text with the real name in place of each generated one."""
        return GENERATED.sub(lambda match: self.real(match[1], match[0]).removeprefix("default/"), text)
