"""What the AWS provider launches, and when it drifts a node."""

import pytest

from tests.audited import ZONE, node_class, one_of, spread
from tests.support import node, pod, pool, run, scenario, story, verdicts, workload

CAPACITY_TYPE, INSTANCE_TYPE = "karpenter.sh/capacity-type", "node.kubernetes.io/instance-type"
AWS, ZONE_ID = "karpenter.k8s.aws/", "topology.k8s.aws/zone-id"
PLAIN = {"instanceTypes": None, "bounds": {"pauses": 0, "staleReads": 0}}
RESERVING = node_class(capacityReservationSelectorTerms=[{"id": "cr-1"}])


def of(*types, ways=("on-demand",), more=(), **keys):
    rules = [one_of(CAPACITY_TYPE, *ways), one_of(INSTANCE_TYPE, *types), *more]
    return pool(template={"requirements": rules}, **keys)


def ends(*documents, describe=lambda each: each.instance_type, **keys):
    found = run(scenario(*documents, **PLAIN | keys))
    assert {each.verdict for each in found.properties} == {"holds"}
    return {" ".join(sorted(map(describe, each.nodes))) for each in found.outcomes}


def sold_out(**scope):
    return PLAIN["bounds"] | {"faults": {"noCapacity": {"times": "always", **scope}}}


@pytest.mark.parametrize(
    "selector",
    [
        {AWS + "ec2nodeclass": "default"},
        {AWS + "instance-capability-flex": "false"},
        {AWS + "instance-tenancy": "default"},
        {AWS + "instance-tenancy": "dedicated"},
        {ZONE_ID: "use1-az4"},
    ],
    ids=str,
)
def test_a_pod_can_select_a_label_of_the_provider(selector):
    assert ends(of("m6i.xlarge"), workload(nodeSelector=selector)) == {"m6i.xlarge"}


def test_nodes_launch_only_where_the_class_has_subnets():
    given = node_class(status={"subnets": [{"zone": "b", "zoneID": "az7"}, {"zone": "c", "zoneID": "az9"}]})
    web = workload(replicas=2, **spread(ZONE_ID))
    assert ends(of("m6i.xlarge"), given, web, zones=["a", "b", "c"], describe=lambda each: each.zone) == {"b c"}


def test_a_plain_type_goes_before_a_cheaper_gpu_unless_the_pool_has_min_values():
    assert ends(of("g4dn.xlarge", "m5.4xlarge"), workload()) == {"m5.4xlarge"}
    varied = {"key": AWS + "instance-family", "operator": "Exists", "minValues": 2}
    assert ends(of("g4dn.xlarge", "m5.4xlarge", more=[varied]), workload()) == {"g4dn.xlarge"}


def test_one_launch_falls_back_to_the_next_type_with_no_memory_of_shortages():
    keys = {"bounds": sold_out(instanceType="m6i.xlarge"), "behaviors": {"rememberSoldOut": False}}
    assert ends(of("m6i.xlarge", "m6i.2xlarge"), workload(), **keys) == {"m6i.2xlarge"}
    keys["behaviors"]["fleetLaunch"] = False
    assert (
        verdicts(scenario(of("m6i.xlarge", "m6i.2xlarge"), workload(), **PLAIN | keys))["pods-scheduled"] == "violated"
    )


@pytest.mark.parametrize(("behaviors", "verdict"), [({}, "holds"), ({"rememberSoldOut": False}, "violated")])
def test_only_a_remembered_shortage_turns_spot_into_on_demand(behaviors, verdict):
    keys = PLAIN | {"bounds": sold_out(capacityType="spot"), "behaviors": behaviors}
    assert (
        verdicts(scenario(of("m6i.xlarge", ways=("spot", "on-demand")), workload(), **keys))["pods-scheduled"]
        == verdict
    )


def test_a_stray_instance_is_collected():
    keys = {"nodes": [node("a", instanceType="m6i.xlarge")], "events": [{"delete": "NodeClaim/a", "force": True}]}
    assert verdicts(scenario(of("m6i.xlarge"), **PLAIN | keys))["no-leaked-instance"] == "holds"


def test_spot_may_be_any_type_and_one_stands_for_those_that_hold_the_same_pods():
    types = "m6i.large", "m6i.xlarge", "m6i.2xlarge", "m6i.4xlarge"
    assert ends(of(*types, ways=["spot"]), workload(cpu="1500m")) == {"m6i.large", "m6i.xlarge"}


@pytest.mark.parametrize("limits", [{}, {"cpu": 8}], ids=["unlimited", "limited"])
def test_the_types_that_stand_for_others_settle_as_all_would(monkeypatch, limits):
    spot = of("c6i.large", "m6i.large", "c6i.xlarge", "r6i.xlarge", "m6i.2xlarge", ways=["spot"], limits=limits)
    events = [{"scale": {"Deployment/web": 3}, "when": "settled"}]

    def settled():
        found = run(scenario(spot, workload(cpu="1500m"), events=events, check=["cluster-settles"], **PLAIN))
        return found.stats.states, {(len(each.nodes), len(each.pending)) for each in found.outcomes}

    fewer, outcomes = settled()
    monkeypatch.setattr("dovetail.controllers.objects.fleet.representatives", lambda _, types: {t.name for t in types})
    every, all_outcomes = settled()
    assert (outcomes, fewer <= every) == (all_outcomes, True)


