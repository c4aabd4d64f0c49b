"""Following a page of the manual as its reader would."""

import os
import re
import shlex
import subprocess
from pathlib import Path


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def missing_lines(shown, printed):
    """The shown lines that are not printed in that order, however they wrap. `...` stands for any output."""
    rest, missing = " ".join(printed.split()), []
    for line in (" ".join(each.split()) for each in shown):
        if line not in {"", "..."}:
            _, found, after = rest.partition(line)
            rest = after if found else rest
            missing += [] if found else [line]
    return missing


def follow(page, dovetail):
    """Take the page's blocks in order, and return the exit code of each dovetail command.

    A block whose first line is a comment with a path is saved there. A diff is applied to the one file that has its
    old line. The commands of a console block are run, and must print what it shows.
    """
    codes = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "console":
            for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, *shown = session.splitlines()
                assert missing_lines(shown, _run(command, dovetail, codes)) == [], command
        elif language == "diff":
            old, new = (line[1:] for line in text.splitlines())
            (file,) = (each for each in Path().rglob("*.yaml") if old in each.read_text())
            file.write_text(file.read_text().replace(old, new))
        elif path := re.match(r"# (\S+)\n", text):
            Path(path[1]).write_text(text)
    return codes


def _run(command, dovetail, codes):
    match shlex.split(command):
        case ["dovetail", *arguments]:
            result = dovetail(*arguments, "--workers", 1)
            codes.append(result.code)
            return result.out
        case ["echo", "$?"]:
            return str(codes[-1])
        case ["cd", folder]:
            os.chdir(folder)
            return ""
        case arguments:
            return subprocess.check_output(arguments, text=True)
