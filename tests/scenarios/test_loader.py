import pickle
from datetime import UTC, datetime

import pytest

from dovetail.controllers.objects.behaviors import behaviors_of
from dovetail.controllers.objects.labels import Taint
from dovetail.controllers.objects.pools import NodePool, Reason, Window
from dovetail.controllers.objects.scenario import Check
from dovetail.controllers.objects.workloads import Share
from dovetail.explorer.runtime.bounds import Bounds, Fault
from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import Overrides, load, variants_of
from dovetail.volcano.objects import VolcanoConfig


@pytest.mark.parametrize("name", bundled())
def test_every_variant_of_a_bundled_scenario_loads_with_no_warning(name):
    for variant in (None, *variants_of(name)):
        loaded = load(name, variant=variant)
        assert (loaded.name, loaded.variant, loaded.unmodelled) == (name, variant, ())
        assert pickle.loads(pickle.dumps(loaded)) == loaded


def test_the_defaults(folder):
    loaded = folder.load()
    scenario = loaded.scenario
    assert (loaded.name, loaded.karpenter, loaded.expect_violated) == ("case", "v1.14", frozenset())
    assert (scenario.zones, scenario.bounds, scenario.checks) == (("a", "b", "c"), Bounds(), None)
    assert scenario.clock == datetime(2024, 1, 1, 12, tzinfo=UTC)


def test_the_cluster_wide_settings(folder):
    scenario = folder.load("""
        karpenter: v1.10.2
        featureGates: {SpotToSpotConsolidation: true}
        volcano: {actions: [allocate, reclaim], gangProtectsVictims: false}
        clock: 2024-06-01
        bootTaints: [{pool: default, key: cni, effect: NoExecute}]
    """).scenario
    assert scenario.behaviors == behaviors_of("v1.10", {}, {"SpotToSpotConsolidation": True})
    assert scenario.sections["volcano"] == VolcanoConfig(actions=("allocate", "reclaim"), gang_protects_victims=False)
    assert scenario.clock == datetime(2024, 6, 1, tzinfo=UTC)
    assert scenario.boot_taints == {"default": (Taint("cni", "NoExecute"),)}


VARIANTS = """
    karpenter: v1.9
    behaviors: {softLimits: true}
    zones: [a, b]
    bounds: {faults: {restart: 3, lostReply: {times: 1, verb: create}}}
    expect: {pods-scheduled: violated}
    variants:
      other:
        karpenter: v1.11
        behaviors: {claimCreation: serial}
        zones: [c]
        bounds: {faults: {restart: 0, lostReply: {times: 3}}}
      same:
      wrong:
        bounds: {pauses: -1}
"""


def test_in_a_variant_maps_merge_and_lists_replace_and_expect_is_not_inherited(folder):
    base, other, same = (folder.load(VARIANTS, variant=name) for name in (None, "other", "same"))
    assert other.switches == {"softLimits": True, "claimCreation": "serial"}
    assert other.scenario.zones == ("c",)
    assert other.scenario.bounds == Bounds(faults=(Fault("lostReply", 3, {"verb": "create"}),), total=3)
    assert same.scenario == base.scenario
    assert (base.expect_violated, same.expect_violated) == ({"pods-scheduled"}, set())


def test_a_mistake_in_a_variant_is_shown_where_it_was_written(folder):
    assert folder.refusal(VARIANTS, variant="wrong").endswith("| bounds: {pauses: -1}")
    assert "did you mean `other`?" in folder.refusal(VARIANTS, variant="othre")


def test_the_command_line_beats_a_variant(folder):
    types = folder.write("types.yaml", "- {name: huge, cpu: 64, memory: 1Ti, price: 3}")
    overrides = Overrides("1.10", (("softLimits", "false"), ("claimCreation", "reserved")), types)
    loaded = folder.load(VARIANTS, variant="other", overrides=overrides)
    assert (loaded.karpenter, loaded.switches) == ("v1.10", {"softLimits": False, "claimCreation": "reserved"})
    assert [each.name for each in loaded.scenario.instance_types] == ["huge"]


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        (Overrides("v2"), "--karpenter must be a version from v1.8 to v1.14, or latest, not `v2`"),
        (Overrides(""), "--karpenter must be a version"),
        (Overrides(behaviors=(("softLimit", "true"),)), "did you mean `softLimits`?"),
        (Overrides(behaviors=(("softLimits", "maybe"),)), "--behavior softLimits must be true or false"),
        (Overrides(behaviors=(("claimCreation", "null"),)), "--behavior claimCreation is empty"),
    ],
)
def test_an_override_that_is_refused(folder, overrides, said):
    assert said in folder.refusal(overrides=overrides)


