"""What the workload controllers do to a cluster that Karpenter runs."""

import pytest

from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.loader import load_text
from tests.controllers.clusters import DRIFTED, EAGER, RUNNING, SIZES, WEB, broken, ends, judged, settled, told
from tests.support import node, pdb, pod, pool, scenario, story, workload

DB, TRAIN = "StatefulSet/db", "Job/train"
ONE_NODE = {"cpu": 4}
NEVER_READY = {"dovetail/ready-after": "Never"}
CRASHING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
GATES = {"schedulingGates": [{"name": "quota"}]}


def with_spec(document, **fields):
    return document | {"spec": document["spec"] | fields}


def rolling(surge, unavailable, **keys):
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    return with_spec(workload(**keys), strategy=strategy)


def argo(**spec):
    return with_spec(workload(), **spec) | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}


def stateful(**keys):
    return workload("db", kind="StatefulSet", **keys)


def job(cpu=3, annotations=None, **spec):
    template = workload("train", cpu=cpu, annotations=annotations, restartPolicy="Never")["spec"]["template"]
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "train"},
        "spec": {"template": template} | spec,
    }


def update(name=WEB, annotations=None, **spec):
    template = {"metadata": {"annotations": annotations or {"version": "2"}}, "spec": spec}
    return {"patch": {name: {"spec": {"template": template}}}}


def by_pods(each):
    return str(len(each.pods))


def by_type_and_pods(each):
    return f"{each.instance_type}:{len(each.pods)}"


def rolls(*documents, **keys):
    return judged("rollout-completes", *documents, **keys).verdict == "holds"


# Deployments


def test_a_surge_pod_gets_a_node_of_its_own_and_the_old_node_is_left_empty():
    assert ends(pool(), workload(), nodes=RUNNING, events=[update()], describe=by_pods) == {"0 1"}


def test_an_argo_rollout_rolls_as_a_deployment_does():
    keys = {"nodes": [node("a", "Rollout/web")], "events": [update("Rollout/web")]}
    assert ends(pool(), argo(), describe=by_pods, **keys) == {"0 1"}


def test_the_steps_of_a_canary_withhold_the_verdict_only_once_it_rolls():
    canary = argo(strategy={"canary": {"steps": [{"pause": {}}]}})
    assert not scenario(pool(), canary).unmodelled
    (entry,) = scenario(pool(), canary, events=[update("Rollout/web")]).unmodelled
    assert entry.field == "spec.strategy.canary.steps"


def test_an_argo_rollout_takes_its_template_from_the_deployment_that_it_names():
    rollout = argo() | {"spec": {"replicas": 2, "workloadRef": {"kind": "Deployment", "name": "web"}}}
    assert ends(pool(), workload(replicas=0), rollout) == {"medium medium"}


@pytest.mark.parametrize(
    ("deployment", "completes"),
    [
        (workload(), False),
        (rolling(0, 1), True),
        (rolling("100%", "99%"), False),
        (rolling(0, "1%"), True),
        (with_spec(workload(), strategy={"type": "Recreate"}), True),
    ],
)
def test_in_a_full_pool_a_rollout_needs_an_old_pod_to_go_first(deployment, completes):
    assert rolls(pool(limits=ONE_NODE), deployment, nodes=RUNNING, events=[update()]) is completes


def test_a_paused_deployment_replaces_an_evicted_pod_from_the_old_template():
    bigger = update(containers=[{"name": "app", "resources": {"requests": {"cpu": 6}}}])
    keys = {"nodes": RUNNING, "instanceTypes": SIZES, "events": [bigger, settled(expire="Node/a")]}
    assert ends(pool(), with_spec(workload(), paused=True), **keys) == {"medium"}
    assert ends(pool(), workload(), **keys) == {"large"}


def test_a_revision_that_is_never_ready_stops_its_rollout_until_it_is_rolled_back():
    bad, back = update(annotations=NEVER_READY), update(annotations=dict.fromkeys(NEVER_READY))
    assert "0 of 1 replica" in judged("rollout-completes", pool(), workload(cpu=1), nodes=RUNNING, events=[bad]).message
    assert rolls(pool(), workload(cpu=1), nodes=RUNNING, events=[bad, back])


def test_a_stuck_rollout_uses_up_the_pdb_and_so_holds_a_drifted_node():
    keys = {"nodes": [node("a", WEB, WEB)], "check": ["drift-completes"]}
    events = [update(annotations=NEVER_READY), settled(drift="Node/a")]
    guard = pdb(maxUnavailable=1, unhealthyPodEvictionPolicy="AlwaysAllow")
    assert broken(pool(), rolling(0, 1, replicas=2, cpu=1), guard, events=events, **keys) == {"drift-completes"}


def test_min_ready_seconds_lets_a_rollout_finish_later():
    deployment = with_spec(workload(cpu=1), minReadySeconds=30)
    assert "minReadySeconds: runs out for web-2" in told(
        {"settles-at": {"pending": 1}}, pool(), deployment, nodes=RUNNING, events=[update()]
    )
    assert rolls(pool(), deployment, nodes=RUNNING, events=[update()])


