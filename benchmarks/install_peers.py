"""Install minicheck and musil in .peers, which git ignores: python -m benchmarks.install_peers"""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

_FOLDER = Path(__file__).parents[1] / ".peers"
PYTHON = _FOLDER / "bin" / "python"
_PEERS = ("minicheck==0.4.0", "musil==0.36.7")


def _make_environment() -> None:
    """musil needs Python 3.12."""
    if sys.version_info >= (3, 12):
        subprocess.run([sys.executable, "-m", "venv", _FOLDER], check=True)
    elif shutil.which("micromamba"):
        packages = ("python=3.12", "pip")
        subprocess.run(["micromamba", "create", "-qy", "-p", str(_FOLDER), "-c", "conda-forge", *packages], check=True)
    else:
        sys.exit("musil needs Python 3.12: run this with it, or install micromamba, which can fetch it")


if __name__ == "__main__":
    if not PYTHON.exists():
        _make_environment()
    sys.exit(subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *_PEERS], check=False).returncode)
