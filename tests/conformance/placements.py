"""Random clusters, and pods to place on them, as manifests."""

from attrs import frozen
from hypothesis import strategies as st

from dovetail.controllers.objects.labels import HOSTNAME, ZONE
from tests.conformance.api import manifest
from tests.conformance.sampling import some

GPU = "example.com/gpu"
NAMESPACES = ("default", "other")
SURROUNDINGS = (
    manifest("v1", "Namespace", "other", {"labels": {"team": "data"}}),
    manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=10),
)

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


@frozen
class Occupant:
    """A pod that is `running`, `terminating` or `finished` on a node, or `nominated` to it."""

    pod: dict
    node: str
    state: str = "running"


@frozen
class Placement:
    nodes: tuple
    occupants: tuple
    probes: tuple
    """Each is judged alone, and never bound."""


def node(name, labels=None, taints=(), **room):
    room = {"cpu": "4", "memory": "4Gi", "pods": "10", **room}
    metadata = {"labels": {HOSTNAME: name, **(labels or {})}}
    return manifest("v1", "Node", name, metadata, spec={"taints": list(taints)}, status={"capacity": room})


def container(name="app", **fields):
    return {"name": name, "image": "app", **fields}


def pod(name, metadata=None, **spec):
    return manifest("v1", "Pod", name, metadata, spec={"containers": [container()], **spec})


def _given(**fields):
    return {key: value for key, value in fields.items() if value is not None}


def _several(elements, *sizes, **options):
    return some(*sizes).flatmap(lambda size: st.lists(elements, min_size=size, max_size=size, **options))


def _expression(key, operator, *values):
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


_TAINTS = (
    {"key": "team", "value": "a", "effect": "NoSchedule"},
    {"key": "team", "value": "b", "effect": "NoExecute"},
    {"key": "spot", "effect": "NoSchedule"},
    {"key": "team", "value": "a", "effect": "PreferNoSchedule"},
)
_TOLERATIONS = (
    {"key": "team", "operator": "Exists"},
    {"key": "team", "value": "a"},
    {"key": "team", "operator": "Equal", "value": "b", "effect": "NoExecute"},
    {"key": "team", "operator": "Exists", "effect": "NoSchedule"},
    {"key": "team"},
    {"key": "spot"},
    {"operator": "Exists", "effect": "NoExecute"},
    {"operator": "Exists"},
)
_NODE_EXPRESSIONS = (
    _expression(ZONE, "In", "a", "b"),
    _expression(ZONE, "In", "c"),
    _expression(ZONE, "NotIn", "a"),
    _expression(HOSTNAME, "NotIn", "n0", "n2"),
    _expression("size", "NotIn", "4"),
    _expression("size", "Exists"),
    _expression("size", "DoesNotExist"),
    _expression("size", "Gt", "4"),
    _expression("size", "Lt", "10"),
)
_POD_SELECTORS = (
    *[{"matchLabels": {"app": "web"}}] * 4,
    {"matchLabels": {"app": "db"}},
    {"matchExpressions": [_expression("app", "In", "web", "db")]},
    {"matchExpressions": [_expression("app", "NotIn", "web")]},
    {"matchExpressions": [_expression("app", "Exists")]},
    {"matchExpressions": [_expression("app", "DoesNotExist")]},
    {},
    None,
)
_SCOPES = (
    *[{}] * 4,
    {"namespaces": ["other"]},
    {"namespaceSelector": {}},
    {"namespaceSelector": {"matchLabels": {"team": "data"}}},
    {"namespaces": ["default"], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "other"}}},
)
_RESOURCES = (
    {"requests": {"cpu": "1"}},
    {"requests": {"cpu": "2", "memory": "1Gi"}},
    {"requests": {"cpu": "500m"}, "limits": {"cpu": "8"}},
    {"requests": {"cpu": "0", "memory": "3Gi"}},
    {"requests": {"memory": "1.1G"}},
    {"limits": {"cpu": "1500m"}},
    {"limits": {GPU: "1"}},
    {},
)
_PORTS = (
    {"containerPort": 80, "hostPort": 80},
    {"containerPort": 80, "hostPort": 80, "protocol": "UDP"},
    *({"containerPort": 80, "hostPort": 80, "hostIP": f"127.0.0.{last}"} for last in (1, 2, 3)),
    {"containerPort": 80, "hostPort": 80, "hostIP": "0.0.0.0"},
    {"containerPort": 81, "hostPort": 81},
    {"containerPort": 80},
)


