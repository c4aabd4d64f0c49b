"""`confirm --walks`: the model and real Karpenter make the same writes, and a model that is wrong is caught."""

import json
from pathlib import Path

import jsonschema
import pytest
from attrs import evolve

from dovetail.checking.assembly.model import assemble
from dovetail.confirm.build import built
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.lockstep import Lockstep
from dovetail.confirm.protocol import Host
from dovetail.confirm.releases import release_of
from dovetail.confirm.walk_report import WalkRequest, walk_scenario
from dovetail.controllers.disruption import methods
from dovetail.explorer.runtime.system import Runtime
from dovetail.narration.moment import departures_of
from dovetail.reports.confirmation import Confirmed
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load
from tests.confirm.generated import TYPES, generated
from tests.storage import bound_claim, mounts
from tests.support import node, pool, scenario, workload

pytestmark = [pytest.mark.usefixtures("go"), pytest.mark.xdist_group("go")]

SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/report.schema.json").read_text())
FORMATS = ("json", "html", "junit", "sarif", "markdown")
RELABEL = {"patch": {"NodePool/default": {"spec": {"template": {"metadata": {"labels": {"v": "2"}}}}}}}
CONSOLIDATES = {"consolidateAfter": "0s"}


def walked(loaded, count=1, seed=0):
    return walk_scenario(loaded, release_of(loaded.karpenter), WalkRequest(count, seed), build=built).properties


def reports(dovetail, folder, *arguments):
    result = dovetail("confirm", *arguments, *(f"-o{each}={folder / each}" for each in FORMATS))
    texts = {each: (folder / each).read_text() for each in FORMATS}
    report = json.loads(texts["json"])
    jsonschema.validate(report, SCHEMA)
    return result, report["runs"][0]["properties"], texts


def test_walks_that_agree_exit_0_and_are_counted(dovetail, tmp_path):
    result, (found,), texts = reports(dovetail, tmp_path, "node-limit-batch", "--walks", 2, "--seed", 2)
    assert (result.code, found["confirmation"]["result"]) == (0, "agreed")
    assert found["confirmation"]["walks"] == {"asked": 2, "seed": 2, "compared": 2, "departing": 1, "differing": []}
    for text in (result.out, *(texts[each] for each in ("html", "junit", "markdown"))):
        assert "2 of 2 walks compared to the end, 1 with departures" in " ".join(text.split())
    assert json.loads(texts["sarif"])["runs"][0]["results"] == []


def test_a_difference_is_shrunk_and_shown_in_every_format(dovetail, tmp_path, monkeypatch):
    monkeypatch.setattr("dovetail.controllers.disruption.conditions._hashed", lambda _: None)
    loaded = scenario(pool(), workload(replicas=2, cpu=1), nodes=[node("a")], events=[RELABEL])
    (path := tmp_path / "test.yaml").write_text(loaded.portable)
    result, (found,), texts = reports(dovetail, tmp_path, path, "--walks", 1, "--transcripts", tmp_path)
    assert (result.code, found["confirmation"]["result"]) == (1, "diverged")
    assert found["confirmation"]["divergence"]["actor"] == "claim conditions"
    assert json.loads(texts["json"])["runs"][0]["stats"]["states"] > 1
    assert [step["actor"] for step in found["trace"]["steps"]] == ["scenario"]
    for text in (result.out, *texts.values()):
        assert "conditions = Drifted" in " ".join(text.replace("\\", "").split())
    assert (tmp_path / "test-walk-0.jsonl").exists()


@pytest.mark.parametrize("cap", [("--max-states", 1), ("--max-time", 0.001)])
def test_walks_that_are_cut_short_do_not_pass(dovetail, cap):
    result = dovetail("confirm", "node-limit-batch", "--walks", 3, *cap, "-o", "json")
    (found,) = json.loads(result.out)["runs"][0]["properties"]
    assert (result.code, found["verdict"], found["confirmation"]["result"]) == (3, "inconclusive", "unfinished")


def test_a_walk_that_cannot_be_forced_to_its_end_does_not_pass():
    (result,) = walked(scenario(pool(), events=[{"clock": "2024-02-01T00:00"}]))
    assert (result.confirmation.result, result.confirmation.walks.compared) == (Confirmed.UNFINISHED, 0)
    assert "leaps by more than a day" in result.message


