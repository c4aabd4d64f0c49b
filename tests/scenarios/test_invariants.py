"""Users' invariants, from the scenario file to the verdict."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from dovetail.properties.views import VIEWS
from dovetail.scenarios.errors import BadInput
from tests.support import node, pod, pool, run, scenario, verdicts, workload

pytest.importorskip("cel_expr_python")

ROOT = Path(__file__).parents[2]
PLAIN = {"pauses": 0, "staleReads": 0}
TWO_READY = "pods.filter(p, p.owner == 'Deployment/web' && p.ready).size() >= 2"
RUNNING = [node("a", "Deployment/web"), node("b", "Deployment/web")]


def mine(expression, *more, when="always", **keys):
    invariants = [{"name": "mine", "expression": expression, "when": when}]
    keys = {"bounds": PLAIN, "check": ["mine"], **keys}
    return scenario(pool(limits={"cpu": 20}), workload(replicas=2), *more, invariants=invariants, **keys)


def verdict(expression, *more, **keys):
    return verdicts(mine(expression, *more, **keys))["mine"]


def keys_for(expression):
    return yaml.safe_dump({"invariants": [{"name": "mine", "expression": expression}]}, width=1000)


def test_a_drain_breaks_an_invariant_for_a_moment_but_not_in_the_end():
    drift = {"nodes": RUNNING, "events": [{"drift": "Node/a"}]}
    assert verdict(TWO_READY, nodes=RUNNING) == "holds"
    assert verdict(TWO_READY, **drift) == "violated"
    assert verdict(TWO_READY, when="settled", **drift) == "holds"


def test_what_is_false_once_settled_ends_its_trace_at_a_dead_end():
    (result,) = run(mine("nodes.size() == 1", when="settled")).properties
    assert (result.trace.dead_end, result.inevitable) == (True, True)
    assert result.message == "This is false: nodes.size() == 1"


def test_without_check_an_invariant_joins_the_defaults_and_can_be_expected_to_fail():
    invariants = [{"name": "one-claim", "expression": "claims.size() < 2", "message": "one is enough"}]
    loaded = scenario(
        pool(), workload(replicas=2), bounds=PLAIN, invariants=invariants, expect={"one-claim": "violated"}
    )
    results = {each.name: each for each in run(loaded).properties}
    found = results["one-claim"]
    assert (found.verdict, found.expected, found.message) == ("violated", "violated", "one is enough")
    assert results["pods-scheduled"].verdict == "holds"


def test_details_that_the_model_would_drop_are_kept_for_an_invariant_that_reads_them():
    assert verdict("pods.all(p, p.node == '' || p.ready)") == "violated"
    assert verdict("nodes.all(n, n.zone == 'a')", zones=["a", "b"]) == "violated"
    assert verdict("nodes.all(n, n.labels['topology.kubernetes.io/zone'] == 'a')", zones=["a", "b"]) == "violated"


@pytest.mark.parametrize(
    "expression",
    [
        "pods.all(p, p.cpu == 3 && p.requests['cpu'] > 2.5 && p.labels.app == 'web' && p.pool == 'default')",
        "nodes.all(n, n.memory == 16 * 1024 * 1024 * 1024 && n.price == 0.2 && n.capacityType == 'on-demand')",
        "pods.all(p, nodes.exists_one(n, n.name == p.node)) && pods.all(p, p.node in nodes.map(n, n.name))",
        "pods.all(p, pods.exists(q, p != q && p.node != q.node))",
        "claims.all(c, c.initialized && instances.exists(i, i.claim == c.name && i.phase == 'running'))",
        "pools.all(p, claims.filter(c, c.pool == p.name).map(c, c.cpu).sum() == p.limits.cpu - 12.0)",
        "[0.1, 0.1, 0.1].sum() == 0.3 && nodes.map(n, n.cpu).sum() > 7",
        "nodes.all(n, n.taints == []) && commands.size() == 0",
    ],
)
def test_the_views_show_the_cluster(expression):
    assert verdict(expression, nodes=RUNNING) == "holds"
    assert verdict(f"!({expression})", nodes=RUNNING) == "violated"


def test_a_command_shows_its_nodes_and_the_replacement_that_it_waits_for():
    replacing = "c.reason == 'Drifted' && 'a' in c.nodes && claims.exists(r, r.name in c.waitingFor && !r.launched)"
    assert verdict(f"!commands.exists(c, {replacing})", nodes=RUNNING, events=[{"drift": "Node/a"}]) == "violated"


@pytest.mark.parametrize("view", VIEWS)
def test_every_field_can_be_read_in_every_state_and_is_documented(view):
    fields = VIEWS[view].columns
    expression = f"{view}.all(x, {' && '.join(f'has(x.{field})' for field in fields)})"
    assert verdict(expression, nodes=RUNNING, events=[{"drift": "Node/a"}]) == "holds"
    table = (ROOT / "docs/scenarios.md").read_text("utf-8").partition("| View |")[2].partition("\n\n")[0]
    rows = [line for line in table.splitlines() if line.startswith("| `")]
    cells = [row.split("|")[1:3] for row in rows]
    assert {name for views, names in cells if f"`{view}`" in views for name in re.findall(r"\w+", names)} == set(fields)


def test_the_scenario_lists_the_nodes_that_invariants_name():
    loaded = mine("['a'].all(x, pods.exists(p, p.node == x || p.name == 'db'))", pod("db"), nodes=RUNNING)
    assert loaded.scenario.nodes_named_by_invariants == {"a"}


def test_a_node_that_only_an_invariant_names_keeps_its_name():
    assert verdict("pods.all(p, p.node != 'b')", nodes=RUNNING) == "violated"


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("pods.size() >", "not valid CEL at its line 1, column 14: Syntax error"),
        ("pod.size() > 1", "did you mean `pods`?"),
        ("pods.size() + 'a' > 1", "no matching overload"),
        ("pods.size()", "must give true or false, not a whole number"),
        ("pods.all(p, p.redy)", "did you mean `ready`?"),
        ("pods.all(p, p.owner)", "needs true or false where it has text"),
        ("pods.all(p, p.ready != 'True')", "mixes true or false with text"),
        ("pods.all(p, p.node != null)", "a missing name is ''"),
        ("pods.all(p, p.cpu * 2 < 4)", "write 2.0"),
        ("pods.all(p, p.owner != 'Deployment/wbe')", "did you mean `Deployment/web`?"),
        ("commands.all(c, c.reason != 'drifted')", "did you mean `Drifted`?"),
        ("pods.all(p, p.name != 'web-1')", "not a bare pod"),
        ("nodes.all(n, !(n.name in ['default-1']))", "not a starting node"),
        ("nodes.all(n, {'<machine 0>': true}[n.name])", "not a starting node"),
        ("pods.all(p, !p.name.startsWith('web'))", "names are made up"),
        ("pods.all(p, pods.all(q, p.name <= q.name))", "names are made up"),
        ("pods.map(p, p.node).all(x, size(dyn(x)) < 12)", "names are made up"),
        ("pods.all(p, string(p.ready ? p.node : '') == '')", "names are made up"),
        ("pods.all(p, p.node != 'a' + 'b')", "mixes the name of a node with text"),
        ("pods.all(p, p.exists(key, p[key] == ''))", "needs a list or a map"),
        ("pods.all(p, p['node'] == '')", "write a field after a dot"),
        ("pods[0].ready", "lists have no order"),
        ("pods.all(p, p.labels.map(key, key)[0] == 'app')", "lists have no order"),
        ("pods.map(p, p.ready) != [true, false]", "lists have no order"),
        ("{1: pods.map(p, p.ready)} != {1: [true, false]}", "lists have no order"),
        ("pods.filter(p, p.ready && __result__.size() == 0).size() == 1", "not valid CEL"),
        ("(" * 100 + "true" + ")" * 100, "not valid CEL"),
        ("", "not valid CEL"),
    ],
)
def test_a_bad_expression_is_refused_at_its_line(folder, expression, said):
    refusal = folder.refusal(keys_for(expression))
    assert said in refusal
    assert "| - expression:" in refusal


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("invariants: [{name: pods-scheduled, expression: 'true'}]", "is taken"),
        ("invariants: [{name: mine}]", "expression is missing"),
        (keys_for("true") + "check: [{mine: {pool: default}}]", "not an option of an invariant"),
        (keys_for("true") + "check: [pods-scheduled]\nexpect: {mine: holds}", "add it to `check`"),
    ],
)
def test_a_bad_entry_is_refused(folder, keys, said):
    assert said in folder.refusal(keys)


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("pods.all(p, p.labels['team'] == 'a')", "test for the key first"),
        ("1 / claims.size() < 2", "divide by zero"),
        ("".join(f"[1, 2, 3, 4, 5, 6, 7].all({x}, " for x in "abcde") + "true" + ")" * 5, "nest fewer"),
    ],
)
def test_an_error_during_the_search_is_bad_input(expression, said):
    with pytest.raises(BadInput, match=said):
        run(mine(expression))


def dovetail(*arguments, first=""):
    program = f"import sys\n{first}\nfrom dovetail._cli import main\nmain(sys.argv[1:])"
    return subprocess.run([sys.executable, "-c", program, *arguments], cwd=ROOT, capture_output=True, text=True)


def test_an_error_in_a_worker_names_the_line_of_the_expression(folder):
    file = folder.scenario(keys_for("pods.all(p, p.labels.team == 'a')") + "variants: {other: {karpenter: v1.9}}")
    done = dovetail("gate", file, "--workers", "2")
    assert done.returncode == 2
    assert f"{file}:4" in done.stderr


def test_without_the_extra_the_error_says_how_to_install_it(folder):
    done = dovetail("explore", folder.scenario(keys_for("true")), first="sys.modules['cel_expr_python'] = None")
    assert done.returncode == 2
    assert "pip install '.[cel]'" in done.stderr
