"""Reads a scenario file into the input of one search."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from dovetail.controllers.objects.behaviors import Behaviors, behaviors_of
from dovetail.controllers.objects.node_classes import RESERVED_CAPACITY
from dovetail.controllers.objects.registry import Registry
from dovetail.controllers.objects.scenario import Manifest, Scenario
from dovetail.explorer.collector import collector_off
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.reports.result import Ignored
from dovetail.scenarios.catalog.provider import AWS_BEHAVIORS, AwsProvider, InstanceTypes
from dovetail.scenarios.catalog.storage import asks_for_storage, with_room_for_storage
from dovetail.scenarios.dumps.documents import time_of, zones_in
from dovetail.scenarios.dumps.nodes import pairs_in, read_dumped_nodes
from dovetail.scenarios.dumps.pods import read_dumped_pods
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.finding import locate, without_install_path
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.manifests.claims_and_quotas import without_unused_claims
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.node_classes import refuse_other_clouds, still_unmodelled
from dovetail.scenarios.manifests.reader import implied_by
from dovetail.scenarios.manifests.revisions import with_numbered_revisions
from dovetail.scenarios.origins import origins_of
from dovetail.scenarios.plugins import PluginSource, registry_with
from dovetail.scenarios.portable.text import portable_text
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.files import is_folder, read_bytes
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.syntax import parse
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.reading.units import parse_time
from dovetail.scenarios.sections.accept import read_accepted_field, with_acceptances, with_full_names
from dovetail.scenarios.sections.bounds import read_bounds
from dovetail.scenarios.sections.checks import read_checks, read_expectations
from dovetail.scenarios.sections.cluster import Cluster, read_cluster, refuse_too_new
from dovetail.scenarios.sections.custom import ScenarioKey
from dovetail.scenarios.sections.events import read_events
from dovetail.scenarios.sections.header import ScenarioFile, read_scenario_file
from dovetail.scenarios.sections.instance_types import read_instance_types, read_reservations, read_zones
from dovetail.scenarios.sections.invariants import read_invariants
from dovetail.scenarios.sections.names import Names
from dovetail.scenarios.sections.nodes import read_boot_taints, read_node_names, read_nodes
from dovetail.scenarios.sections.switches import read_feature_gates, read_switches, read_version
from dovetail.scenarios.sections.vacuity import refuse_vacuous


@frozen
class Overrides:
    """What the command line says, as it was typed. It beats the file and its variant."""

    karpenter: str | None = None
    behaviors: tuple[tuple[str, str], ...] = ()
    instance_types: Path | None = None
    plugins: tuple[PluginSource, ...] = ()

    @property
    def registry(self) -> Registry:
        return registry_with(self.plugins)


def variants_of(path_or_name: str | os.PathLike[str], overrides: Overrides = Overrides()) -> tuple[str, ...]:
    """The names of a scenario's variants, in the file's order. Raises `BadInput`."""
    report = Diagnostics(registry=overrides.registry)
    names = _open(path_or_name, report).variants
    report.raise_problems()
    return names


def load(
    path_or_name: str | os.PathLike[str],
    *,
    variant: str | None = None,
    overrides: Overrides = Overrides(),
) -> Loaded:
    """Read a file, or a bundled scenario by name. Raises `BadInput`, with every problem that was found."""
    with collector_off():
        return _load(
            _open(path_or_name, Diagnostics(registry=overrides.registry)), variant, overrides, allow_vacuous=False
        )


def load_text(text: str, name: str, overrides: Overrides = Overrides()) -> Loaded:
    """Read a scenario that a report saved or an audit generated, as a file called `name`. Raises `BadInput`.

    It may hold keys that have no effect, as nobody can mend it. It may be anybody's, so it cannot name other files.
    """
    with collector_off():
        file = read_scenario_file(
            parse(text.encode(errors="surrogatepass"), name), Path(name), Diagnostics(registry=overrides.registry)
        )
        if file.top["manifests"].node:
            message = "manifests cannot be used here: a saved scenario holds its own"
            raise BadInput(Problem(message, *file.top["manifests"].place))
        return _load(file, None, overrides, allow_vacuous=True)


def load_documents(
    head: YamlNode, documents: Sequence[Document], overrides: Overrides, *, portable: bool = True
) -> Loaded:
    """Read the keys of a scenario that a command has put together, over manifests that it has read.

    Raises `BadInput`. Writing a large cluster out takes seconds, so leave `portable` off unless it is to be searched.
    """
    top = Field(head, Diagnostics(partial=True, registry=overrides.registry))
    with collector_off():
        return _load(
            ScenarioFile(Path(head.file), top, [], documents), None, overrides, allow_vacuous=True, portable=portable
        )


def check_overrides(overrides: Overrides) -> None:
    """Raises `BadInput` unless the version and the behaviors exist."""
    unset = Field(None, Diagnostics(registry=overrides.registry))
    read_version(unset, overrides.karpenter)
    read_switches(unset, overrides.behaviors)
    unset.report.raise_problems()


def _load(
    file: ScenarioFile, variant: str | None, overrides: Overrides, *, allow_vacuous: bool, portable: bool = True
) -> Loaded:
    top = file.as_variant(variant)
    version = read_version(top["karpenter"], overrides.karpenter)
    switches = read_switches(top["behaviors"], overrides.behaviors)
    types = read_instance_types(top["instanceTypes"], overrides.instance_types)
    defaults = AWS_BEHAVIORS if isinstance(types, AwsProvider) else {}
    behaviors = behaviors_of(version, {**defaults, **switches}, read_feature_gates(top["featureGates"]))
    cluster = read_cluster(file, top)
    for identity, objects in cluster.objects.items():
        refuse_too_new(cluster.documents[identity], objects, behaviors, top.report)
    if isinstance(types, AwsProvider):
        refuse_other_clouds(cluster.documents.values(), top.report)
    scenario = _read_scenario(top, cluster, behaviors, types)
    name, description, source = (top[key].word() for key in ("name", "description", "source"))
    expected = read_expectations(top, scenario.checks, frozenset(each.name for each in scenario.invariants))
    if not (allow_vacuous or top.report.problem_count):
        of_variant = Field(None, top.report) if variant is None else file.top["variants"][variant]
        refuse_vacuous(top, of_variant, scenario, expected)
    accepted = [read_accepted_field(item) for item in top["accept"].items()]
    top.report.raise_problems()
    unmodelled = _still_unmodelled(top, scenario)
    start = file.top if variant is None else file.top["variants"][variant]
    return Loaded(
        name=name or file.path.stem,
        variant=variant,
        description=description.strip() or None,
        source=source or None,
        file=without_install_path(file.path),
        karpenter=version,
        switches=switches,
        scenario=scenario,
        expect_violated=expected,
        unmodelled=with_acceptances(unmodelled, accepted, cluster.documents),
        accepted=tuple(with_full_names(accepted, cluster.documents)),
        origins=origins_of(top, start, cluster),
        portable=portable_text(
            top,
            cluster,
            karpenter=version,
            switches=switches,
            clock=scenario.clock,
            instance_types=types if overrides.instance_types else None,
        )
        if portable
        else "",
    )


def _open(path_or_name: str | os.PathLike[str], report: Diagnostics) -> ScenarioFile:
    path = locate(path_or_name)
    if is_folder(path):
        raise BadInput(Problem("this is a folder, not a scenario", str(path), help="`dovetail gate` checks a folder"))
    return read_scenario_file(parse(read_bytes(path), without_install_path(path)), path, report)


def _read_scenario(top: Field, cluster: Cluster, behaviors: Behaviors, source: InstanceTypes) -> Scenario:
    sections = {each.name: each.read(top[each.name]) for each in top.report.registry.all(ScenarioKey)}
    dump = cluster.documents if cluster.is_dump else {}
    clock = top["clock"].parsed(parse_time, time_of(dump))
    types = source.default_types if isinstance(source, AwsProvider) else source
    names = Names(
        cluster,
        instance_types=tuple(each.name for each in types),
        zones=read_zones(top["zones"], cluster.every_object, zones_in(dump)),
        nodes=read_node_names(top["nodes"], {each.first.name: bool(each.claim) for each in pairs_in(dump)}),
    )
    timeline = read_events(top["events"], names, behaviors)
    # A patch in an event may name one more zone, or be the first to ask for storage.
    names = evolve(names, zones=read_zones(top["zones"], cluster.every_object + timeline.every_object, zones_in(dump)))
    types = with_room_for_storage(types) if asks_for_storage(timeline.every_object) else types
    provider = _read_provider(top["capacityReservations"], source, names, behaviors, timeline.every_object)
    invariants = read_invariants(top["invariants"], names)
    scenario = Scenario(
        registry=top.report.registry,
        behaviors=behaviors,
        instance_types=types,
        zones=names.zones,
        provider=provider,
        objects=timeline.at_start + implied_by(timeline.every_object),
        events=timeline.events,
        bounds=read_bounds(top["bounds"], names),
        checks=read_checks(top["check"], names, frozenset(each.name for each in invariants)),
        invariants=invariants,
        sections=FrozenMap(sections),
        boot_taints=read_boot_taints(top["bootTaints"], names),
    )
    scenario = evolve(scenario, clock=clock or scenario.clock)
    dumped = read_dumped_nodes(dump, scenario, top.report)
    joined = {each.name for each in dumped if each.dumped and each.dumped.node}
    pods = read_dumped_pods(
        dump, cluster.objects, cluster.admission, nodes=joined, clock=scenario.clock, report=top.report
    )
    nodes = (*dumped, *read_nodes(top["nodes"], names, scenario))
    return with_numbered_revisions(evolve(scenario, nodes=nodes, pods=pods))


def _read_provider(
    reservations: Field, source: InstanceTypes, names: Names, behaviors: Behaviors, objects: tuple[Manifest, ...]
) -> AwsProvider | None:
    if not isinstance(source, AwsProvider):
        if reservations.given:
            reservations.reject("needs the instance types of AWS", "remove it, or remove `instanceTypes`")
        return None
    stated = read_reservations(reservations, names)
    return evolve(source.serving(objects, names.zones), reservations=stated if behaviors[RESERVED_CAPACITY] else None)


def _still_unmodelled(top: Field, scenario: Scenario) -> tuple[Ignored, ...]:
    offered = (each for pool in scenario.every_pool for each in scenario.every_offerings(pool.template))
    types = [*(kind for each in offered for kind in each.types), *(node.type for node in scenario.nodes)]
    stated = top["capacityReservations"].filled
    entries = without_unused_claims(top.report.unmodelled, scenario.every_workload)
    return still_unmodelled(entries, types, on_aws=bool(scenario.provider), knows_reservations=stated)
