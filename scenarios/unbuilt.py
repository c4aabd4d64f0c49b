"""What the scenario format has and the model cannot run yet. Each is read in full, then refused.

To lift a refusal, delete its row.
"""

from __future__ import annotations

from scenarios.reading.fields import Field

UNBUILT = {
    "a static pool": "remove spec.replicas, or leave the pool out with `patches`",
    "this feature gate": "remove it",
    "`latest`": "name a version, such as v1.14",
    "a forced delete": "remove `force`",
    "switching a fault": "set the fault under bounds.faults",
}


def refuse_if_unbuilt(feature: str, field: Field) -> None:
    if feature in UNBUILT:
        lead = "cannot be used:" if field.given else "is missing, and"
        field.reject(f"{lead} dovetail does not support {feature} yet", UNBUILT[feature])
