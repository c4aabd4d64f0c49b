"""What a search must confirm: nodes that cannot be taken away, and workloads that lose too much when they are."""

import pytest

from tests.audited import (
    HOSTNAME,
    PINNED,
    PROTECTED,
    ZONE,
    apart,
    deployment,
    hpa,
    job,
    one_of,
    pdb,
    pool,
    selector,
    spread,
)

GUARD = pdb(maxUnavailable=1)
DEADLINE = {"terminationGracePeriod": "10m"}
POD = "spec.template.spec"
LOSES_ALL = [("warning", "keeps-a-replica", "Deployment/web", "spec.selector")]


@pytest.mark.parametrize(
    ("replicas", "setting"),
    [(4, {"minAvailable": "80%"}), (1, {"minAvailable": 1}), (9, {"maxUnavailable": 0}), (0, {"minAvailable": "100%"})],
)
def test_a_pdb_that_allows_no_eviction(audit, replicas, setting):
    result = audit(pool(), deployment(replicas=replicas), pdb(**setting))
    assert result.summary == [("error", "drift-completes", "PodDisruptionBudget/web", f"spec.{next(iter(setting))}")]
    assert result.only["scenario"] == "drift-default-web"
    assert audit(pool(), deployment(replicas=replicas), GUARD).findings == []


@pytest.mark.parametrize(
    ("replicas", "setting"), [(50, {"minAvailable": "80%"}), (2, {"maxUnavailable": "10%"}), (0, {"minAvailable": 1})]
)
def test_a_pdb_is_worked_out_at_the_real_size(audit, replicas, setting):
    assert audit(pool(), deployment(replicas=replicas), pdb(**setting)).findings == []


def test_a_pdb_that_shuts_only_at_an_autoscalers_minimum_is_a_warning(audit):
    result = audit(pool(), deployment(replicas=5), hpa(2, 9), pdb(minAvailable=2))
    assert (result.code, result.only["severity"], result.only["property"]) == (0, "warning", "drift-completes")


@pytest.mark.parametrize(
    "objects",
    [
        [deployment(replicas=3), pdb(minAvailable="${LEAST}")],
        [deployment(replicas="${REPLICAS}"), pdb(minAvailable=2)],
        [deployment(), hpa("${LEAST}", 5), pdb(minAvailable=2)],
    ],
)
def test_a_size_behind_a_placeholder_is_not_faulted(audit, objects):
    result = audit(pool(), *objects)
    assert result.findings == []
    assert "is a placeholder" in " ".join(result.out.split())


def test_a_pod_of_a_higher_priority_than_a_class_may_state(audit):
    assert audit(pool(), deployment(priority=2_000_001_000)).code == 0


def test_two_pdbs_on_one_pod(audit):
    finding = audit(pool(), deployment(replicas=3), GUARD, pdb(name="again", minAvailable=1)).only
    assert (finding["object"], finding["field"]) == ("PodDisruptionBudget/again", "spec.selector")


@pytest.mark.parametrize("scheduler", ["default-scheduler", "volcano"])
def test_a_pdb_on_a_daemon_set(audit, scheduler):
    agent = deployment("agent", kind="DaemonSet", schedulerName=scheduler)
    result = audit(pool(), deployment(), agent, pdb("agent", maxUnavailable=1))
    assert "DaemonSet/agent has no replica count" in result.only["message"]


def test_one_cause_is_one_finding_over_pools_scenarios_and_workloads(audit):
    everything = pdb(name="all", maxUnavailable=0, selector={})
    pools = pool(disruption={"consolidateAfter": "1m"}), pool("other")
    finding = audit(*pools, deployment(), deployment("api"), everything, "--include", "expire").only
    assert finding["object"] == "PodDisruptionBudget/all"
    assert finding["message"].endswith("This also affects Deployment/api")


def test_do_not_disrupt_on_pods_that_never_finish(audit):
    web = deployment(annotations=PROTECTED)
    finding = audit(pool(), pool("other"), web).only
    assert (finding["severity"], finding["property"]) == ("error", "drift-completes")
    assert "set terminationGracePeriod in NodePool/default and NodePool/other" in finding["help"]
    assert audit(pool(node=DEADLINE), pool("other", node=DEADLINE), web).findings == []


