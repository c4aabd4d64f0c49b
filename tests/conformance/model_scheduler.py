"""Asking our kube-scheduler which nodes are feasible, for pods that our manifest reader has read."""

from attrs import frozen

from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.labels import HOSTNAME, ON_DEMAND, Labels, Taint
from dovetail.controllers.objects.machines import Machine, Node
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.workloads import Pod, Workload
from dovetail.scenarios.reading.units import parse_quantity
from tests.conformance.placements import SURROUNDINGS
from tests.conformance.sampling import read
from tests.controllers.nomination.filtering import feasible_nodes


@frozen
class Cluster:
    nodes: tuple[Node, ...]
    occupants: tuple[Pod, ...]
    probes: tuple[Pod, ...]

    def feasible(self):
        return [frozenset(feasible_nodes(probe, self.nodes, [probe, *self.occupants])) for probe in self.probes]


def cluster_of(placement):
    objects = read([*SURROUNDINGS, *(each.pod for each in placement.occupants), *placement.probes])
    specs = {name.rpartition("/")[2]: each.template for name, each in objects.items() if isinstance(each, Workload)}

    def pod(document, **fields):
        name = document["metadata"]["name"]
        return Pod(name, specs[name], **fields)

    def occupant(each):
        if each.state == "nominated":
            return pod(each.pod, nominated=each.node)
        return pod(each.pod, node=each.node, deleting=each.state == "terminating", finished=each.state == "finished")

    nodes = tuple(map(model_node, placement.nodes))
    return Cluster(nodes, tuple(map(occupant, placement.occupants)), tuple(map(pod, placement.probes)))


def model_node(document):
    """The reader takes no Node manifests: a scenario's nodes come from its instance types."""
    name = document["metadata"]["name"]
    labels = Labels({key: value for key, value in document["metadata"]["labels"].items() if key != HOSTNAME})
    room = Resources({key: parse_quantity(amount) for key, amount in document["status"]["capacity"].items()})
    kind = InstanceType(
        name=name, labels=Labels(), capacity=room, allocatable=room, actual_allocatable=room, price=1, spot_price=1
    )
    machine = Machine(pool=None, type=kind, zone="", capacity_type=ON_DEMAND, labels=labels)
    return Node(name, machine, frozenset(Taint(**each) for each in document["spec"]["taints"]), ready=True)
