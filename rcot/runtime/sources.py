"""Which of rcot's and the project's modules a piece of code imports, and what they say."""

import ast
import functools
import hashlib
import logging
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import rcot

PACKAGE = Path(rcot.__file__).parent
STARTED = time.time()
_warn_once = functools.cache(logging.getLogger(__name__).warning)


def sources(modules: Iterable[str]) -> dict[str, str]:
    """A hash for each of these modules, and for each that they import, directly or not.

    Comments, docstrings and layout do not count, and nor do other people's libraries.
    """
    found, waiting = dict[str, str](), list(modules)
    while waiting:
        if (name := waiting.pop()) in found or not (path := locate(name)):
            continue
        found[name], imported = _read(path, path.stat().st_mtime_ns, Path.cwd())
        loaded = getattr(sys.modules.get(name), "__file__", None)
        if loaded == str(path) and path.stat().st_mtime > STARTED:
            # This process may still run the old code, so its work must not pass for the new code's.
            _warn_once(f"{name} was edited; restart Python to use it")
            found[name] += f" edited after {STARTED}"
        waiting += imported
    return dict(sorted(found.items()))


def imports(node: ast.AST) -> Iterator[str]:
    """The modules that the code names, at its top or inside a function."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield from (_home(node.module, alias.name) for alias in node.names)
    elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "rcot":
        yield _home("rcot", node.attr)
    elif not _has_no_effect(node):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def locate(module: str) -> Path | None:
    """Its file, if it is in the current folder or in rcot."""
    folders = [Path.cwd(), PACKAGE.parent] if module.split(".")[0] == "rcot" else [Path.cwd()]
    stem = module.replace(".", "/")
    paths = (folder / name for folder in folders for name in (f"{stem}.py", f"{stem}/__init__.py"))
    return next((path for path in paths if path.is_file()), None)


def _home(module: str, name: str) -> str:
    if module == "rcot" and name in rcot._HOMES:
        return f"rcot.{rcot._HOMES[name]}"
    return f"{module}.{name}" if locate(f"{module}.{name}") else module


def _has_no_effect(node: ast.AST) -> bool:
    """Imports for a type checker, and those with which a value displays itself."""
    if isinstance(node, ast.If):
        return ast.unparse(node.test) == "TYPE_CHECKING"
    return isinstance(node, ast.FunctionDef) and node.name.startswith("_repr_")


@functools.cache
def _read(path: Path, _modified: int, _project: Path) -> tuple[str, list[str]]:
    tree = ast.parse(path.read_bytes(), path)
    for node in ast.walk(tree):
        documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documented and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16], list(imports(tree))
