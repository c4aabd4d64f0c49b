"""A pool of another cloud, with no catalog."""

import pytest
import yaml

from tests import audited
from tests.audited import PROTECTED, deployment, one_of, pdb, pool

audit = audited.audit

CLASS = {"nodeClassRef": {"group": "karpenter.azure.com", "kind": "AKSNodeClass", "name": "default"}}
SIZED = [
    one_of("karpenter.azure.com/sku-family", "D", "E") | {"minValues": 2},
    {"key": "karpenter.azure.com/sku-cpu", "operator": "Gt", "values": ["2"]},
]
ON_GPUS = {"nodeSelector": {"karpenter.azure.com/sku-gpu-name": "A100"}, "requests": {"nvidia.com/gpu": 8}}


def azure(types=(), node=(), **spec):
    return pool(types=types, node=CLASS | dict(node), requires=SIZED, **spec)


@pytest.mark.parametrize(
    ("cluster", "found"),
    [
        ((azure(), deployment(replicas=2), pdb(minAvailable=2)), "drift-completes"),
        ((azure(["Standard_D4s_v5"]), deployment(annotations=PROTECTED, **ON_GPUS)), "drift-completes"),
        ((azure(budgets=[{"nodes": "100%"}]), deployment(replicas=3)), "keeps-a-replica"),
        ((azure(node={"taints": [{"key": "team", "effect": "NoSchedule"}]}), deployment()), "pods-schedulable"),
        ((azure(), deployment(nodeSelector={"karpenter.azure.com/sku-family": "F"})), "pods-schedulable"),
        ((azure(limits={"nodes": 3}), deployment()), "nodes-within-limit"),
    ],
)
def test_what_needs_no_catalog_is_found(audit, cluster, found):
    assert audit(*cluster).only["property"] == found


def test_only_sizes_are_withheld_and_no_type_of_aws_is_used(audit, tmp_path):
    result = audit(azure(limits={"cpu": 1, "nodes": 1}), deployment(replicas=3, cpu=5000), "--emit", "out")
    (doubt,) = result.report["audit"]["doubts"]
    assert (result.code, result.findings) == (3, [])
    assert "--instance-types" in doubt["message"]
    scenarios = (next(yaml.safe_load_all(each.read_text())) for each in (tmp_path / "out").iterdir())
    assert {kind["name"] for each in scenarios for kind in each["instanceTypes"]} == {"any-type"}


def test_sizes_can_be_accepted(audit, tmp_path):
    (tmp_path / ".dovetail.yaml").write_text("accept: [{field: nodeClassRef, reason: our pods are small}]")
    assert audit(azure(), deployment()).code == 0


def test_given_types_decide_the_sizes(audit, tmp_path):
    (tmp_path / "types.yaml").write_text("[{name: D4, cpu: 4, memory: 16Gi, price: 0.2}]")
    result = audit(pool(types=["D4"], node=CLASS), deployment(cpu=5), "--instance-types", "types.yaml")
    assert result.only["property"] == "pods-schedulable"


def test_a_scenario_is_refused_the_types_of_aws(dovetail, tmp_path):
    scenario = {"apiVersion": "dovetail/v1", "kind": "Scenario"}
    (tmp_path / "aks.yaml").write_text(yaml.safe_dump_all([scenario, azure(), deployment()]))
    result = dovetail("explore", str(tmp_path / "aks.yaml"))
    assert (result.code, "is for another cloud" in result.err) == (2, True)


def test_a_provider_may_set_labels_under_the_domain_of_its_cloud(unsearched):
    reference = {"group": "karpenter.clever-cloud.com", "kind": "CleverNodeClass", "name": "default"}
    worker = deployment(nodeSelector={"clever-cloud.com/cluster-node-role": "worker"})
    assert unsearched(pool(types=(), node={"nodeClassRef": reference}), worker).findings == []