@pytest.mark.parametrize(
    ("bounds", "total"),
    [
        ("{pauses: 0, lag: 9}", 2),
        ("{earlyTimers: 4}", 4),
        ("{faults: {restart: 2, launchError: 3}}", 5),
        ("{pauses: unlimited, faults: {noCapacity: always}}", 2),
        ("{pauses: 5, total: 0}", 0),
    ],
)
def test_the_total_bound(folder, bounds, total):
    assert folder.load(f"bounds: {bounds}").scenario.bounds.total == total


def test_faults_are_narrowed(folder):
    bounds = folder.load("""
        bounds:
          staleReads: unlimited
          faults:
            writeError: {times: 1, verb: update, kind: Pod, name: db}
            neverReady: {times: always, pool: default, instanceType: medium, zone: b, capacityType: spot}
    """).scenario.bounds
    assert bounds.stale_reads is None
    assert bounds.faults == (
        Fault("writeError", 1, {"verb": "patch", "kind": "Pod", "name": "db"}),
        Fault("neverReady", None, {"pool": "default", "instanceType": "medium", "zone": "b", "capacityType": "spot"}),
    )


def test_checks_and_their_options(folder):
    loaded = folder.load("""
        check:
          - nodes-within-limit
          - nodes-within-limit: {id: strict, count: all, pool: default}
          - resources-within-limit: {resource: cpu}
          - min-available: {workload: deploy/web, atLeast: 50%}
          - settles-at: {nodes: {default: 2}, pending: 0}
          - no-disruption: {reasons: [Drifted], schedule: 0 9 * * *, duration: 8h}
        expect: {strict: violated, min-available: holds}
    """)
    assert loaded.expect_violated == {"strict"}
    assert loaded.scenario.checks == (
        Check(name="nodes-within-limit"),
        Check(name="nodes-within-limit", id="strict", count="all", pool="default"),
        Check(name="resources-within-limit", resource="cpu"),
        Check(name="min-available", workload="Deployment/web", at_least=Share(50, percent=True)),
        Check(name="settles-at", nodes={"default": 2}, pending=0),
        Check(name="no-disruption", reasons=(Reason.DRIFTED,), window=Window("0 9 * * *", 8 * 3600)),
    )


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("bound: {}", "bound is not a scenario key | did you mean `bounds`? | bound: {}"),
        ("variants: {a: {chek: []}}", "did you mean `check`?"),
        ("zones: [a]\nzones: [b]", "given twice | keep one of them | zones: [b]"),
        ("zones: a", "must be a list"),
        ("zones: []", "at least one zone"),
        ("karpenter: v1.7", "from v1.8 to v1.14"),
        ("behaviors: {claimCreation: seriall}", "did you mean `serial`?"),
        ("featureGates: {SpotToSpot: true}", "not a feature gate"),
        ("volcano: {actions: [allocate, shuffle]}", "reclaim or backfill"),
        ("bootTaints: [{pool: other, key: a, effect: NoSchedule}]", "not a pool"),
        ("manifests: [nowhere/*.yaml]", "matches no file"),
        ("bounds: {pauses: always}", "or `unlimited`"),
        ("bounds: {lag: 0}", "at least 1"),
        ("bounds: {faults: {restart: always}}", "would never run"),
        ("bounds: {faults: {lostReply: {verb: create}}}", "times is missing"),
        ("bounds: {faults: {lostReply: {times: 1, zone: a}}}", "not an option of lostReply"),
        ("bounds: {faults: {lostReply: {times: 1, verb: bind, kind: Node}}}", "must be Pod"),
        ("bounds: {faults: {lostReply: {times: 1, kind: Node, name: db}}}", "not the name of a Node"),
        ("bounds: {faults: {noCapacity: {times: 1, instanceType: medum}}}", "did you mean `medium`?"),
        ("check: []", "names no property"),
        ("check: [pods-sheduled]\nexpect: {pods-scheduled: holds}", "did you mean `pods-scheduled`?"),
        ("check: [pods-scheduled, pods-scheduled]", "an `id` of its own"),
        ("check: [{pods-scheduled: {count: all}}]", "not an option of pods-scheduled"),
        ("check: [{pods-scheduled: {pool: other}}]", "not a pool"),
        ("check: [{pods-scheduled: {workload: NodePool/default}}]", "not a workload"),
        ("check: [settles-at]", "expects nothing"),
        ("check: [{settles-at: {nodes: {defualt: 1}}}]", "did you mean `default`?"),
        ("check: [{no-disruption: {schedule: 0 0 * * 7, duration: 1h}}]", "the weekday 7"),
        ("check: [pods-scheduled]\nexpect: {state-syncs: holds}", "add it to `check`"),
        ("check: [{pods-scheduled: {id: a}}]\nexpect: {pods-scheduled: holds}", "under another id"),
        ("expect: {no-surplus-launch: violated}", "add it to `check`"),
        ("expect: {pods-scheduled: fails}", "holds or violated"),
    ],
)
def test_a_key_that_is_refused(folder, keys, said):
    assert said in folder.refusal(keys)


