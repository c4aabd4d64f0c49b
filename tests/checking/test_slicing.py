"""Slicing follows from what controllers declare, so a new controller brings back whatever it could set off."""

import pytest
from attrs import evolve

from dovetail.checking.assembly.model import assemble
from dovetail.controllers.catalog import slice_of
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODE_CLASSES, NODES, PODS, POOLS, WORKLOADS
from dovetail.controllers.objects.labels import Labels
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.registry import Registry, built_in
from dovetail.explorer.runtime.access import CREATE, DELETE
from dovetail.explorer.runtime.controllers import Process, per_object
from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.runtime.plans import do
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.writes import patch
from dovetail.properties.catalog import properties_for
from tests.support import node, pool, run, scenario, verdicts, workload

MIN_AVAILABLE = [{"min-available": {"workload": "Deployment/web", "atLeast": 1}}]


def relabel(view, node_pool):
    if "team" not in node_pool.template.labels:
        yield do(patch(POOLS, node_pool.name, template=evolve(node_pool.template, labels=Labels({"team": "a"}))))


def cluster(writes=None, *, enables=None, **keys):
    """One node that nothing in the scenario disturbs. With `writes`, an operator relabels its pool's template."""
    loaded = scenario(pool(), workload(), nodes=[node("a", "Deployment/web")], bounds={"total": 0}, **keys)
    if writes is None:
        return loaded
    operator = per_object("operator", "operator", POOLS, relabel, writes=writes)
    part = Part(controllers=(operator,), process=Process("operator"), enables=enables)
    return evolve(loaded, scenario=evolve(loaded.scenario, registry=Registry([*built_in().declarations, part])))


def active(loaded):
    return {part.name for part in slice_of(loaded.scenario).active}


@pytest.mark.parametrize("slicing", [True, False])
def test_a_controller_that_patches_a_template_breaks_min_available(slicing):
    shortcuts = Shortcuts(slicing=slicing)
    assert verdicts(cluster(check=MIN_AVAILABLE), shortcuts=shortcuts) == {"min-available": "holds"}
    patched = cluster({POOLS: ["template"]}, check=MIN_AVAILABLE)
    assert verdicts(patched, shortcuts=shortcuts) == {"min-available": "violated"}


@pytest.mark.parametrize(
    ("writes", "brought_back"),
    [
        ({POOLS: ["template"]}, {"claim conditions", "disruption", "node agent", "grace period"}),
        ({POOLS: ["consolidate_after"]}, {"disruption", "pod events"}),
        ({POOLS: [DELETE]}, {"garbage collector"}),
        ({INSTANCES: ["drifted"]}, {"claim conditions", "disruption"}),
        ({CLAIMS: ["conditions"]}, {"disruption", "disruption queue"}),
        ({CLAIMS: ["finalizer"]}, {"node collector"}),
        ({NODES: ["taints"]}, {"disruption"}),
        ({NODE_CLASSES: ["ready"]}, {"pool readiness"}),
        ({WORKLOADS: [DELETE]}, {"pod collector"}),
        ({PODS: [CREATE]}, {"Volcano", "protection timer"}),
    ],
)
def test_a_declared_write_brings_back_the_controllers_that_could_answer_it(writes, brought_back):
    assert brought_back <= active(cluster(writes)) - active(cluster())


def test_a_write_that_sets_nothing_off_brings_nothing_back():
    assert active(cluster({POOLS: ["weight"]})) == active(cluster()) | {"operator"}


def test_default_properties_follow_from_what_the_controllers_that_came_back_can_do():
    def defaults(loaded):
        return {each.name for each in properties_for(loaded.scenario)}

    assert {"drift-completes", "termination-completes"} <= defaults(cluster({POOLS: ["template"]})) - defaults(
        cluster()
    )


def test_a_new_controller_may_look_at_any_detail():
    def details(loaded):
        model = assemble(loaded.scenario, []).model
        return model.config.tracks_readiness, model.config.tracks_zones, "a" in model.rows[NODES]

    assert details(cluster()) == (False, False, False)
    assert details(cluster({})) == (True, True, True)


def test_a_write_cannot_escape_slicing_by_going_undeclared():
    with pytest.raises(DeclarationError, match="'operator' patches `template` of a NodePool"):
        run(cluster({POOLS: ["weight"]}, check=MIN_AVAILABLE))


def test_replay_runs_the_controllers_that_the_search_left_out():
    runtime = Runtime(assemble(cluster({POOLS: ["template"]}, enables=()).scenario, []).model)
    (start,) = runtime.initial()
    (patched,) = runtime.steps(start)
    assert not [step for step in runtime.steps(patched.target) if step.actor]
    assert [step.actor[0] for step in runtime.unreduced().steps(patched.target) if step.actor] == ["claim conditions"]
