"""Work for the tests of workers."""

from typing import NamedTuple

from attrs import frozen

from dovetail.explorer.search.caps import Progress, StoppedError, resident_memory

ENDLESS = {
    "replicas": {"Deployment/web": 12},
    "patches": {"NodePool/default": {"spec": {"limits": None}}},
    "check": ["one-instance-per-claim"],
    "bounds": {"pauses": 3, "staleReads": 3},
}
"""Keys that make the `scenario` fixture too large to finish."""


class Meal(NamedTuple):
    sated: bool
    memory: int


@frozen
class Glutton:
    """A job that grows its process to this size, far sooner than a search would."""

    size: int
    title = "a glutton"

    def run(self, caps, progress):
        eaten = []
        try:
            while resident_memory() < self.size:
                eaten.append(b"x" * 10**6)
                progress(Progress(len(eaten), 0))
        except StoppedError:
            return Meal(False, resident_memory())
        return Meal(True, resident_memory())
