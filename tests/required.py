"""What becomes of a test that lacks a program."""

import os

import pytest


def lacking(reason):
    """Skip the test, or fail it where every test must run, as in CI."""
    if os.environ.get("DOVETAIL_REQUIRE_TOOLS") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
