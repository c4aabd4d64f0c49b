"""What a pod scheduler needs beyond `dovetail.model`. `dovetail.volcano` shows it in use. It may yet change."""

from dovetail.controllers.nomination.filters import SchedulingCycle
from dovetail.controllers.nomination.placing import Forget, Placed
from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.remarks import Decides, Obstacle, Phrase, Stalls, counted, listed
from dovetail.controllers.objects.resources import spell, total
from dovetail.controllers.objects.schedulers import PodScheduler
from dovetail.controllers.objects.subresources import Bind
from dovetail.controllers.objects.workloads import CRITICAL_PRIORITIES, Owner, Pod, Unplaced, Workload
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.writes import Write
from dovetail.model._kinds import reader
from dovetail.scenarios.manifests.documents import read_name
from dovetail.scenarios.manifests.pods import VOLUMES_UNMODELLED, read_annotated_number
from dovetail.scenarios.manifests.readers import OpenManifest
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.limits import MOST_REPLICAS
from dovetail.scenarios.sections.custom import ScenarioKey

__all__ = [
    "CRITICAL_PRIORITIES",
    "MOST_REPLICAS",
    "VOLUMES_UNMODELLED",
    "Behaviors",
    "Bind",
    "Decides",
    "Field",
    "Forget",
    "FrozenMap",
    "Kind",
    "Node",
    "Obstacle",
    "OpenManifest",
    "Owner",
    "Phrase",
    "Placed",
    "Pod",
    "PodScheduler",
    "ScenarioKey",
    "SchedulingCycle",
    "Stalls",
    "Unplaced",
    "Workload",
    "Write",
    "counted",
    "listed",
    "read_annotated_number",
    "read_name",
    "reader",
    "spell",
    "total",
]
