"""Short ways to write the pods, pools and nodes of a scheduling test."""

from attrs import evolve

from dovetail.controllers.objects.behaviors import behaviors_of
from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.labels import (
    ARCH,
    CAPACITY_TYPE,
    INSTANCE_TYPE,
    NO_SCHEDULE,
    ON_DEMAND,
    ZONE,
    Expression,
    Labels,
    Operator,
    Taint,
)
from dovetail.controllers.objects.machines import Machine, Node
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.controllers.objects.resources import ONE, Resources
from dovetail.controllers.objects.workloads import AffinityTerm, Owner, Pod, PodSpec, Spread
from dovetail.controllers.scheduling.problem import SchedulingProblem, Target
from dovetail.explorer.runtime.values import FrozenMap

DEDICATED = Taint("dedicated", NO_SCHEDULE)


def amounts(**whole):
    return Resources({name: int(amount * ONE) for name, amount in whole.items()})


def instance_type(name, cpu, labels=(), price=None, **extra):
    room = amounts(**{"cpu": cpu, "memory": 4 * cpu, "pods": 110, **extra})
    price = price or 100 * cpu
    return InstanceType(
        name=name,
        labels=Labels({INSTANCE_TYPE: name, ARCH: "amd64", **dict(labels)}),
        capacity=room,
        allocatable=room,
        actual_allocatable=room,
        price=price,
        spot_price=price // 2,
    )


SMALL = instance_type("small", 2)
LARGE = instance_type("large", 4)


def where(key, operator, *values, min_values=None):
    """A selector of one expression. Add two to require both."""
    return (Expression(key, Operator(operator), values, min_values),)


def spec(app="web", cpu=1, extra=(), **fields):
    fields = {"owner": Owner.REPLICA_SET, "labels": Labels(app=app), **fields}
    return PodSpec(workload=f"Deployment/{app}", requests=amounts(cpu=cpu, pods=1, **dict(extra)), **fields)


def daemon(app="agent", cpu=1, **fields):
    return spec(app, cpu, owner=Owner.DAEMON_SET, **fields)


def replicas(template, count=1, **fields):
    app = template.workload.split("/")[1]
    return tuple(Pod(f"{app}-{number}", template, **fields) for number in range(count))


def term(key, app="web", weight=None):
    return (AffinityTerm(key, where("app", "In", app), ("default",), weight),)


def spread(key=ZONE, app="web", max_skew=1, hard=True, **fields):
    return (Spread(key, max_skew, hard, where("app", "In", app), **fields),)


def pool(name="default", weight=0, labels=(), **template):
    return NodePool(name, NodeTemplate(labels=Labels(labels), **template), weight=weight)


def node(name, zone="a", kind=LARGE, labels=(), taints=()):
    placed = {ZONE: zone} if zone else {}
    labels = Labels({**kind.labels, **placed, CAPACITY_TYPE: ON_DEMAND, **dict(labels)})
    machine = Machine(pool=None, type=kind, zone=zone, capacity_type=ON_DEMAND, labels=labels)
    return Node(name, machine, frozenset(taints), ready=True, registered=True, initialized=True)


def target(name, zone="a", kind=LARGE, labels=(), taints=(), **fields):
    return Target(
        name=name,
        labels=node(name, zone, kind, labels).machine.labels,
        taints=frozenset(taints),
        allocatable=kind.allocatable,
        **{"pods": (), "initialized": True, "has_node": True, **fields},
    )


def problem(pods, targets=(), pools=None, remaining=(), version="v1.14", switches=(), **fields):
    """The pods on `targets` are counted for topology, as they would be with every cache current."""
    bound = tuple(
        (each, node(on.name, on.labels.get(ZONE), labels=on.labels, taints=on.taints))
        for on in targets
        for each in on.pods
    )
    whole = SchedulingProblem(
        pods=tuple(pods),
        targets=tuple(targets),
        pools=(pool(),) if pools is None else tuple(pools),
        remaining=FrozenMap(remaining),
        daemons=(),
        bound=bound,
        repelling=tuple(pair for pair in bound if pair[0].anti_affinity),
        instance_types=(SMALL, LARGE),
        zones=("a", "b"),
        behaviors=behaviors_of(version, dict(switches), {}),
    )
    return evolve(whole, **fields)
