"""How far each of Karpenter's watches is behind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from dovetail.confirm.comparing import is_visible
from dovetail.controllers.objects.kinds import View
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.monitors import Change
from dovetail.narration.moment import Moment


class Watches:
    """The real changes that Karpenter has yet to be shown.

    The real store has versions that the model does not, such as a new message in a condition. So a watch is behind by
    a number of visible changes, and the others go with the change before them.
    """

    def __init__(self) -> None:
        self.behind: dict[Kind[Any], int] = {}
        self._missed: defaultdict[Kind[Any], list[Change]] = defaultdict(list)

    def note(self, change: Change) -> None:
        self._missed[change.kind].append(change)

    def take_due(self) -> Iterator[tuple[Kind[Any], int]]:
        """How many changes of each kind to deliver now."""
        for kind, missed in list(self._missed.items()):
            visible = [index for index, change in enumerate(missed) if is_visible(change)]
            withheld = visible[-self.behind[kind] :] if self.behind.get(kind) else []
            if count := withheld[0] if withheld else len(missed):
                del missed[:count]
                yield kind, count

    def would_hide(self, change: Change) -> bool:
        """Whether a change that is not visible would leave stale an object that the model's cache has up to date."""
        missed = self._missed[change.kind]
        return bool(missed) and not is_visible(change) and all(each.name != change.name for each in missed)

    def as_seen(self, truth: View) -> View:
        """The rows as Karpenter's cache has them."""
        missed = (change for changes in self._missed.values() for change in reversed(changes))
        undoing = tuple(Change(each.kind, each.name, each.after, each.before) for each in missed)
        return Moment(truth, truth, undoing) if undoing else truth
