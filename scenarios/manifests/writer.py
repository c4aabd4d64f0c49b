"""The model's objects as manifests that read back as the same objects.

They hold what affects scheduling and nothing else, so no image, command or secret of the original is copied.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from dovetail.controllers.objects.labels import Expression, Selector, Taint, Toleration
from dovetail.controllers.objects.node_classes import class_label
from dovetail.controllers.objects.pools import Budget, NodePool
from dovetail.controllers.objects.resources import PODS, spell
from dovetail.controllers.objects.workloads import (
    CRITICAL_PRIORITIES,
    DEFAULT_SCHEDULER,
    AffinityTerm,
    Owner,
    PodDisruptionBudget,
    PodSpec,
    Spread,
    Workload,
)
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.jobs import write_job_policy
from dovetail.scenarios.manifests.placement import PREFERRED, REQUIRED
from dovetail.scenarios.manifests.pods import DELETION_COST, DO_NOT_DISRUPT
from dovetail.scenarios.manifests.readiness import READY_AFTER
from dovetail.scenarios.manifests.selectors import equal_to
from dovetail.scenarios.manifests.shares import write_share
from dovetail.scenarios.manifests.strategies import write_strategy
from dovetail.scenarios.manifests.workloads import OWNERS

Data = dict[str, Any]


def filled(**fields: Any) -> Data:
    """Without those that are unset or empty."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}


def amounts(resources: Mapping[str, int]) -> Data:
    return {name: spell(amount) for name, amount in sorted(resources.items())}


def _document(kind: kinds.ManifestKind, qualified_name: str, **body: Any) -> Data:
    namespace, _, name = qualified_name.rpartition("/")
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": filled(name=name, namespace=namespace),
    } | body


def write_expressions(selector: Selector) -> list[Data]:
    return [_expression(each) for each in selector]


def _expression(each: Expression) -> Data:
    return filled(key=each.key, operator=str(each.operator), values=list(each.values), minValues=each.min_values)


def _label_selector(selector: Selector | None) -> Data | None:
    return None if selector is None else {"matchExpressions": write_expressions(selector)}


def _wait(seconds: int | None) -> str:
    if seconds is None:
        return "Never"
    size, unit = next((size, unit) for size, unit in ((3600, "h"), (60, "m"), (1, "s")) if seconds % size == 0)
    return f"{seconds // size}{unit if seconds else 's'}"


def write_taint(taint: Taint) -> Data:
    return filled(key=taint.key, value=taint.value, effect=taint.effect)


def write_pool(pool: NodePool) -> Data:
    template = pool.template
    node = {
        "nodeClassRef": {"group": template.class_group, "kind": template.class_kind, "name": template.node_class},
        "requirements": write_expressions(template.requirements),
    } | filled(
        taints=[*map(write_taint, template.taints)],
        startupTaints=[*map(write_taint, template.startup_taints)],
        expireAfter=_wait(template.expire_seconds),
        terminationGracePeriod=None if template.grace_seconds is None else _wait(template.grace_seconds),
    )
    implied = class_label(template.class_group, template.class_kind)
    labels = {key: value for key, value in template.labels.items() if key != implied}
    metadata = filled(labels=labels, annotations=dict(template.annotations))
    spec = filled(
        replicas=pool.replicas,
        weight=pool.weight or None,
        limits=amounts(pool.limits),
        disruption={
            "consolidationPolicy": str(pool.policy),
            "consolidateAfter": _wait(pool.consolidate_after),
            "budgets": [*map(_budget, pool.budgets)],
        },
        template=filled(metadata=metadata, spec=node),
    )
    return _document(kinds.NODE_POOL, pool.name, spec=spec)


def _budget(budget: Budget) -> Data:
    reasons = {} if budget.reasons is None else {"reasons": [*map(str, budget.reasons)]}
    window = budget.window and {"schedule": budget.window.schedule, "duration": f"{budget.window.seconds // 60}m"}
    return {"nodes": str(budget.nodes), **reasons, **(window or {})}


def write_disruption_budget(budget: PodDisruptionBudget) -> Data:
    spec = filled(
        minAvailable=write_share(budget.min_available),
        maxUnavailable=write_share(budget.max_unavailable),
        unhealthyPodEvictionPolicy="AlwaysAllow" if budget.always_evicts_unready else None,
        selector=_label_selector(budget.selector),
    )
    return _document(kinds.DISRUPTION_BUDGET, budget.name, spec=spec)


