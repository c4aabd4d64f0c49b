"""Records where each object of a scenario, and each of its fields, was written."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.workloads import Workload
from dovetail.reports.result import Place
from dovetail.scenarios.dumps.nodes import pairs_in
from dovetail.scenarios.loaded import SCENARIO, Origins
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.sections.cluster import Cluster
from dovetail.scenarios.sections.nodes import names_of

# Enough for `spec.template.spec.affinity.podAntiAffinity`.
_DEPTH = 5


def origins_of(top: Field, start: Field, cluster: Cluster) -> Origins:
    """`top` is the scenario as its variant leaves it, and `start` where that variant begins."""
    places = {SCENARIO: dict(_below(top["expect"].node, "expect")) | {"": Place(*start.place)}}
    for identity, objects in cluster.objects.items():
        document = cluster.documents[identity]
        fields = dict(_below(document.root.get("spec"), "spec")) | {"": Place(document.file, document.line)}
        # One document may make several workloads, as a Volcano Job does.
        names = (each.name for each in objects if isinstance(each, Workload))
        places |= dict.fromkeys((str(identity), *names), fields) if objects else {}
    for pair in pairs_in(cluster.documents) if cluster.is_dump else ():
        root = pair.first.root
        places[f"Node/{pair.first.name}"] = dict(_below(root, "", depth=3))
    for item in top["nodes"].items():
        places |= {f"Node/{name}": {"": Place(*item.place)} for name in names_of(item)}
    for item in top["invariants"].items():
        places[f"Invariant/{item['name'].word()}"] = dict(_below(item.node, ""))
    return Origins(places)


def _below(node: YamlNode | None, path: str, depth: int = _DEPTH) -> Iterator[tuple[str, Place]]:
    if node is not None and depth:
        yield path, Place(node.file, node.line)
        for key, child in node.entries().items():
            yield from _below(child, f"{path}.{key}".lstrip("."), depth - 1)
