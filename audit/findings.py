"""What an audit can find, and where in the manifests."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from attrs import asdict, field, frozen

from dovetail.reports.findings import Undecided
from dovetail.reports.result import Ignored
from dovetail.reports.wording import listed
from dovetail.scenarios.manifests.documents import Document

FITS_WITHIN_LIMITS = "fits-within-limits"
BUDGET_OPENS = "budget-opens"
BUDGET_APPLIES = "budget-applies"
LIMIT_IS_COUNTED = "limit-is-counted"
NODE_CLASS_READY = "node-class-ready"
API_ACCEPTS = "api-accepts"
POOL_LAUNCHES = "pool-launches"
KEEPS_A_REPLICA = "keeps-a-replica"
ACCEPT_IS_USED = "accept-is-used"

SCHEDULABLE = "pods-schedulable"
SCHEDULED = "pods-scheduled"
RESOURCE_LIMIT = "resources-within-limit"
MIN_AVAILABLE = "min-available"
DRIFT_COMPLETES = "drift-completes"
TERMINATION_COMPLETES = "termination-completes"
SURPLUS = "no-surplus-launch"

AUDIT_PROPERTIES = {
    FITS_WITHIN_LIMITS: "Pools' limits, quotas and Volcano's queues leave room for each workload at its largest.",
    BUDGET_OPENS: "For each reason, a pool's budgets allow a disruption at some time.",
    BUDGET_APPLIES: "Some budget limits drift and consolidation at all times, and no budget is always overruled.",
    LIMIT_IS_COUNTED: "Each key of a pool's limits is a resource that one of its instance types has.",
    NODE_CLASS_READY: "Each pool names a node class that exists and is Ready.",
    API_ACCEPTS: "The API server accepts each NodePool, EC2NodeClass and workload, and admits its pods.",
    POOL_LAUNCHES: "Each pool's node class offers the system, a zone and a capacity type that the pool allows.",
    KEEPS_A_REPLICA: "Disruption never takes every replica of a workload at once.",
    ACCEPT_IS_USED: "Each entry under `accept` in .dovetail.yaml matches a finding.",
}
"""The properties that only an audit checks. The rules in `advice` describe themselves."""

_ERRORS = frozenset(
    {
        *(SCHEDULABLE, SCHEDULED, FITS_WITHIN_LIMITS, RESOURCE_LIMIT),
        *(MIN_AVAILABLE, BUDGET_OPENS, DRIFT_COMPLETES, NODE_CLASS_READY, API_ACCEPTS, POOL_LAUNCHES),
    }
)
_MOST_NAMED = 3

FieldPath = tuple[str | int, ...]


@frozen
class Location:
    """A field of an object. If it is not set, the place is that of the nearest field above it."""

    object: str
    file: str
    line: int
    field: str

    @classmethod
    def of(cls, document: Document, *path: str | int) -> Location:
        spelled = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        return cls(str(document.identity), *document.locate(*path), spelled.removeprefix("."))

    def unmodelled(self, message: str, *, withholds: bool = True) -> Ignored:
        return Ignored(**asdict(self), message=message, withholds=withholds)

    def undecided(self, message: str, remedy: str) -> Undecided:
        return Undecided(object=self.object, file=self.file, line=self.line, message=message, help=remedy)


@frozen
class Diagnostic:
    """One effect of a mistake in the manifests. `location` is the field to change, and `help` the change."""

    property: str
    location: Location
    message: str
    help: str
    is_error: bool = field(kw_only=True)
    cause: Hashable = field(kw_only=True)
    """Diagnostics with equal causes are merged into one finding."""
    affected: tuple[str, ...] = field(default=(), kw_only=True)
    """The workloads or pools that it harms, where `location` is in another object."""

    @is_error.default
    def _by_property(self) -> bool:
        return self.property in _ERRORS

    @cause.default
    def _own_field(self) -> Hashable:
        return self.property, self.location


def several(names: Sequence[str]) -> str:
    """Such as "a, b and c", or "a, b, c and 4 more"."""
    if len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    return listed(names)
