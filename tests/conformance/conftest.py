import pytest

from tests.conformance import programs
from tests.conformance.control_plane import control_plane
from tests.required import lacking


@pytest.fixture(scope="session")
def tools():
    if missing := [name for name in programs.NEEDED if not programs.find(name)]:
        lacking(f"{', '.join(missing)} not found: run `make programs`")


@pytest.fixture(scope="module")
def plane(tools, tmp_path_factory):
    """One for each file, as the scheduler must see no nodes or pods but those of its own case."""
    with control_plane(tmp_path_factory.mktemp("control-plane")) as started:
        yield started
