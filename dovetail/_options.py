"""The flags that commands share. `--help` loads this, so it imports nothing heavy."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from dovetail.forecast.inputs import ClusterRequest

Command = TypeVar("Command", bound=Callable[..., Any])


def assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name and value):
        raise ValueError(f"{text!r} is not NAME=VALUE, such as countPlannedNodes=true")
    return name, value


def count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]*", text):
        raise ValueError(f"{text!r} is not a whole number above 0")
    return int(text)


def seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not float(text):
        raise ValueError(f"{text!r} is not a number of seconds above 0")
    return float(text)


def address(text: str) -> str:
    match = re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):(?P<port>[0-9]{1,5})", text)
    if not match or not 0 < int(match["port"]) < 2**16:
        raise ValueError(f"{text!r} is not the address of a Dask scheduler, such as tcp://127.0.0.1:8786")
    return text


def size(text: str) -> int:
    """Bytes, in the units of Kubernetes: 2G is 2 * 1000**3, and 2Gi is 2 * 1024**3."""
    match = re.fullmatch(r"([0-9]*\.?[0-9]+) ?(?:([kmgt])(i?))?b?", text.lower())
    if not match or not float(match[1]):
        raise ValueError(f"{text!r} is not a size, such as 500M or 2Gi")
    power = "kmgt".index(match[2]) + 1 if match[2] else 0
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


_VERSION = click.option("--karpenter", metavar="VERSION", help="Model this version of Karpenter, such as v1.9.")
plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE",
    help="Run this Python file, and add what it declares. Can repeat.",
)
reorderings_option = click.option(
    "--reorderings",
    type=click.IntRange(min=0),
    metavar="N",
    help="Search only the runs with up to this many steps out of the order among machines. Default: every order.",
)
total_time_option = click.option(
    "--max-total-time",
    type=seconds,
    metavar="SECONDS",
    help="Give up all the searches after this long, and show each result as it comes.",
)
_OPTIONS = (
    plugin_option,
    click.option(
        "--behavior",
        "behaviors",
        type=assignment,
        multiple=True,
        metavar="NAME=VALUE",
        help="Set a behavior on top of the version. Can repeat.",
    ),
    click.option("--instance-types", metavar="FILE", help="Take the instance types from this file."),
    click.option("--max-states", type=count, metavar="N", help="Give up a search at this many states."),
    click.option("--max-time", type=seconds, metavar="SECONDS", help="Give up a search after this long."),
    click.option(
        "--max-memory",
        type=size,
        metavar="SIZE",
        help="Give up at this much memory, such as 2Gi. Default: half the machine's.",
    ),
    click.option("--workers", type=count, metavar="N", help="Run this many searches at once. Default: one per core."),
    click.option("--scheduler", type=address, metavar="ADDRESS", help="Run the searches on this Dask cluster."),
    click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        metavar="FORMAT[=PATH]",
        help="Write a report (json, html, junit, sarif, markdown or graphml) to PATH, or alone to standard output. "
        "Can repeat.",
    ),
    click.option("--all-steps", is_flag=True, help="Also show the steps that play no part in a violation."),
)


def check_options(command: Command) -> Command:
    """Give a command the fields of `CheckOptions` as keyword arguments."""
    return _VERSION(options_but_version(command))


def options_but_version(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def rendering_options(command: Command) -> Command:
    downloads = click.option(
        "--allow-downloads", is_flag=True, help="Let kustomize and helm fetch remote bases and charts."
    )
    plugins = click.option(
        "--allow-plugins", is_flag=True, help="Let kustomize and helm run plug-ins, which can do anything."
    )
    return downloads(plugins(command))


def cluster_options(command: Command) -> Command:
    """The options of `why` and `plan`. `cluster_request` takes the ones that are not fields of `CheckOptions`."""
    at = click.option("--at", metavar="TIME", help="Judge budgets and expiry at this time. Default: that of the dump.")
    accept = click.option(
        "--accept", multiple=True, metavar="FIELD", help="Take this unmodelled field to change nothing. Can repeat."
    )
    return at(accept(rendering_options(check_options(command))))


def cluster_request(paths: tuple[str, ...], options: dict[str, Any]) -> ClusterRequest:
    from dovetail.forecast.inputs import ClusterRequest
    from dovetail.scenarios.rendering.stage import Permissions

    allowed = Permissions(downloads=options.pop("allow_downloads"), plugins=options.pop("allow_plugins"))
    return ClusterRequest(
        paths=[*map(Path, paths)], at=options.pop("at"), accept=options.pop("accept"), allowed=allowed
    )
