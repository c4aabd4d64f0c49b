"""What a batch Job's spec says about finishing, retrying and failing."""

from __future__ import annotations

from enum import StrEnum

from attrs import frozen

from dovetail.explorer.runtime.values import Fixed

DEFAULT_BACKOFF_LIMIT = 6


class FailureAction(StrEnum):
    """What a `podFailurePolicy` does about a pod that has failed."""

    COUNT = "Count"
    IGNORE = "Ignore"
    FAIL_JOB = "FailJob"
    FAIL_INDEX = "FailIndex"


@frozen(cache_hash=True, kw_only=True)
class JobPolicy(Fixed):
    """A limit of None is never reached."""

    completions: int | None = None
    """With None, the first success ends the starting of pods."""
    backoff_limit: int | None = DEFAULT_BACKOFF_LIMIT
    backoff_limit_per_index: int | None = None
    max_failed_indexes: int | None = None
    on_disruption: FailureAction = FailureAction.COUNT
    """For a pod that is evicted, preempted or lost with its node."""
    on_deletion: FailureAction = FailureAction.COUNT
    """For a pod that is deleted outright, and so never gets the condition `DisruptionTarget`."""
    on_error: FailureAction = FailureAction.COUNT
    """For a pod that fails by itself."""
    waits_for_exit: bool = False
    """`podReplacementPolicy: Failed`. Otherwise a pod has failed as soon as it is terminating."""
    deadline_seconds: int | None = None
    ttl_seconds: int | None = None
