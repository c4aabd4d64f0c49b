"""Daemon pods are pods: they can stay pending, preempt, and be the target of an affinity."""

import pytest

from tests.support import MEDIUM, node, pool, run, scenario, story, verdicts, workload

PLAIN = {"total": 0}
CRITICAL = {"priorityClassName": "system-node-critical"}
TOLERANT = {"tolerations": [{"operator": "Exists"}]}
LARGE = {"name": "large", "cpu": 8, "memory": "32Gi", "price": 0.4}


def agent(cpu=2, **spec):
    return workload("agent", kind="DaemonSet", cpu=cpu, **spec)


def added_to_a_full_node(daemon, **keys):
    start = {"nodes": [node("a", "Deployment/web")], "events": [{"apply": "DaemonSet/agent"}], "bounds": PLAIN}
    return scenario(pool(), workload(), daemon, **start | keys)


def settles_at(nodes, pending):
    return [{"settles-at": {"nodes": {"default": nodes}, "pending": pending}}]


def test_a_daemon_that_does_not_fit_stays_pending_and_gets_no_node():
    (result,) = run(added_to_a_full_node(agent(), check=["pods-scheduled"])).properties
    assert "DaemonSet/agent should run on the node a" in result.message
    assert not any("NodeClaim" in line for line in story(result))
    assert verdicts(added_to_a_full_node(agent(), check=settles_at(1, 1))) == {"settles-at": "holds"}


def test_a_daemon_whose_host_port_is_taken_stays_pending():
    web, daemon = workload(), agent(cpu=0)
    for each in (web, daemon):
        each["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    keys = {"nodes": [node("a", "Deployment/web")], "events": [{"apply": "DaemonSet/agent"}], "bounds": PLAIN}
    assert verdicts(scenario(pool(), web, daemon, **keys))["pods-scheduled"] == "violated"


@pytest.mark.parametrize(("types", "nodes", "pending"), [([MEDIUM], 1, 1), ([MEDIUM, LARGE], 2, 0)])
def test_a_critical_daemon_preempts_and_its_victim_needs_a_larger_node(types, nodes, pending):
    checks = ["pods-scheduled", *settles_at(nodes, pending)]
    found = verdicts(added_to_a_full_node(agent(**CRITICAL), instanceTypes=types, check=checks))
    assert set(found.values()) == {"holds"}


@pytest.mark.parametrize(("spec", "verdict"), [({}, "violated"), (TOLERANT, "holds"), (CRITICAL, "holds")])
def test_pending_pods_can_take_the_room_of_a_daemon_that_waits_for_its_node_to_be_ready(spec, verdict):
    loaded = scenario(pool(), workload(replicas=2, cpu=2), agent(cpu=1, **spec), bounds=PLAIN, check=["pods-scheduled"])
    assert verdicts(loaded) == {"pods-scheduled": verdict}


def test_a_daemon_that_is_sure_of_its_room_never_goes_through_the_scheduler():
    loaded = scenario(pool(), workload(), agent(cpu=1), bounds=PLAIN, check=settles_at(2, 0))
    (result,) = run(loaded).properties
    assert any("DaemonSet controller: starts agent" in line for line in story(result))


@pytest.mark.parametrize(("release", "verdict"), [("v1.13", "violated"), ("v1.14", "holds")])
def test_a_daemon_that_selects_registered_nodes_is_counted_only_from_v1_14(release, verdict):
    daemon = agent(nodeSelector={"karpenter.sh/registered": "true"}, **CRITICAL)
    keys = {"karpenter": release, "instanceTypes": [MEDIUM, LARGE], "bounds": PLAIN, "check": settles_at(1, 0)}
    assert verdicts(scenario(pool(limits={"cpu": 8}), workload(), daemon, **keys)) == {"settles-at": verdict}


@pytest.mark.parametrize(("nodes", "verdict"), [([], "violated"), ([node("a")], "holds")])
def test_karpenter_launches_nothing_for_a_pod_that_must_join_a_daemon(nodes, verdict):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "agent"}}}
    web = workload(cpu=1, affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
    loaded = scenario(pool(), web, agent(), nodes=nodes, bounds=PLAIN, check=["pods-scheduled"])
    assert verdicts(loaded) == {"pods-scheduled": verdict}


def test_karpenter_learns_of_a_default_request_only_from_the_daemons_first_pod():
    daemon = agent(**TOLERANT)
    del daemon["spec"]["template"]["spec"]["containers"][0]["resources"]
    limits = [{"type": "Container", "defaultRequest": {"cpu": 2}}]
    defaults = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "all"}, "spec": {"limits": limits}}
    keys = {"instanceTypes": [MEDIUM, LARGE], "bounds": PLAIN, "check": ["pods-scheduled", *settles_at(1, 0)]}
    found = verdicts(scenario(pool(), workload(), daemon, defaults, **keys))
    assert found == {"pods-scheduled": "holds", "settles-at": "violated"}


@pytest.mark.parametrize(("cpu", "verdict"), [("500m", "holds"), (2, "violated")])
def test_a_rollout_strands_a_daemon_that_has_outgrown_its_node(cpu, verdict):
    container = {"name": "app", "image": "newer", "resources": {"requests": {"cpu": cpu}}}
    events = [{"patch": {"DaemonSet/agent": {"spec": {"template": {"spec": {"containers": [container]}}}}}}]
    checks = ["pods-scheduled", "rollout-completes"]
    loaded = scenario(
        pool(), workload(), agent(cpu=1), nodes=[node("a", "Deployment/web")], events=events, bounds=PLAIN, check=checks
    )
    assert verdicts(loaded) == dict.fromkeys(checks, verdict)