@pytest.mark.parametrize("change", [{"serviceAccountName": "new"}, {"containers": [{"name": "app", "image": "new"}]}])
def test_a_saved_scenario_rolls_out_although_the_change_is_hidden(change):
    loaded = scenario(pool(), workload(), events=[{"patch": {WEB: {"spec": {"template": {"spec": change}}}}}])
    assert "new" not in loaded.portable.split()
    assert load_text(loaded.portable, "saved").scenario.rolling_workloads == {WEB}


# ReplicaSets


@pytest.mark.parametrize(("kind", "left"), [("Deployment", {"1 1"}), ("ReplicaSet", {"1 1", "0 2"})])
def test_only_a_deployment_removes_doubled_up_pods_first(kind, left):
    name = f"{kind}/web"
    keys = {"nodes": [node("a", name, name), node("b", name)], "events": [{"scale": {name: 2}}]}
    assert ends(pool(), workload(kind=kind, replicas=3, cpu=1), describe=by_pods, **keys) == left


def test_one_scale_down_ranks_its_pods_once():
    nodes = [node("a", WEB, WEB, instanceType="large"), node("b", WEB)]
    keys = {"nodes": nodes, "instanceTypes": SIZES, "events": [{"scale": {WEB: 1}}]}
    assert ends(pool(), workload(replicas=3, cpu=1), describe=by_type_and_pods, **keys) == {"large:0 medium:1"}


# StatefulSets


def test_a_stateful_set_drops_its_highest_ordinal():
    nodes = [node("a", DB, instanceType="large"), node("b", DB)]
    keys = {"nodes": nodes, "instanceTypes": SIZES, "events": [{"scale": {DB: 1}}]}
    assert ends(pool(), stateful(replicas=2), describe=by_type_and_pods, **keys) == {"large:1 medium:0"}


def test_an_ordered_stateful_set_stops_at_a_pod_that_is_never_ready():
    failing = stateful(replicas=2, annotations=NEVER_READY)
    assert ends(pool(), failing) == {"medium"}
    assert ends(pool(), with_spec(failing, podManagementPolicy="Parallel")) == {"medium medium"}


@pytest.mark.parametrize(
    ("strategy", "left"),
    [
        ({}, "large large"),
        ({"rollingUpdate": {"partition": 1}}, "large medium"),
        ({"type": "OnDelete"}, "medium medium"),
    ],
)
def test_a_stateful_set_updates_the_pods_that_its_strategy_allows(strategy, left):
    bigger = update(DB, containers=[{"name": "app", "resources": {"requests": {"cpu": 6}}}])
    keys = {"nodes": [node("a", DB), node("b", DB)], "instanceTypes": SIZES, "events": [bigger]}
    database = with_spec(stateful(replicas=2), updateStrategy=strategy)
    (end,) = ends(pool(), database, describe=lambda n: n.instance_type * len(n.pods), **keys)
    assert end.split() == left.split()


@pytest.mark.parametrize(("drifted", "blocked"), [("a", True), ("b", False)])
def test_a_pdb_can_select_one_pod_of_a_stateful_set(drifted, blocked):
    guard = pdb(minAvailable=1, selector={"matchLabels": {"statefulset.kubernetes.io/pod-name": "db-0"}})
    nodes = [node(name, DB, drifted=name == drifted) for name in "ab"]
    assert (judged("drift-completes", pool(), stateful(replicas=2), guard, nodes=nodes).verdict != "holds") is blocked


# Jobs

IGNORES_DISRUPTION = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
FAILS_ON_ANY_CODE = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}]}


@pytest.mark.parametrize(
    ("spec", "survives"),
    [
        ({}, True),
        ({"backoffLimit": 0}, False),
        ({"backoffLimit": 1}, True),
        ({"backoffLimit": 0, "podFailurePolicy": IGNORES_DISRUPTION}, True),
        ({"podFailurePolicy": FAILS_ON_ANY_CODE}, False),
        ({"completionMode": "Indexed", "completions": 1, "backoffLimitPerIndex": 0}, False),
    ],
)
def test_an_evicted_pod_is_a_failure_of_its_job(spec, survives):
    cluster = {"nodes": [node("a", TRAIN, drifted=True)]}
    assert (judged("jobs-survive", pool(), job(**spec), **cluster).verdict == "holds") is survives
    assert ends(pool(), job(**spec), describe=by_pods, **cluster) == {"1" if survives else "0"}


@pytest.mark.parametrize(("grace_period", "survives"), [("1h", True), ("10s", False)])
def test_a_pod_that_is_deleted_at_the_deadline_is_no_disruption_target(grace_period, survives):
    hurried = pool()
    hurried["spec"]["template"]["spec"]["terminationGracePeriod"] = grace_period
    tolerant = job(backoffLimit=0, podFailurePolicy=IGNORES_DISRUPTION)
    result = judged("jobs-survive", hurried, tolerant, nodes=[node("a", TRAIN, drifted=True)])
    assert result.verdict == ("holds" if survives else "violated")


