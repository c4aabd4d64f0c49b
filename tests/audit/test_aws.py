"""What an audit makes of the AWS provider: its node classes, its launches and its CRDs."""

import pytest

from tests.audited import ZONE, deployment, node_class, one_of, pdb, pool, spread

AWS, CAPACITY_TYPE = "karpenter.k8s.aws/", "karpenter.sh/capacity-type"
WINDOWS = node_class(amiSelectorTerms=[{"alias": "windows2022@latest"}])
GPU = {"nvidia.com/gpu": 1}


def requiring(*rules, **keys):
    return pool(node={"requirements": list(rules)}, **keys)


@pytest.mark.parametrize(
    ("documents", "said"),
    [
        ([pool(), node_class(), deployment(requests={"ephemeral-storage": "50Gi"})], "has 17Gi"),
        ([pool(), node_class(kubelet={"systemReserved": {"cpu": "1"}}), deployment(cpu=3)], "has 2920m"),
        ([pool(), WINDOWS, deployment(nodeSelector={"kubernetes.io/os": "linux"})], "kubernetes.io/os"),
        ([pool(), deployment(nodeSelector={"eks.amazonaws.com/instance-family": "m5"})], "instance-family"),
        ([pool(types=["t3.large"]), deployment(requests={"vpc.amazonaws.com/pod-eni": 1})], "pod-eni"),
        ([requiring(one_of(AWS + "instance-capability-flex", "true")), deployment(cpu=100)], "asks for 100 cpu"),
        ([pool(types=["g5.xlarge", "m5.8xlarge"], replicas=1), deployment(requests=GPU)], "launches m5.8xlarge"),
        (
            [pool(requires=[one_of(ZONE, "a", "b") | {"minValues": 2}]), deployment(**spread(ZONE))],
            "API server refuses",
        ),
    ],
)
def test_a_pod_that_gets_no_node(audit, documents, said):
    result = audit(*documents)
    assert result.code == 1
    assert any(said in each["message"] for each in result.findings if each["property"] == "pods-schedulable")


@pytest.mark.parametrize(
    "documents",
    [
        [pool(), WINDOWS, deployment(nodeSelector={"kubernetes.io/os": "windows"})],
        [pool(), node_class(), deployment(requests={"ephemeral-storage": "10Gi"})],
        [pool(), deployment(nodeSelector={AWS + "ec2nodeclass": "default", AWS + "instance-tenancy": "dedicated"})],
        [pool(), deployment(replicas=2, **spread("topology.k8s.aws/zone-id")), pdb(maxUnavailable=1)],
        [
            requiring(one_of(CAPACITY_TYPE, "reserved"), one_of("node.kubernetes.io/instance-type", "m5.large")),
            node_class(capacityReservationSelectorTerms=[{"id": "cr-1"}]),
            deployment(nodeSelector={AWS + "capacity-reservation-id": "cr-1"}),
        ],
    ],
)
def test_a_sound_cluster_passes(audit, documents):
    result = audit(*documents)
    assert (result.code, result.findings) == (0, [])


@pytest.mark.parametrize(
    ("rule", "given"),
    [
        (one_of("kubernetes.io/os", "linux"), WINDOWS),
        (one_of(CAPACITY_TYPE, "reserved"), node_class()),
        (one_of(ZONE, "a"), node_class(status={"subnets": [{"zone": "b"}]})),
    ],
)
def test_a_pool_that_its_class_cannot_serve(audit, rule, given):
    assert audit(requiring(rule), given).only["property"] == "pool-launches"


@pytest.mark.parametrize(("families", "warns"), [(["m6i"], True), (["m6i", "c6i", "r6i"], False)])
def test_a_spot_pool_needs_fifteen_cheaper_types(audit, families, warns):
    rules = one_of(CAPACITY_TYPE, "spot"), one_of(AWS + "instance-family", *families)
    result = audit(requiring(*rules, disruption={"consolidateAfter": "1m"}))
    assert ("spot-consolidates" in [each["property"] for each in result.findings]) == warns