@st.composite
def _nodes(draw, name):
    labels = _given(**{ZONE: draw(some("a", "b", "a", "b", "c", None)), "size": draw(some(None, "4", "10", "big"))})
    room = {"cpu": draw(some("4", "2", "3500m")), "pods": draw(some(*["10"] * 5, "2"))}
    taints = draw(_several(some(*_TAINTS), 0, 0, 0, 0, 0, 1, 1, 2, unique_by=str))
    return node(name, labels, taints, **room, **draw(some({}, {GPU: "1"})))


@st.composite
def _resources(draw):
    def containers(prefix, *counts):
        drawn = enumerate(draw(_several(some(*_RESOURCES), *counts)))
        return [container(f"{prefix}-{number}", resources=each) for number, each in drawn]

    if draw(some(*[False] * 7, True)):
        whole = some({"requests": {"cpu": "3"}}, {"limits": {"cpu": "3"}}, {"limits": {"memory": "4Gi"}})
        parts = some({}, {"requests": {"cpu": "1", "memory": "1Gi"}})
        return {"resources": draw(whole), "containers": [container(resources=draw(parts))]}
    first = [{**each, **draw(some({}, {"restartPolicy": "Always"}))} for each in containers("init", 0, 0, 1, 2)]
    overhead = draw(some(None, None, None, {"cpu": "750m"}))
    return _given(containers=containers("app", 1, 1, 2), initContainers=first, overhead=overhead)


@st.composite
def _ports(draw):
    listener = container("listener", ports=[draw(some(*_PORTS))])
    return draw(
        some(
            *[{"containers": [listener]}] * 3,
            {"containers": [container("listener", ports=[{"containerPort": 80}])], "hostNetwork": True},
            {"initContainers": [listener]},
            {"initContainers": [{**listener, "restartPolicy": "Always"}]},
        )
    )


