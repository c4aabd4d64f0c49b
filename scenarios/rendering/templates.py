"""Manifests inside the templates of Terraform, envsubst, Jinja and the like. Each expression stays a placeholder."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.syntax import Tree, parse

TEMPLATE_SUFFIXES = (".tf", ".tftpl", ".tpl", ".tmpl", ".template", ".j2", ".gotmpl", ".envsubst")

_EXPRESSION = re.compile(r"\$?\{\{.*?\}\}|\$\{(?:[^{}\n]|\{[^{}\n]*\})*\}")
_HEREDOC = re.compile(r"<<-?(\w+)\r?\n(.*?)^[ \t]*\1\b", re.DOTALL | re.MULTILINE)
_HCL_OBJECT = re.compile(r'\bkind"?\s*=\s*"(NodePool|Provisioner|\w+NodeClass|PodDisruptionBudget)"')
_RENDER_FIRST = "render it first, or name the other paths under `clusters` in .dovetail.yaml"


def has_expressions(data: bytes) -> bool:
    return any(mark in data for mark in (b"${", b"{{", b"%{", b"{%"))


def read_template(data: bytes, file: Path) -> list[Tree]:
    """Raises `BadInput` if the very shape of the manifests depends on a loop, a condition or an expression."""
    text = data.decode(errors="replace")
    if file.suffix != ".tf":
        return _parse(text, file)
    if built := _HCL_OBJECT.search(text):
        line = text.count("\n", 0, built.start()) + 1
        raise BadInput(Problem(f"this {built[1]} is written in Terraform, not YAML", str(file), line, _RENDER_FIRST))
    trees = []
    for heredoc in _HEREDOC.finditer(text):
        body = textwrap.dedent(heredoc[2])
        if re.search(r"^apiVersion:", body, re.MULTILINE) and re.match(r"(\s*(#.*|---)\n)*\s*\w+:", body):
            trees += _parse("\n" * text.count("\n", 0, heredoc.start(2)) + body, file)
    return trees


def _parse(text: str, file: Path) -> list[Tree]:
    try:
        return parse(_EXPRESSION.sub(_as_placeholder, text).encode(), str(file))
    except BadInput as error:
        message = "this template is not YAML until it is rendered"
        raise BadInput(Problem(message, str(file), error.problems[0].line, _RENDER_FIRST)) from None


def _as_placeholder(expression: re.Match[str]) -> str:
    """`$(name)` is plain text anywhere in YAML, where braces end a list or start a map."""
    return "$({})".format(".".join(re.findall(r"[-\w]+", expression[0])))
