"""A temporary copy of a program's input, and running the program on it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from attrs import frozen

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.limits import MOST_BYTES, MOST_RENDERING_SECONDS
from dovetail.scenarios.reading.suggestions import printable

ALLOW_DOWNLOADS, ALLOW_PLUGINS = "--allow-downloads", "--allow-plugins"
_LONGEST_COMPLAINT = 300


@frozen(kw_only=True)
class Permissions:
    """What the user lets kustomize and helm do. Only the command line grants these: a pull request can edit files."""

    downloads: bool = False
    plugins: bool = False


NOTHING_ALLOWED = Permissions()


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def joined(folder: Path, reference: str) -> Path:
    """The path as a user would write it: without `..`, unless a link makes that another place."""
    path = folder / reference
    short = Path(os.path.normpath(path))
    return short if real(short) == real(path) else path


class StagingFolder:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    @contextmanager
    def of(cls, files: Mapping[Path, bytes]) -> Iterator[StagingFolder]:
        """`files` are by their absolute paths."""
        with tempfile.TemporaryDirectory(prefix="dovetail-") as root:
            stage = cls(real(Path(root)))
            for path, data in files.items():
                copy = stage.copy_of(path)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(data)
                copy.chmod(0o700 if os.access(path, os.X_OK) else 0o600)
            yield stage

    def copy_of(self, path: Path) -> Path:
        return self.root / path.relative_to(path.anchor)

    def run(self, command: Sequence[str | Path], source: Path, environment: Mapping[str, str]) -> bytes:
        """What the program prints. Raises `BadInput` at `source` if it is missing, fails or takes too long."""
        name = str(command[0])
        if (program := shutil.which(name)) is None:
            raise BadInput(Problem(f"this needs {name}, which is not on PATH", str(source), help="install it"))
        try:
            done = subprocess.run(
                [Path(program).absolute(), *command[1:]],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=self.root,
                env={**os.environ, "KUBECONFIG": os.devnull, **environment},
                timeout=MOST_RENDERING_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise BadInput(Problem(f"{name} took over {MOST_RENDERING_SECONDS} seconds", str(source))) from None
        except OSError as error:
            raise BadInput(Problem(f"{name} cannot be run: {error.strerror}", str(source))) from None
        if done.returncode:
            raise BadInput(Problem(f"{name} cannot render this: {self._complaint(done.stderr)}", str(source)))
        if len(done.stdout) > MOST_BYTES:
            raise BadInput(Problem(f"{name} makes over {MOST_BYTES // 10**6} MB of this", str(source)))
        return done.stdout

    def _complaint(self, errors: bytes) -> str:
        """The end of the message, where both programs put the cause, with the user's paths for the stage's."""
        lines = errors.decode(errors="replace").rpartition("Error:")[2].splitlines()
        text = " ".join(word for line in lines if "--debug" not in line for word in line.split())
        text = re.sub(rf"{re.escape(str(self.root))}(/[^\s'\":]*)", lambda path: os.path.relpath(path[1]), text)
        if len(text) > _LONGEST_COMPLAINT:
            text = f"...{text[-_LONGEST_COMPLAINT:]}"
        return " ".join(map(printable, text.split()))