@st.composite
def _node_affinity(draw):
    terms = [
        {"matchExpressions": each} for each in draw(_several(_several(some(*_NODE_EXPRESSIONS), 1, 1, 2, 0), 1, 2))
    ]
    required = {"affinity": {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": terms}}}}
    preferred = {"affinity": {"nodeAffinity": {_PREFERRED: [{"weight": 1, "preference": terms[0]}]}}}
    selector = {"nodeSelector": draw(some({ZONE: "a"}, {"size": "4"}))}
    return draw(some(required, required, required, selector, {**required, **selector}, preferred))


@st.composite
def _pod_terms(draw):
    selector = draw(some(*_POD_SELECTORS))
    keys = some({}, {}, {}, {"matchLabelKeys": ["revision"]}, {"mismatchLabelKeys": ["revision"]})
    term = _given(topologyKey=draw(some(ZONE, HOSTNAME)), labelSelector=selector, **draw(some(*_SCOPES)))
    return term if selector is None else {**term, **draw(keys)}


@st.composite
def _pod_affinity(draw, key):
    terms = draw(_several(_pod_terms(), 1, 1, 2))
    preferred = {_PREFERRED: [{"weight": 1, "podAffinityTerm": terms[0]}]}
    return {"affinity": {key: draw(some(*[{_REQUIRED: terms}] * 4, preferred))}}


@st.composite
def _spreads(draw):
    spreads = []
    for key in draw(some([ZONE], [HOSTNAME], [ZONE], [HOSTNAME], [HOSTNAME, ZONE], ["size", ZONE])):
        selector, hard = draw(some(*_POD_SELECTORS)), draw(some(*[True] * 7, False))
        spread = _given(
            topologyKey=key,
            maxSkew=draw(some(1, 1, 1, 2)),
            whenUnsatisfiable="DoNotSchedule" if hard else "ScheduleAnyway",
            labelSelector=selector,
            minDomains=draw(some(None, None, 2, 3, 5)) if hard else None,
            nodeAffinityPolicy=draw(some(None, "Ignore", "Honor")),
            nodeTaintsPolicy=draw(some(None, "Honor", "Ignore")),
            matchLabelKeys=None if selector is None else draw(some(None, None, None, ["revision"])),
        )
        spreads.append(spread)
    return {"topologySpreadConstraints": spreads}


_FEATURES = {
    "resources": _resources(),
    "ports": _ports(),
    "tolerations": _several(some(*_TOLERATIONS), 1, 2).map(lambda each: {"tolerations": each}),
    "nodes": _node_affinity(),
    "affinity": _pod_affinity("podAffinity"),
    "anti-affinity": _pod_affinity("podAntiAffinity"),
    "spread": _spreads(),
}
# With many rules at once, one or another bars every node, and a mistake in the rest would go unseen. So each cluster
# has a theme: the features that its occupants may have, and those of its probes.
_SPREADING = (("", "", "spread"), ("spread", "spread nodes", "spread nodes", "spread tolerations"))
_THEMES = (
    _SPREADING,
    _SPREADING,
    (("resources",), ("resources", "resources", "resources tolerations")),
    (("ports",), ("ports", "ports", "ports tolerations")),
    (("", "anti-affinity", "affinity"), ("affinity", "anti-affinity", "anti-affinity", "affinity anti-affinity")),
    (
        ("", "resources", "ports", "anti-affinity"),
        ("nodes", "tolerations", "nodes tolerations", "resources tolerations nodes spread affinity anti-affinity"),
    ),
)


@st.composite
def _pods(draw, name, features):
    labels = _given(app=draw(some("web", "web", "web", "web", "db", None)), revision=draw(some("1", "2", None)))
    spec = _given(priorityClassName=draw(some(None, None, "high")))
    for feature in draw(some(*features)).split():
        part = draw(_FEATURES[feature])
        spec = {**spec, **part, "affinity": {**spec.get("affinity", {}), **part.get("affinity", {})}}
    return pod(name, {"namespace": draw(some(*["default"] * 6, "other")), "labels": labels}, **spec)


@st.composite
def placements(draw):
    names = [f"n{number}" for number in range(draw(some(3, 4, 2)))]
    of_occupants, of_probes = draw(some(*_THEMES))
    states = some(*["running"] * 6, "terminating", "finished", "nominated", "nominated")
    return Placement(
        nodes=tuple(draw(_nodes(name)) for name in names),
        occupants=tuple(
            Occupant(draw(_pods(f"occupant-{number}", of_occupants)), draw(some(*names)), draw(states))
            for number in range(draw(some(4, 5, 3)))
        ),
        probes=tuple(draw(_pods(f"probe-{number}", of_probes)) for number in range(5)),
    )


def _fine_points():
    web, in_zone = {"labels": {"app": "web"}}, {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "web"}}}
    nodes = (node("n0", {ZONE: "a", "size": "4"}), node("n1", {ZONE: "b"}, [_TAINTS[0]]))

    def spread(**rule):
        return {"topologySpreadConstraints": [{**in_zone, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **rule}]}

    def asking(**limits):
        return {"containers": [container(resources={"limits": limits})]}

    def probes(*specs):
        return tuple(pod(f"probe-{number}", web, **spec) for number, spec in enumerate(specs))

    spreads = probes(
        spread(nodeTaintsPolicy="Honor"),
        spread(whenUnsatisfiable="ScheduleAnyway"),
        {**spread(), "nodeSelector": {"size": "4"}},
    )
    yield Placement(nodes, (Occupant(pod("web", web), "n0"),), spreads)
    yield Placement(nodes, (Occupant(pod("web", web), "n0", "terminating"),), probes(spread()))
    stranger = pod("web", {**web, "namespace": "other"}, containers=[container(ports=[_PORTS[0]])])
    others = probes(
        {"containers": [container(ports=[_PORTS[1]])]},
        {"affinity": {"podAntiAffinity": {_REQUIRED: [in_zone]}}},
        {
            "affinity": {
                "podAffinity": {_PREFERRED: [{"weight": 1, "podAffinityTerm": {**in_zone, "labelSelector": None}}]}
            }
        },
        asking(memory="5Gi", **{GPU: "1"}),
    )
    yield Placement(nodes, (Occupant(stranger, "n0"),), others)
    aloof = {"affinity": {"podAntiAffinity": {_REQUIRED: [in_zone]}}}
    unrelated = {"affinity": {"podAntiAffinity": {_REQUIRED: [{"topologyKey": ZONE}]}}}
    yield Placement(nodes, (Occupant(pod("aloof", **aloof), "n0", "nominated"),), probes({}, unrelated))


FINE_POINTS = tuple(_fine_points())
"""Rules that decide few random cases, so that another seed might miss them."""
