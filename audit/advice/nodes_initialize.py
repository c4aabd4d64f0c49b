from __future__ import annotations

from collections.abc import Iterator, Sequence

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic, Location
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.objects.labels import INITIALIZED, Taint
from dovetail.controllers.objects.node_classes import AUTO_MODE, AmiFamily, NodeClass
from dovetail.scenarios.reading.fields import is_placeholder

_TAINT_AGENTS = {
    "node.cilium.io/": "cilium",
    "ebs.csi.aws.com/": "ebs-csi",
    "efs.csi.aws.com/": "efs-csi",
    "fsx.csi.aws.com/": "fsx-csi",
    "s3.csi.aws.com/": "s3-csi",
    "disk.csi.azure.com/": "azuredisk",
    "cni.istio.io/": "istio-cni",
}
"""By the prefix of a startup taint, part of the name or image of the DaemonSet that removes it."""
_NETWORK_AGENTS = ("amazon-k8s-cni", "cilium", "calico-node", "flannel")
_DEVICE_PLUGINS = {
    "nvidia.com/gpu": ("nvidia-device-plugin", "nvidia/k8s-device-plugin"),
    "amd.com/gpu": ("amdgpu-device-plugin", "rocm/k8s-device-plugin"),
    "aws.amazon.com/neuron": ("neuron-device-plugin",),
    "aws.amazon.com/neuroncore": ("neuron-device-plugin",),
    "vpc.amazonaws.com/efa": ("efa-k8s-device-plugin",),
}
_REMOVED_BY_KUBERNETES = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/")


