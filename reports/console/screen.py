"""Writing to a stream that may be a terminal, a file in some old encoding, or a pipe that nobody reads any more."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable
from typing import TextIO

from rich.console import Console
from rich.text import Text

_WIDEST = 120
# Each stand-in is as wide as its symbol, so columns stay aligned.
_SYMBOLS, _STAND_INS = "✓✗·╭╰│─→▲■⋮", "+x|,`|->!#:"
# GitHub's runner obeys a line that starts with `::`, and `##[` anywhere. That of Azure Pipelines obeys `##vso[` too.
_LOG_COMMAND = re.compile(r"^([^\S\n]*):(?=:)|#(?=#(?:vso)?\[)", re.MULTILINE)


def without_log_commands(text: str, escape: str) -> str:
    """Text that a CI runner will only print. `escape` formats the code point of each command's first character."""
    return _LOG_COMMAND.sub(lambda start: (start[1] or "") + escape.format(ord(start[0][-1])), text)


class ScreenError(Exception):
    """The stream takes no more, as when it leads to a full disk."""


class Screen:
    def __init__(self, stream: TextIO | None) -> None:
        # Python gives None for a standard stream that was closed before it started.
        self._stream = stream = stream or io.StringIO()
        console = Console(file=stream)
        self._styled = console.is_terminal and not console.legacy_windows
        self._encoding = console.encoding
        sized = stream.isatty() or "COLUMNS" in os.environ
        self.width = min(console.width, _WIDEST) if sized else _WIDEST

    def show(self, lines: Iterable[Text]) -> None:
        # rich only styles the text. Left to write it too, it would exit 1 on a closed pipe.
        buffer = io.StringIO()
        styler = Console(file=buffer, force_terminal=self._styled)
        for line in lines:
            line.rstrip()
            styler.print(line, soft_wrap=True)
        text = without_log_commands(buffer.getvalue(), r"\x{:02x}")
        if _SYMBOLS.encode(self._encoding, "ignore").decode(self._encoding) != _SYMBOLS:
            text = text.translate(str.maketrans(_SYMBOLS, _STAND_INS))
        self.write(text)

    def write(self, text: str) -> None:
        """A reader that has left, as `head` does, is no error: the exit code must still tell the verdict."""
        try:
            self._stream.write(text.encode(self._encoding, "backslashreplace").decode(self._encoding))
            self._stream.flush()
        except OSError as error:
            # Python flushes the stream again as it exits, and would complain then.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, self._stream.fileno())
            os.close(nowhere)
            if not isinstance(error, BrokenPipeError):
                raise ScreenError(f"cannot write the output: {str(error.strerror).lower()}") from error