def test_eks_auto_mode_has_a_deadline_of_its_own(audit):
    auto = pool(node={"nodeClassRef": {"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "default"}})
    assert audit(auto, deployment(annotations=PROTECTED)).findings == []
    assert audit(auto, deployment(), pdb(minAvailable=1)).only["property"] == "min-available"


def test_do_not_disrupt_on_a_job_is_what_it_is_for(audit):
    assert audit(pool(), job(annotations=PROTECTED)).findings == []


def test_a_deadline_is_not_advised_where_it_would_override_a_pdb(audit):
    web = deployment(replicas=3, annotations=PROTECTED)
    assert audit(pool(), web, GUARD).only["help"] == "remove the annotation, and rely on its PDB"
    assert audit(pool(node=DEADLINE), web, GUARD).only["property"] == "min-available"


def test_do_not_disrupt_on_every_node(audit):
    assert audit(pool(metadata={"annotations": PROTECTED})).only["field"].startswith("spec.template.metadata")


def test_replicas_that_must_share_a_node_cannot_leave_it_one_by_one(audit):
    def near(labels):
        term = {"topologyKey": HOSTNAME, "labelSelector": labels}
        return {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}

    result = audit(pool(), deployment(replicas=3, **near(selector("web"))), GUARD)
    assert result.summary == [("error", "drift-completes", "Deployment/web", f"{POD}.affinity.podAffinity")]
    assert audit(pool(), deployment(replicas=3, **near({})), deployment("cache"), GUARD).findings == []


def test_tolerating_every_taint_bypasses_a_pdb(audit):
    result = audit(pool(), deployment(replicas=3, tolerations=[{"operator": "Exists"}]), GUARD)
    assert result.summary == [("error", "min-available", "Deployment/web", f"{POD}.tolerations[0]")]


def test_a_pod_that_stops_more_slowly_than_its_node_bypasses_a_pdb(audit):
    web = deployment(replicas=3, terminationGracePeriodSeconds=900)
    assert audit(pool(node=DEADLINE), web, GUARD).only["field"] == f"{POD}.terminationGracePeriodSeconds"
    assert audit(pool(node={"terminationGracePeriod": "2h"}), web, GUARD).findings == []


def test_replicas_on_one_node_with_no_pdb(audit):
    assert audit(pool(), deployment(replicas=3)).summary == LOSES_ALL
    assert audit(pool(), deployment(replicas=3), GUARD).findings == []


def test_the_help_says_when_a_pdb_alone_would_not_do(audit):
    finding = audit(pool(), deployment(replicas=3, tolerations=[{"operator": "Exists"}])).only
    assert finding["help"].endswith("also stop tolerating the taint karpenter.sh/disrupted")


def test_replicas_on_two_nodes_go_together_only_if_the_budget_lets_them(audit):
    web = deployment(replicas=2, **apart())
    assert audit(pool(), web).findings == []
    result = audit(pool(budgets=[{"nodes": "50%"}]), web)
    assert result.summary == LOSES_ALL
    assert "let 2 nodes go together (a percentage counts the replacements too)" in result.only["message"]


def test_a_spread_keeps_replicas_apart_only_if_the_scheduler_must_wait(audit):
    web = deployment(replicas=3, **PINNED, **spread(ZONE))
    assert audit(pool(), web).summary == LOSES_ALL
    assert audit(pool(), deployment(replicas=3, **PINNED, **spread(ZONE, minDomains=2))).findings == []


def test_other_nodes_make_the_scheduler_keep_to_a_spread(audit):
    assert audit(pool(), deployment(replicas=3, **spread(ZONE))).findings == []
    pinned = deployment(replicas=3, **PINNED, **spread(ZONE))
    assert audit(pool(), pinned, deployment("api", 2, **apart(ZONE, "api"))).findings == []


@pytest.mark.parametrize("nodes", [PINNED, {"nodeSelector": {"karpenter.sh/capacity-type": "on-demand"}}])
def test_a_neighbour_that_can_share_the_first_node_does_not(audit, nodes):
    assert audit(pool(), deployment(replicas=3, **nodes, **spread(ZONE)), deployment("api")).summary == LOSES_ALL


def test_a_spread_that_counts_other_pods_can_leave_the_replicas_together(audit):
    web = deployment(replicas=2, **spread(ZONE, labelSelector={"matchExpressions": [one_of("app", "web", "api")]}))
    assert audit(pool(), web, deployment("api", 2), pdb("api", maxUnavailable=1)).summary == LOSES_ALL


def test_replicas_that_start_on_one_node_and_cannot_be_moved_within_the_limit(audit):
    limited = pool(limits={"cpu": 4})
    result = audit(limited, deployment(replicas=2, **PINNED, **spread(ZONE)), GUARD)
    assert result.summary == [("warning", "drift-completes", "Deployment/web", f"{POD}.topologySpreadConstraints[0]")]
    assert audit(limited, deployment(replicas=2, **PINNED, **spread(ZONE, minDomains=2)), GUARD).findings == []


def test_one_replica_is_a_choice_unless_asked_about(audit):
    assert audit(pool(), deployment()).findings == []
    assert audit(pool(), deployment(), "--include", "keeps-a-replica").only["field"] == "spec.replicas"


def test_expiry_heeds_no_budget(audit):
    result = audit(pool(), deployment(replicas=2, **apart()), "--include", "expire")
    assert (result.summary, result.only["scenario"]) == (LOSES_ALL, "expire-default-web")


def test_an_interruption_heeds_no_budget(audit):
    cluster = pool(budgets=[{"nodes": "0"}]), deployment(replicas=3)
    assert [each["property"] for each in audit(*cluster).findings] == ["budget-opens"]
    _, finding = audit(*cluster, "--include", "interrupt").findings
    assert (finding["property"], finding["scenario"]) == ("keeps-a-replica", "interrupt-default-web")


def test_many_pools_share_their_scenarios_and_keep_their_own_findings(audit):
    pools = [pool(f"p{at}", metadata={"labels": {"team": f"t{at}"}}) for at in range(14)]
    apps = [deployment(f"app{at}", nodeSelector={"team": f"t{at}"}) for at in range(14)]
    result = audit(*pools, *apps, pdb("app3", minAvailable=1), pdb("app9", minAvailable=1))
    assert len(result.report["runs"]) == 3
    assert [each["object"] for each in result.findings] == ["PodDisruptionBudget/app3", "PodDisruptionBudget/app9"]
    assert "a rollout of NodePool/p9" in result.findings[1]["message"]


def test_a_finding_whose_check_has_an_id_keeps_its_trace_in_other_formats(audit, tmp_path):
    assert audit(pool(), deployment(cpu=1, replicas=2), "-o", "sarif=found.sarif").only["property"] == "keeps-a-replica"
    assert "codeFlows" in (tmp_path / "found.sarif").read_text()
