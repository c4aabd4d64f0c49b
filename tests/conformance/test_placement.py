"""Our kube-scheduler and the real one find the same nodes feasible."""

import pytest
from attrs import evolve

from dovetail.controllers.objects.labels import NO_SCHEDULE, Taint
from dovetail.controllers.objects.resources import PODS, Resources
from tests.conformance.listening import addresses_listened_on
from tests.conformance.model_scheduler import cluster_of
from tests.conformance.placements import FINE_POINTS, GPU, Occupant, Placement, container, node, placements, pod
from tests.conformance.real_scheduler import real_scheduler
from tests.conformance.sampling import compare

pytestmark = pytest.mark.xdist_group("conformance-placement")


@pytest.fixture(scope="module")
def scheduler(plane):
    with real_scheduler(plane) as started:
        yield started


@pytest.fixture(scope="module")
def sample(scheduler):
    def check(placement, verdicts):
        for probe, ours, real in zip(placement.probes, cluster_of(placement).feasible(), verdicts, strict=True):
            assert ours == real.feasible, f"{probe['metadata']['name']} has {sorted(ours)}, but really {real}"

    return compare(placements(), scheduler.verdicts, check, count=200, examples=FINE_POINTS)


@pytest.fixture(scope="module")
def clusters(sample):
    return [(cluster_of(placement), [each.feasible for each in verdicts]) for placement, verdicts in sample.agreed]


def test_both_schedulers_find_the_same_nodes_feasible(sample):
    assert len(sample.agreed) >= 200


def test_the_cases_reach_every_filter_of_the_real_scheduler(sample):
    def outcomes(placement, verdicts):
        for verdict in verdicts:
            yield {0: "no node", len(placement.nodes): "every node"}.get(len(verdict.feasible), "some nodes")
            yield from verdict.reasons

    assert set(sample.report("placement cases", outcomes)) == {
        "no node",
        "some nodes",
        "every node",
        "Insufficient cpu",
        "Insufficient memory",
        f"Insufficient {GPU}",
        "Too many pods",
        "node(s) had untolerated taint(s)",
        "node(s) didn't match Pod's node affinity/selector",
        "node(s) didn't have free ports for the requested pod ports",
        "node(s) didn't match pod affinity rules",
        "node(s) didn't match pod anti-affinity rules",
        "node(s) didn't satisfy existing pods anti-affinity rules",
        "node(s) didn't match pod topology spread constraints",
        "node(s) didn't match pod topology spread constraints (missing required label)",
    }


def in_rows(field, change):
    return lambda cluster: evolve(cluster, **{field: tuple(map(change, getattr(cluster, field)))})


def in_specs(field, change):
    return in_rows(field, lambda each: evolve(each, spec=evolve(each.spec, **change(each.spec))))


def in_rules(rules, **changes):
    return in_specs("probes", lambda spec: {rules: tuple(evolve(each, **changes) for each in getattr(spec, rules))})


def as_hard(taints):
    return frozenset(Taint(each.key, NO_SCHEDULE, each.value) for each in taints if each.effect == "PreferNoSchedule")


MISTAKES = {
    "tolerations are ignored": in_specs("probes", lambda _: {"tolerations": ()}),
    "a toleration matches any value": in_rules("tolerations", value=None),
    "a toleration matches any effect": in_rules("tolerations", effect=""),
    "soft taints are hard": in_rows("nodes", lambda each: evolve(each, taints=each.taints | as_hard(each.taints))),
    "nodeSelector is ignored": in_specs("probes", lambda _: {"node_selector": ()}),
    "only the first node term counts": in_specs("probes", lambda spec: {"required_nodes": spec.required_nodes[:1]}),
    "residents ask for nothing": in_specs("occupants", lambda spec: {"requests": Resources({PODS: 1000})}),
    "a port's protocol is ignored": in_rules("host_ports", protocol="TCP"),
    "a port's address is ignored": in_rules("host_ports", address=""),
    "maxSkew is always 1": in_rules("spreads", max_skew=1),
    "minDomains is ignored": in_rules("spreads", min_domains=None),
    "soft spreads are hard": in_rules("spreads", hard=True),
    "nodeAffinityPolicy is always Ignore": in_rules("spreads", honors_node_affinity=False),
    "nodeTaintsPolicy is always Ignore": in_rules("spreads", honors_node_taints=False),
    "preferred affinity is required": in_rules("affinity", weight=None),
    "affinity spans all namespaces": in_rules("affinity", namespaces=None),
    "anti-affinity spans all namespaces": in_rules("anti_affinity", namespaces=None),
    "residents repel nobody": in_specs("occupants", lambda _: {"anti_affinity": ()}),
    "finished pods hold room": in_rows("occupants", lambda each: evolve(each, finished=False)),
    "terminating pods are gone": in_rows(
        "occupants", lambda each: evolve(each, finished=each.finished or each.deleting)
    ),
    "terminating pods count in a spread": in_rows("occupants", lambda each: evolve(each, deleting=False)),
    "nominees hold no room": in_rows("occupants", lambda each: evolve(each, nominated=None)),
    "nominees of lower priority hold room": in_specs("probes", lambda _: {"priority": 0}),
    "nominees count as bound": in_rows("occupants", lambda each: evolve(each, node=each.node or each.nominated)),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistaken_model_would_disagree(clusters, mistake):
    assert any(MISTAKES[mistake](cluster).feasible() != real for cluster, real in clusters)


def both(scheduler, nodes, occupants, probe):
    placement = Placement(tuple(nodes), tuple(occupants), (probe,))
    return {"real": scheduler.verdicts(placement)[0].feasible, "ours": cluster_of(placement).feasible()[0]}


def test_known_difference_match_fields_match_every_node(scheduler):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n0"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    found = both(scheduler, [node("n0"), node("n1")], [], pod("probe", affinity=affinity))
    assert found == {"real": {"n0"}, "ours": {"n0", "n1"}}


def test_known_difference_the_ipv6_wildcard_takes_a_port_on_every_address(scheduler):
    def listener(name, address):
        return pod(name, containers=[container(ports=[{"containerPort": 80, "hostPort": 80, "hostIP": address}])])

    found = both(scheduler, [node("n0")], [Occupant(listener("first", "::"), "n0")], listener("probe", "127.0.0.1"))
    assert found == {"real": {"n0"}, "ours": set()}


def test_the_programs_listen_on_loopback_only(plane, scheduler):
    assert addresses_listened_on(plane.programs) == {"etcd": {"127.0.0.1"}, "kube-apiserver": {"127.0.0.1"}}
