"""The switches on the model. A Karpenter version is a set of them; no controller asks for a version number."""

from __future__ import annotations

from typing import Any, Literal

from attrs import field, fields, frozen

from dovetail.explorer.runtime.values import Fixed

VERSIONS = ("v1.8", "v1.9", "v1.10", "v1.11", "v1.12", "v1.13", "v1.14", "latest")
"""Each minor version stands for its newest patch release."""
DEFAULT_VERSION = "v1.14"
RELEASES = ("v1.8.0", *VERSIONS[: VERSIONS.index("v1.14")], "v1.14.0", *VERSIONS[VERSIONS.index("v1.14") :])
"""In order: the versions, and the patch releases that the model can tell from their version's newest."""


@frozen
class Switch:
    """A behavior as users name it. `since` is the first version in which it is true, if upstream ever made it so."""

    name: str
    values: tuple[bool, ...] | tuple[str, ...]
    meaning: str
    since: str | None = None


def _switch(name: str, meaning: str, *values: str, since: str | None = None) -> Any:
    switch = Switch(name, values or (False, True), meaning, since)
    return field(default=switch.values[0], metadata={"switch": switch})


def _difference(since: str) -> Any:
    """A difference between versions that users cannot set by itself."""
    return field(default=False, metadata={"since": since})


@frozen(cache_hash=True, kw_only=True)
class Behaviors(Fixed):
    node_limit_in_scheduler: bool = _switch(
        "nodeLimitInScheduler",
        "The scheduling simulation charges every existing node to limits.nodes, and skips a pool with none left. "
        "Without it, a pool takes new nodes until it is over its limit, and a booting node can go uncounted.",
        since="v1.11",
    )
    limit_comparison: Literal["exceeds", "reaches"] = _switch(
        "limitComparison",
        "When the check before each create refuses: once the pool's usage exceeds a limit, or once it reaches one.",
        "exceeds",
        "reaches",
    )
    count_planned_nodes: bool = _switch(
        "countPlannedNodes", "Each node that a pass plans is charged to limits.nodes for the rest of that pass."
    )
    claim_creation: Literal["parallel", "serial", "reserved"] = _switch(
        "claimCreation",
        "How a pass creates its NodeClaims: all at once; one after another; or all at once, each first reserving "
        "its place under limits.nodes in a counter that includes claims not yet launched.",
        "parallel",
        "serial",
        "reserved",
    )
    soft_limits: bool = _switch(
        "softLimits",
        "The rule of 2021: planning ignores limits, and each launch checks only a counter in the pool's status.",
    )
    pipelined_budgets: bool = _switch(
        "pipelinedBudgets",
        "A disruption budget is checked twice: a start gate counts nodes that wait for replacements, and a "
        "termination gate counts nodes that are going away or NotReady.",
    )
    release_start_slot: bool = _switch(
        "releaseStartSlot", "A command gives its start slots back once its replacements are all initialized."
    )
    record_deletes: bool = _switch(
        "recordDeletes", "The termination gate asks for no slot for a node that the command has already deleted."
    )
    timeout_only_on_error: bool = _switch(
        "timeoutOnlyOnError", "A command that succeeds after its timeout is recorded as a success."
    )
    queue_by_command: bool = _switch(
        "queueByCommand", "The disruption queue keeps working on a command whose first candidate's NodeClaim is gone."
    )
    volcano_nominations: Literal["blocking", "ignored", "victimGate", "settle"] = _switch(
        "volcanoNominations",
        "What Karpenter does for a pod that Volcano has nominated to a node: nothing; launch as for any other pod; "
        "launch only while a pod terminates on that node; or wait a little, credit the room of terminating pods, "
        "and count every member of a gang that cannot start.",
        "blocking",
        "ignored",
        "victimGate",
        "settle",
    )
    collect_stranded_claims: bool = _switch(
        "collectStrandedClaims",
        "Karpenter looks at each NodeClaim 15 seconds after its creation. If it has gone without launching, it is "
        "dropped from cluster state, where it would hold back all provisioning and disruption.",
        since="latest",
    )
    keep_pending_disruption: bool = _switch(
        "keepPendingDisruption",
        "In a static pool, a NodeClaim with a DisruptionReason is not counted as active, so its replacement is not "
        "taken for a node too many. Proposed in kubernetes-sigs/karpenter#3251.",
    )
    remember_sold_out: bool = _switch(
        "rememberSoldOut",
        "The cloud provider remembers for three minutes which offerings had no capacity, and nothing plans on them "
        "or launches them meanwhile. The AWS provider does this.",
    )
    collect_instances: bool = _switch(
        "collectInstances",
        "The cloud provider terminates an instance that no NodeClaim names, and deletes its Node. "
        "The AWS provider does this.",
    )

    drops_unlaunched_first: bool = _difference("v1.8")
    """A static pool that scales down deletes the claims that have not launched."""
    min_drain_time: bool = _difference("v1.10")
    timed_do_not_disrupt: bool = _difference("v1.12")
    host_ports_per_claim: bool = _difference("v1.13")
    hides_readiness_taints: bool = _difference("v1.13")
    daemon_overhead_per_type: bool = _difference("v1.14.0")
    expects_lifecycle_labels: bool = _difference("v1.14.0")
    """A DaemonSet that selects registered or initialized nodes counts as overhead on a new claim."""
    consolidates_by_savings: bool = _difference("v1.14.0")
    """Candidates go by price over disruption cost, and a node whose pods cost nothing to move is empty."""
    spares_settling_nodes: bool = _difference("v1.14.0")
    """Consolidation moves no pod onto a node that is within its own `consolidateAfter`."""
    has_balanced_policy: bool = _difference("v1.14.0")
    prices_allowed_offerings: bool = _difference("v1.14")
    """The Balanced policy prices a replacement by an offering that it may launch as."""
    eviction_queue_decides: bool = _difference("latest")
    """The queue checks `do-not-disrupt` on each try, and a pod that is forced out no longer holds back a later tier."""

    # Feature gates.
    spot_to_spot_consolidation: bool = False
    static_capacity: bool = True
    """Off by default upstream. It changes nothing without a static pool, and whoever has one has turned it on."""


SWITCHES: dict[str, Switch] = {
    each.metadata["switch"].name: each.metadata["switch"] for each in fields(Behaviors) if "switch" in each.metadata
}
FEATURE_GATES = {"SpotToSpotConsolidation": "spot_to_spot_consolidation", "StaticCapacity": "static_capacity"}


def behaviors_of(version: str, switches: dict[str, bool | str], gates: dict[str, bool]) -> Behaviors:
    """The behaviors of one of `RELEASES`, with valid `SWITCHES` and `FEATURE_GATES` set on top."""
    values: dict[str, Any] = {FEATURE_GATES[gate]: on for gate, on in gates.items()}
    for each in fields(Behaviors):
        switch = each.metadata.get("switch")
        since = switch.since if switch else each.metadata.get("since")
        if switch and switch.name in switches:
            values[each.name] = switches[switch.name]
        elif since:
            values[each.name] = RELEASES.index(version) >= RELEASES.index(since)
    return Behaviors(**values)