def write_workload(workload: Workload) -> Iterator[Data]:
    """The workload, after its PriorityClass if it needs one."""
    pod = workload.template
    kind_name, _, name = workload.name.partition("/")
    kind = next(each for each in OWNERS if each.name == kind_name)
    priority_class = pod.priority_class or (f"priority-{pod.priority}" if pod.priority else "")
    if priority_class and priority_class not in CRITICAL_PRIORITIES:
        yield _document(kinds.PRIORITY_CLASS, priority_class, value=pod.priority)
    metadata = filled(labels=dict(pod.labels), annotations=_annotations(pod))
    template = {"metadata": metadata, "spec": _pod_spec(pod, priority_class)}
    if pod.owner is Owner.POD:
        document = _document(kind, name, spec=template["spec"])
        yield document | {"metadata": document["metadata"] | metadata}
    elif pod.owner is Owner.JOB:
        job = filled(
            parallelism=workload.replicas,
            completionMode=None if workload.first_ordinal is None else "Indexed",
            **(write_job_policy(workload.job) if workload.job else {}),
            template=template,
        )
        yield _document(kind, name, spec={"jobTemplate": {"spec": job}} if kind is kinds.CRON_JOB else job)
    else:
        old_style = kind is kinds.REPLICATION_CONTROLLER
        spec = filled(
            replicas=None if pod.is_daemon else workload.replicas,
            podManagementPolicy="Parallel" if pod.owner is Owner.STATEFUL_SET and not workload.ordered else None,
            ordinals=filled(start=workload.first_ordinal or None),
            minReadySeconds=workload.min_ready_seconds or None,
            **write_strategy(kind, workload.strategy),
            selector=dict(pod.labels) if old_style else _label_selector(equal_to(pod.labels)),
            template=template,
        )
        yield _document(kind, name, spec=spec)


def _annotations(pod: PodSpec) -> Data:
    protection = "true" if pod.do_not_disrupt else pod.protected_seconds and _wait(pod.protected_seconds)
    notes = {
        DO_NOT_DISRUPT: protection,
        READY_AFTER: pod.ready_seconds != 0 and _wait(pod.ready_seconds),
        DELETION_COST: pod.deletion_cost and str(pod.deletion_cost),
        "scheduling.k8s.io/group-name": pod.group and pod.group.rpartition("/")[2],
    }
    return {key: value for key, value in notes.items() if value}


def _pod_spec(pod: PodSpec, priority_class: str) -> Data:
    requests = amounts({name: amount for name, amount in pod.requests.items() if name != PODS})
    limits = {name: amount for name, amount in requests.items() if "/" in name or name.startswith("hugepages-")}
    ports = [
        filled(containerPort=each.port, hostPort=each.port, protocol=each.protocol, hostIP=each.address)
        for each in pod.host_ports
    ]
    # A term with no expressions matches every node here, and would match none if it were written out.
    terms = [{"matchExpressions": write_expressions(term)} for term in pod.required_nodes if all(pod.required_nodes)]
    preferences = [
        {"weight": each.weight, "preference": {"matchExpressions": write_expressions(each.selector)}}
        for each in pod.preferred_nodes
    ]
    return filled(
        schedulerName=None if pod.scheduler == DEFAULT_SCHEDULER else pod.scheduler,
        priorityClassName=priority_class,
        preemptionPolicy=None if pod.preempts else "Never",
        terminationGracePeriodSeconds=pod.grace_seconds,
        nodeSelector={each.key: each.values[0] for each in pod.node_selector},
        schedulingGates=[{"name": "dovetail/gate"}] if pod.gated else None,
        tolerations=[*map(_toleration, pod.tolerations)],
        affinity=filled(
            nodeAffinity=filled(**{REQUIRED: filled(nodeSelectorTerms=terms), PREFERRED: preferences}),
            podAffinity=_affinity(pod.affinity),
            podAntiAffinity=_affinity(pod.anti_affinity),
        ),
        topologySpreadConstraints=[*map(_spread, pod.spreads)],
        containers=[
            filled(name="main", image="pause", resources=filled(requests=requests, limits=limits), ports=ports)
        ],
    )


def _toleration(each: Toleration) -> Data:
    return filled(
        key=each.key,
        operator="Exists" if each.value is None else None,
        value=each.value,
        effect=each.effect,
        tolerationSeconds=each.seconds,
    )


def _affinity(terms: tuple[AffinityTerm, ...]) -> Data:
    required = [_term(each) for each in terms if each.weight is None]
    preferred = [{"weight": each.weight, "podAffinityTerm": _term(each)} for each in terms if each.weight is not None]
    return filled(**{REQUIRED: required, PREFERRED: preferred})


def _term(term: AffinityTerm) -> Data:
    scope: Data = {"namespaceSelector": {}} if term.namespaces is None else {"namespaces": list(term.namespaces)}
    return filled(topologyKey=term.topology_key, labelSelector=_label_selector(term.selector)) | scope


def _spread(spread: Spread) -> Data:
    return filled(
        topologyKey=spread.topology_key,
        maxSkew=spread.max_skew,
        whenUnsatisfiable="DoNotSchedule" if spread.hard else "ScheduleAnyway",
        labelSelector=_label_selector(spread.selector),
        minDomains=spread.min_domains,
        nodeAffinityPolicy=None if spread.honors_node_affinity else "Ignore",
        nodeTaintsPolicy="Honor" if spread.honors_node_taints else None,
    )
