from tests.audited import audit

__all__ = ["audit"]
