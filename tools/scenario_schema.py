"""The JSON Schema of a scenario file, for editors. Versions, behaviors and properties come from the model itself."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from typing import Any

from dovetail.controllers.objects.behaviors import DEFAULT_VERSION, VERSIONS, Behavior, FeatureGate
from dovetail.controllers.objects.node_classes import RESERVATION_KINDS
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.registry import built_in
from dovetail.controllers.objects.scenario import CLOUD_FAULTS
from dovetail.explorer.runtime.bounds import LOST_REPLY, RESTART, WRITE_ERROR
from dovetail.properties.catalog import properties_in
from dovetail.scenarios.manifests.selectors import CAPACITY_TYPES, EFFECTS
from dovetail.scenarios.sections.bounds import WRITE_VERBS, written_kinds
from dovetail.scenarios.sections.checks import COMMON_OPTIONS
from dovetail.scenarios.sections.events import EventVerb
from dovetail.scenarios.sections.switches import UNMODELLED_GATES
from dovetail.volcano.objects import ACTIONS

Schema = dict[str, Any]

# The loader takes a name as it was spelled, so a zone may be `1` and a node `n`. And null is "not given".
_WORD: Schema = {"type": ["string", "number", "boolean", "null"]}
_FLAG: Schema = {"type": ["boolean", "null"]}
_COUNT: Schema = {"type": ["integer", "null"], "minimum": 0}
_QUANTITY: Schema = {"type": ["string", "number", "null"]}
_PATCH: Schema = {"type": ["object", "null"]}
_GATES = sorted({*built_in().named(FeatureGate), *UNMODELLED_GATES})


def scenario_schema() -> Schema:
    """An editor applies one schema to every document of a file, so this one lets Kubernetes objects through."""
    keys = _keys()
    # A variant is merged into its scenario, so the keys of both have one definition.
    shared = {name: {"$ref": f"#/definitions/{name}"} for name in keys}
    header = {"apiVersion": {"enum": ["dovetail/v1"]}, "kind": {"enum": ["Scenario"]}}
    variants = _say("Named changes to the keys above. Maps merge, and lists replace.", _map(_record(shared)))
    ours = [
        {"required": ["kind"], "properties": {"kind": {"const": "Scenario"}}},
        {"required": ["apiVersion"], "properties": {"apiVersion": {"pattern": "^dovetail"}}},
    ]
    return {
        "title": "dovetail scenario",
        "description": "One Scenario document, then any Kubernetes documents.",
        "if": {"anyOf": ours},
        "then": _record(header | shared | {"variants": variants}, "apiVersion", "kind"),
        "definitions": keys,
    }


def _keys() -> dict[str, Schema]:
    numbers = "|".join(each[1:].replace(".", r"\.") for each in VERSIONS if each != "latest")
    # Unquoted, 1.10 reaches a validator as the number 1.1.
    version = {"anyOf": [_choice(VERSIONS), {"type": ["string", "number"], "pattern": rf"^v?({numbers})(\.[0-9]+)?$"}]}
    behaviors = {
        name: _say(switch.meaning, _choice(switch.values)) for name, switch in built_in().named(Behavior).items()
    }
    actions = _list(_choice(ACTIONS))
    effect = _choice(EFFECTS)
    taint = _record(_words("pool", "key", "value") | {"effect": effect}, "pool", "key", "effect")
    invariant = _words("name", "expression", "message") | {"when": _choice(("always", "settled"))}
    return {
        "name": _say("What reports call it. Default: the file's name.", _WORD),
        "description": _say("What it is about.", _WORD),
        "source": _say("A link to the bug report or proposal behind it.", _WORD),
        "karpenter": _say(f"The version to model. Default: {DEFAULT_VERSION}.", version),
        "behaviors": _say("Switches on top of that version.", _record(behaviors)),
        "featureGates": _say("Karpenter's feature gates.", _record(dict.fromkeys(_GATES, _FLAG))),
        "volcano": _say("How Volcano is set up.", _record({"actions": actions, "gangProtectsVictims": _FLAG})),
        "manifests": _say("More files, folders or patterns, relative to this file.", _list(_WORD)),
        "patches": _say("Kind/name to a patch, or to null to remove the object.", _map(_PATCH)),
        "replicas": _say("Kind/name to a count.", _map(_COUNT)),
        "instanceTypes": _say(
            "What the cloud offers. Default: the built-in AWS catalog.",
            {"anyOf": [_list(_instance_type()), _record({"ec2": _list({"type": "object"})}, "ec2")]},
        ),
        "capacityReservations": _say("What the node classes' selector terms find.", _list(_reservation())),
        "zones": _say("Default: those that the manifests name, or else three.", _list(_WORD)),
        "bootTaints": _say("Taints put on each new node from outside, and removed once it is Ready.", _list(taint)),
        "nodes": _say("The nodes at the start, oldest first.", _list(_node())),
        "accept": _say(
            "Fields that are not modelled, and that may be left out of the verdict.",
            _list(_record(_words("field", "object", "reason"), "field", "reason")),
        ),
        "clock": _say("The UTC time at the start, such as 2024-01-01T12:00.", _WORD),
        "events": _say("Each happens once, in this order.", _list(_event())),
        "bounds": _say("How much may go wrong in one run.", _bounds()),
        "invariants": _say("Properties of your own, in CEL.", _list(_record(invariant, "name", "expression"))),
        "check": _say("The properties to check. Default: all that apply.", _list(_check())),
        "expect": _say("A property, or its id, to its verdict. Default: holds.", _map(_choice(("holds", "violated")))),
    }


def _instance_type() -> Schema:
    figures = dict.fromkeys(("cpu", "memory", "price", "spotPrice"), _QUANTITY)
    amounts = dict.fromkeys(("resources", "allocatable", "actualAllocatable"), _map(_QUANTITY))
    return _record({"name": _WORD, **figures, "labels": _map(_WORD), **amounts}, "name", "cpu", "memory", "price")


def _reservation() -> Schema:
    keys = _words("id", "instanceType", "zone") | {"count": _COUNT, "type": _choice(RESERVATION_KINDS)}
    return _record(keys, "id", "instanceType")


def _node() -> Schema:
    keys = _words("name", "instanceType", "pool", "zone") | {
        "capacityType": _choice(CAPACITY_TYPES),
        "pods": _say("One owner for each replica on it, such as Deployment/web.", _list(_WORD)),
        "drifted": _FLAG,
        "ready": _FLAG,
        "count": _say("This many alike, named NAME-1 and so on.", _COUNT),
    }
    return _record(keys, "name", "instanceType")


def _faults() -> dict[str, dict[str, Schema]]:
    """What each can be narrowed by."""
    write = {
        "verb": _choice(WRITE_VERBS),
        "kind": _choice(written_kinds(built_in())),
        "name": _WORD,
    }
    launch = _words("pool", "instanceType", "zone") | {"capacityType": _choice(CAPACITY_TYPES)}
    of_the_cloud = dict.fromkeys(CLOUD_FAULTS, launch)
    return {WRITE_ERROR: write, LOST_REPLY: write, **of_the_cloud}


def _bounds() -> Schema:
    times, open_ended = _either(_COUNT, _choice(["always"])), _either(_COUNT, _choice(["unlimited"]))
    faults = {name: _either(times, _record({"times": times} | keys)) for name, keys in _faults().items()}
    return _record(
        {
            "pauses": _say("Reconciles that are interrupted part-way. Default: 1.", open_ended),
            "staleReads": _say("Watches that fall behind. Default: 1.", open_ended),
            "lag": _say("By how many changes a watch may fall behind. Default: 2.", _COUNT | {"minimum": 1}),
            "earlyTimers": _say("Timers that overtake faster work. Default: 0.", _COUNT),
            "reorderings": _say("Steps taken out of the order among machines. Default: unlimited.", open_ended),
            "faults": _record({RESTART: _either(_COUNT, _record({"times": _COUNT})), **faults}),
            "total": _say("All of these together.", _COUNT),
        }
    )


def _event() -> Schema:
    fault = _either(_choice(_faults()), _record({name: _record(keys) for name, keys in _faults().items()}))
    shapes = {"word": _WORD, "patches": _map(_PATCH), "counts": _map(_COUNT), "fault": fault}
    shapes["process"] = _choice(["karpenter"])
    verbs = {each.name: _say(each.meaning, shapes[each.takes]) for each in built_in().all(EventVerb)}
    manner = {"when": _choice(("anytime", "settled")), "force": _say("With delete: strip finalizers.", _FLAG)}
    return _record(verbs | manner) | {"oneOf": [{"required": [verb]} for verb in verbs]}


def _check() -> Schema:
    options = _words("id", "pool", "workload", "resource", "schedule", "duration") | {
        "count": _choice(("kept", "live", "all")),
        "atLeast": _say("A count, or a percentage.", _QUANTITY),
        "nodes": _say("A pool to its count of nodes.", _map(_COUNT)),
        "pending": _COUNT,
        "reasons": _list(_choice(each.value for each in Reason)),
    }
    with_options = {
        name: _say(
            " ".join((inspect.getdoc(judge) or "").partition("\n\n")[0].split()),
            _record({key: options[key] for key in (*COMMON_OPTIONS, *sorted(judge.options))}),
        )
        for name, judge in properties_in(built_in()).items()
    }
    # Any other name may be that of an invariant.
    one_key = {"additionalProperties": _record(_words("id")), "minProperties": 1, "maxProperties": 1}
    return _either(_choice(properties_in(built_in())), _WORD, _record(with_options) | one_key)


def _say(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}


def _words(*names: str) -> dict[str, Schema]:
    return dict.fromkeys(names, _WORD)


def _choice(values: Iterable[object]) -> Schema:
    return {"enum": [*values, None]}


def _either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _list(item: Schema) -> Schema:
    return {"type": ["array", "null"], "items": item}


def _map(value: Schema) -> Schema:
    return {"type": ["object", "null"], "additionalProperties": value}


def _record(keys: dict[str, Schema], *required: str) -> Schema:
    needs = {"required": list(required)} if required else {}
    return {"type": ["object", "null"], "properties": keys, **needs, "additionalProperties": False}
