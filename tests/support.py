"""Checking a scenario, or reading manifests, from a test."""

import tempfile
from pathlib import Path

import yaml

from dovetail.checking.check import check
from dovetail.explorer.search.caps import Caps
from dovetail.scenarios.loader import load
from dovetail.scenarios.manifests.reader import read_documents
from dovetail.scenarios.manifests.sources import gather
from dovetail.scenarios.reading.report import Diagnostics

MEDIUM = {"name": "medium", "cpu": 4, "memory": "16Gi", "price": 0.2}


def pool(name="default", *, template=None, disruption=None, **spec):
    """An on-demand pool that never consolidates, unless told otherwise. `template` goes into its template's spec."""
    node = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": [{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}],
        **(template or {}),
    }
    spec = {"disruption": {"consolidateAfter": "Never", **(disruption or {})}, "template": {"spec": node}, **spec}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def _pod_spec(cpu, spec):
    return {"containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}}], **spec}


def pod(name, *, cpu=3, annotations=None, **spec):
    metadata = {"name": name, "labels": {"app": name}, "annotations": annotations or {}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": _pod_spec(cpu, spec)}


def workload(name="web", *, kind="Deployment", replicas=1, cpu=3, annotations=None, **spec):
    template = {"metadata": {"labels": {"app": name}, "annotations": annotations or {}}, "spec": _pod_spec(cpu, spec)}
    body = {"selector": {"matchLabels": {"app": name}}, "template": template}
    if kind != "DaemonSet":
        body["replicas"] = replicas
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": body}


def pdb(app="web", **spec):
    spec = {"selector": {"matchLabels": {"app": app}}, **spec}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec}


def node(name, *pods, **keys):
    return {"name": name, "pool": "default", "instanceType": "medium", "pods": list(pods), **keys}


def scenario(*documents, **keys):
    """Load a scenario of these keys and manifests. It has one zone and one instance type, unless it says otherwise."""
    head = {"apiVersion": "dovetail/v1", "kind": "Scenario", "zones": ["a"], "instanceTypes": [MEDIUM], **keys}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "test.yaml")
        path.write_text(yaml.safe_dump_all([head, *documents], sort_keys=False))
        return load(path)


def run(loaded, **options):
    # The cap turns a model that has lost its finiteness into a failed test, not a hung one.
    return check(loaded, caps=Caps(states=300_000), **options).run


def verdicts(loaded, **options):
    return {each.name: str(each.verdict) for each in run(loaded, **options).properties}


def story(result):
    """A property's trace as lines of text."""
    return [
        f"{step.actor}: {step.summary}" + (f" ({step.detail})" if step.detail else "") for step in result.trace.steps
    ]


def read_manifests(paths):
    """Plain manifests, read as an audit reads them. Raises `BadInput`."""
    report = Diagnostics(partial=True)
    return read_documents(gather(paths, report), report)
