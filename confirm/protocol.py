"""Talking to the host: one JSON command a line, and one reply to each."""

from __future__ import annotations

import json
import select
import signal
import subprocess
import tempfile
from math import inf
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple, Self

from attrs import field, frozen

Json = dict[str, Any]

START, READ, CALL, REPLY = "start", "read", "call", "reply"
"""The places at which a reconcile waits: before it begins, before a read, and before and after a call takes effect."""

# A goroutine that waits for a mutex hangs the host, whose clock then never moves.
_SECONDS_FOR_A_REPLY = 120
# One thread makes the order of goroutines more repeatable, and most runs end before they need collect any garbage.
# Karpenter's options read the environment, so it has no more.
_ENVIRONMENT = {"GOMAXPROCS": "1", "GOGC": "off", "GOMEMLIMIT": "128MiB"}


class HostError(Exception):
    """The host crashed, hung or refused a command."""


class Reconcile(NamedTuple):
    """One of Karpenter's controllers, by the name that it logs, and a key. A singleton's key is empty."""

    controller: str
    key: str = ""


@frozen(kw_only=True)
class Gate:
    """`object` is what a write would leave in the store, or the argument of a cloud call."""

    id: str
    controller: str
    key: str
    at: str
    verb: str = ""
    kind: str = ""
    name: str = ""
    caller: str = ""
    object: Json | None = field(default=None, eq=False)
    refusal: str = ""

    @property
    def reconcile(self) -> Reconcile:
        return Reconcile(self.controller, self.key)

    @property
    def request(self) -> tuple[str, str, str]:
        return self.verb, self.kind, self.name


class Host:
    """One process of the host. `transcript` has each command, with its reply under the key `reply`."""

    def __init__(self, program: Path, most_commands: float = inf) -> None:
        self._most_commands = most_commands
        self.transcript: list[Json] = []
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, env=_ENVIRONMENT
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._process.kill()
        self._process.communicate()
        self._errors.close()

    def send(self, **command: Any) -> Json:
        commands, replies = self._process.stdin, self._process.stdout
        assert commands is not None
        assert replies is not None
        if len(self.transcript) >= self._most_commands:
            raise HostError(f"it has not come to an end in {self._most_commands:,} commands")
        try:
            commands.write(json.dumps(command).encode() + b"\n")
            commands.flush()
        except BrokenPipeError:
            raise HostError(f"it has crashed: {self._last_words()}") from None
        if not select.select([replies], [], [], _SECONDS_FOR_A_REPLY)[0]:
            self._process.send_signal(signal.SIGQUIT)
            raise HostError(f"it has hung: {self._last_words()}")
        line = replies.readline()
        if not line.startswith(b"{"):
            raise HostError(f"it has crashed: {self._last_words()}")
        reply: Json = json.loads(line)
        self.transcript.append(command | {"reply": reply})
        if "error" in reply:
            raise HostError(f"it has refused `{next(iter(command))}`: {reply['error']}")
        return reply

    def _last_words(self) -> str:
        """The first line of what Go prints as it dies. All of it, with the stacks, goes into the transcript."""
        self._process.wait()
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip()
        self.transcript.append({"stderr": said})
        return said.partition("\n")[0] or f"exit code {self._process.returncode}"