@pytest.mark.parametrize(
    ("given", "field", "refused_by", "accepted_by"),
    [
        (pool(disruption={}), "disruption.consolidateAfter", "v1.14", "latest"),
        (pool(requires=[one_of(AWS + "instance-famly", "m5")]), "requirements[1].key", "latest", None),
        (pool(requires=[one_of(AWS + "instance-tenancy", "default")]), "requirements[1].key", "v1.8", "v1.9"),
        (pool(metadata={"labels": {"node-role.kubernetes.io/web": ""}}), "node-role.kubernetes.io/web", "v1.8", "v1.9"),
        (
            pool(requires=[{"key": AWS + "instance-cpu", "operator": "Gte", "values": ["2"]}]),
            "operator",
            "v1.8",
            "v1.9",
        ),
        (node_class(cpuOptions={}), "spec.cpuOptions", "v1.12", "v1.13"),
        (node_class(kubelet={"maxPod": 1}), "kubelet.maxPod", "v1.14", "latest"),
    ],
)
def test_what_a_crd_refuses_depends_on_the_release(audit, given, field, refused_by, accepted_by):
    def refused(release):
        findings = audit(given, "--karpenter", release).findings
        return [each["field"].endswith(field) for each in findings if each["property"] == "api-accepts"]

    assert refused(refused_by) == [True]
    assert accepted_by is None or refused(accepted_by) == []


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"subnetSelectorTerms": None}, "spec.subnetSelectorTerms"),
        ({"securityGroupSelectorTerms": []}, "spec.securityGroupSelectorTerms"),
        ({"instanceProfile": "both"}, "spec"),
        ({"amiFamily": "Bottlerocket"}, "spec.amiFamily"),
        ({"amiSelectorTerms": [{"id": "ami-1"}]}, "spec.amiFamily"),
        ({"amiSelectorTerms": [{"alias": "al2023"}]}, "spec.amiSelectorTerms[0].alias"),
        ({"amiSelectorTerms": [{"alias": "windows2022@v1"}]}, "spec.amiSelectorTerms[0].alias"),
        ({"amiSelectorTerms": [{"alias": "al2023@latest"}, {"id": "ami-1"}]}, "spec.amiSelectorTerms"),
        ({"tags": {"karpenter.sh/nodepool": "a"}}, "spec.tags.karpenter.sh/nodepool"),
        ({"kubelet": {"kubeReserved": {"cpu": 1}}}, "spec.kubelet.kubeReserved.cpu"),
        ({"kubelet": {"evictionSoft": {"memory.available": "5%"}}}, "spec.kubelet"),
        ({"blockDeviceMappings": [{"ebs": {"volumeSize": "100GB"}}]}, "spec.blockDeviceMappings[0].ebs.volumeSize"),
        ({"blockDeviceMappings": [{"ebs": {"volumeType": "gp3"}}]}, "spec.blockDeviceMappings[0].ebs"),
        ({"metadataOptions": {"httpPutResponseHopLimit": 0}}, "spec.metadataOptions.httpPutResponseHopLimit"),
    ],
)
def test_a_node_class_that_the_api_server_refuses(audit, spec, field):
    assert audit(node_class(**spec)).summary == [("error", "api-accepts", "EC2NodeClass/default", field)]


def test_a_placeholder_is_not_refused(audit):
    given = node_class(amiSelectorTerms=[{"alias": "al2023@${VERSION}"}], subnetSelectorTerms=[{"id": "${SUBNET}"}])
    assert audit(pool(), given).findings == []


def test_terms_behind_a_placeholder_withhold_nothing(audit):
    assert audit(pool(), node_class(subnetSelectorTerms="${SUBNETS}"), deployment()).code == 0


@pytest.mark.parametrize(
    "spec",
    [
        {"amiSelectorTerms": [{"alias": "${ALIAS}"}]},
        {"blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": "${SIZE}"}}]},
    ],
)
def test_a_disk_behind_a_placeholder_is_no_error_and_no_pass(audit, spec):
    result = audit(pool(), node_class(**spec), deployment(requests={"ephemeral-storage": "50Gi"}))
    assert (result.code, result.findings) == (3, [])
