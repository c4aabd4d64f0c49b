"""What a plug-in can declare, and the errors for what it may not do."""

from pathlib import Path

import pytest
import yaml

import dovetail as api
from tests.support import MEDIUM, node, pod, pool, story, workload


def cluster(*objects, replicas=2, **keys):
    nodes = [node("a", *["Deployment/web"] * replicas)]
    head = {"apiVersion": "dovetail/v1", "kind": "Scenario", "zones": ["a"], "instanceTypes": [MEDIUM], "nodes": nodes}
    head |= {"bounds": {"total": 0}, "check": ["cluster-settles"], **keys}
    web = workload(replicas=replicas)
    web["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": 1}}
    Path("cluster.yaml").write_text(yaml.safe_dump_all([head, pool(), web, *objects]))
    return "cluster.yaml"


def controller(*body):
    head = "@mine.controller(watches=[PODS, NODES], writes={PODS: [DELETE], NODES: ['taints']})\ndef run(view):\n"
    return head + "".join(f"    {line}\n" for line in body)


MISTAKES = {
    "raises": (controller("pass", "yield 1 / 0"), 5, "raised ZeroDivisionError"),
    "exits": (controller("raise SystemExit(0)"), 4, "raised SystemExit"),
    "reads": (controller("view[POOLS]"), 4, "reads NodePool, which is not in its `watches`"),
    "writes": (controller("pass", "yield do(Delete(NODES, 'a'))"), 5, "deletes a Node, which is not in its `writes`"),
    "sorts": (controller("if view[PODS]:", "    yield do(Delete(PODS, min(view[PODS])))"), 5, "order or the spelling"),
    "remembers": (controller("seen.append(1)", "if len(seen) == 1: yield do()") + "seen = []", 5, "is not pure"),
    "rolls dice": (controller("import random", "random.random()"), 2, "uses `random`"),
    "yields a write": (controller("yield Delete(PODS, 'x')"), 4, "write `yield do(...)`"),
    "sets a list": (controller("yield do(patch(NODES, 'a', taints=[]))"), 4, "a value that can change"),
    "sets a tuple": (controller("yield do(patch(NODES, 'a', taints=()))"), 4, "it takes a frozenset"),
    "later stage": (
        controller("yield do(then=Next())") + "@frozen\nclass Next(Stage):\n    def resume(self, view, result):\n"
        "        yield do(Delete(NODES, 'a'))",
        8,
        "not in its `writes`",
    ),
    "forgets the view": (controller("if flag: yield do()") + "flag = behavior('f', '')", 4, "call it with the view"),
    "syntax": ("def broken(:", 2, "not valid Python"),
    "no such field": ("mine.controller(writes={NODES: ['taint']})", 2, "did you mean `taints`"),
    "no such point": ("intercept('later')", 2, "before-validation"),
    "plain class": ("class A(Resource): pass\nAS = kind(A, 'a.io/v1')", 3, "@attrs.frozen"),
    "no answer": ("@always('settles')\ndef holds(truth): pass", 2, "must return True or False"),
    "shadows": ("@always('a')\ndef holds(truth): ...\n@always('b')\ndef holds(truth): ...", 5, "defined twice"),
    "taken": ("flag = behavior('softLimits', '')", None, "already declared by dovetail"),
    "empty": ("", None, "declares nothing"),
}