def test_spot_that_costs_more_than_on_demand_is_passed_over():
    assert ends(of("m6i.large", "m6i.2xlarge", ways=["spot", "on-demand"]), workload(cpu="1500m")) == {"m6i.large"}


@pytest.mark.parametrize(("way", "verdict"), [("spot", "holds"), ("on-demand", "violated")])
def test_two_types_are_too_few_to_replace_spot_with_spot(way, verdict):
    documents = of("m6i.large", "m6i.4xlarge", ways=[way], disruption={"consolidateAfter": "0s"}), workload(cpu=1)
    nodes = [node("big", "Deployment/web", instanceType="m6i.4xlarge")]
    keys = {"nodes": nodes, "featureGates": {"SpotToSpotConsolidation": True}, "check": ["no-disruption"]}
    assert verdicts(scenario(*documents, **PLAIN | keys)) == {"no-disruption": verdict}


def reserving(count, **keys):
    """A pool whose reservation is for the dearer of its two types."""
    mixed = of("m6i.xlarge", "r6i.xlarge", ways=["reserved", "on-demand"], **keys)
    return mixed, {"capacityReservations": [{"id": "cr-1", "instanceType": "r6i.xlarge", "count": count}]}


@pytest.mark.parametrize(
    ("count", "gate", "types"),
    [(2, True, "r6i.xlarge r6i.xlarge"), (1, True, "m6i.xlarge r6i.xlarge"), (2, False, "m6i.xlarge m6i.xlarge")],
)
def test_a_reservation_goes_first_until_it_is_full(count, gate, types):
    mixed, keys = reserving(count)
    assert ends(mixed, RESERVING, workload(replicas=2), featureGates={"ReservedCapacity": gate}, **keys) == {types}


def test_consolidation_moves_pods_into_a_reservation():
    mixed, keys = reserving(1, disruption={"consolidateAfter": "0s"})
    nodes = [node("a", "Deployment/web", instanceType="m6i.xlarge")]
    assert ends(mixed, RESERVING, workload(), nodes=nodes, **keys) == {"r6i.xlarge"}


def test_a_reservation_of_unknown_type_is_the_last_resort():
    assert ends(of("m6i.xlarge", ways=["reserved"]), RESERVING, workload()) == {"m6i.xlarge"}
    broken = PLAIN["bounds"] | {"faults": {"neverRegisters": {"times": "always", "capacityType": "reserved"}}}
    assert ends(of("m6i.xlarge", ways=["reserved", "on-demand"]), RESERVING, workload(), bounds=broken) == {
        "m6i.xlarge"
    }


def test_the_api_server_refuses_a_claim_with_fewer_zones_than_min_values():
    varied = of("m6i.xlarge", more=[one_of(ZONE, "a", "b") | {"minValues": 2}])
    keys = PLAIN | {"zones": ["a", "b"], "check": ["pods-scheduled"]}
    assert verdicts(scenario(varied, pod("db"), **keys)) == {"pods-scheduled": "holds"}
    (found,) = run(scenario(varied, pod("db", nodeSelector={ZONE: "a"}), **keys)).properties
    assert found.verdict == "violated"
    assert "the API server refuses the claim" in "\n".join(story(found))


@pytest.mark.parametrize(
    ("change", "drifts"),
    [
        ({"amiSelectorTerms": [{"alias": "al2023@v20261201"}]}, True),
        ({"userData": "echo"}, True),
        ({"kubelet": {"maxPods": 20}}, True),
        ({"securityGroupSelectorTerms": [{"id": "sg-1"}]}, True),
        ({"subnetSelectorTerms": [{"id": "subnet-1"}]}, True),
        ({"subnetSelectorTerms": [{"id": "subnet-1"}, {"tags": {"team": "a"}}]}, False),
        ({"amiFamily": "AL2023", "ipPrefixCount": 1, "metadataOptions": {"httpTokens": "required"}}, False),
    ],
    ids=str,
)
def test_which_changes_to_a_node_class_drift_its_nodes(change, drifts):
    keys = {"nodes": [node("a", "Deployment/web", instanceType="m6i.xlarge")]}
    keys |= {
        "events": [{"patch": {"EC2NodeClass/default": {"spec": change}}}],
        "check": ["no-disruption", "cluster-settles"],
    }
    found = verdicts(scenario(of("m6i.xlarge"), node_class(), workload(), **PLAIN | keys))
    assert found == {"no-disruption": "violated" if drifts else "holds", "cluster-settles": "holds"}
