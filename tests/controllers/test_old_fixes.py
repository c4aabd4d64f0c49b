"""Four bugs that upstream fixed before v1.8. Each test undoes the fix, to show that the checker would have found it."""

from attrs import evolve

from dovetail.controllers.disruption import loop, start
from dovetail.controllers.disruption.methods import METHODS
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.provisioning import creation, static
from dovetail.explorer.runtime.plans import Atomically, Plan
from tests.controllers.clusters import DRIFTED, judged
from tests.support import node, pool, story, workload


def holds_and_then_fails(undo, check, *documents, **keys):
    assert judged(check, *documents, **keys).verdict == "holds"
    undo()
    result = judged(check, *documents, **keys)
    assert result.verdict == "violated"
    return result.message, "\n".join(story(result))


def test_a_static_pool_launches_before_it_has_counted_its_claims(monkeypatch):
    """kubernetes-sigs/karpenter#2534, in v1.8.0, made static provisioning wait for the first sync."""
    message, steps = holds_and_then_fails(
        lambda: monkeypatch.setattr(static, "knows_every_claim", lambda view: True),
        {"nodes-within-limit": {"count": "all"}},
        pool(replicas=1, limits={"nodes": 1}),
        nodes=[node("a")],
        bounds={"faults": {"restart": 1}},
    )
    assert message == "NodePool default has 2 nodes; its limit is 1"
    assert steps.index("Karpenter: restarts") < steps.index("it counts no claim as active")


def test_the_provisioner_does_not_see_its_own_claim(monkeypatch):
    """kubernetes-sigs/karpenter#923, in v0.34.0, made the creator enter its claim in cluster state."""
    message, steps = holds_and_then_fails(
        lambda: monkeypatch.setattr(creation._Enter, "resume", lambda self, view, result: [Plan(result=result)]),
        "no-surplus-launch",
        pool(),
        workload(),
        bounds={"pauses": 0},
    )
    assert "never runs a pod" in message
    assert steps.count("provisioner: plans 1 node in default for web-1") == 2


def test_disruption_and_the_provisioner_both_launch_a_replacement(monkeypatch):
    """kubernetes-sigs/karpenter#2300, in v1.6.0, moved the mark for deletion to after the replacements' creation."""
    replace = start._Replace.resume

    def mark_first(self, view, result):
        mark = Atomically(start.mark_for_deletion(view, self.proposal.members))
        return [evolve(plan, effects=(mark, *plan.effects)) for plan in replace(self, view, result)]

    message, steps = holds_and_then_fails(
        lambda: monkeypatch.setattr(start._Replace, "resume", mark_first),
        "no-surplus-launch",
        pool(),
        workload(),
        nodes=DRIFTED,
        bounds={"staleReads": 0},
    )
    assert "never runs a pod" in message
    assert (
        steps.index("marks a for deletion") < steps.index("provisioner: creates") < steps.index("disruption: creates")
    )


def test_an_empty_drifted_node_is_left_to_a_consolidation_that_is_off(monkeypatch):
    """kubernetes-sigs/karpenter#2423, in v1.7.0, stopped drift from skipping empty nodes."""

    def skipping_empty(method):
        return evolve(method, wants=lambda candidate: candidate.moves_pods and method.wants(candidate))

    methods = [skipping_empty(each) if each.reason is Reason.DRIFTED else each for each in METHODS]
    message, _ = holds_and_then_fails(
        lambda: monkeypatch.setattr(loop, "METHODS", methods),
        "drift-completes",
        pool(),
        nodes=[node("a", drifted=True)],
    )
    assert message == "Node a is drifted, and never goes away"
