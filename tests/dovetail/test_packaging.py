import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """A wheel that is built from the sdist, as a release's is."""
    folder = tmp_path_factory.mktemp("wheel")
    (sdist,) = SdistBuilder(str(ROOT)).build(directory=str(folder))
    with tarfile.open(sdist) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    (wheel,) = WheelBuilder(sdist.removesuffix(".tar.gz")).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_has_one_top_level_package_with_every_folder_in_it(unpacked):
    assert [each.name for each in unpacked.iterdir() if each.suffix != ".dist-info"] == ["dovetail"]
    packages = {each.parent.name for each in ROOT.glob("dovetail/*/__init__.py")}
    assert {each.parent.name for each in unpacked.glob("dovetail/*/__init__.py")} == packages


def test_the_wheel_works_beside_a_users_packages_of_the_same_names(unpacked, tmp_path):
    for name in ("reports", "scenarios", "controllers"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the user has the same name')")

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(unpacked)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=env, text=True)

    # The command's script does no more than this with its entry point.
    script = (
        "import dovetail, importlib.metadata as m; print(dovetail.explore.__code__.co_filename);"
        "m.entry_points(group='console_scripts')['dovetail'].load()(['--version'])"
    )
    assert python("-c", script).startswith(str(unpacked))
    assert "nodes-within-limit" in python("-m", "dovetail", "explore", "node-limit-batch", "-o", "html")
