"""Requests, and what comes of them, in terms that both stores are translated to."""

from enum import StrEnum

from attrs import field, frozen

from tests import support
from tests.conformance.api import manifest

CLAIM, NODE, POD = "NodeClaim", "Node", "Pod"

GENERATED = "generated"
"""As the name in a create, asks the store for one. Elsewhere it stands for the name that was generated last."""

FIELDS = {
    CLAIM: ("finalizer", "deleting", "has_deadline", "conditions"),
    NODE: ("finalizer", "deleting", "initialized", "taints", "ready"),
    POD: ("finalizer", "deleting", "node", "nominated", "ready", "finished"),
}
"""What is compared. Between them they lie in metadata, spec and status, and are flags, map entries and lists."""


class Lock(StrEnum):
    PAUSED = "read before a pause"
    """Of the copy that was current `age` requests ago."""
    CACHED = "read from a stale cache"
    """Of the copy that was current at the last `CatchUp`."""


@frozen
class Create:
    kind: str
    name: str
    finalizer: bool = False
    workload: str = "Pod/bare"


@frozen
class Patch:
    kind: str
    name: str
    changes: dict
    lock: Lock | None = None
    age: int = 0


@frozen
class Update(Patch):
    """A PUT of a whole copy. Controllers in the model write that as a locked patch, so the two must end alike."""


@frozen
class Delete:
    kind: str
    name: str
    at_once: bool = False


@frozen
class Bind:
    name: str
    node: str = "somewhere"
    starts: bool = True
    """Whether a kubelet then reports the pod as Running."""
    kind = POD


@frozen
class Evict:
    name: str
    kind = POD


@frozen
class CatchUp:
    """The stale cache shows everything so far, and then falls behind again."""


@frozen
class Sequence:
    requests: tuple = field(converter=tuple)
    manifests: tuple = field(default=(support.pod("bare"),), converter=tuple)
    """Owners and PodDisruptionBudgets, which are there throughout."""
    absent: tuple = ()
    """Owners that pods refer to, and that have been deleted."""


@frozen
class Answer:
    status: str
    after: dict | None
    """The object's `FIELDS`, if it exists."""
    new_version: bool
    budgets: dict = field(factory=dict)
    """Just before an eviction, the disruptions that each PodDisruptionBudget allows."""
    health: dict = field(factory=dict)
    """Likewise its healthy pods and the number that it wants, unless it has no total to go by."""
    before: dict | None = field(default=None, eq=False)
    code: int | None = field(default=None, eq=False)


def budget(name, selector, **spec):
    spec = spec if selector is None else {"selector": selector, **spec}
    return manifest("policy/v1", "PodDisruptionBudget", name, spec=spec)


def owner(kind, name, replicas=1):
    if kind == POD:
        return support.pod(name)
    document = support.workload(name, kind=kind, replicas=replicas)
    if kind == "Job":
        template = document["spec"]["template"]
        template["spec"]["restartPolicy"] = "Never"
        return manifest("batch/v1", kind, name, spec={"parallelism": replicas, "template": template})
    return document


def name_of(document):
    return f"{document['kind']}/{document['metadata']['name']}"