DRAINED = {"nodes": [node("a", "Deployment/web")], "events": [{"delete": "Node/a"}]}
ONCE_DIFFERED = {
    "a pod whose protection has run out waits for the drain to queue it": lambda: scenario(
        pool(limits={"cpu": 0}),
        workload(replicas=2, cpu=1, annotations={"karpenter.sh/do-not-disrupt": "5m"}),
        **DRAINED | {"nodes": [node("a", "Deployment/web", "Deployment/web")]},
    ),
    "a taint and a label outlast a lost reply": lambda: scenario(
        pool(),
        workload(),
        nodes=[node("a", "Deployment/web", drifted=True)],
        bounds={"faults": {"lostReply": {"times": "always", "verb": "patch", "kind": "Node"}}},
    ),
    "no status is written if every patch of a claim loses its reply": lambda: scenario(
        pool(),
        workload(),
        bounds={"faults": {"lostReply": {"times": "always", "verb": "patch", "kind": "NodeClaim"}}},
    ),
    "no command starts if every patch of a claim loses its reply": lambda: scenario(
        pool(),
        nodes=[node("a", drifted=True)],
        bounds={"faults": {"lostReply": {"times": "always", "verb": "patch", "kind": "NodeClaim"}}},
    ),
    "no node drifts until its pool's hash is written": lambda: scenario(
        pool(),
        nodes=[node("a")],
        events=[{"startFault": {"writeError": {"kind": "NodePool"}}}, RELABEL],
    ),
    "a pod event within ten seconds of the last is skipped": lambda: scenario(
        pool(disruption={"consolidateAfter": "2s", "budgets": [{"nodes": "0"}]}),
        workload(replicas=3, cpu=1, annotations={"dovetail/ready-after": "3s"}),
        nodes=[node("a", *["Deployment/web"] * 3)],
        events=[{"patch": {"Deployment/web": {"spec": {"template": {"metadata": {"labels": {"v": "2"}}}}}}}],
    ),
    "volumes are not waited for past the deadline": lambda: scenario(
        pool(limits={"cpu": 0}, template={"terminationGracePeriod": "20s"}),
        workload(**mounts("data")),
        *bound_claim("a"),
        **DRAINED,
    ),
    "the longest drifted node goes first, whatever its pool": lambda: scenario(
        pool(),
        pool("slow", disruption={"consolidateAfter": "30s", "budgets": [{"nodes": "0", "reasons": ["Empty"]}]}),
        workload(replicas=2),
        nodes=[node("a", "Deployment/web", drifted=True), node("b", "Deployment/web", pool="slow", drifted=True)],
    ),
    "a drain stops waiting for a pod that no kubelet stops": lambda: scenario(
        pool(limits={"cpu": 0}), workload(), **DRAINED | {"events": [{"notReady": "Node/a"}, {"delete": "Node/a"}]}
    ),
}


@pytest.mark.parametrize("case", ONCE_DIFFERED)
def test_the_model_and_karpenter_agree_that(case):
    (result,) = walked(ONCE_DIFFERED[case](), seed=6)
    assert result.confirmation.result is Confirmed.AGREED, result.confirmation.account


def test_a_pause_between_two_updates_to_memory_ends_before_anything_else_runs(program):
    """Karpenter has no gate there, so it has queued the command while the model has yet to."""
    bounds = {"pauses": 2, "staleReads": 0, "total": 2}
    assembly = assemble(scenario(pool(disruption=CONSOLIDATES), nodes=[node("a")], bounds=bounds).scenario, [])
    with Host(program("v1.14")) as host:
        cluster = RealCluster(host, assembly.model, assembly.labels, 0)
        lockstep = Lockstep(Runtime(assembly.model).unreduced(), cluster)
        assert lockstep.start() is None
        for point in (None, "update memory", "assign command"):
            assert not lockstep.driver.overtaken()
            steps = lockstep.steps(lockstep.states[0], departing=bool(point))
            step = next(each for each in steps if pause_of(each) == point and each.label.actor[0] == "disruption")
            assert lockstep.take(step) is None
        assert lockstep.driver.overtaken() == {("disruption", "")}


def pause_of(step):
    return next((point.name for each in departures_of(step.label) for point in each.at), None)


def idle_without_replacement(real):
    return lambda view, chosen: (each for each in real(view, chosen) if not (each and each.replacements))


MISTAKES = {
    "a budget of 0 is overlooked": (
        "controllers.disruption.methods.start_gate",
        lambda *_, **__: 1,
        "disruption",
        lambda: scenario(pool(disruption={"budgets": [{"nodes": "0"}]}), nodes=[node("a", drifted=True)]),
    ),
    "no node is ever replaced by a cheaper one": (
        "controllers.disruption.methods.consolidate",
        idle_without_replacement(methods.consolidate),
        "disruption",
        lambda: scenario(
            pool(disruption=CONSOLIDATES), workload(cpu=1), instanceTypes=TYPES, nodes=[node("a", "Deployment/web")]
        ),
    ),
    "a limit is overlooked": (
        "controllers.provisioning.simulation._remaining",
        lambda _view, pool, _nodes: pool.limits,
        "provisioner",
        lambda: scenario(pool(limits={"cpu": 4}), workload(replicas=2), nodes=[node("a", "Deployment/web")]),
    ),
    "a drain passes over do-not-disrupt": (
        "controllers.termination.nodes.is_protected",
        lambda *_: False,
        "eviction queue",
        lambda: scenario(
            pool(),
            workload(annotations={"karpenter.sh/do-not-disrupt": "true"}),
            **DRAINED,
        ),
    ),
    "new labels drift no node": (
        "controllers.disruption.conditions._hashed",
        lambda template: evolve(template, labels=None),
        "claim conditions",
        lambda: scenario(
            pool(disruption={"budgets": [{"nodes": "0"}]}),
            nodes=[node("a")],
            events=[RELABEL],
        ),
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_the_model_is_caught(mistake, monkeypatch):
    name, wrong, actor, make = MISTAKES[mistake]
    assert [each.confirmation.result for each in walked(make())] == [Confirmed.AGREED]
    monkeypatch.setattr(f"dovetail.{name}", wrong)
    monkeypatch.setattr("dovetail.confirm.walks.MOST_SHRINKS", 0)
    (result,) = walked(make())
    assert (result.confirmation.result, result.confirmation.divergence.actor) == (Confirmed.DIVERGED, actor)


@pytest.mark.thorough
@pytest.mark.parametrize("name", bundled())
def test_the_bundled_scenarios_stay_in_lockstep(name):
    for result in walked(load(name), 6):
        assert result.confirmation.result in (Confirmed.AGREED, Confirmed.UNSUPPORTED), result.confirmation.account


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(0, 900, 30))
def test_generated_scenarios_stay_in_lockstep(first):
    for seed in range(first, first + 30):
        for result in walked(generated(seed), 2, 2 * seed):
            assert result.confirmation.result is Confirmed.AGREED, (seed, result.confirmation.account)
