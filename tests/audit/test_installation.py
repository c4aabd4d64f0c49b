"""Settings that an audit takes from Karpenter's own Deployment."""

import pytest
import yaml

from tests import audited
from tests.audited import HOSTNAME, INSTANCE_TYPE, deployment, document, one_of, pdb, pool, spread

audit = audited.audit

OFF_POOLS = {
    "nodeSelectorTerms": [{"matchExpressions": [{"key": "karpenter.sh/nodepool", "operator": "DoesNotExist"}]}]
}
SOFT = spread(HOSTNAME, "ScheduleAnyway")


def karpenter(tag="1.12.1@sha256:0f", args=(), **variables):
    made = deployment(
        "karpenter", affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": OFF_POOLS}}
    )
    env = [{"name": name} | (each if isinstance(each, dict) else {"value": each}) for name, each in variables.items()]
    image = f"public.ecr.aws/karpenter/controller:{tag}"
    made["spec"]["template"]["spec"]["containers"][0] |= {"image": image, "env": env, "args": list(args)}
    return made


@pytest.mark.parametrize(
    ("tag", "options", "version", "code"),
    [
        ("1.12.1@sha256:0f", [], "v1.12", 0),
        ("v1.14.0", [], "v1.14.0", 0),
        ("1.3.2", [], "v1.8", 3),
        ("1.99.0", [], "latest", 3),
        ("${VERSION}", [], "v1.14", 3),
        ("1.3.2", ["--karpenter", "1.9"], "v1.9", 0),
    ],
)
def test_the_image_gives_the_version_unless_the_user_does(audit, tag, options, version, code):
    result = audit(pool(), karpenter(tag), *options)
    assert ({each["karpenter"] for each in result.report["runs"]}, result.code) == ({version}, code)


def test_a_flag_wins_over_its_variable_and_reaches_the_scenarios(audit, tmp_path):
    flag = ["--feature-gates", "SpotToSpotConsolidation=true"]
    audit(pool(), karpenter(args=flag, FEATURE_GATES="StaticCapacity=true"), "--emit", "out")
    scenario = next(yaml.safe_load_all(min((tmp_path / "out").iterdir()).read_text()))
    assert scenario["featureGates"] == {
        "SpotToSpotConsolidation": True,
        "StaticCapacity": False,
        "ReservedCapacity": True,
    }


def test_a_static_pool_needs_its_gate(audit):
    assert "StaticCapacity" in audit(pool(replicas=1), karpenter()).report["audit"]["doubts"][0]["message"]
    assert audit(pool(replicas=1), karpenter(FEATURE_GATES="StaticCapacity=true")).code == 0


def test_an_overlay_needs_its_gate(audit):
    spec = {"requirements": [one_of(INSTANCE_TYPE, "m5.large")], "capacity": {"example.com/fuse": 1}}
    overlay = document("karpenter.sh/v1alpha1", "NodeOverlay", "fuse", spec=spec)
    cluster = pool(), overlay, deployment(requests={"example.com/fuse": 1})
    assert audit(*cluster, karpenter()).only["property"] == "pods-schedulable"
    assert audit(*cluster, karpenter(FEATURE_GATES="NodeOverlay=true")).code == 0


def test_best_effort_relaxes_min_values(audit):
    cluster = (
        pool(types=(), requires=[one_of(INSTANCE_TYPE, "m5.large", "m5.xlarge") | {"minValues": 2}]),
        deployment(cpu=3),
    )
    assert audit(*cluster, karpenter()).only["property"] == "pods-schedulable"
    assert audit(*cluster, karpenter(MIN_VALUES_POLICY="BestEffort")).code == 0


def test_a_karpenter_that_ignores_preferences_launches_no_surplus_and_spreads_nothing(audit):
    cluster = pool(), deployment(replicas=3, **SOFT), karpenter(PREFERENCE_POLICY="Ignore")
    assert audit(*cluster, pdb(maxUnavailable=1)).findings == []
    assert audit(*cluster).only["property"] == "keeps-a-replica"


def test_a_setting_from_elsewhere_withholds_the_verdict(audit):
    elsewhere = {"valueFrom": {"configMapKeyRef": {"name": "settings", "key": "gates"}}}
    assert audit(pool(), karpenter(FEATURE_GATES=elsewhere)).code == 3