@pytest.mark.parametrize(
    ("spec", "events", "left"),
    [
        ({}, ["finish"], ""),
        ({"completions": 2}, ["finish"], "medium"),
        ({"completions": 2}, ["finish", "finish"], ""),
        ({"backoffLimit": 1}, ["fail"], "medium"),
        ({"backoffLimit": 1}, ["fail", "fail"], ""),
        ({"activeDeadlineSeconds": 3600}, [], ""),
    ],
)
def test_a_job_runs_until_it_is_complete_or_has_failed(spec, events, left):
    keys = {"nodes": [node("a", TRAIN)], "events": [settled(**{each: TRAIN}) for each in events]}
    assert ends(pool(disruption=EAGER), job(**spec), **keys) == {left}


@pytest.mark.parametrize(("spec", "blocked"), [({}, True), ({"ttlSecondsAfterFinished": 60}, False)])
def test_a_finished_pod_of_a_job_holds_a_pdb_that_needs_a_scale(spec, blocked):
    migration = job(cpu=0, **spec) | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    guard = pdb(maxUnavailable=1, selector={})
    nodes = [node("a", WEB, TRAIN, drifted=True)]
    result = judged("drift-completes", pool(), workload(), migration, guard, nodes=nodes)
    assert (result.verdict != "holds") is blocked
    assert not blocked or "a pod of Job/train" in story(result)[-1]


@pytest.mark.parametrize("verb", ["finish", "fail", "ungate"])
def test_an_event_for_the_wrong_kind_of_workload_is_refused(verb):
    with pytest.raises(BadInput, match=verb):
        scenario(pool(), workload(), events=[{verb: WEB}])


# Readiness, gates and taints


@pytest.mark.parametrize(("policy", "blocked"), [("IfHealthyBudget", True), ("AlwaysAllow", False)])
def test_a_crashing_pod_holds_its_pdb(policy, blocked):
    guard = pdb("api", minAvailable=1, unhealthyPodEvictionPolicy=policy)
    nodes = [node("a", "Pod/api", drifted=True)]
    loaded = scenario(pool(), pod("api") | {"status": CRASHING}, guard, nodes=nodes)
    assert load_text(loaded.portable, "saved").scenario.objects == loaded.scenario.objects
    result = judged("drift-completes", pool(), pod("api") | {"status": CRASHING}, guard, nodes=nodes)
    assert (result.verdict != "holds") is blocked


@pytest.mark.parametrize(("delay", "stays_up"), [(0, True), (600, False)])
def test_without_a_pdb_drift_does_not_wait_for_a_slow_pod(delay, stays_up):
    web = workload(replicas=2)
    web["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = {"initialDelaySeconds": delay}
    nodes = [node(name, WEB, drifted=True) for name in "ab"]
    one_at_a_time = pool(disruption={"budgets": [{"nodes": "1"}]})
    assert (judged({"min-available": {"atLeast": 1}}, one_at_a_time, web, nodes=nodes).verdict == "holds") is stays_up


def test_nothing_is_launched_for_a_gated_pod_until_its_gates_are_lifted():
    assert ends(pool(), workload(**GATES)) == {"pending"}
    assert broken(pool(), workload(**GATES)) == set()
    assert ends(pool(), workload(**GATES), events=[{"ungate": WEB}]) == {"medium"}
    assert ends(pool(), pod("p", **GATES), events=[{"patch": {"Pod/p": {"spec": {"schedulingGates": None}}}}]) == {
        "medium"
    }


def test_the_replacement_of_an_evicted_pod_is_gated_again():
    assert ends(pool(), workload(**GATES), nodes=DRIFTED, describe=by_pods) == {"0 pending"}


FOR_EVER = {"tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}]}


@pytest.mark.parametrize(("spec", "ends_drain"), [({}, True), (FOR_EVER, False)])
def test_the_not_ready_taint_deletes_pods_that_a_pdb_would_keep(spec, ends_drain):
    keys = {"nodes": RUNNING, "events": [{"notReady": "Node/a"}, settled(expire="Node/a")]}
    result = judged("termination-completes", pool(), workload(**spec), pdb(minAvailable=1), **keys)
    assert (result.verdict == "holds") is ends_drain


def test_a_stateful_pod_on_a_silent_node_is_replaced_only_when_the_node_goes():
    keys = {"nodes": [node("a", DB)], "describe": by_pods}
    assert ends(pool(), stateful(), events=[{"notReady": "Node/a"}], **keys) == {"0"}
    assert ends(pool(), stateful(), events=[{"notReady": "Node/a"}, settled(expire="Node/a")], **keys) == {"1"}


def test_a_timed_toleration_of_a_pools_taint_runs_out():
    tainted = pool(template={"taints": [{"key": "gpu", "effect": "NoExecute"}]})
    train = job(backoffLimit=0)
    timed = {"key": "gpu", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 600}
    train["spec"]["template"]["spec"]["tolerations"] = [timed]
    assert "for only 600 s" in told("jobs-survive", tainted, train, nodes=[node("a", TRAIN)])
