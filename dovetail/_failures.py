"""What the user is told when a command does not get as far as its report."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

import click

from dovetail.checking.exits import DefectError, Exit
from dovetail.explorer.search.caps import StoppedError
from dovetail.reports.console.diagnostics import error_lines
from dovetail.reports.console.screen import Screen, ScreenError
from dovetail.reports.console.text import BLANK, words
from dovetail.scenarios.errors import BadInput, Problem

_TRACEBACK_SWITCH = "DOVETAIL_TRACEBACK"


def report_failure(error: Exception | KeyboardInterrupt) -> Exit:
    screen = Screen(sys.stderr)
    match error:
        case click.exceptions.NoArgsIsHelpError():
            screen.write(error.format_message() + "\n")
            return Exit.BAD_INPUT
        case click.UsageError():
            command = error.ctx.command_path if error.ctx else "dovetail"
            _show(screen, [Problem(error.format_message(), help=f"see `{command} --help`")])
            return Exit.BAD_INPUT
        case BadInput():
            _show(screen, error.problems)
            return Exit.BAD_INPUT
        case ScreenError():
            _show(screen, [Problem(str(error))])
            return Exit.BAD_INPUT
        case KeyboardInterrupt() | click.Abort():
            screen.show([words("Interrupted, with no verdict.", "yellow")])
            return Exit.INCONCLUSIVE
        case StoppedError():
            screen.show([words(f"Stopped by {error.reason} before the search began, with no verdict.", "yellow")])
            return Exit.INCONCLUSIVE
        case _:
            _show_defect(screen, error if isinstance(error, DefectError) else DefectError.caused_by(error))
            return Exit.DEFECT


def _show(screen: Screen, problems: Sequence[Problem]) -> None:
    # The variants of a scenario share its mistakes.
    for number, each in enumerate(dict.fromkeys(problems)):
        lines = error_lines(each.message, screen.width, file=each.file, line=each.line, help=each.help)
        screen.show([BLANK, *lines] if number else lines)


def _show_defect(screen: Screen, defect: DefectError) -> None:
    if os.environ.get(_TRACEBACK_SWITCH):
        screen.show(map(words, defect.details.splitlines()))
    advice = f"please report this, with your input and the traceback that {_TRACEBACK_SWITCH}=1 prints"
    _show(screen, [Problem(defect.message, help=defect.help or advice)])
