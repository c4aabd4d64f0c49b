import pytest

from dovetail.audit.plans import Plans
from tests.audited import audit

__all__ = ["audit"]


@pytest.fixture
def unsearched(audit, monkeypatch):
    """An audit that has no scenarios, for the findings that need none."""
    monkeypatch.setattr(Plans, "merged", lambda self: ())
    return audit
