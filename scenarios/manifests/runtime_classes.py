"""RuntimeClasses: the overhead, node selector and tolerations that admission adds to a pod."""

from __future__ import annotations

from attrs import evolve, frozen

from dovetail.controllers.objects.labels import Selector, Toleration
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.scenarios.manifests.kinds import ManifestKind
from dovetail.scenarios.manifests.selectors import (
    equal_to,
    read_labels,
    read_toleration,
    with_current_names,
)
from dovetail.scenarios.reading.fields import Field, words

RUNTIME_CLASS = ManifestKind("RuntimeClass", "node.k8s.io", ("v1", "v1beta1"), namespaced=False)


@frozen
class RuntimeClass:
    overhead: Resources = Resources()
    node_selector: Selector = ()
    tolerations: tuple[Toleration, ...] = ()

    def scheduling(self, pod: PodSpec) -> PodSpec:
        return evolve(
            pod,
            node_selector=tuple(dict.fromkeys(pod.node_selector + self.node_selector)),
            tolerations=tuple(dict.fromkeys(pod.tolerations + self.tolerations)),
        )


def read_runtime_class(top: Field) -> RuntimeClass:
    top.only(words("apiVersion kind metadata handler overhead scheduling"))
    scheduling = top["scheduling"].only(("nodeSelector", "tolerations"))
    selector = with_current_names(equal_to(read_labels(scheduling["nodeSelector"])))
    return RuntimeClass(
        top["overhead"].only(("podFixed",))["podFixed"].resources(),
        selector,
        tuple(map(read_toleration, scheduling["tolerations"].items())),
    )
