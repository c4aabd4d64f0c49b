"""Manifests inside the templates of Terraform, envsubst, Jinja and the like. Each expression stays a placeholder."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.syntax import Tree, parse
from dovetail.scenarios.rendering.places import nodes_of

TEMPLATE_SUFFIXES = (".tf", ".tftpl", ".tpl", ".tmpl", ".template", ".j2", ".gotmpl", ".envsubst")

_EXPRESSION = re.compile(r"\$?\{ ?\{.*?\} ?\}|\$\{(?:[^{}\n]|\{[^{}\n]*\})*\}")
_MASK = re.compile(r"\$\(([0-9a-f]{2})+\)")
_DIRECTIVE = re.compile(r"^[ \t]*(%\{|\{%|\{\{|\$\{)", re.MULTILINE)
_LOOP_OVER_VALUES = re.compile(r"^.*[%{][-~]? *for .*(\n *- \S*(\$\{|\{\{).*\n).*\bendfor\b.*$", re.MULTILINE)
_NAME_FOR_SED = re.compile(r"^  name: \S*[A-Z]{2}_[A-Z]{2}", re.MULTILINE)
_HEREDOC = re.compile(r"<<-?(\w+)\r?\n(.*?)^[ \t]*\1\b", re.DOTALL | re.MULTILINE)
_HCL_OBJECT = re.compile(r'\bkind"?\s*=\s*"(NodePool|Provisioner|\w+NodeClass|PodDisruptionBudget)"')
_RENDER_FIRST = "render it first, or name the other paths under `clusters` in .dovetail.yaml"


def is_template(data: bytes) -> bool:
    """Whether it is expressions, and no mistake, that keep a file from being a manifest."""
    text = data.decode(errors="replace")
    if _NAME_FOR_SED.search(text):
        return True
    if not (_EXPRESSION.search(text) or _DIRECTIVE.search(text)) or _is_yaml(data):
        return False
    return bool(_DIRECTIVE.search(text)) or _is_yaml(_masked(text))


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


def _is_yaml(data: bytes) -> bool:
    try:
        parse(data, "")
    except BadInput:
        return False
    return True


def _parse(text: str, file: Path) -> list[Tree]:
    try:
        trees = parse(_masked(text), str(file))
    except BadInput as error:
        message = "this template is not YAML until it is rendered"
        raise BadInput(Problem(message, str(file), error.problems[0].line, _RENDER_FIRST)) from None
    for node in (node for tree in trees for node in nodes_of(tree.root)):
        if isinstance(node.content, str):
            node.content = _unmasked(node.content)
        elif isinstance(node.content, dict):
            node.content = {_unmasked(key): value for key, value in node.content.items()}
    return trees


def _masked(text: str) -> bytes:
    """Braces and quotes mean something in YAML, so each expression is spelled in hex. No line moves.

    A loop that only fills a list with values is as good as one placeholder in that list.
    """
    return _EXPRESSION.sub(lambda each: f"$({each[0].encode().hex()})", _LOOP_OVER_VALUES.sub(r"\1", text)).encode()


def _unmasked(text: str) -> str:
    return _MASK.sub(lambda each: bytes.fromhex(each[0][2:-1]).decode(errors="replace").replace("{ {", "{{"), text)
