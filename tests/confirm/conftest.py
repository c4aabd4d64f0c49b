import shutil

import pytest

from dovetail.confirm.build import built
from dovetail.confirm.releases import release_of
from tests.required import lacking


@pytest.fixture(scope="session")
def go():
    found = shutil.which("go")
    if found is None:
        lacking("Go is not installed")
    return found


@pytest.fixture(scope="session")
def program(go):
    """The host for a version. A first build takes minutes, so tests keep to v1.14 and the three that share one."""
    return lambda version: built(release_of(version))
