"""Compiling the host against one Karpenter, in the user's cache."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

from dovetail.confirm.releases import MODULE, Release
from dovetail.scenarios.errors import BadInput, Problem

SOURCES = Path(__file__).parent / "host"

# Karpenter brings some 900 packages, and the host's runs are short, so only the standard library is optimized. With
# -trimpath, a checkout shares the compiled packages of the release that it replaces.
FLAGS = ("-mod=mod", "-trimpath", "-gcflags=all=-N -l -dwarf=false", "-gcflags=std=-dwarf=false")
ENVIRONMENT = {"CGO_ENABLED": "0", "GOWORK": "off"}
# Nearly every package imports one of these modules of golang.org/x, and some releases differ in little else. Karpenter
# makes no decision by them, so asking for a later release's versions lets the two share most of a build.
_OF_V1_11 = {"net": "v0.55.0", "sync": "v0.20.0", "sys": "v0.45.0", "term": "v0.43.0", "text": "v0.37.0"}
_OF_V1_14 = {"net": "v0.56.0", "sync": "v0.21.0", "sys": "v0.46.0", "term": "v0.44.0", "text": "v0.39.0"}
_AT_LEAST = {"v1.9": _OF_V1_11, "v1.10": _OF_V1_11, "v1.13": _OF_V1_14}
_LINES_OF_AN_ERROR = 12
_GET_GO = "install Go 1.26 or later from https://go.dev/dl, or with `conda install -c conda-forge go-nocgo`"


def _folder_for(release: Release) -> Path:
    """Each release has a module of its own, so that none is built with another's dependencies."""
    digest = hashlib.sha256(repr((FLAGS, release.source)).encode())
    for file in sorted(SOURCES.glob("*.go")):
        digest.update(file.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return cache / "dovetail" / "hosts" / f"{release.version}-{digest.hexdigest()[:12]}"


def built(release: Release, progress: Callable[[str], None] = lambda _: None) -> Path:
    """The path of the host, which is built first if need be. Raises `BadInput` if it cannot be.

    A checkout may have been edited since the last time, so Go is asked every time.
    """
    folder = _folder_for(release)
    program = folder / "host"
    if program.exists() and release.source is None:
        return program
    go = shutil.which("go")
    if go is None:
        raise BadInput(Problem("running real Karpenter needs Go, and `go` is not on PATH", help=_GET_GO))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _write_module(folder, release)
            _compile(go, folder, release, progress)
    except OSError as error:
        message = f"cannot build in {folder}: {str(error.strerror).lower()}"
        raise BadInput(Problem(message, help="set XDG_CACHE_HOME to a folder that you can write to")) from None
    return program


def _write_module(folder: Path, release: Release) -> None:
    lines = ["module host", "go 1.25", f"require {MODULE} {release.version}"]
    shared = _AT_LEAST.get(release.version.rpartition(".")[0], {})
    lines += (f"require golang.org/x/{name} {version}" for name, version in shared.items())
    if release.source:
        lines.append(f"replace {MODULE} => {json.dumps(str(release.source), ensure_ascii=False)}")
    (folder / "go.mod").write_text("\n".join(lines) + "\n", encoding="utf-8")
    for file in SOURCES.glob("*.go"):
        shutil.copyfile(file, folder / file.name)


def _compile(go: str, folder: Path, release: Release, progress: Callable[[str], None]) -> None:
    """`progress` gets each line of Go's: a module that it downloads, or a package that it compiles."""
    progress("")
    complaints: deque[str] = deque(maxlen=_LINES_OF_AN_ERROR)
    command = [go, "build", "-v", *FLAGS, "-ldflags=-s -w", "-o", "host.new", "."]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | ENVIRONMENT, stderr=subprocess.PIPE, stdout=sys.__stderr__, text=True
    ) as compiler:
        assert compiler.stderr is not None
        for line in map(str.strip, compiler.stderr):
            if " " in line and not line.startswith("go: downloading"):
                complaints.append(line)
            else:
                progress(line)
    if compiler.returncode:
        said = "; ".join(complaints)
        advice = _GET_GO if "requires go" in said else f"run `go build` in {folder} to see more"
        raise BadInput(Problem(f"the host does not build against {release}: {said}", help=advice))
    (folder / "host.new").replace(folder / "host")
