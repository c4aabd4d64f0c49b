"""The order among machines that a bound on reorderings counts steps against.

The machine with the quickest work comes first. Ties go to the later controller, and then by a hash of each machine's
objects, never by its generated name, so the order is the same however a state is renumbered. Those that still tie are
all first.

Only a controller that runs for one object of a machine has a place in the order. Controllers that see the whole
cluster, watches that catch up, reconciles that resume and steps that change nothing are free.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from dovetail.explorer.runtime.activations import Activation
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.kinds import Home
from dovetail.explorer.runtime.layout import Layout
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.names import GENERATED, blurred
from dovetail.explorer.runtime.tables import Cell, State, Table
from dovetail.explorer.runtime.values import Cache, spell


class MachineOrder:
    def __init__(self, model: Model[Any], layout: Layout[Any]) -> None:
        self._placed = {
            each.name: (layout.slots[each.kind], model.machine_of[each.kind])
            for each in model.controllers
            if each.kind and each.kind in model.machine_of
        }
        # Those that remove a machine come after those that bring one up. Taken last, leaving machines would pile up.
        self._positions = {each.name: -position for position, each in enumerate(model.controllers)}
        self._objects = [layout.slots[kind] for kind in model.machine_of if kind.home is not Home.MEMORY]
        self._cell_hashes: Cache[Cell, int] = Cache(lambda cell: crc32(spell(blurred(cell.row)).encode()))
        self._hashes: Cache[Table, Counter[str]] = Cache(self._hash_by_name)

    def late(self, state: State, ready: Sequence[Activation]) -> set[Actor]:
        """Those of the ready actors whose machine is not the first."""
        work: dict[str, list[Activation]] = {}
        for each in ready:
            name, key = each.actor
            if each.weakly_fair and not each.resumed and name in self._placed:
                slot, machine_of = self._placed[name]
                if (row := state[slot].rows.get(key)) is not None:
                    work.setdefault(machine_of(row), []).append(each)
        if len(work) < 2:
            return set()
        hashes = [self._hashes[state[slot]] for slot in self._objects]

        def rank(machine: str) -> tuple[tuple[int, int], str, int]:
            quickest = min([(each.trigger.tier, self._positions[each.actor[0]]) for each in work[machine]])
            return quickest, "" if GENERATED.fullmatch(machine) else machine, sum([each[machine] for each in hashes])

        ranks = {machine: rank(machine) for machine in work}
        first = min(ranks.values())
        return {each.actor for machine, own in work.items() if ranks[machine] != first for each in own}

    def _hash_by_name(self, table: Table) -> Counter[str]:
        hashes: Counter[str] = Counter()
        for cell in table.cells:
            for name in cell.names:
                hashes[name] += self._cell_hashes[cell]
        return hashes