@pytest.mark.parametrize("gate", ["NodeRepair", "NodeOverlay", "CapacityBuffer"])
def test_a_gate_that_is_not_modelled_gives_a_warning_when_it_is_on(folder, gate):
    assert [each.field for each in folder.load(f"featureGates: {{{gate}: true}}").unmodelled] == [
        f"featureGates.{gate}"
    ]
    assert folder.load(f"featureGates: {{{gate}: false}}").unmodelled == ()


def test_a_pool_cannot_become_static_during_a_run(folder):
    assert "which the API server refuses" in folder.refusal("events: [{scale: {NodePool/default: 2}}]")


BALANCED = "{NodePool/default: {spec: {disruption: {consolidationPolicy: Balanced}}}}"


@pytest.mark.parametrize("keys", [f"patches: {BALANCED}", f"events: [{{patch: {BALANCED}}}]"])
def test_balanced_needs_a_version_that_has_it(folder, keys):
    assert "only from v1.14" in folder.refusal(f"karpenter: v1.13\n{keys}")
    assert folder.load(f"karpenter: latest\n{keys}").karpenter == "latest"


@pytest.mark.parametrize(("group", "value"), [("eks.amazonaws.com", "auto"), ("karpenter.k8s.aws", None)])
def test_only_an_auto_mode_pool_has_the_compute_type_label_and_a_grace_period(folder, group, value):
    change = f"{{spec: {{template: {{spec: {{nodeClassRef: {{group: {group}}}}}}}}}}}"
    objects = folder.load(f"patches: {{NodePool/default: {change}}}").scenario.objects
    (pool,) = (each for each in objects if isinstance(each, NodePool))
    assert pool.template.labels.get("eks.amazonaws.com/compute-type") == value
    assert pool.template.grace_seconds == (24 * 3600 if value else None)


def test_one_run_reports_every_problem_in_the_order_of_the_file(folder, make):
    problems = folder.problems("check: [nope]\nkarpenter: v0\nevents: [{apply: Pod/x}]", make.pool("weight: 0"))
    assert [each.message.split()[0] for each in problems] == [
        "check[0]",
        "karpenter",
        "events[0].apply",
        "NodePool/default:",
    ]


def test_more_manifests_come_from_files_folders_and_patterns(folder, make):
    folder.write("pool.yaml", make.pool())
    folder.write("apps/deep/web.yml", make.owner())
    loaded = folder.load("manifests: [pool.yaml, apps, '*.yaml']", make.pod())
    assert [each.name for each in loaded.scenario.objects] == ["Pod/db", "default", "Deployment/web", "default"]


def test_a_file_that_is_no_scenario(folder, make):
    with pytest.raises(BadInput, match="no Scenario document"):
        load(folder.write("pool.yaml", make.pool()))
    with pytest.raises(BadInput, match="is a folder"):
        load(folder.path)
    with pytest.raises(BadInput, match="did you mean `node-limit-batch`"):
        load("node-limit-bach")


@pytest.mark.parametrize("reference", ["../manifests", "../manifests/pool.yaml", "../manifests/*.yaml"])
def test_a_manifest_beside_the_scenarios_folder_is_named_by_its_short_path(folder, make, reference):
    pool = folder.write("manifests/pool.yaml", make.pool())
    case = folder.write("scenarios/case.yaml", folder.scenario(f"manifests: [{reference}]", make.pod()).read_text())
    assert load(case).origins.locate("NodePool/default", "spec").file == str(pool)
