"""Loading plug-ins. Only the command line or a Python call names one, and never a scenario or a report."""

from __future__ import annotations

import ast
import hashlib
import os
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from attrs import frozen

from dovetail.controllers.objects.registry import Registry, built_in, declared_in
from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.search.caps import StoppedError
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.files import read_bytes


@frozen(cache_hash=True)
class PluginSource:
    """A plug-in as workers get it, since they read no file."""

    file: str
    code: bytes

    @property
    def name(self) -> str:
        return Path(self.file).stem

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.code).hexdigest()


def read_plugins(paths: Iterable[str | os.PathLike[str]]) -> tuple[PluginSource, ...]:
    """Read these files and run them. Raises `BadInput`."""
    files = {os.path.realpath(each): os.fspath(each) for each in paths}.values()
    plugins = tuple(PluginSource(file, read_bytes(Path(file))) for file in files)
    registry_with(plugins)
    return plugins


class _Extended(Registry):
    def __reduce__(self) -> tuple[Any, ...]:
        return registry_with, (self.plugins,)


@cache
def registry_with(plugins: tuple[PluginSource, ...]) -> Registry:
    """The built-in declarations, and those of these plug-ins. Raises `BadInput`."""
    declarations = list(built_in().declarations)
    taken = {name: "dovetail" for each in declarations for name in each.claims()}
    for plugin in plugins:
        known = set(map(id, declarations))
        own = [each for each in declared_in([_module_of(plugin)]) if id(each) not in known]
        if not own:
            remedy = "bind a Manager, kind, behavior or property of dovetail.model to a top-level name"
            raise BadInput(Problem("this plug-in declares nothing", plugin.file, help=remedy))
        for name in (name for each in own for name in each.claims()):
            if name in taken:
                raise BadInput(Problem(f"the {name} is already declared by {taken[name]}", plugin.file))
            taken[name] = plugin.file
        declarations += own
    return _Extended(declarations, plugins) if plugins else built_in()


@cache
def _module_of(plugin: PluginSource) -> ModuleType:
    """Its name is the same in every process, so that its objects can be pickled."""
    module = ModuleType(f"dovetail_plugin_{hashlib.sha256(repr(plugin).encode()).hexdigest()[:16]}")
    module.__file__ = plugin.file
    sys.modules[module.__name__] = module
    try:
        tree = ast.parse(plugin.code, plugin.file)
        _refuse_shadowing(tree, plugin.file)
        exec(compile(tree, plugin.file, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        raise BadInput(Problem(f"this plug-in is not valid Python: {error.msg}", plugin.file, error.lineno)) from None
    except (Exception, SystemExit) as error:
        raise blame(error, plugin.file) from None
    return module


def _refuse_shadowing(tree: ast.Module, file: str) -> None:
    """A second function of the same name would silently drop the property or the patch that the first declares."""
    declaring = set()
    for each in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        if each.name in declaring:
            raise BadInput(Problem(f"`{each.name}` is defined twice", file, each.lineno, "rename one of them"))
        if each.decorator_list:
            declaring.add(each.name)


def blame(error: BaseException, file: str, line: int | None = None) -> BaseException:
    """What to raise for an error in a plug-in's code: bad input, at the last line of that file which ran."""
    if isinstance(error, BadInput | StoppedError):
        return error
    lines = [at for frame, at in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    message = (
        str(error) if isinstance(error, DeclarationError) else f"the plug-in raised {type(error).__name__}: {error}"
    )
    return BadInput(Problem(message, file, lines[-1] if lines else line))
