"""Digests of our own code, so that nobody has to remember to raise a version number.

Comments, docstrings and layout decide no result, and are left out.
"""

import ast
import hashlib
import re
from functools import cache
from pathlib import Path

from amicus import sql

PACKAGE = Path(__file__).parent

_SQL_TOKEN = re.compile(r"--[^\n]*|/\*.*?\*/|('[^']*'|\"[^\"]*\"|\w+|\S)", re.DOTALL)


def digest(*parts: object) -> str:
    """Of plain values, whose `repr` is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def of(*patterns: str) -> str:
    """The version of the files that match, such as `profile/*.py`."""
    files = []
    for pattern in patterns:
        root = sql.ROOT if pattern.endswith(".sql") else PACKAGE
        if not (found := sorted(root.glob(pattern))):
            raise FileNotFoundError(root / pattern)
        files += found
    return digest(*map(_meaning, files))


@cache
def _meaning(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".sql":
        return " ".join(filter(None, _SQL_TOKEN.findall(text)))
    if path.suffix == ".py":
        return ast.dump(_without_docstrings(ast.parse(text)))
    return digest(text)


def _without_docstrings(node: ast.Module | ast.ClassDef | ast.FunctionDef) -> ast.AST:
    if ast.get_docstring(node, clean=False) is not None:
        del node.body[0]
    for child in node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef):
            _without_docstrings(child)
    return node
