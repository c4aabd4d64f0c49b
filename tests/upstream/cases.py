"""Reading the restated cases, and expanding their shorthand into scenarios.

A suite's `defaults` apply to each of its cases. A case has these keys:

- `line`, `spec`, `note`, `repeats`: the citation, any change to upstream's set-up, and the spec that this one repeats.
- `types`, `pool`, `pools`, `everyPool`, `copies`, `pods`, `pdbs`, `nodeType`: shorthand for types and manifests.
- `nodes`, `events`, `faults`, `check`, `featureGates`, `bootTaints`: as in a scenario.
- `passes`, `deleting`, `deletePodsIn`, `startDaemons`, `bind`: successive passes, and what is done around each.
- `then`, `always`, `reaches`: what is true at the end, in every state, and in some state.
- `judge`, `sampled`: the module that judges it, and the number of random runs if it is too large to search.
- `control`: the changes that take away its cause, with which it must disagree.
- `mended`, `fixed`: a mistake in restating it, or in the model, that it guards against.
- `differs`: a known difference, for which it is expected to fail.

A suite's passedOver lists the lines of the specs that no scenario can express, by reason:

- volumes, static: it needs volumes or a static pool, which the shorthand lacks.
- unmodelled: it needs reserved or vanishing offerings, capacity overrides or buffers, DRA, runtime classes or hooks.
- signals, internal, time: it asserts on metrics, events or requeues; on what a scenario cannot see; or on a duration.
- state, options: it starts from a state that a scenario cannot give, or changes a setting of the controller.
"""

from itertools import product
from pathlib import Path

import yaml

from tests import support

_HERE = Path(__file__).parent
_CATALOGS = yaml.safe_load((_HERE / "catalogs.yaml").read_text())
SUITES = [
    {"group": path.stem, **suite}
    for path in sorted((_HERE / "cases").glob("*.yaml"))
    for suite in yaml.safe_load_all(path.read_text())
]
CASES = [
    {"id": f"{suite['file']}:{case['line']}", **suite.get("defaults", {}), **case}
    for suite in SUITES
    for case in suite["cases"]
]

_LABELS = {
    "arch": "kubernetes.io/arch",
    "capacity": "karpenter.sh/capacity-type",
    "host": "kubernetes.io/hostname",
    "os": "kubernetes.io/os",
    "pool": "karpenter.sh/nodepool",
    "type": "node.kubernetes.io/instance-type",
    "zone": "topology.kubernetes.io/zone",
}
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def label(short):
    return _LABELS.get(short, short)


def scenario(case, **keys):
    pools = case.get("pools", {"default": case.get("pool", {})})
    nodes = [{"pool": "default", "instanceType": case.get("nodeType"), **each} for each in case.get("nodes", ())]
    if "copies" in case:
        pools = {f"p{number}": pools["default"] for number in range(case["copies"])}
        nodes = [{**each, "name": f"{name}-{each['name']}", "pool": name} for name in pools for each in nodes]
    return support.scenario(
        *(_pool(name, **{**case.get("everyPool", {}), **each}) for name, each in pools.items()),
        *(_workload(name, **each) for name, each in case.get("pods", {}).items()),
        *(_pdb(**each) for each in case.get("pdbs", ())),
        karpenter="v1.14",
        zones=["z1", "z2", "z3"],
        instanceTypes=list(_instance_types(case.get("types", ["default"]))),
        nodes=[{key: value for key, value in each.items() if value is not None} for each in nodes],
        **{key: case[key] for key in ("events", "featureGates", "bootTaints") if key in case},
        **keys,
    )


def _instance_types(entries):
    for entry in entries:
        if isinstance(entry, str):
            yield from _instance_types(_CATALOGS[entry])
            continue
        for values in product(*(each if isinstance(each, list) else [each] for each in entry.values())):
            yield _instance_type(**dict(zip(entry, values, strict=True)))