class NodesInitialize(AdviceRule):
    """The DaemonSets that a new node waits for can run on it.

    Karpenter calls a node initialized once it is Ready, has lost its startup taints, and has the devices that its pods
    ask for. That takes a network agent, the agent behind each startup taint, and a device plugin. If one of them does
    not tolerate the pool's taints, or selects other nodes, the node is paid for, runs no workload, and is never
    consolidated.

    An agent is known by its name or image, or by a toleration that names the startup taint. For a taint of your own,
    any DaemonSet may be the agent. One that is not in the input is taken to be installed, unless kube-proxy is there,
    which shows that the input has all the DaemonSets.

        taints: [{key: team, effect: NoSchedule}]                              # in the pool
        startupTaints: [{key: node.cilium.io/agent-not-ready, effect: NoExecute}]
        tolerations: [{operator: Exists}]                                      # what the agent needs
    """

    name = "nodes-initialize"

    def check(self) -> Iterator[Diagnostic]:
        for pool in self.inventory.known_pools if self.inventory.daemons else ():
            template = pool.pool.template
            texts = (text for each in (*template.taints, *template.startup_taints) for text in (each.key, each.value))
            if pool in self.inventory.unsized_pools or any(map(is_placeholder, texts)):
                continue
            lasting = self._lasting_taints(pool)
            for taint in lasting:
                yield from self._blocked(pool, self._agents_of(taint), lasting, f"remove the startup taint {taint.key}")
            if template.class_group != AUTO_MODE and self._named(["kube-proxy"]):
                yield from self._absent(pool)
            if not lasting and template.class_group != AUTO_MODE:
                yield from self._blocked(pool, self._named(_NETWORK_AGENTS), (), "make the node Ready")
                for device in self._devices(pool):
                    yield from self._blocked(pool, self._named(_DEVICE_PLUGINS[device]), (), f"register {device}")

    def _absent(self, pool: PoolOfferings) -> Iterator[Diagnostic]:
        for index, taint in enumerate(pool.pool.template.startup_taints):
            if taint.key.startswith(tuple(_TAINT_AGENTS)) and not self._agents_of(taint):
                yield self.warning(
                    pool.locate("template", "spec", "startupTaints", index),
                    f"no node of {pool.name} ever initializes: no DaemonSet here removes the startup taint {taint.key}",
                    "install its agent, or remove the taint",
                )
        for device in self._devices(pool):
            if not self._named(_DEVICE_PLUGINS[device]):
                yield self.warning(
                    pool.locate("template", "spec", "nodeClassRef"),
                    f"a node of {pool.name} that is launched for {device} never initializes: no DaemonSet here "
                    "registers that resource",
                    f"install {_DEVICE_PLUGINS[device][0]}",
                )

    def _lasting_taints(self, pool: PoolOfferings) -> list[Taint]:
        """Each agent that can start removes its taint, which may let another start."""
        lasting = [each for each in pool.pool.template.startup_taints if self._agents_of(each)]
        while gone := [t for t in lasting if not all(_obstacle(each, pool, lasting) for each in self._agents_of(t))]:
            lasting = [each for each in lasting if each not in gone]
        return lasting

    def _agents_of(self, taint: Taint) -> list[App]:
        if taint.key.startswith(_REMOVED_BY_KUBERNETES):
            return []
        known = [word for prefix, word in _TAINT_AGENTS.items() if taint.key.startswith(prefix)]
        daemons = self.inventory.daemons
        tolerant = [app for app in daemons if any(each.key == taint.key for each in app.pod.tolerations)]
        return (self._named(known) or tolerant) if known else [*tolerant, *daemons]

    def _named(self, words: Sequence[str]) -> list[App]:
        def names(app: App) -> str:
            images = (each["image"].spelling for each in app.template()["spec"]["containers"].items())
            return " ".join((app.document.identity.name, *images))

        return [app for app in self.inventory.daemons if any(word in names(app) for word in words)]

    def _devices(self, pool: PoolOfferings) -> list[str]:
        """The devices that the pool's pods ask for. Bottlerocket's images bring their own plugin for NVIDIA."""
        classes = (each for each in self.inventory.objects(NodeClass) if each.name == pool.pool.template.node_class)
        built_in = {"nvidia.com/gpu" for each in classes if each.settings.family is AmiFamily.BOTTLEROCKET}
        asked = {name for app in self.apps if pool in self.inventory.pools_for(app) for name in app.pod.requests}
        return sorted(asked.intersection(_DEVICE_PLUGINS) - built_in)

    def _blocked(
        self, pool: PoolOfferings, agents: Sequence[App], startup_taints: Sequence[Taint], task: str
    ) -> Iterator[Diagnostic]:
        obstacles = [_obstacle(each, pool, startup_taints) for each in agents]
        if all(obstacles) and (first := next(iter(obstacles), None)):
            location, reason, remedy = first
            others = ", and no other DaemonSet can start there" * (len(set(agents)) > 1)
            message = f"no node of {pool.name} ever initializes: {agents[0].name} would {task}, but {reason}{others}"
            yield self.warning(location, message, remedy)


def _obstacle(agent: App, pool: PoolOfferings, startup_taints: Sequence[Taint]) -> tuple[Location, str, str] | None:
    """What keeps the agent off the pool's new nodes: the field, the reason and the remedy."""
    pod = agent.pod
    taints = pod.barring_taints((*pool.pool.template.taints, *startup_taints))
    if keys := [each.key for each in taints]:
        reason = f"it does not tolerate the taint {' or '.join(keys)}"
        return agent.locate("spec", "tolerations"), reason, "add the toleration {operator: Exists}"
    location = agent.locate("spec", "nodeSelector" if pod.node_selector else "affinity")
    if any(each.key == INITIALIZED and not each.matches({}) for each in pod.node_selector):
        return location, f"it waits for the label {INITIALIZED}", "remove that condition"
    # A label that no pool sets may come from something on the node, such as Node Feature Discovery.
    labels = pool.pool.template.labels
    if wrong := [each.key for each in pod.node_selector if each.key in labels and not each.matches(labels)]:
        return location, f"it selects nodes with another {wrong[0]}", f"let it select the nodes of {pool.name} too"
    return None