@pytest.mark.parametrize(("code", "line", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_an_error_at_its_own_line(dovetail, plugin, code, line, message):
    result = dovetail("explore", cluster(check=None), "--plugin", plugin(code))
    assert result.code == 2
    assert message in " ".join(result.err.split())
    assert (f"mine.py:{line}" if line else "mine.py") in result.err


def test_a_plan_for_each_pod_is_no_sorting(plugin):
    code = controller("if all(not p.deleting for p in view[PODS].values()):", "    for name in sorted(view[PODS]):")
    code += "            yield do(Delete(PODS, name), facts=[Because(', '.join(sorted(view[PODS])))])"
    code += "\n@always('kept', each=PODS)\ndef kept(truth, pod): return not pod.deleting"
    (result,) = api.explore(cluster(check=["kept"]), plugins=[plugin(code)]).properties
    assert story(result)[0].startswith("mine: deletes pod web-")


def test_a_property_may_compare_the_truth_with_what_a_manager_believes(plugin):
    code = """
        def names(view):
            return frozenset(view[PODS])

        @mine.controller(PODS, writes={PODS: [DELETE]})
        def remove(view, pod):
            if pod.name == "bare" and not pod.deleting:
                yield do(Delete(PODS, pod.name))

        @always("current")
        def current(truth):
            return truth.seen_by("mine").derived(names) == names(truth)
    """
    for total, verdict in enumerate(["holds", "violated"]):
        path = cluster(pod("bare", cpu=1), replicas=0, check=["current"], bounds={"total": total})
        assert api.explore(path, plugins=[plugin(code)]).properties[0].verdict == verdict


def test_a_controller_may_create_a_static_pool(plugin):
    code = """
    @mine.controller(watches=[POOLS], writes={POOLS: [CREATE]})
    def add_pool(view):
        if "spare" not in view[POOLS]:
            yield do(create(POOLS, evolve(view[POOLS]["default"], name="spare", replicas=1)))

    @eventually("has-a-spare")
    def has_a_spare(truth):
        return len(truth.where(CLAIMS, "pool", "spare")) == 1
    """
    (result,) = api.explore(cluster(check=["has-a-spare"]), plugins=[plugin(code)]).properties
    assert result.verdict == "holds"


def test_a_controller_may_scale_beyond_what_the_scenario_lists(plugin):
    code = """
    @mine.controller(WORKLOADS, writes={WORKLOADS: ["replicas", "template"]})
    def scale(view, workload):
        template = evolve(workload.template, requests=Resources({"cpu": 3000, "pods": 1000}))
        yield do(patch(WORKLOADS, workload.name, replicas=2, template=template))
    """
    run = api.explore(cluster(replicas=0, nodes=[]), plugins=[plugin(code)])
    assert [each.verdict for each in run.properties] == ["holds"]


def test_events_faults_and_memory_work_on_a_new_kind(plugin):
    code = """
    @frozen
    class Fleet(Resource):
        replicas: int
        provider: str = ""
        served: int = 0

    FLEETS = kind(Fleet, "example.com/v1", status=["served"])
    SENT = mine.memory("sent")

    @mine.controller(FLEETS, writes={FLEETS: ["served"]})
    def serve(view, fleet):
        if fleet.provider and view[SENT].get(fleet.name) != fleet.replicas:
            yield do(Assign(SENT, fleet.name, fleet.replicas), patch(FLEETS, fleet.name, served=fleet.replicas))

    @eventually("served", each=FLEETS)
    def served(truth, fleet):
        return fleet.served == fleet.replicas
    """
    spec = {"replicas": 1, "provider": "x"}
    fleet = {"apiVersion": "example.com/v1", "kind": "Fleet", "metadata": {"name": "f"}, "spec": spec}

    def run(**faults):
        bounds = {"pauses": 0, "staleReads": 0, "faults": faults}
        path = cluster(fleet, events=[{"scale": {"Fleet/f": 3}}], check=["served"], bounds=bounds)
        return api.explore(path, plugins=[plugin(code)])

    assert run(restart=1).properties[0].verdict == "holds"
    failing = run(writeError={"times": 1, "kind": "Fleet", "name": "f"})
    assert any("fails to patch Fleet f" in line for line in story(failing.properties[0]))
    assert "provider: x" in failing.input


@pytest.mark.parametrize("point", ["before-validation", "before-start", "before-delete"])
@pytest.mark.parametrize(("plans", "verdict"), [("[do(then=proceed)]", "violated"), ("[]", "holds")])
def test_a_patch_may_proceed_or_veto(plugin, point, plans, verdict):
    code = f"@intercept({point!r})\ndef decide(view, nodes, proceed):\n    return {plans}"
    assert api.explore("empty-node-race", plugins=[plugin(code)]).properties[0].verdict == verdict


def test_a_dead_end_shows_the_write_that_keeps_failing(plugin):
    code = """
    @mine.controller(POOLS, writes={POOLS: [CREATE]})
    def copy(view, pool):
        yield do(create(POOLS, pool))

    @eventually("copied")
    def copied(truth):
        return len(truth[POOLS]) == 2
    """
    (result,) = api.explore(cluster(check=["copied"]), plugins=[plugin(code)]).properties
    assert "mine: fails to create NodePool default (it already exists)" in story(result)


def test_a_forgotten_plug_in_is_named_as_a_remedy(dovetail):
    assert "--plugin FILE" in dovetail("explore", "licenses.yaml").err


def test_a_plug_in_can_make_matter_what_lazy_staleness_would_hide(plugin):
    """A nominee's anti-affinity counts only because of a pod on a node that is not Ready."""
    code = """
        @mine.controller(PODS, writes={PODS: ["nominated"]})
        def nominate(view, pod):
            if pod.gated and not pod.nominated:
                yield do(patch(PODS, pod.name, nominated="open"))

        @always("kept-off", each=PODS)
        def kept_off(truth, pod):
            return pod.node != "open"
    """
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "late"}}}
    averse = {"cpu": 1, "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    path = cluster(
        pod("far", **averse, tolerations=[{"operator": "Exists", "effect": "NoExecute"}]),
        pod("nominee", **averse, schedulingGates=[{"name": "example.com/wait"}]),
        pod("late", cpu=1),
        replicas=0,
        nodes=[node("closed", "Pod/far", ready=False), node("open")],
        events=[{"apply": "Pod/late", "when": "settled"}],
        check=["kept-off"],
    )
    assert api.explore(path, plugins=[plugin(code)]).properties[0].verdict == "holds"
