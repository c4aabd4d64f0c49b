"""What running programs listen on, according to Linux."""

import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest

_LISTEN = "0A"


def addresses_listened_on(programs):
    """By program, for those that listen at all."""
    if sys.platform != "linux":
        pytest.skip("needs /proc")
    listeners = dict(_listeners())
    found = {}
    for program in programs:
        program.check()
        for descriptor in Path(f"/proc/{program.process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if address := listeners.get(str(descriptor.readlink())):
                    found.setdefault(program.name, set()).add(address)
    return found


def _listeners():
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        path = Path("/proc/net", table)
        for line in path.read_text().splitlines()[1:] if path.exists() else ():
            columns = line.split()
            if columns[3] == _LISTEN:
                digits = columns[1].partition(":")[0]
                words = (int(digits[start : start + 8], 16) for start in range(0, len(digits), 8))
                packed = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
                yield f"socket:[{columns[9]}]", socket.inet_ntop(family, packed)
