"""The fields of a Job that say when it is done, and when it gives up."""

from __future__ import annotations

from typing import Any

from dovetail.controllers.objects.jobs import DEFAULT_BACKOFF_LIMIT, FailureAction, JobPolicy
from dovetail.scenarios.reading.fields import LARGEST_INT32, Field

_MOST_RETRIES = 10
"""A higher limit is taken as none. Counting up to it would keep a loop of evictions from ever closing."""
_DISRUPTION_TARGET = "DisruptionTarget"
_EXIT_ON_SIGTERM = 143
_EXIT_ON_ERROR = 1


def read_job_policy(spec: Field) -> JobPolicy:
    per_index, rules = spec["backoffLimitPerIndex"], spec["podFailurePolicy"]["rules"].items()
    replacement = spec["podReplacementPolicy"].choice(("TerminatingOrFailed", "Failed"), None)
    return JobPolicy(
        completions=spec["completions"].integer(None),
        backoff_limit=_read_limit(spec["backoffLimit"], None if per_index.given else DEFAULT_BACKOFF_LIMIT),
        backoff_limit_per_index=_read_limit(per_index, None),
        max_failed_indexes=spec["maxFailedIndexes"].integer(None),
        on_disruption=_action(rules, _EXIT_ON_SIGTERM, disrupted=True),
        on_deletion=_action(rules, _EXIT_ON_SIGTERM, disrupted=False),
        on_error=_action(rules, _EXIT_ON_ERROR, disrupted=False),
        waits_for_exit=replacement == "Failed" or spec["podFailurePolicy"].given,
        deadline_seconds=_read_seconds(spec["activeDeadlineSeconds"]),
        ttl_seconds=_read_seconds(spec["ttlSecondsAfterFinished"]),
    )


def _read_limit(field: Field, default: int | None) -> int | None:
    limit = field.integer(default)
    return limit if limit is None or limit <= _MOST_RETRIES else None


def _read_seconds(field: Field) -> int | None:
    """Behind a placeholder, the wait is taken to be a long one."""
    return LARGEST_INT32 if field.is_placeholder else field.integer(None, most=2**63 - 1)


def _action(rules: list[Field], exit_code: int, *, disrupted: bool) -> FailureAction:
    """The action of the first rule of a podFailurePolicy that matches."""
    for rule in rules:
        codes = rule["onExitCodes"]
        listed = exit_code in [each.integer(None) for each in codes["values"].items()]
        by_code = codes.given and listed == (codes["operator"].required().choice(("In", "NotIn"), "In") == "In")
        conditions = [(each["type"].word(), each["status"].word("True")) for each in rule["onPodConditions"].items()]
        if by_code or (disrupted and (_DISRUPTION_TARGET, "True") in conditions):
            return rule["action"].required().choice(tuple(FailureAction), FailureAction.COUNT)
    return FailureAction.COUNT


def write_job_policy(policy: JobPolicy) -> dict[str, Any]:
    """The fields that read back as this policy. Those that are unset are None."""
    rules = [
        {"action": str(policy.on_disruption), "onPodConditions": [{"type": _DISRUPTION_TARGET}]},
        {"action": str(policy.on_deletion), "onExitCodes": {"operator": "In", "values": [_EXIT_ON_SIGTERM]}},
        {"action": str(policy.on_error), "onExitCodes": {"operator": "In", "values": [_EXIT_ON_ERROR]}},
    ]
    counts_all = policy.on_disruption is policy.on_deletion is policy.on_error is FailureAction.COUNT
    return {
        "completions": policy.completions,
        "backoffLimit": LARGEST_INT32 if policy.backoff_limit is None else policy.backoff_limit,
        "backoffLimitPerIndex": policy.backoff_limit_per_index,
        "maxFailedIndexes": policy.max_failed_indexes,
        "podFailurePolicy": None if counts_all else {"rules": rules},
        "podReplacementPolicy": "Failed" if policy.waits_for_exit else None,
        "activeDeadlineSeconds": policy.deadline_seconds,
        "ttlSecondsAfterFinished": policy.ttl_seconds,
    }