def _instance_type(name, cpu=4, memory=4, arch="amd64", os="linux", resources=None, **rest):
    """The fake provider's defaults, overhead, labels and prices. Memory is in GiB."""
    resources = {"pods": 5, **(resources or {})}
    size = {"size": "large", "special": "optional"} if cpu > 4 and memory > 8 else {"size": "small"}
    gpu_kinds = sum(key.startswith("fake.com/") for key in resources)
    return {
        "name": name.format(cpu=cpu, memory=memory, arch=arch, os=os),
        "cpu": cpu,
        "memory": f"{memory}Gi",
        "price": round(0.1 * cpu + 0.1 * memory * 2**30 / 1e9 + gpu_kinds, 6),
        "labels": {label("arch"): arch, label("os"): os, "integer": str(cpu), **size},
        "resources": resources,
        "allocatable": {"cpu": f"{cpu * 1000 - 100}m", "memory": f"{memory * 1024 - 10}Mi"},
        **rest,
    }


def _expressions(texts):
    """Each is a key, an operator and its values, such as `zone In z1 z2`. `min=2` sets `minValues`."""
    expressions = []
    for key, operator, *values in map(str.split, texts):
        least = {"minValues": int(values.pop()[4:])} if values and values[-1].startswith("min=") else {}
        expressions.append({"key": label(key), "operator": operator, **({"values": values} if values else {}), **least})
    return expressions


def _pool(name, require=(), labels=None, annotations=None, budget=None, limits=None, template=None, **disruption):
    pool = support.pool(
        name,
        template={"requirements": _expressions(require), **(template or {})},
        disruption={**disruption, **({"budgets": [{"nodes": budget}]} if budget else {})},
        limits=limits or {"cpu": 2000},
    )
    pool["spec"]["template"]["metadata"] = {"labels": labels or {}, "annotations": annotations or {}}
    return pool


def _pdb(app, namespace="default", **spec):
    pdb = support.pdb(app, **spec)
    pdb["metadata"]["namespace"] = namespace
    return pdb


def _workload(name, kind="Deployment", n=1, app=None, namespace="default", annotations=None, **spec):
    labels = {"app": app or name, "owner": name}
    pod = {"metadata": {"labels": labels, "annotations": annotations or {}}, "spec": _pod_spec(labels["app"], **spec)}
    metadata = {"name": name, "namespace": namespace}
    if kind == "Pod":
        return {"apiVersion": "v1", "kind": kind, **pod, "metadata": {**metadata, **pod["metadata"]}}
    body = {"selector": {"matchLabels": labels}, "template": pod, **({} if kind == "DaemonSet" else {"replicas": n})}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": body}


def _pod_spec(app, requests=None, limits=None, port=None, select=None, spread=(), spec=None, **affinity):
    container = {
        "name": "app",
        "image": "app",
        "resources": {"requests": requests or {}, "limits": limits or {}},
        "ports": [{"containerPort": port, "hostPort": port}] if port else [],
    }
    usual = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {
        "containers": [container],
        "nodeSelector": {label(key): value for key, value in (select or {}).items()},
        "topologySpreadConstraints": [{**usual, **_term(**{"app": app, **each})} for each in spread],
        "affinity": _affinity(**affinity),
        **(spec or {}),
    }


def _term(key, app, **rest):
    return {"topologyKey": label(key), "labelSelector": {"matchLabels": {"app": app}}, **rest}


def _affinity(require=(), prefer=(), near=None, apart=None, avoid=None):
    nodes = {_PREFERRED: [{"weight": 1, "preference": {"matchExpressions": _expressions(each)}} for each in prefer]}
    if require:
        nodes[_REQUIRED] = {"nodeSelectorTerms": [{"matchExpressions": _expressions(require)}]}
    return {
        "nodeAffinity": nodes,
        "podAffinity": {_REQUIRED: [_term(**near)] if near else []},
        "podAntiAffinity": {
            _REQUIRED: [_term(**apart)] if apart else [],
            _PREFERRED: [{"weight": 50, "podAffinityTerm": _term(**avoid)}] if avoid else [],
        },
    }
